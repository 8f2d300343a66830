"""Least squares, ridge and ridge paths against the SVD."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score

import thetahat as th
from tests.reference.ridge import ridge
from tests.support import ALL_LAYOUTS, assert_close, assert_fit, regression, uneven_weights

pytestmark = pytest.mark.kernel

# Tall and wide, each in double-double and in float64.
SHAPES = [(9, 1), (40, 7), (120, 33), (1501, 17), (701, 131), (8, 8), (7, 19), (67, 301)]
every_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)
with_and_without_intercept = pytest.mark.parametrize("fit_intercept", [True, False])
dense_and_sparse = pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])


@every_shape
@with_and_without_intercept
@dense_and_sparse
def test_least_squares_agrees_with_the_svd(shape, fit_intercept, hold):
    for targets, weights in ((None, None), (3, uneven_weights(shape[0]))):
        X, y = regression(*shape, targets, density=0.8)
        model = th.LinearRegression(fit_intercept=fit_intercept).fit(hold(X), y, weights)
        assert_fit(model, ridge(X, y, 0, weights, fit_intercept))
        rows = shape[0] if weights is None else np.count_nonzero(weights)
        assert model.rank_ == min(rows - fit_intercept, shape[1])


@every_shape
@with_and_without_intercept
@dense_and_sparse
@pytest.mark.parametrize("standardize", [False, True])
def test_ridge_agrees_with_the_svd(shape, fit_intercept, standardize, hold):
    options = {"fit_intercept": fit_intercept, "standardize": standardize}
    for alpha, targets, weights in ((1e-7, None, None), (5.0, 3, uneven_weights(shape[0]))):
        X, y = regression(*shape, targets, density=0.8)
        model = th.Ridge(alpha, **options).fit(hold(X), y, weights)
        assert_fit(model, ridge(X, y, alpha, weights, **options))


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_the_dual_form_reads_every_layout(layout):
    X, y = regression(71, 203, density=0.05)
    assert_fit(th.Ridge().fit(ALL_LAYOUTS[layout](X), y), ridge(X, y, 1.0))


@pytest.mark.parametrize("shape", [(30, 6), (2001, 23), (15, 40), (70, 203)], ids=str)
@with_and_without_intercept
@dense_and_sparse
def test_rank_deficient_data_gets_the_minimum_norm(shape, fit_intercept, hold):
    X, y = regression(*shape)
    X[:, 0], X[:, 1], X[:, 2] = 0, 7, 1000 * X[:, 3] - X[:, 4]
    X[1], X[2] = X[0], X[0]
    model = th.LinearRegression(fit_intercept=fit_intercept).fit(hold(X), y)
    assert_fit(model, ridge(X, y, fit_intercept=fit_intercept), 1e-8)
    assert model.rank_ == np.linalg.matrix_rank(X - fit_intercept * X.mean(axis=0))


@pytest.mark.parametrize("rows", [50, 20_000])
def test_rank_is_judged_against_the_rounding_of_the_input(rows):
    X, y = regression(rows, 3)
    parts = X.astype(np.float32) + 100
    with_total = np.c_[parts, parts.sum(axis=1)]
    assert th.LinearRegression().fit(with_total, y).rank_ == 3
    assert th.LinearRegression().fit(with_total.astype(np.float64), y).rank_ == 4


def test_one_row_gives_its_own_target():
    model = th.LinearRegression().fit([[1.0, 2.0]], [5.0])
    assert (model.coef_.tolist(), model.intercept_, model.rank_) == ([0, 0], 5, 0)


def test_each_target_can_have_its_own_penalty():
    X, y = regression(50, 6, 4)
    alphas = [3.0, 0.0, 40.0, 3.0]
    expected = zip(*(ridge(X, y[:, t], alpha) for t, alpha in enumerate(alphas)), strict=True)
    assert_fit(th.Ridge(alphas).fit(X, y), tuple(map(np.array, expected)))


def broad_sparse(rows, features):
    """Sparse data with columns in mixed units, too broad for a Gram matrix to be quicker."""
    random = np.random.default_rng(0)
    X = sparse.random_array((rows, features), density=8 / features, format="csr", rng=random)
    y = 3 + X @ random.normal(size=features) + random.normal(size=rows)
    return (X * 10 ** random.uniform(-0.5, 0.5, features)).tocsr(), y


@pytest.mark.parametrize("shape", [(1200, 450), (450, 900)], ids=str)
@pytest.mark.parametrize(("fit_intercept", "standardize"), [(True, False), (False, True)])
def test_the_iterative_solve_agrees_with_the_svd(shape, fit_intercept, standardize):
    X, y = broad_sparse(*shape)
    options = {"fit_intercept": fit_intercept, "standardize": standardize}
    weights = uneven_weights(len(y))
    model = th.Ridge(300.0, **options).fit(X, y, weights)
    assert model.n_iter_[0] > 1
    assert_fit(model, ridge(X.toarray(), y, 300.0, weights, **options), 1e-5)


def test_iterative_least_squares_recovers_exact_coefficients():
    X, _ = broad_sparse(12_000, 2600)
    coef = np.random.default_rng(1).normal(size=2600)
    model = th.LinearRegression().fit(X, X @ coef + 3)
    assert_fit(model, (coef, 3), 1e-5)
    assert model.rank_ == 2600


def test_iterative_least_squares_gets_the_minimum_norm():
    X, _ = broad_sparse(12_000, 2600)
    coef = np.random.default_rng(1).normal(size=2600)
    model = th.LinearRegression().fit(sparse.hstack([X, 2 * X[:, :1]]), X @ coef + 3)
    assert_fit(model, (np.r_[coef[0] / 5, coef[1:], 2 * coef[0] / 5], 3), 1e-5)
    assert model.rank_ is None


def test_an_unfinished_iterative_solve_warns_with_its_error():
    with pytest.warns(ConvergenceWarning, match=r"After 2 iterations .* off by \d"):
        th.Ridge(max_iter=2).fit(*broad_sparse(12_000, 10_001))


@pytest.mark.parametrize("shape", [(40, 7), (1501, 17), (21, 55)], ids=str)
@pytest.mark.parametrize("targets", [None, 2])
def test_a_path_holds_the_fit_at_each_penalty_largest_first(shape, targets):
    X, y = regression(*shape, targets)
    weights = uneven_weights(len(X))
    path = th.ridge_path(X, y, alphas=[1, 0, 100], sample_weight=weights, standardize=True)
    assert path.alphas.tolist() == [100, 1, 0]
    for k, alpha in enumerate(path.alphas):
        coef, intercept = ridge(X, y, alpha, weights, standardize=True)
        assert_close(path.coef[k], coef)
        assert_close(path.intercept[k], intercept)
        assert_close(path.predict(X)[:, k], X @ coef.T + intercept)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_default_path_runs_from_nearly_null_to_nearly_unpenalised(unit):
    X, y = regression(200, 6)
    path = th.ridge_path(X * unit, y)
    unpenalised, _ = ridge(X * unit, y)
    assert path.coef.shape == (100, 6)
    assert np.linalg.norm(path.coef[0]) < 0.1 * np.linalg.norm(unpenalised)
    assert_close(path.coef[-1], unpenalised, 1e-4)


@pytest.mark.parametrize("layout", ["C", "Fortran", "strided", "CSR", "CSC"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("targets", [None, 2, 9])
def test_predictions_are_the_linear_formula(layout, dtype, targets):
    for rows, features in ((1, 1), (1, 19), (7, 8), (33, 3), (4099, 37)):
        model = th.Ridge().fit(*regression(50, features, targets))
        X = regression(rows, features, density=0.7, seed=1)[0].astype(dtype)
        expected = X @ model.coef_.T + model.intercept_
        assert_close(model.predict(ALL_LAYOUTS[layout](X)), expected, 1e-14)


@pytest.mark.parametrize("rows", [11, 20_001])
@pytest.mark.parametrize("targets", [None, 1, 3])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_score_is_r_squared(rows, targets, offset):
    X, y = regression(rows, 3, targets)
    y += offset
    model = th.Ridge().fit(X, y)
    for weights in (None, uneven_weights(rows)):
        expected = r2_score(y, model.predict(X), sample_weight=weights)
        assert_allclose(model.score(X, y, weights), expected, rtol=1e-10)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "RidgeCV"])
@pytest.mark.parametrize("targets", [None, 1, 3])
@with_and_without_intercept
def test_changing_the_import_gives_scikit_learns_model(name, targets, fit_intercept):
    X, y = regression(30, 12, targets)
    options = {"alphas": [1e-3, 0.5, 1e3]} if name == "RidgeCV" else {}
    ours, theirs = (
        getattr(library, name)(fit_intercept=fit_intercept, **options).fit(X, y, np.arange(1, 31))
        for library in (th, linear_model)
    )
    assert_close(ours.coef_, theirs.coef_)
    assert_close(ours.intercept_, theirs.intercept_)
    assert_close(ours.predict(X), theirs.predict(X))
