"""What the linear models share."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _dask, _native
from thetahat._base import Classifier, Regressor
from thetahat._types import Data, Floats
from thetahat.inputs import Features, Matrix, read_targets, read_weights, require_same_order
from thetahat.linear.report import Reporting
from thetahat.linear.summary import Summary


class Training(NamedTuple):
    """The arguments of a regression's `fit`, checked and ready for the kernels."""

    features: Features
    X: Matrix
    y: NDArray[Any]
    weights: Floats | None
    data: _native.Dataset

    @classmethod
    def read(cls, X: Data, y: Data, sample_weight: Data, fit_intercept: bool) -> "Training":
        require_same_order(X, y=y, sample_weight=sample_weight)
        features, matrix = Features.learn(X)
        return cls.of(features, matrix, y, sample_weight, fit_intercept)

    @classmethod
    def of(
        cls, features: Features, matrix: Matrix, y: Data, sample_weight: Data, fit_intercept: bool
    ) -> "Training":
        rows = matrix.shape[0]
        targets, weights = read_targets(y, rows), read_weights(sample_weight, rows)
        data = _native.Dataset(
            matrix, targets, weights, _checks.flag("fit_intercept", fit_intercept)
        )
        return cls(features, matrix, targets, weights, data)

    @property
    def y_dimensions(self) -> int:
        return self.y.ndim

    @property
    def weighted_rows(self) -> int:
        """The rows that have weight."""
        return self.data.rows if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def total_weight(self) -> float:
        return float(self.data.rows if self.weights is None else self.weights.sum())


class LinearModel(Reporting):
    """A model whose output is `X @ coef_.T + intercept_`."""

    def _last_fit(self, outputs: int, features: int) -> tuple[Floats, Floats] | None:
        """With `warm_start`, each output's coefficients and intercept to start from."""
        if not (_checks.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()):
            return None
        coef = np.atleast_2d(self.coef_)
        if coef.shape != (outputs, features):
            raise ValueError(
                f"warm_start would go on from coefficients of shape {coef.shape}, but this data "
                f"needs {(outputs, features)}. Set warm_start=False."
            )
        return coef, np.broadcast_to(self.intercept_, outputs)

    def _output(self, X: Data) -> Floats:
        return _native.predict(self._read(X), self.coef_, self.intercept_)


class LinearRegressor(Regressor, LinearModel):
    def predict(self, X: Data) -> Floats:
        """The predicted target of each row, with a column for each target if there are several."""
        if _dask.is_lazy(X):
            return self._lazily(self.predict, X)
        return self._output(X)


class LinearClassifier(Classifier, LinearModel):
    def decision_function(self, X: Data) -> Floats:
        """The log odds of the second class, or with more classes a logit for each."""
        if _dask.is_lazy(X):
            return self._lazily(self.decision_function, X)
        logits = self._output(X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def _logits(self, X: Data) -> Floats:
        return self._output(X)

    def _target_count(self) -> int:
        return len(self.coef_) if self._multilabel else 1

    def _listing(self, level: float, target: int) -> Summary:
        first, *others = [0, 1] if self._multilabel else self.classes_.tolist()
        names, values = self._parameters()
        if len(others) == 1:
            listing = self._plain_summary(names, values[target], level)
            note = f"The positive class is {others[0]!r}, against {first!r}."
            listing = replace(listing, positive_class=others[0])
        else:
            names = [f"{label}: {name}" for label in others for name in names]
            listing = self._plain_summary(names, (values[1:] - values[0]).ravel(), level)
            note = f"Each class is compared with {first!r}: these are differences of rows of coef_."
        return replace(listing, log_odds=True, notes=[note])


def coefficients(
    coef: Floats,
    intercept: Floats,
    y_dimensions: int,
    fit_intercept: bool = True,
    *,
    keep_column: bool = False,
) -> dict[str, Any]:
    """`coef_` and `intercept_` in scikit-learn's shapes, from one row for each target.

    There, only `LinearRegression` keeps a y of one column two-dimensional.
    """
    if y_dimensions == 1:
        return {"coef_": coef[0].copy(), "intercept_": intercept[0]}
    flat = len(coef) == 1 and not keep_column
    return {
        "coef_": (coef[0] if flat else coef).copy(),
        "intercept_": intercept.copy() if fit_intercept else 0.0,
    }
