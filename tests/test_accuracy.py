"""Ill-conditioned least squares against certified and exact answers."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import thetahat as th
from tests.reference.ridge import exact_ridge
from tests.support import public_data, regression

pytestmark = pytest.mark.kernel

# The digits that the exact solution shares with NIST's, once the design is rounded to float64.
NIST_LIMITS = {
    "Norris": 14.1,
    "Pontius": 13.5,
    "NoInt1": 14.7,
    "NoInt2": 15,
    "Filip": 7.6,
    "Longley": 14.6,
    "Wampler1": 15,
    "Wampler2": 13.2,
    "Wampler3": 15,
    "Wampler4": 15,
    "Wampler5": 15,
}
# Repeating the rows keeps the answer, but makes the job large enough to start in float64.
small_and_large = pytest.mark.parametrize("repeats", [1, 500])


def nist(name):
    """X, y, whether there is an intercept, and the certified parameters, intercept first."""
    certified = json.loads(public_data("nist/certified.json").read_text())[name]
    table = np.loadtxt(public_data(f"nist/{name}.csv"), delimiter=",", skiprows=1)
    y, X = table[:, 0], table[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, certified["degree"] + 1)
    return X, y, certified["intercept"], np.array(certified["coef"], dtype=float)


def repeated(X, y, repeats):
    return np.tile(X, (repeats, 1)), np.tile(y, repeats)


def assert_each_parameter(model, expected, tolerance):
    assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[expected], rtol=tolerance)


@pytest.mark.parametrize("name", NIST_LIMITS)
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_nist_is_within_a_digit_of_the_limit(name, hold):
    X, y, intercept, certified = nist(name)
    model = th.LinearRegression(fit_intercept=intercept).fit(hold(X), y)
    found = np.r_[model.intercept_, model.coef_] if intercept else model.coef_
    assert_allclose(found, certified, rtol=10 ** (1 - NIST_LIMITS[name]))
    assert model.rank_ == X.shape[1]


@pytest.mark.parametrize("name", NIST_LIMITS)
def test_nist_keeps_its_digits_as_a_large_job(name):
    X, y, intercept, certified = nist(name)
    model = th.LinearRegression(fit_intercept=intercept).fit(*repeated(X, y, 2000))
    found = np.r_[model.intercept_, model.coef_] if intercept else model.coef_
    assert_allclose(found, certified, rtol=10 ** (1 - min(NIST_LIMITS[name], 10)))


@small_and_large
@pytest.mark.parametrize("gap", [1e-1, 1e-2, 1e-3, 1e-5, 1e-8])
def test_nearly_collinear_columns_cost_no_digits(gap, repeats):
    X, y = regression(40, 4)
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    model = th.LinearRegression().fit(*repeated(X, y, repeats))
    assert_each_parameter(model, exact_ridge(X, y), 1e-9)


@small_and_large
def test_a_small_intercept_survives_large_means(repeats):
    X, _ = regression(40, 3)
    X += 1e7
    y = 0.5 + X @ [1, -2, 3]
    model = th.LinearRegression().fit(*repeated(X, y, repeats))
    assert_each_parameter(model, exact_ridge(X, y), 1e-9)


def test_wide_ridge_in_mixed_units_is_exact():
    X, y = regression(8, 12)
    X *= np.geomspace(1e-4, 1e8, 12)
    assert_each_parameter(th.Ridge().fit(X, y), exact_ridge(X, y, 1.0), 1e-9)


@pytest.mark.parametrize("unit", [1e5, 1e10, 1e15])
def test_wide_ridge_with_a_repeated_row_is_exact_in_large_units(unit):
    X, y = regression(4, 10)
    X = unit * X[[0, 0, 1, 2]]
    assert_each_parameter(th.Ridge().fit(X, y), exact_ridge(X, y, 1.0), 1e-8)


@pytest.mark.parametrize("unit", [1e-110, 1e110])
def test_wide_least_squares_interpolates_in_extreme_units(unit):
    X, y = regression(5, 10)
    model = th.LinearRegression().fit(X * unit, y / unit)
    assert_allclose(model.predict(X * unit), y / unit, rtol=1e-10)


@small_and_large
def test_dollars_beside_a_flag(repeats):
    random = np.random.default_rng(1)
    X = np.c_[random.normal(2e7, 5e6, 80).round(), random.integers(0, 2, 80)]
    y = 1 + X @ [2e-7, 5] + random.normal(0, 0.1, 80)
    model = th.LinearRegression().fit(*repeated(X, y, repeats))
    assert_each_parameter(model, exact_ridge(X, y), 1e-10)


@small_and_large
def test_a_cubic_of_calendar_years(repeats):
    year = np.arange(1990.0, 2021)
    X, y = np.c_[year, year**2, year**3], (year - 1995) * (year - 2005) * (year - 2015)
    model = th.LinearRegression().fit(*repeated(X, y, repeats))
    assert_each_parameter(model, exact_ridge(X, y), 1e-13)
    assert model.score(X, y) == pytest.approx(1, abs=1e-12)


@small_and_large
@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_sparse_dummies_beside_a_column_of_money(alpha, repeats):
    random = np.random.default_rng(5)
    X = np.c_[random.random((120, 5)) < 0.15, random.normal(6e4, 2e4, 120).round()]
    y = X @ [1, -2, 3, -1, 2, 1e-4] + random.normal(0, 0.1, 120)
    many_X, many_y = repeated(X, y, repeats)
    model = th.Ridge(alpha * repeats) if alpha else th.LinearRegression()
    model.fit(sparse.csr_array(many_X), many_y)
    assert_each_parameter(model, exact_ridge(X, y, alpha), 1e-9)


@small_and_large
def test_both_dummies_of_equal_groups_get_no_effect(repeats):
    group = np.repeat([0.0, 1.0], 20)
    y = np.tile(10 + np.random.default_rng(6).normal(size=20), 2)
    model = th.LinearRegression().fit(*repeated(np.c_[group, 1 - group], y, repeats))
    assert model.rank_ == 1
    assert_allclose(model.coef_, 0, atol=1e-14)
    assert_allclose(model.intercept_, y.mean(), rtol=1e-14)


def test_a_column_of_zeros_gets_no_coefficient():
    X = np.array([[0.0, 1, 1], [0, 1, -1], [0, 1, 1], [0, 1, -1]])
    model = th.LinearRegression(fit_intercept=False).fit(X, X @ [0, 2, 3])
    assert (model.coef_.tolist(), model.rank_) == ([0, 2, 3], 2)


@pytest.mark.parametrize("features", [47, 48, 49, 203])
def test_many_nearly_equal_columns_cost_no_digits(features):
    random = np.random.default_rng(features)
    shared = 2.0**30 * random.integers(-9, 10, size=(600, 1))
    X, coef = (
        shared + random.integers(-9, 10, size=(600, features)),
        random.integers(1, 9, features),
    )
    model = th.LinearRegression().fit(X, X @ coef)  # Whole numbers, so y is exact.
    assert model.rank_ == features
    np.testing.assert_allclose(model.coef_, coef, rtol=1e-9)


def test_full_sets_of_many_dummies_get_the_minimum_norm():
    random = np.random.default_rng(0)
    X = np.hstack([np.eye(levels)[random.integers(0, levels, 2000)] for levels in (70, 3, 90, 41)])
    y = random.normal(size=2000)
    model = th.LinearRegression().fit(sparse.csr_array(X), y)
    assert model.rank_ == 200
    expected = np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ (y - y.mean())
    np.testing.assert_allclose(model.coef_, expected, atol=1e-12)
