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
    # The parameters under which sparse X gives the answer of dense X.
    sparse_as_dense: dict = field(default_factory=dict)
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
# What an iterative convex fit promises of its coefficients is four digits.
ITERATIVE = 1e-5
BAD_PENALTIES = {"penalty_factor": [[1, 2], [1, 1, -1, 1], [1, 1, np.nan, 1], {"absent": 1}]}
BAD_GRIDS = {"alphas": [0, [], [-1.0], [1, np.nan], [[1.0]]], "cv": [1, 2.5, True], "eps": [0, 2]}
# Terms grow with the square of the inputs.
POLYNOMIAL_SHAPES = {
    "threaded_shape": (3001, 7),
    "large_shape": (600_000, 8),
    "endless_shape": (1_000_000, 80),
}
# A seeded stochastic fit is repeatable, but follows the order of its rows.
STOCHASTIC = {
    "ignores_row_order": False,
    "weights_repeat_rows": False,
    "inapplicable_checks": {
        f"check_sample_weight_equivalence_on_{kind}_data": "Equal in objective only."
        for kind in ("dense", "sparse")
    },
}
FEW_EPOCHS = {"max_iter": 8, "tol": None, "random_state": 0}
SMALL_NET = {"hidden_layer_sizes": (8,), "learning_rate_init": 0.02, **FEW_EPOCHS}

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
    Subject(th.BayesianRidge(), ITERATIVE, unit_free=None),
    *(
        Subject(
            model,
            ITERATIVE,
            unit_free=STANDARDIZED,
            target_unit_free=None,
            bad_parameters=BAD_PENALTIES,
        )
        for model in (th.Lasso(0.05), th.ElasticNet(0.05))
    ),
    *(
        Subject(
            model,
            ITERATIVE,
            unit_free=STANDARDIZED,
            target_unit_free=target_unit_free,
            ignores_row_order=False,
            bad_parameters=BAD_PENALTIES | BAD_GRIDS,
        )
        for model, target_unit_free in (
            (th.LassoCV(alphas=8, cv=3), {}),
            (th.ElasticNetCV(alphas=8, cv=3), {"l1_ratio": 1.0}),
        )
    ),
    Subject(
        th.PolynomialRegression(alpha=0.1),
        bad_parameters={"degree": [0, 2.5]},
        **POLYNOMIAL_SHAPES,
    ),
    Subject(
        th.PolynomialRegressionCV((1, 2), cv=3),
        ignores_row_order=False,
        bad_parameters={"degrees": [[], [0, 1], [1.5]]},
        **POLYNOMIAL_SHAPES,
    ),
    *(
        Subject(model, ITERATIVE, unit_free=STANDARDIZED, bad_parameters=BAD_PENALTIES | {"C": [0]})
        for model in (th.LogisticRegression(), th.LogisticRegression(l1_ratio=0.5))
    ),
    Subject(
        th.LogisticRegressionCV(Cs=4, cv=3),
        ITERATIVE,
        unit_free=STANDARDIZED,
        ignores_row_order=False,
        bad_parameters={"Cs": [0, [], [0.0, 1.0]], "l1_ratios": [[], [2]]},
        large_shape=(100_000, 128),
    ),
    *(
        Subject(
            model,
            unit_free={"penalty": None},
            # The automatic steps centre dense columns, so they match in objective only.
            sparse_as_dense={"eta0": 0.005},
            endless_shape=(1_000_000, 30_000),
            **STOCHASTIC,
        )
        for model in (th.SGDRegressor(**FEW_EPOCHS), th.SGDClassifier(**FEW_EPOCHS))
    ),
    *(
        Subject(model, 1e-4, ignores_column_order=False, **STOCHASTIC)
        for model in (th.MLPRegressor(**SMALL_NET), th.MLPClassifier(**SMALL_NET))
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
