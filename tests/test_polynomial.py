"""Polynomial regression equals a fit to the explicit matrix of terms."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures

import thetahat as th
from tests.reference.descent import elastic_net
from tests.support import assert_close, assert_fit, public_data, regression, uneven_weights


def curved(rows, inputs, targets=None):
    X, y = regression(rows, inputs, targets)
    return X, (y.T + X[:, 0] * X[:, -1]).T


@pytest.mark.parametrize(("inputs", "degree"), [(1, 1), (1, 6), (3, 3), (9, 2)])
@pytest.mark.parametrize("targets", [None, 2])
def test_coefficients_and_names_are_those_of_the_raw_terms(inputs, degree, targets):
    X, y = curved(700, inputs, targets)
    frame, weights = pd.DataFrame(X).add_prefix("v"), uneven_weights(700)
    terms = PolynomialFeatures(degree, include_bias=False).fit(frame)
    expected = th.LinearRegression().fit(terms.transform(frame), y, weights)
    model = th.PolynomialRegression(degree).fit(frame, y, weights)
    assert_fit(model, (expected.coef_, expected.intercept_))
    assert_close(model.predict(frame), expected.predict(terms.transform(frame)))
    assert model.coef_names_.tolist() == terms.get_feature_names_out().tolist()


@pytest.mark.parametrize("rows", [15, 200])
@pytest.mark.parametrize(("penalty", "alpha"), [("l2", 3.0), ("l1", 0.1)])
def test_penalties_act_on_the_terms_of_standardised_inputs(rows, penalty, alpha):
    X, y = curved(rows, 3)
    terms = PolynomialFeatures(3, include_bias=False).fit_transform((X - X.mean(0)) / X.std(0))
    strength, l1_ratio = (alpha, 1.0) if penalty == "l1" else (alpha / rows, 0.0)
    coef, intercept = elastic_net(terms, y, strength, l1_ratio)
    model = th.PolynomialRegression(3, alpha, penalty=penalty).fit(X, y)
    assert_close(model.predict(X), terms @ coef + intercept, 1e-6)


def test_a_cubic_in_calendar_years_is_recovered():
    years, roots = np.arange(1990.0, 2021), [1995.0, 2005, 2015]
    model = th.PolynomialRegression(3).fit(years[:, None], np.prod(years[:, None] - roots, axis=1))
    np.testing.assert_allclose([*model.coef_[::-1], model.intercept_], np.poly(roots), rtol=1e-10)


def test_degree_ten_in_calendar_years_predicts_between_them():
    years, between = np.arange(1990.0, 2021), np.arange(1990.5, 2020)
    truth = np.polynomial.Chebyshev(np.arange(1.0, 12), domain=[1990, 2020])
    model = th.PolynomialRegression(10).fit(years[:, None], truth(years))
    assert_close(model.predict(between[:, None]), truth(between))


def test_a_dummy_and_a_constant_input_do_no_harm():
    x, flag = np.linspace(-1, 2, 60), np.arange(60) % 3 == 0
    X, y = np.c_[x, flag, np.full(60, 0.1)], x**2 + 2 * flag * x
    assert_close(th.PolynomialRegression(3).fit(X[::2], y[::2]).predict(X), y)


@pytest.mark.parametrize("model", [th.PolynomialRegression(10), th.PolynomialRegressionCV([2, 10])])
def test_an_absurd_number_of_terms_is_refused(model):
    with pytest.raises(ValueError, match="Degree 10 in 100 inputs has 46,897,636,623,980 terms"):
        model.fit(*regression(20, 100))


@pytest.mark.parametrize(("rows", "targets"), [(300, None), (300, 2), (24, None)])
@pytest.mark.parametrize("penalty", [{}, {"alpha": 2.0}, {"alpha": 0.05, "penalty": "l1"}], ids=str)
def test_cross_validation_equals_refits(rows, targets, penalty):
    X, y = curved(rows, 3, targets)
    weights, expected = uneven_weights(rows), np.empty((2, 3, 4))
    for fold, (train, test) in enumerate(KFold(4).split(X)):
        for degree in (1, 2, 3):
            fit = th.PolynomialRegression(degree, **penalty).fit(X[train], y[train], weights[train])
            squares = ((y - fit.predict(X)) ** 2).reshape(rows, -1).mean(axis=1)
            expected[:, degree - 1, fold] = [
                np.average(squares[part], weights=weights[part]) for part in (test, train)
            ]
    model = th.PolynomialRegressionCV([3, 1, 2], cv=4, **penalty).fit(X, y, weights)
    assert_close([model.mse_path_, model.train_mse_path_], expected, 1e-6)
    assert model.degree_ == 1 + expected[0].mean(axis=1).argmin() >= model.degree_1se_
    final = th.PolynomialRegression(model.degree_, **penalty).fit(X, y, weights)
    assert_close(model.predict(X), final.predict(X))


def test_a_rare_dummy_is_cross_validated_as_by_refits():
    X, y = curved(200, 2)
    X[:, 1] = np.isin(np.arange(200), [3, 5, 150])
    model = th.PolynomialRegressionCV([2], cv=4).fit(X, y)
    expected = [
        np.mean((y - th.PolynomialRegression(2).fit(X[train], y[train]).predict(X))[test] ** 2)
        for train, test in KFold(4).split(X)
    ]
    assert_close(model.mse_path_[0], expected, 1e-6)


def test_the_published_quartic_of_wage_on_age_is_reproduced():
    table = json.loads(public_data("books/published.json").read_text())["ISLR_lab_Wage_poly4"]
    wages = pd.read_csv(public_data("books/Wage.csv"))
    model = th.PolynomialRegression(4).fit(wages[["age"]], wages["wage"])
    assert [f"{c:.6e}" for c in (model.intercept_, *model.coef_)] == table["published"]["coef"]
    assert model.coef_names_.tolist() == table["terms"][1:]
