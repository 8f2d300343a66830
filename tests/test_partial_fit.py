"""Any split into batches gives the in-memory answer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import thetahat as th
from tests.support import assert_close, assert_fit, regression, uneven_weights
from tests.test_accuracy import NIST_LIMITS, nist

each_model = pytest.mark.parametrize(
    "model",
    [
        th.LinearRegression(),
        th.LinearRegression(fit_intercept=False, positive=True),
        th.Ridge(3.0, standardize=True),
        th.Ridge(3.0, positive=True),
        th.Lasso(0.1),
        th.ElasticNet(0.1, standardize=True, penalty_factor=[0, 1, 2, 1]),
        th.BayesianRidge(),
    ],
    ids=str,
)


@each_model
@given(
    cuts=st.sets(st.integers(1, 59), max_size=8),
    hold=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_any_split_gives_the_answer_of_one_fit(model, cuts, hold):
    (X, y), weights = regression(60, 4), uneven_weights(60)
    whole, streamed = clone(model).fit(X, y, weights), clone(model)
    # Row 3 has no weight, and is a batch of its own.
    for rows in np.split(np.arange(60), sorted(cuts | {3, 4})):
        streamed.partial_fit(hold(X[rows]), y[rows], weights[rows])
    assert_fit(streamed, (whole.coef_, whole.intercept_))
    assert str(streamed.summary()) == str(whole.summary())


@each_model
def test_a_stream_goes_on_after_a_fit_a_result_and_a_pickle(model):
    X, y = regression(20_000, 4)
    whole, streamed = clone(model).fit(X, y), clone(model).fit(X[:9000], y[:9000])
    streamed.partial_fit(X[9000:9100], y[9000:9100]).predict(X[:1])
    streamed = pickle.loads(pickle.dumps(streamed.partial_fit(X[9100:], y[9100:])))
    assert_close(streamed.predict(X), whole.predict(X))
    assert len(pickle.dumps(streamed)) < 5000


@each_model
def test_a_bad_batch_changes_nothing(model):
    X, y = regression(30, 4)
    model = clone(model).partial_fit(X, y)
    before = pickle.dumps(model)
    for batch, message in [
        ((X * np.nan, y), "NaN in row 0"),
        ((X[:, :3], y), "3 features"),
        ((X, np.c_[y, y]), "2 (targets|columns)"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*batch)
        assert pickle.dumps(model) == before


@pytest.mark.kernel
@pytest.mark.parametrize("name", NIST_LIMITS)
@pytest.mark.parametrize(("repeats", "size"), [(1, 1), (1, 7), (1000, 5003)])
def test_a_stream_of_nist_is_within_a_digit_of_the_limit(name, repeats, size):
    X, y, intercept, certified = nist(name)
    X, y = np.tile(X, (repeats, 1)), np.tile(y, repeats)
    model = th.LinearRegression(fit_intercept=intercept)
    for first in range(0, len(y), size):
        model.partial_fit(X[first : first + size], y[first : first + size])
    # Large, well-conditioned batches stay in float64, which promises ten digits.
    digits = NIST_LIMITS[name] - 1 if repeats == 1 else min(NIST_LIMITS[name] - 1, 10)
    assert_allclose(model.summary().coef, certified, rtol=10**-digits)


def test_the_solve_waits_and_uses_the_parameters_of_the_last_batch():
    X, y = regression(30, 4, 2)
    model = th.Ridge([1.0, 5.0]).partial_fit(X, y)
    assert not hasattr(model, "feature_names_in_")
    assert "coef_" not in vars(model)
    assert_close(model.set_params(alpha=99.0).coef_, th.Ridge([1.0, 5.0]).fit(X, y).coef_)


def test_fit_forgets_the_stream():
    X, y = regression(30, 4)
    model = th.LinearRegression().partial_fit(X, -y).fit(X, y)
    assert_close(model.coef_, th.LinearRegression().fit(X, y).coef_)


def test_a_declared_category_may_first_appear_in_a_later_batch():
    X, y = regression(30, 1)
    frame = pd.DataFrame({"x": X[:, 0], "g": pd.Categorical(np.repeat(list("abc"), 10))})
    model = th.LinearRegression().partial_fit(frame[:10], y[:10]).partial_fit(frame[10:], y[10:])
    assert_close(model.coef_, th.LinearRegression().fit(frame, y).coef_)


def test_what_a_stream_cannot_do_is_refused_at_once():
    X, y = regression(20, 1200)
    with pytest.raises(ValueError, match="Start with partial_fit"):
        th.Ridge().fit(X, y).partial_fit(X, y)
    with pytest.raises(ValueError, match="cov_type"):
        th.LinearRegression(cov_type="HC3").partial_fit(X[:, :2], y)
    with pytest.raises(ValueError, match="alpha"):
        th.Lasso(-1.0).partial_fit(X[:, :2], y)
