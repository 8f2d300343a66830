"""Classification on a stack of layers."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thetahat import _dask
from thetahat._base import Classifier, accuracy
from thetahat._types import Data, Floats
from thetahat.inputs import Labels
from thetahat.inputs.tensors import Tensor
from thetahat.nn.base import Given
from thetahat.nn.batch import Batch
from thetahat.nn.net import Net
from thetahat.nn.options import TrainingOptions
from thetahat.nn.scaling import Scaling
from thetahat.nn.supervised import Supervised
from thetahat.nn.training import Scorer


class SupervisedClassifier(Classifier, Supervised):
    _has_classes = True

    def partial_fit(
        self,
        X: Data,
        y: Data,
        classes: Data = None,
        sample_weight: Data = None,
        *,
        lengths: Data = None,
    ) -> Self:
        """Take one epoch over these rows. The first call needs `classes`, and fixes the scaling."""
        given = Given(X, y, sample_weight, lengths)
        return self._train(given, partial=True, classes=self._stream_classes(classes))

    def predict(self, X: Data, *, lengths: Data = None) -> NDArray[Any]:
        """The likeliest class of each row or step, or for several labels a matrix of 0 and 1."""
        if lengths is None and _dask.is_lazy(X):
            return self._lazily(self.predict, X)
        return _by_step(self._decide, self._outputs(X, lengths))

    def predict_proba(self, X: Data, *, lengths: Data = None) -> Floats:
        """The probability of each class in `classes_`, or of each label."""
        if lengths is None and _dask.is_lazy(X):
            return self._lazily(self.predict_proba, X)
        return _by_step(self._probabilities, self._outputs(X, lengths), logarithms=False)

    def predict_log_proba(self, X: Data, *, lengths: Data = None) -> Floats:
        """The logarithms of `predict_proba`, finite even where that rounds to zero."""
        if lengths is None and _dask.is_lazy(X):
            return self._lazily(self.predict_log_proba, X)
        return _by_step(self._probabilities, self._outputs(X, lengths), logarithms=True)

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, lengths: Data = None) -> float:
        """The share of rows, or of their steps, that are predicted correctly."""
        return self._score(Given(X, y, sample_weight, lengths), accuracy)

    def _read_labels(self, X: Tensor, y: Data, classes: Data) -> Labels:
        """One for each row, or for each valid step."""
        if not self._per_step:
            return Labels.read(y, X.rows, classes)
        steps = X.step_targets(y)[X.valid_steps()]
        return Labels.read(steps, len(steps), classes)

    def _learn_targets(self, X: Tensor, y: Data, classes: Data) -> None:
        self._per_step = self._ends_in_steps(X)
        labels = self._read_labels(X, y, classes)
        self.classes_, self._multilabel = labels.classes, labels.multilabel
        self.n_outputs_ = labels.outputs

    def _with_targets(self, batch: Batch, y: Data) -> Batch:
        labels = self._read_labels(batch.X, y, self.classes_)
        if (labels.multilabel, labels.outputs) != (self._multilabel, self.n_outputs_):
            needed = f"{self.n_outputs_} labels" if self._multilabel else "one class"
            raise ValueError(f"y must have {needed} for each row, as when the net was fitted.")
        codes = labels.codes
        if self._per_step:
            if self.class_weight is not None:
                raise ValueError("class_weight needs one class for each row. Use sample_weight.")
            valid = batch.X.valid_steps()
            codes = np.zeros(valid.shape + codes.shape[1:], codes.dtype)
            codes[valid] = labels.codes
        return batch._replace(
            y=codes.reshape(batch.X.rows, -1),
            weights=labels.weighted(self.class_weight, batch.weights),
            strata=codes if codes.ndim == 1 else None,
        )

    def _new_net(self, batch: Batch, seed: int, *, more_to_come: bool) -> Net:
        loss = "logistic" if self._multilabel or self.n_outputs_ == 1 else "softmax"
        return self._net_for(batch, loss, Scaling.none(1), seed, more_to_come=more_to_come)

    def _scorer(self, batch: Batch) -> Scorer:
        return self._scorer_by(batch, _accuracy_of_logits)


def _by_step(function: Callable[..., NDArray[Any]], logits: Floats, **options: Any) -> NDArray[Any]:
    """Applies a function of rows of logits to each step, if there are steps."""
    if logits.ndim == 2:
        return function(logits, **options)
    result = function(logits.reshape(-1, logits.shape[-1]), **options)
    return result.reshape(*logits.shape[:2], *result.shape[1:])


def _accuracy_of_logits(codes: NDArray[Any], logits: Floats, weights: Floats | None) -> float:
    decided = logits > 0 if logits.shape == codes.shape else logits.argmax(axis=1, keepdims=True)
    return float(np.average((decided == codes).all(axis=1), weights=weights))


@dataclass(repr=False, eq=False)
class NetClassifier(TrainingOptions, SupervisedClassifier):
    """Log loss on a stack of `layers`: two classes, a softmax for more, or several 0/1 labels.

    As `NetRegressor`, with `class_weight` as in `LogisticRegression`.
    """

    layers: Any = ()
    _: KW_ONLY
    class_weight: Any = None
