"""Standard errors and intervals against certified values, textbooks and statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.exceptions import NotFittedError

import thetahat as th
from tests.support import public_data, regression, uneven_weights
from tests.test_accuracy import NIST_LIMITS, nist

COV_TYPES = ["nonrobust", "HC0", "HC1", "HC2", "HC3"]


def classes(rows, features, count=2, seed=0):
    X, y = regression(rows, features, count, seed=seed)
    noise = np.random.default_rng(seed + 1).gumbel(size=y.shape)
    return X, np.argmax((y - y.mean(axis=0)) / 4 + noise, axis=1)


def table(counts):
    """A 2 x 2 table as rows."""
    return np.repeat([0.0, 0, 1, 1], counts)[:, None], np.repeat([0, 1, 0, 1], counts)


def assert_same_tests(summary, expected, rtol=1e-8):
    assert_allclose(summary.coef, expected.params, rtol=rtol)
    assert_allclose(summary.stderr, expected.bse, rtol=rtol)
    assert_allclose(summary.statistic, expected.tvalues, rtol=rtol)
    assert_allclose(summary.pvalue, expected.pvalues, rtol=1000 * rtol, atol=1e-200)
    assert_allclose(summary.conf_int, expected.conf_int(), rtol=10 * rtol)
    found = [summary.log_likelihood, summary.aic, summary.bic]
    assert_allclose(found, [expected.llf, expected.aic, expected.bic], rtol=rtol)


@pytest.mark.kernel
@pytest.mark.parametrize("name", NIST_LIMITS)
@pytest.mark.parametrize("route", ["fit", "stream", "repeated"])
def test_standard_errors_are_those_that_nist_certifies(name, route):
    X, y, intercept, _ = nist(name)
    certified = json.loads(public_data("nist/certified.json").read_text())[name]
    model, repeats = th.LinearRegression(fit_intercept=intercept), 500 if route == "repeated" else 1
    if route == "stream":
        for first in range(0, len(y), 2):
            model.partial_fit(X[first : first + 2], y[first : first + 2])
    else:
        model.fit(np.tile(X, (repeats, 1)), np.tile(y, repeats))
    summary, expected = model.summary(), np.array(certified["stderr"], dtype=float)
    stderr = summary.stderr * np.sqrt(summary.dof / (len(y) - len(expected)))
    tolerance = 1e-6 if name == "Filip" else 1e-8
    assert_allclose(stderr, expected, rtol=tolerance, atol=0 if expected.any() else 1e-8)
    assert summary.r2 == pytest.approx(float(certified["r2"]), rel=tolerance)


def textbook_fit(name, data, terms):
    if name == "ESL_3.2":
        X, train = (data[terms] - data[terms].mean()) / data[terms].std(), data.train == "T"
        return th.LinearRegression().fit(X[train], data.lpsa[train])
    if name == "ESL_4.2":
        return th.LogisticRegression(C=np.inf).fit(data[terms], data.chd)
    if name == "ISLR_4.3":
        X = data[terms].assign(income=data.income / 1000)
        return th.LogisticRegression(C=np.inf).fit(X, data.default)
    if name == "ISLR_3.4":
        return th.LinearRegression().fit(data[terms], data.Sales)
    return th.PolynomialRegression(len(terms)).fit(
        data[terms[:1]], data.get("mpg", data.get("wage"))
    )


@pytest.mark.parametrize(
    "name", ["ESL_3.2", "ESL_4.2", "ISLR_4.3", "ISLR_3.4", "ISLR_3.10", "ISLR_lab_Wage_poly4"]
)
def test_standard_errors_are_those_of_the_textbooks(name):
    entry = json.loads(public_data("books/published.json").read_text())[name]
    data = pd.read_csv(public_data(f"books/{entry['file']}"))
    summary = textbook_fit(name, data, entry["terms"][1:]).summary()
    assert [name.split("[")[0] for name in summary.names] == entry["terms"]
    for column in ("coef", "stderr"):
        for found, printed in zip(
            getattr(summary, column), entry["published"][column], strict=True
        ):
            digits, _, exponent = printed.lower().partition("e")
            last_digit = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
            assert found == pytest.approx(float(printed), abs=last_digit)


@pytest.mark.parametrize("cov_type", COV_TYPES)
@pytest.mark.parametrize(("intercept", "weighted"), [(True, False), (True, True), (False, True)])
@pytest.mark.parametrize(("rows", "hold"), [(40, np.asarray), (6000, sparse.csr_array)])
def test_least_squares_agrees_with_statsmodels(cov_type, intercept, weighted, rows, hold):
    X, y = regression(rows, 4, density=0.7)
    weights = uneven_weights(rows) if weighted else np.ones(rows)
    model = th.LinearRegression(fit_intercept=intercept, cov_type=cov_type)
    summary = model.fit(hold(X), y, weights if weighted else None).summary()
    design, used = sm.add_constant(X) if intercept else X, weights > 0
    expected = sm.WLS(y[used], design[used], weights[used]).fit(cov_type=cov_type, use_t=True)
    assert_same_tests(summary, expected)
    assert_allclose([summary.r2, summary.adjusted_r2], [expected.rsquared, expected.rsquared_adj])
    new = expected.get_prediction(design[:3], weights=weights[:3])
    for kind in ("prediction", "confidence"):
        bounds = model.predict_interval(hold(X[:3]), 0.9, kind, sample_weight=weights[:3])
        assert_allclose(np.transpose(bounds), new.conf_int(kind == "prediction", 0.1), rtol=1e-8)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_a_polynomial_is_summarised_in_raw_units(cov_type):
    X, y = regression(80, 2)
    a, b = X.T
    powers = np.c_[a, b, a * a, a * b, b * b]
    model = th.PolynomialRegression(2, cov_type=cov_type).fit(X, y)
    expected = sm.OLS(y, sm.add_constant(powers)).fit(cov_type=cov_type, use_t=True)
    assert_same_tests(model.summary(), expected)
    plain = th.LinearRegression(cov_type=cov_type).fit(powers, y)
    assert_allclose(model.predict_interval(X), plain.predict_interval(powers))


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_intervals_cover_as_often_as_they_claim(cov_type):
    # Each column of y is one simulation. With robust errors, the noise grows with a column.
    random, trials = np.random.default_rng(0), 4000
    X = random.normal(size=(13 if cov_type == "nonrobust" else 201, 2))
    mean = 1 + X @ [2.0, -1.0]
    spread = 1 if cov_type == "nonrobust" else np.abs(X[:, :1])
    y = mean[:, None] + spread * random.normal(size=(len(X), trials))
    model = th.LinearRegression(cov_type=cov_type).fit(X[1:], y[1:])
    truths = {"confidence": mean[0]} | ({"prediction": y[0]} if cov_type == "nonrobust" else {})
    for kind, truth in truths.items():
        lower, upper = model.predict_interval(X[:1], kind=kind)
        assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.95, abs=0.011)


def test_a_nearly_perfect_fit_of_many_rows_has_the_right_noise():
    X, noise = regression(20_000, 5)[0], np.random.default_rng(1).normal(size=20_000)
    rough, fine = (th.LinearRegression().fit(X, X.sum(axis=1) + s * noise) for s in (1, 1e-9))
    assert_allclose(fine.summary().stderr, 1e-9 * rough.summary().stderr, rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_units_change_no_test(scale, cov_type):
    X, y = regression(50, 3)
    model = th.LinearRegression(cov_type=cov_type)
    expected = model.fit(X, y).summary().statistic
    assert_allclose(model.fit(X * [scale, 1, 1 / scale], y * scale).summary().statistic, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_what_is_not_identified_is_marked(dtype):
    X, y = regression(300, 3)
    X = X.astype(dtype)
    X = np.c_[X, X[:, 0] + X[:, 1], np.zeros(300, dtype)]
    model, reduced = th.LinearRegression().fit(X, y), th.LinearRegression().fit(X[:, :3], y)
    summary = model.summary()
    assert [bool(remark) for remark in summary.remarks] == [False, True, True, False, True, True]
    assert np.isnan(summary.pvalue[[1, 2, 4, 5]]).all()
    assert_allclose(summary.stderr[[0, 3]], reduced.summary().stderr[[0, 3]], rtol=1e-5)
    assert_allclose(model.predict_interval(X), reduced.predict_interval(X[:, :3]), atol=1e-4)
    assert np.isinf(model.predict_interval(X[0] + np.eye(5)[3:])).all()


def test_the_dummy_trap_gets_no_p_values():
    group = np.repeat([0.0, 1.0], 20)
    y = np.tile(10 + np.random.default_rng(6).normal(size=20), 2)
    summary = th.LinearRegression().fit(np.c_[group, 1 - group], y).summary()
    assert summary.remarks == ["not identified"] * 3
    assert summary.dof == 38
    assert th.LinearRegression().fit(group[:, None], y).summary().pvalue[1] == pytest.approx(1)


@pytest.mark.parametrize("shape", [(4, 3), (4, 9), (30, 400)])
def test_a_fit_without_spare_rows_claims_nothing(shape):
    X, y = regression(*shape)
    model = th.LinearRegression().fit(X, y)
    assert np.isnan(model.summary().pvalue).all()
    assert "rows" in str(model.summary())
    with pytest.raises(ValueError, match="rows"):
        model.predict_interval(X)


def test_each_of_several_targets_has_its_own_summary():
    X, y = regression(50, 3, 2)
    model = th.LinearRegression(cov_type="HC1").fit(X, y)
    with pytest.raises(ValueError, match=r"summary\(target=0\)"):
        model.summary()
    single = th.LinearRegression(cov_type="HC1").fit(X, y[:, 1])
    assert_allclose(model.summary(target=1).conf_int, single.summary().conf_int)
    assert_allclose(model.predict_interval(X)[0][:, 1], single.predict_interval(X)[0])


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0"])
@pytest.mark.parametrize("intercept", [True, False])
def test_logistic_regression_agrees_with_statsmodels(cov_type, intercept):
    X, y = classes(400, 3)
    model = th.LogisticRegression(C=np.inf, fit_intercept=intercept, cov_type=cov_type)
    summary = model.fit(X, np.array(["no", "yes"])[y]).summary()
    expected = sm.Logit(y, sm.add_constant(X) if intercept else X).fit(disp=0, cov_type=cov_type)
    assert_same_tests(summary, expected, 1e-5)
    assert_allclose(summary.odds_ratio, np.exp(expected.params), rtol=1e-5)
    assert summary.positive_class == "yes"


@pytest.mark.parametrize("intercept", [True, False])
def test_a_softmax_agrees_with_statsmodels(intercept):
    X, y = classes(500, 2, 3)
    summary = th.LogisticRegression(C=np.inf, fit_intercept=intercept).fit(X, y).summary()
    expected = sm.MNLogit(y, sm.add_constant(X) if intercept else X).fit(disp=0)
    assert_allclose(summary.coef, expected.params.T.ravel(), rtol=1e-4)
    assert_allclose(summary.stderr, expected.bse.T.ravel(), rtol=1e-5)
    assert_allclose([summary.aic, summary.bic], [expected.aic, expected.bic])
    assert summary.names[-1] == "2: x1"


def test_each_of_several_labels_has_its_own_summary():
    X, y = classes(200, 2)
    model = th.LogisticRegression(C=np.inf)
    expected = model.fit(X, y).summary().conf_int
    assert_allclose(model.fit(X, np.c_[np.arange(200) % 2, y]).summary(target=1).conf_int, expected)


def test_a_rare_group_has_woolfs_standard_error_from_rows_or_counts():
    counts, model = np.array([9890, 10, 99, 1]), th.LogisticRegression(C=np.inf)
    for arguments in (table(counts), (*table(1), counts)):
        stderr = model.fit(*arguments).summary().stderr[1]
        assert stderr == pytest.approx(np.sqrt(np.sum(1 / counts)), rel=1e-5)


@pytest.mark.parametrize(
    ("counts", "remarks"),
    [
        ([12, 8, 0, 6], ["", "separated"]),
        ([0, 6, 12, 8], ["separated"] * 2),
        ([9, 0, 0, 9], ["separated"] * 2),
    ],
)
def test_a_separated_coefficient_gets_no_p_value(counts, remarks):
    with pytest.warns(th.SeparationWarning):
        summary = th.LogisticRegression(C=np.inf).fit(*table(counts)).summary()
    assert summary.remarks == remarks
    assert np.isnan(summary.pvalue).tolist() == [bool(remark) for remark in remarks]


def test_firths_errors_come_from_the_information_at_its_estimate():
    summary = th.LogisticRegression(firth=True).fit(*table([12, 8, 0, 6])).summary()
    p = special.expit(np.log([8.5 / 12.5, 6.5 / 0.5]))
    assert_allclose(summary.stderr, np.sqrt(np.cumsum(1 / ([20, 6] * p * (1 - p)))), rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "prior"),
    [
        (th.Ridge(4.0), "Gaussian prior of variance 0.25 σ²"),
        (th.Lasso(0.1), "Laplace prior of scale 0.2 σ²"),
        (th.ElasticNetCV(), "times a Gaussian"),
        (th.RidgeCV([2.0]), "Gaussian prior of variance 0.5 σ²"),
        (th.PolynomialRegression(2, 0.1, penalty="l1"), "Laplace prior of scale 0.2 σ²"),
        (th.LogisticRegression(3.0), "Gaussian prior of variance 3 on"),
        (th.LogisticRegressionCV(Cs=[2.0], l1_ratios=[1]), "Laplace prior of scale 2 on"),
        (th.LinearRegression(positive=True), "below zero"),
    ],
    ids=str,
)
def test_a_penalised_fit_names_its_prior_and_claims_no_p_values(model, prior):
    with pytest.raises(NotFittedError):
        model.summary()
    summary = model.fit(*classes(50, 3)).summary()
    assert prior in " ".join(summary.notes)
    assert_array_equal(summary.coef, np.r_[model.intercept_, model.coef_.ravel()])
    assert np.isnan(summary.pvalue).all()
    assert "pvalue" not in summary.to_frame()


def test_names_stay_text():
    X, y = regression(30, 2)
    frame = pd.DataFrame(X, columns=["<b>", "$a_b$"]).assign(group=["<i>", "x"] * 15)
    summary = th.LinearRegression().fit(frame, y).summary()
    assert summary.to_frame().index.tolist() == ["Intercept", "<b>", "$a_b$", "group[x]"]
    assert "$a_b$" in str(summary)
    page = summary._repr_html_()
    assert "&lt;b&gt;" in page
    assert not any(markup in page for markup in ("<b>", "<i>", "$a_b$"))


def test_a_long_table_shows_what_is_not_zero():
    model = th.Lasso(3.0).fit(*regression(30, 5000))
    text = str(model.summary())
    assert all(f"x{j} " in text for j in np.flatnonzero(model.coef_))
    assert len(text.splitlines()) < 50


@pytest.mark.parametrize(
    "model",
    [
        th.LinearRegression(cov_type="HC9"),
        th.LinearRegression(cov_type="HC3", positive=True),
        th.PolynomialRegression(alpha=1.0, cov_type="HC3"),
        th.LogisticRegression(cov_type="HC3"),
    ],
    ids=str,
)
def test_robust_errors_are_refused_where_they_mean_nothing(model):
    with pytest.raises(ValueError, match="cov_type"):
        model.fit(*classes(50, 3))
