"""The plots draw the model's own numbers, and progress bars change no result."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import thetahat as th
from tests.support import assert_close, public_data, regression
from thetahat import plots

CV_MODELS = [
    th.RidgeCV(),
    th.RidgeCV(cv=3),
    th.RidgeCV(10, cv=3, scoring="r2"),
    th.LassoCV(rule="1se", alphas=30),
    th.ElasticNetCV(l1_ratio=[0.5, 1], alphas=30),
    th.LogisticRegressionCV(cv=3),
    th.PolynomialRegressionCV(),
    th.PolynomialRegressionCV(alpha=1.0),
]


@pytest.fixture
def ax():
    return Figure().subplots()


def fitted(model, rows=80, features=5):
    X, y = regression(rows, features)
    y += 5 * X[:, 0]
    return clone(model).fit(X, y > np.median(y) if is_classifier(model) else y)


def lines(ax):
    return {line.get_label(): line for line in ax.lines}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("model", CV_MODELS, ids=str)
def test_plot_cv_marks_both_rules(model, ax):
    model = fitted(model)
    assert model.plot_cv(ax) is ax
    for rule in ("min", "1se"):
        (line,) = (line for label, line in lines(ax).items() if label.startswith(rule))
        assert line.get_xdata()[0] == getattr(model, f"{ax.get_xlabel()}_{rule}_")
    (bars,) = ax.containers
    assert bars.has_yerr


@pytest.mark.parametrize("model", CV_MODELS[:6], ids=str)
@pytest.mark.parametrize("shape", [(80, 5), (40, 60)])
def test_plot_path_passes_through_the_fitted_coefficients(model, shape, ax):
    model = fitted(model, *shape)
    drawn = lines(model.plot_path(ax))
    chosen, j = drawn["chosen"].get_xdata()[0], np.abs(model.coef_).argmax()
    penalties, values = drawn[f"x{j}"].get_data()
    assert_allclose(values[penalties == chosen], [model.coef_.flat[j]], rtol=1e-8)


@pytest.mark.parametrize(
    "model", [th.RidgeCV(), th.LassoCV(), th.LogisticRegressionCV(), th.ridge_path, th.lasso_path]
)
def test_a_standardised_path_is_drawn_in_standard_units(model, ax):
    X, y = regression(80, 3)
    X, y = X * [1e3, 1, 1], y > np.median(y)
    if callable(model):
        path = model(X, y, standardize=True)
        drawn, expected = lines(path.plot(ax))["x0"].get_ydata(), path.coef[:, 0]
    else:
        model = clone(model).set_params(standardize=True).fit(X, y)
        penalties, values = lines(model.plot_path(ax))["x0"].get_data()
        drawn, expected = (
            values[penalties == lines(ax)["chosen"].get_xdata()[0]],
            model.coef_.flat[0],
        )
    assert_allclose(drawn, expected * X[:, 0].std(), rtol=1e-8)


def test_a_wide_path_names_a_few_lines_and_counts_the_rest(ax):
    th.ridge_path(*regression(20, 2000), alphas=5).plot(ax)
    assert legend(ax)[8:] == ["1,992 more"]


def test_names_stay_text(ax):
    X, y = regression(30, 4)
    names = ["$a_b$", "<b>", "_id", r"$\nonsense{$"]
    th.lasso_path(pd.DataFrame(X, columns=names), y, alphas=[1, 0.1, 0]).plot(ax)
    ax.figure.savefig(io.BytesIO(), dpi=30)
    assert sorted(legend(ax)) == sorted(names)


def test_an_empty_path_and_several_targets_can_be_drawn(ax):
    X, y = regression(30, 2, 2)
    assert th.LassoCV(alphas=[1e9]).fit(X, y).plot_path(ax) is ax
    assert "x1 (output 1)" in legend(th.LassoCV().fit(X, y).plot_path(ax))


def test_plot_residuals_draws_each_row_or_keeps_the_worst(ax):
    X, y = regression(30_000, 2)
    y[77] += 100
    model = th.Ridge().fit(X, y)
    model.plot_residuals(X[:50], y[:50], ax)
    few, many = (c.get_offsets() for c in model.plot_residuals(X, y, ax).collections)
    assert_allclose(few, np.c_[model.predict(X[:50]), y[:50] - model.predict(X[:50])])
    assert len(many) < 21_000
    assert many[:, 1].max() > 90


def test_plot_loss_counts_epochs_from_one(ax):
    plots.plot_loss([3, 2, 1], [4, 3, 3], ax)
    assert_array_equal(lines(ax)["validation"].get_xydata(), [[1, 4], [2, 3], [3, 3]])


def test_hitters_goes_from_a_frame_to_named_coefficients(ax):
    hitters = pd.read_csv(public_data("books/Hitters.csv")).dropna()
    X, y = hitters.drop(columns="Salary"), hitters.Salary
    lasso = th.LassoCV(standardize=True, rule="1se").fit(X, y)
    assert "Hits" in legend(lasso.plot_path(ax))
    assert lasso.summary().to_frame().coef["Hits"] > 0


@pytest.mark.parametrize("model", CV_MODELS, ids=str)
def test_a_bar_shows_on_request_and_changes_no_choice(model, capsys):
    quiet = fitted(model)
    assert not capsys.readouterr().err
    assert_close(fitted(clone(model).set_params(verbose=True)).coef_, quiet.coef_, 1e-6)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("path", [th.ridge_path, th.lasso_path, th.enet_path, th.logistic_path])
def test_a_bar_changes_no_path(path, capsys):
    X, y = regression(80, 5)
    y = np.arange(80) % 2 if path is th.logistic_path else y
    assert_close(path(X, y, alphas=47, verbose=True).coef, path(X, y, alphas=47).coef, 1e-6)
    assert "47/47" in capsys.readouterr().err
