"""No method gathers a Dask collection: what is not supported says so, and computes nothing."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold

import thetahat as th
from thetahat import nn

X = np.random.default_rng(0).normal(size=(40, 3))
y = np.arange(40) % 2
lazy_y = da.from_array(y, 10)
BRIEFLY = {"max_iter": 1, "tol": None}
MODELS = [
    th.LinearRegression(),
    th.BayesianRidge(),
    th.RidgeCV(),
    th.LassoCV(),
    th.PolynomialRegression(),
    th.PolynomialRegressionCV(),
    th.LogisticRegression(),
    th.LogisticRegressionCV(),
    th.SGDRegressor(**BRIEFLY),
    th.SGDClassifier(**BRIEFLY),
    th.MLPRegressor(**BRIEFLY),
    th.MLPClassifier(**BRIEFLY),
    nn.ConditionalVAE(**BRIEFLY),
]


@pytest.fixture(autouse=True)
def nothing_is_computed():
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("Something was computed.")):
        yield


@pytest.fixture(params=["array", "frame"])
def lazy_X(request):
    return da.from_array(X, 10) if request.param == "array" else dd.from_pandas(pd.DataFrame(X), 4)


def refused():
    return pytest.raises(TypeError, match="not supported on Dask input")


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_methods_that_need_the_rows_refuse(model, lazy_X):
    model = clone(model).fit(X, y)
    for name in ("score", "partial_fit", "plot_residuals", "transform", "inverse_transform"):
        for given in ((lazy_X, y), (X, lazy_y)) if hasattr(model, name) else ():
            with refused():
                getattr(model, name)(*given)
    for given in ((X, lazy_y), (X, y, lazy_y)):
        with refused():
            model.fit(*given)
    if hasattr(model, "predict_interval"):
        with refused():
            model.predict_interval(lazy_X)


@pytest.mark.parametrize("model", MODELS[:-1], ids=repr)
def test_predict_gives_a_dask_array(model, lazy_X):
    assert isinstance(clone(model).fit(X, y).predict(lazy_X), da.Array)


@pytest.mark.parametrize(
    "model",
    [
        th.RidgeCV(),
        th.RidgeCV(cv=3, scoring="r2"),
        th.LassoCV(cv=KFold()),
        th.PolynomialRegression(),
        th.PolynomialRegressionCV(),
        th.LogisticRegressionCV(),
        th.LogisticRegression(firth=True),
        th.LogisticRegression(np.inf, cov_type="HC0"),
        th.SGDRegressor(early_stopping=True),
        th.MLPRegressor(early_stopping=True),
        th.ShiftDetector(),
    ],
    ids=repr,
)
def test_fits_that_need_the_rows_refuse(model, lazy_X):
    with refused():
        model.fit(lazy_X, lazy_y)


@pytest.mark.parametrize("path", [th.ridge_path, th.lasso_path, th.logistic_path])
def test_a_path_refuses_a_lazy_y_for_an_x_in_memory(path):
    with refused():
        path(X, lazy_y)


def test_lazy_folds_groups_and_validation_sets_are_refused(lazy_X):
    with refused():
        th.LassoCV(cv=lazy_y).fit(X, y)
    with refused():
        th.RidgeCV(cv=KFold()).fit(X, y, groups=lazy_y)
    with refused():
        th.MLPRegressor().fit(X, y, X_val=lazy_X, y_val=y)


@pytest.mark.parametrize(
    ("model", "message"), [(th.LinearRegression(cov_type="HC3"), "HC3"), (th.Lasso(-1.0), "alpha")]
)
def test_parameters_are_checked_before_the_pass(model, message, lazy_X):
    with pytest.raises(ValueError, match=message):
        model.fit(lazy_X, lazy_y)


def test_unequal_lengths_are_found_before_the_pass():
    with pytest.raises(ValueError, match="X has 40 rows and y has 39"):
        th.Ridge().fit(da.from_array(X, 10), lazy_y[1:])
