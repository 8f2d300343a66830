"""What all estimators share."""

from collections.abc import Callable, Set
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError, UndefinedMetricWarning
from sklearn.utils import Tags

from thetahat import _checks, _dask, _native, plots
from thetahat._types import Data, Floats
from thetahat.inputs import Features, Matrix, read_targets, read_weights, require_same_order
from thetahat.inputs.labels import matches

_Result = TypeVar("_Result")


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose fitted state changes all at once, or not at all."""

    _features: Features
    n_features_in_: int

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the `locals()` of `__init__` unchanged, as scikit-learn expects."""
        self.__dict__.update(
            item for item in arguments.items() if item[0] not in ("self", "__class__")
        )

    def _commit(self, features: Features, **fitted: object) -> Self:
        """Replace the fitted state. Every fit ends with this, and changes nothing before it."""
        state = self.__dict__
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
        if type(X) is not np.ndarray:
            _dask.refuse("This method", X)
        return self._features.read(X, self)

    def _lazily(self, method: Callable[[Data], _Result], X: Data) -> _Result:
        """A Dask array of what one of this model's methods gives for the rows of X."""
        self._require_fitted()
        return _dask.map_rows(method, self._features, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Regressor(RegressorMixin):
    """Adds a quick R² to an estimator of one target or several."""

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The coefficient of determination, R², averaged over the targets."""
        _dask.refuse("score", X, y, sample_weight)
        require_same_order(X, y=y, sample_weight=sample_weight)
        predicted = np.asarray(self.predict(X))
        rows = len(predicted)
        return r_squared(read_targets(y, rows), predicted, read_weights(sample_weight, rows))

    def plot_residuals(self, X: Data, y: Data, ax: plots.Axes = None) -> plots.Axes:
        """Draw y less the prediction, against the prediction."""
        _dask.refuse("plot_residuals", X, y)
        require_same_order(X, y=y)
        return plot_residuals(y, np.asarray(self.predict(X)), ax)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    """Predictions from a model's logits: one column for two classes, else one for each."""

    classes_: NDArray[Any]
    _multilabel: bool

    def _logits(self, X: Data) -> Floats:
        raise NotImplementedError

    def _stream_classes(self, classes: Data) -> Data:
        """All the classes of a stream, given the `classes` argument of `partial_fit`."""
        _dask.refuse("classes", classes)
        classes = list(classes) if isinstance(classes, Set) else classes
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, as one batch can't tell "
                "the balance. Pass a dict of weights."
            )
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return classes
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(
                f"classes={classes} is not the same as on the first call: {self.classes_}."
            )
        return self.classes_

    def predict(self, X: Data) -> NDArray[Any]:
        """The likeliest class of each row, or for several labels a matrix of 0 and 1."""
        if _dask.is_lazy(X):
            return self._lazily(self.predict, X)
        return self._decide(self._logits(X))

    def _decide(self, logits: Floats) -> NDArray[Any]:
        if self._multilabel:
            return (logits > 0).astype(np.int64)
        return self.classes_.take(
            logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(axis=1)
        )

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class in `classes_`, or of each label."""
        if _dask.is_lazy(X):
            return self._lazily(self.predict_proba, X)
        return self._probabilities(self._logits(X), logarithms=False)

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithms of `predict_proba`, finite even where that rounds to zero."""
        if _dask.is_lazy(X):
            return self._lazily(self.predict_log_proba, X)
        return self._probabilities(self._logits(X), logarithms=True)

    def _probabilities(self, logits: Floats, *, logarithms: bool) -> Floats:
        if self._multilabel:
            return independent_probabilities(logits, logarithms=logarithms)
        return _native.class_probabilities(logits, logarithms)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows that are predicted correctly, in all their labels."""
        _dask.refuse("score", X, y, sample_weight)
        require_same_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        return accuracy(y, predicted, read_weights(sample_weight, len(predicted)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def independent_probabilities(logits: Floats, *, logarithms: bool) -> Floats:
    return _native.class_probabilities(logits.ravel(), logarithms)[:, 1].reshape(logits.shape)


def accuracy(y: Data, predicted: NDArray[Any], weights: Floats | None) -> float:
    return float(np.average(matches(y, predicted), weights=weights))


def plot_residuals(y: Data, predicted: Floats, ax: plots.Axes) -> plots.Axes:
    observed = read_targets(y, len(predicted))
    r_squared(observed, predicted, None)  # Checks the shape and the values of y.
    predicted = predicted.reshape(len(predicted), -1)
    return plots.plot_residuals(predicted, observed.reshape(predicted.shape) - predicted, ax)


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
