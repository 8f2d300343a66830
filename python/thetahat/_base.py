"""What all estimators share."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError, UndefinedMetricWarning
from sklearn.utils import Tags

from thetahat import _checks, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Features, Matrix, read_targets, read_weights


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose fitted state changes all at once, or not at all."""

    _features: Features
    n_features_in_: int

    def _commit(self, features: Features, **fitted: object) -> Self:
        """Replace the fitted state. Every fit ends with this, and changes nothing before it."""
        state = vars(self)
        fitted.update(_features=features, n_features_in_=features.columns)
        if features.names is not None:
            fitted["feature_names_in_"] = np.array(features.names, dtype=object)
        fitted["_fitted_names"] = tuple(fitted)
        stale = [name for name in state.get("_fitted_names", ()) if name not in fitted]
        state.update(fitted)
        for name in stale:
            state.pop(name, None)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_features" in vars(self)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _read(self, X: Data) -> Matrix:
        """New data, checked against the columns seen in fitting."""
        self._require_fitted()
        return self._features.read(X, self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Regressor(RegressorMixin):
    """Adds a quick R² to an estimator of one target or several."""

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The coefficient of determination, R², averaged over the targets."""
        predicted = np.asarray(self.predict(X))
        rows = len(predicted)
        return r_squared(read_targets(y, rows), predicted, read_weights(sample_weight, rows))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def r_squared(observed: NDArray[Any], predicted: Floats, weights: Floats | None) -> float:
    if observed.size != predicted.size:
        raise ValueError(f"y has shape {observed.shape}, but the predictions {predicted.shape}.")
    residual, total = _native.unexplained_and_total(observed, predicted, weights)
    if len(observed) < 2:
        _checks.warn("R² is not defined for fewer than two rows.", UndefinedMetricWarning)
        return np.nan
    # As in scikit-learn, a constant target scores 1 if it is predicted exactly, and else 0.
    scores = [1 - r / t if t else float(r == 0) for r, t in zip(residual, total, strict=True)]
    return sum(scores) / len(scores)
