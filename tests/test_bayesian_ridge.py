"""BayesianRidge against the textbook's formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import thetahat as th
from tests.support import assert_close, regression


def log_evidence(X, y, noise, prior):
    """Of the contrasts of y, which the intercept does not affect."""
    contrasts = linalg.helmert(len(y))
    Z = contrasts @ X
    covariance = Z @ Z.T / prior + np.eye(len(Z)) / noise
    return stats.multivariate_normal(cov=covariance).logpdf(contrasts @ y) - np.log(len(y)) / 2


@pytest.mark.parametrize("shape", [(30, 3), (8, 12)])
def test_given_precisions_give_the_exact_posterior(shape):
    X, y = regression(*shape)
    model = th.BayesianRidge(noise_precision=2.0, weight_precision=3.0).fit(X, y)
    A = np.c_[np.ones(len(y)), X]
    covariance = np.linalg.inv(2 * A.T @ A + np.diag([0] + [3] * shape[1]))
    assert_close(model.summary().coef, covariance @ A.T @ y * 2)
    assert_close(model.summary().stderr, np.sqrt(np.diag(covariance)))
    assert_close(model.sigma_, covariance[1:, 1:])
    assert_close(model.predict(X, return_std=True)[1], np.sqrt(0.5 + np.diag(A @ covariance @ A.T)))
    coef, intercept = model.sample_posterior(40_000, random_state=0)
    assert_close(np.cov(np.c_[intercept, coef].T), covariance, 0.03)
    assert_close(coef.mean(axis=0), model.coef_, 0.03)


@pytest.mark.parametrize("shape", [(40, 5), (40, 30), (30, 32)])
@pytest.mark.parametrize("given", [{}, {"noise_precision": 0.7}, {"weight_precision": 0.7}])
def test_learned_precisions_maximise_the_evidence(shape, given):
    X, y = regression(*shape)
    y += 6 * np.random.default_rng(1).normal(size=len(y))
    model = th.BayesianRidge(compute_score=True, **given).fit(X, y)
    best = log_evidence(X, y, model.alpha_, model.lambda_)
    assert model.scores_[-1] == pytest.approx(best, abs=1e-3)
    for factor in (0.98, 1.02):
        if "noise_precision" not in given:
            assert log_evidence(X, y, model.alpha_ * factor, model.lambda_) < best + 1e-6
        if "weight_precision" not in given:
            assert log_evidence(X, y, model.alpha_, model.lambda_ * factor) < best + 1e-6


def test_wide_data_without_noise_ends_near_the_evidences_limit():
    X, y = regression(20, 200)
    model = th.BayesianRidge().fit(X, y)
    limit = max(log_evidence(X, y, 1e9, model.lambda_ * f) for f in np.geomspace(0.5, 2, 41))
    assert log_evidence(X, y, model.alpha_, model.lambda_) > limit - 0.05
    assert_close(th.BayesianRidge().partial_fit(X, y).coef_, model.coef_, 1e-6)


def test_without_an_intercept_it_agrees_with_scikit_learn():
    X, y = regression(80, 6)
    ours = th.BayesianRidge(fit_intercept=False).fit(X, y)
    theirs = linear_model.BayesianRidge(fit_intercept=False, tol=1e-12).fit(X, y)
    for name in ("coef_", "alpha_", "lambda_", "sigma_"):
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-5)


@pytest.mark.parametrize("x_unit", [1e-8, 1e8])
@pytest.mark.parametrize("y_unit", [1e-6, 1e6])
def test_a_strong_signal_is_found_in_any_units(x_unit, y_unit):
    random = np.random.default_rng(22)
    X = random.normal(size=(60, 2))
    X, y = X * x_unit, y_unit * (X @ [3, -2] + random.normal(0, 0.03, 60))
    model, exact = th.BayesianRidge().fit(X, y), th.LinearRegression().fit(X, y).summary()
    assert_allclose(model.coef_, exact.coef[1:], rtol=1e-4)
    assert model.alpha_**-0.5 == pytest.approx(exact.sigma, rel=1e-4)


def test_a_flag_beside_dollars_keeps_its_effect():
    random = np.random.default_rng(1)
    X = np.c_[random.normal(2e7, 5e6, 80), random.integers(0, 2, 80)]
    y = 1 + X @ [2e-7, 5] + random.normal(0, 0.1, 80)
    assert_allclose(th.BayesianRidge().fit(X, y).coef_, [2e-7, 5], rtol=0.03)


def test_pure_noise_is_shrunk_away():
    random = np.random.default_rng(3)
    X = random.normal(size=(100, 5))
    noise = random.normal(size=100)
    y = noise - 0.9 * th.LinearRegression().fit(X, noise).predict(X)
    assert np.abs(th.BayesianRidge().fit(X, y).coef_).max() < 1e-4


def test_prediction_intervals_cover():
    X, y = regression(20_500, 10)
    lower, upper = th.BayesianRidge().fit(X[:10_000], y[:10_000]).predict_interval(X[10_000:])
    assert np.mean((lower < y[10_000:]) & (y[10_000:] < upper)) == pytest.approx(0.95, abs=0.01)


def test_stopping_early_is_warned_of():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        th.BayesianRidge(max_iter=1).fit(*regression(30, 3))
