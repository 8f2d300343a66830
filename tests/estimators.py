"""Every estimator, with what it promises. The contract tests run on each entry of `SUBJECTS`."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags

import thetahat as th
from tests.support import regression


@dataclass(frozen=True)
class Subject:
    """An estimator, seeded and set up to fit quickly and without warnings."""

    model: BaseEstimator
    # How closely the outputs of two equivalent fits agree, relative to the largest.
    tolerance: float = 1e-8
    # The parameters under which the units of X change nothing, or None if there are none.
    unit_free: dict | None = field(default_factory=dict)
    # The same for the units of a regression's y.
    target_unit_free: dict | None = field(default_factory=dict)
    # Whether the order of the rows, and of the columns, changes nothing.
    ignores_row_order: bool = True
    ignores_column_order: bool = True
    # Whether integer weights equal repeated rows. Estimators with `cv` get matching splits.
    weights_repeat_rows: bool = True
    # Values to refuse, beyond those that `test_bad_input` tries for every parameter.
    bad_parameters: dict = field(default_factory=dict)
    # The names of scikit-learn's checks that do not apply, each with the reason.
    inapplicable_checks: dict = field(default_factory=dict)
    # Shapes of X: one that uses threads, one that dwarfs the fit's own memory, and one that takes
    # minutes to fit.
    threaded_shape: tuple[int, int] = (3001, 37)
    large_shape: tuple[int, int] = (100_000, 64)
    endless_shape: tuple[int, int] = (1_000_000, 3000)

    def __str__(self):
        return "".join(repr(self.model).split())

    def new(self, **parameters):
        return clone(self.model).set_params(**parameters)

    def target(self, values):
        """Real values as this estimator's kind of target."""
        return (values > np.median(values)).astype(int) if is_classifier(self.model) else values

    def data(self, rows=60, features=4, **options):
        X, y = regression(rows, features, **options)
        return X, self.target(y)

    @property
    def takes_sparse(self):
        return get_tags(self.model).input_tags.sparse


STANDARDIZED = {"standardize": True}

SUBJECTS = [
    Subject(th.LinearRegression()),
    Subject(th.Ridge(), unit_free=STANDARDIZED, bad_parameters={"alpha": [[1, 2], np.inf]}),
    Subject(
        th.RidgeCV(),
        unit_free=STANDARDIZED,
        weights_repeat_rows=False,
        bad_parameters={"alphas": [0, [], [0.0, 1.0], [1, np.nan], [[1.0]]]},
    ),
    Subject(
        th.RidgeCV(10, cv=3),
        unit_free=STANDARDIZED,
        ignores_row_order=False,
        bad_parameters={"cv": [1, 2.5, True]},
    ),
]


def for_each(condition=lambda subject: True):
    """Run a test with each `subject` that meets the condition."""
    return pytest.mark.parametrize("subject", list(filter(condition, SUBJECTS)), ids=str)


def output(model, X):
    """The model's real-valued predictions."""
    if not is_classifier(model):
        return model.predict(X)
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
