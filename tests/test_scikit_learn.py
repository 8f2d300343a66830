"""The estimators work wherever scikit-learn's do."""

import pickle

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import thetahat as th
from tests.estimators import SUBJECTS, for_each, output
from tests.support import regression


def test_every_public_predictor_is_under_the_contract_tests():
    classes = [item for item in map(vars(th).get, th.__all__) if isinstance(item, type)]
    predictors = {c for c in classes if issubclass(c, BaseEstimator) and hasattr(c, "predict")}
    assert predictors <= {type(subject.model) for subject in SUBJECTS}


@for_each()
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_checks_pass(subject):
    results = check_estimator(
        subject.new(), expected_failed_checks=subject.inapplicable_checks, on_fail=None
    )
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@for_each()
def test_a_pickled_model_gives_the_same_bits(subject):
    X, y = subject.data()
    model = subject.new().fit(X, y)
    assert_array_equal(output(pickle.loads(pickle.dumps(model)), X), output(model, X))


@for_each()
def test_a_pipeline_can_be_cross_validated(subject):
    pipeline = make_pipeline(StandardScaler(), subject.new())
    assert cross_val_score(pipeline, *subject.data(300), cv=3, error_score="raise").mean() > 0.5


def test_a_grid_search_agrees_with_ridge_cv():
    X, y = regression(40, 15)
    alphas = [1000.0, 30.0, 1.0, 0.03]
    search = GridSearchCV(th.Ridge(), {"alpha": alphas}, scoring="neg_mean_squared_error", cv=4)
    model = th.RidgeCV(alphas, cv=4).fit(X, y)
    assert model.alpha_ == search.fit(X, y).best_params_["alpha"]
    assert model.best_score_ == pytest.approx(search.best_score_, rel=1e-10)
