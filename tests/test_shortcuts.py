"""The routes that exist only for speed give the answers of the plain ones."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import thetahat as th
from tests.reference.descent import newton
from tests.support import assert_close, assert_fit, uneven_weights

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shared", [0.0, 3.0, 300.0])
@pytest.mark.parametrize("targets", [1, 3])
def test_ridge_from_a_float32_factor_has_float64_accuracy(fit_intercept, shared, targets):
    random = np.random.default_rng(0)
    X = random.normal(size=(1300, 403)) + shared * random.normal(size=(1300, 1))
    X = X * np.geomspace(1e-3, 1e4, 403) + 50 * fit_intercept
    X[:, 7] = 2.0
    y, weights = random.normal(size=(1300, targets)) + X[:, 200:201], uneven_weights(1300)
    model = th.Ridge(0.5, fit_intercept=fit_intercept).fit(X, y, weights)
    # A path takes the float64 route.
    path = th.ridge_path(X, y, alphas=[1, 0.5], sample_weight=weights, fit_intercept=fit_intercept)
    spread = X.std(axis=0)
    assert_close(np.atleast_2d(model.coef_) * spread, path.coef[1] * spread, 1e-9)
    assert_close(model.predict(X).reshape(y.shape), path.predict(X)[:, 1], 1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", ["independent", "repeated"])
def test_wide_logistic_in_the_span_of_the_rows_equals_plain_newton(classes, rows):
    random = np.random.default_rng(1)
    X, y = random.normal(3, 1, size=(30, 210)), np.arange(30) % classes
    if rows == "repeated":
        X[1] = X[0]
    assert_fit(th.LogisticRegression(2.0).fit(X, y), newton(X, y, 2.0), 1e-5)


@pytest.mark.parametrize("seed", [57, 66, 230])
def test_terms_that_depend_on_many_others_do_not_spoil_a_polynomial(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(130, 2)) * (random.random((130, 2)) < 0.05)
    y = random.normal(size=130)
    scores = [th.PolynomialRegression(degree).fit(X, y).score(X, y) for degree in (2, 3, 6)]
    assert 0 <= scores[0] <= scores[1] + 1e-6 <= scores[2] + 2e-6


def test_an_elastic_net_beyond_the_reach_of_float64_says_so():
    random = np.random.default_rng(0)
    X = 1e9 * (1e-5 * random.normal(size=(130, 131)) + random.normal(size=(130, 1)))
    with pytest.warns(ConvergenceWarning):
        th.ElasticNet(0.1, l1_ratio=0).fit(X, random.normal(size=130))


def test_the_address_of_the_weights_changes_no_bit():
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(200, 5)), random.normal(size=200), random.random(200)
    results = set()
    for offset in range(8):
        moved = np.empty(208)[offset : offset + 200]
        moved[:] = weights
        results.add(th.RidgeCV().fit(X, y, moved).mse_path_.tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("longest", [3, 40, 90, 300])
def test_sparse_lines_of_any_length_multiply_as_dense_ones(layout, longest):
    random = np.random.default_rng(longest)
    lengths = random.integers(0, longest, size=(700, 1)) * (np.arange(700)[:, None] % 100 > 35)
    X = random.normal(size=(700, 700)) * (random.random((700, 700)) * 700 < lengths)
    X = X.T if layout == "csc" else X
    held, y = sparse.coo_array(X).asformat(layout), random.normal(size=700)
    for model, target in [(th.Ridge(), y), (th.Lasso(0.003), y), (th.LogisticRegression(), y > 0)]:
        expected = model.fit(X, target).coef_
        assert_close(model.fit(held, target).coef_, expected, 1e-5)
    model = th.Ridge().fit(X, y)
    assert_close(model.predict(held), X @ model.coef_ + model.intercept_, 1e-13)


def test_a_huge_sparse_row_leaves_its_neighbours_their_digits():
    X = np.random.default_rng(0).normal(size=(64, 5))
    model = th.LinearRegression().fit(X, X @ np.arange(5.0))
    X[1::2] *= 1e200
    assert_close(model.predict(sparse.csr_array(X))[::2], model.predict(X[::2]), 1e-14)
