"""Regression and classification on a stack of layers."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thetahat import _native
from thetahat._base import Classifier, Regressor, r_squared
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import Labels, read_weights
from thetahat.inputs.arrays import is_plain, numeric_array
from thetahat.inputs.targets import read_targets, require_rows
from thetahat.inputs.tensors import Tensor, is_list_of_arrays, pad
from thetahat.nn.base import Batch, NetEstimator, validation_set
from thetahat.nn.layers import Dense, Spec, read_layers
from thetahat.nn.net import Net, build
from thetahat.nn.options import TrainingOptions
from thetahat.nn.scaling import Channels, Scaling


class Supervised(NetEstimator):
    """A stack of layers, and a `Dense` one after them that gives the outputs."""

    _per_step: bool

    def _hidden(self) -> list[Spec]:
        return read_layers(self.layers)

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
        lengths: Data = None,
        lengths_val: Data = None,
    ) -> Self:
        """Fit to the rows of X, and track the loss of `X_val` if it is given.

        Sequences of unequal length come as a list, or padded to one array with their `lengths`.
        """
        return self._train(X, y, sample_weight, lengths, validation_set(X_val, y_val, lengths_val))

    @property
    def coefs_(self) -> list[Floats]:
        """The weights of each layer that has any, as inputs x outputs, in the units of X and y."""
        self._require_fitted()
        return [matrix[:-1] for matrix in self._net.in_users_units()]

    @property
    def intercepts_(self) -> list[Floats]:
        """The biases of those layers."""
        self._require_fitted()
        return [matrix[-1] for matrix in self._net.in_users_units()]

    def _outputs(self, X: Data, lengths: Data = None) -> Floats:
        """Shape (rows, outputs), or (rows, steps, outputs)."""
        self._require_fitted()
        net = self._net
        if (
            lengths is None
            and is_plain(X)
            and X.shape[1:] == net.shape
            and not self._features.names
        ):
            return net.kernel.predict(net.weights, X)
        tensor = self._read_tensor(X, lengths, known=True)
        kernel, examples = (
            net.kernel_for(tensor.shape),
            _native.Examples(tensor.matrix, lengths=tensor.lengths),
        )
        outputs = kernel.run(net.weights, examples, 0, len(net.specs), None)
        return outputs.reshape(tensor.rows, *kernel.layout[-1][0])

    def _has_step_targets(self, X: Tensor, fitted: dict[str, Any]) -> bool:
        """Whether the stack gives an output at each step of a sequence."""
        if "_per_step" not in fitted:
            shape = build(X.shape, [*self._hidden(), Dense(1).spec()], "squared").layout[-1][0]
            if len(shape) > 1 and len(X.shape) != 2:
                raise ValueError(
                    f"The output layer needs rows of shape (features,), but got {(*shape[:-1], '...')}. "
                    "End the layers with Flatten()."
                )
            fitted["_per_step"] = len(shape) > 1
        return bool(fitted["_per_step"])

    def _net_for(
        self, batch: Batch, outputs: int, loss: str, targets: Scaling, seed: int, *, partial: bool
    ) -> Net:
        X = batch.X
        channels = Channels.of(X.matrix, "X", X.shape[-1], batch.weights, X.lengths)
        inputs = Scaling.standard(channels, ignore_constants=not (partial or self.warm_start))
        return Net([*self._hidden(), Dense(outputs).spec()], X.shape, loss, inputs, targets, seed)

    def _scored(
        self, batch: Batch, chosen: Integers | None, measure: Callable[..., float]
    ) -> Callable[[Floats], float]:
        """`measure(targets, outputs, weights)` over the chosen rows, or their valid steps."""
        assert batch.y is not None
        rows = slice(None) if chosen is None else chosen
        targets, weights = batch.y[rows], None if batch.weights is None else batch.weights[rows]
        if len(batch.X.shape) == 2 and self._has_step_targets(batch.X, {}):
            valid = batch.X.valid_steps()[rows]
            steps = targets.reshape(*valid.shape, -1)[valid]
            repeated = None if weights is None else np.repeat(weights, valid.sum(axis=1))
            return lambda outputs: measure(
                steps, outputs.reshape(*valid.shape, -1)[valid], repeated
            )
        return lambda outputs: measure(targets, outputs, weights)


def _step_targets(y: Data, X: Tensor) -> NDArray[Any]:
    """Shape (rows, steps) or (rows, steps, targets)."""
    values = pad(y, "y")[0] if is_list_of_arrays(y, 1) else np.asarray(y)
    if values.ndim not in (2, 3) or values.shape[1] != X.shape[0]:
        raise ValueError(
            f"The output layer gets all {X.shape[0]} steps, so y needs a target for each, but has shape "
            f"{values.shape}. For one target, end with return_sequences=False or Flatten()."
        )
    require_rows("y", len(values), X.rows)
    return values


class SupervisedRegressor(Regressor, Supervised):
    _target_shape: tuple[int, ...]

    def partial_fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, lengths: Data = None
    ) -> Self:
        """Take one epoch over these rows. The first call fixes the scaling."""
        return self._train(X, y, sample_weight, lengths, partial=True)

    def predict(self, X: Data, *, lengths: Data = None) -> Floats:
        """The predicted targets of each row, or of each of its steps."""
        outputs = self._outputs(X, lengths)
        return outputs if self._target_shape else outputs[..., 0]

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, lengths: Data = None) -> float:
        """The coefficient of determination, R², averaged over the targets."""
        self._require_fitted()
        if len(self._net.shape) == 1:
            return super().score(X, y, sample_weight)
        tensor = self._read_tensor(X, lengths, known=True)
        batch = self._targets(
            Batch(tensor, read_weights(sample_weight, tensor.rows)), y, dict(vars(self))
        )
        return self._scorer(batch, None)(self._outputs(X, lengths).reshape(tensor.rows, -1))

    def _targets(self, batch: Batch, y: Data, fitted: dict[str, Any]) -> Batch:
        if self._has_step_targets(batch.X, fitted):
            values = numeric_array(_step_targets(y, batch.X), "y")
            shape = values.shape[2:]
        else:
            values = read_targets(y, batch.X.rows)
            shape = values.shape[1:] if values.shape[1:] != (1,) else ()
        known = fitted.setdefault("_target_shape", shape)
        if math.prod(known) != math.prod(shape):
            raise ValueError(
                f"y has {math.prod(shape)} targets, but the net has {math.prod(known)}."
            )
        fitted["n_outputs_"] = math.prod(shape)
        return batch._replace(y=values.reshape(len(values), -1))

    def _new_net(self, batch: Batch, fitted: dict[str, Any], seed: int, *, partial: bool) -> Net:
        assert batch.y is not None
        lengths = batch.X.lengths if fitted["_per_step"] else None
        channels = Channels.of(batch.y, "y", fitted["n_outputs_"], batch.weights, lengths)
        net = self._net_for(
            batch,
            fitted["n_outputs_"],
            "squared",
            Scaling.standard(channels, ignore_constants=False),
            seed,
            partial=partial,
        )
        net.initialize(0.0)
        # A constant target is then predicted exactly, as nothing ever moves these weights.
        list(net.matrices())[-1][1][:, channels.variance == 0] = 0
        return net

    def _scorer(self, batch: Batch, chosen: Integers | None) -> Callable[[Floats], float]:
        return self._scored(
            batch,
            chosen,
            lambda y, outputs, w: r_squared(y, outputs, w) if len(y) > 1 else math.nan,
        )


class SupervisedClassifier(Classifier, Supervised):
    def partial_fit(
        self,
        X: Data,
        y: Data,
        classes: Data = None,
        sample_weight: Data = None,
        *,
        lengths: Data = None,
    ) -> Self:
        """Take one epoch over these rows. The first call must list all `classes`, and fixes the scaling."""
        return self._train(
            X, y, sample_weight, lengths, partial=True, classes_=self._stream_classes(classes)
        )

    def predict(self, X: Data, *, lengths: Data = None) -> NDArray[Any]:
        """The likeliest class of each row or step, or for several labels a matrix of 0 and 1."""
        return self._by_step(self._decide, X, lengths)

    def predict_proba(self, X: Data, *, lengths: Data = None) -> Floats:
        """The probability of each class in `classes_`, or of each label."""
        return self._by_step(
            lambda logits: self._probabilities(logits, logarithms=False), X, lengths
        )

    def predict_log_proba(self, X: Data, *, lengths: Data = None) -> Floats:
        """The logarithms of `predict_proba`, finite even where that rounds to zero."""
        return self._by_step(
            lambda logits: self._probabilities(logits, logarithms=True), X, lengths
        )

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, lengths: Data = None) -> float:
        """The share of rows, or of their steps, that are predicted correctly."""
        self._require_fitted()
        if len(self._net.shape) == 1:
            return super().score(X, y, sample_weight)
        tensor = self._read_tensor(X, lengths, known=True)
        batch = self._encode(
            Batch(tensor, read_weights(sample_weight, tensor.rows)), y, dict(vars(self))
        )[0]
        return self._scorer(batch, None)(self._outputs(X, lengths).reshape(tensor.rows, -1))

    def _by_step(
        self, function: Callable[[Floats], NDArray[Any]], X: Data, lengths: Data
    ) -> NDArray[Any]:
        logits = self._outputs(X, lengths)
        if logits.ndim == 2:
            return function(logits)
        result = function(logits.reshape(-1, logits.shape[-1]))
        return result.reshape(*logits.shape[:2], *result.shape[1:])

    def _encode(self, batch: Batch, y: Data, fitted: dict[str, Any]) -> tuple[Batch, Labels]:
        X = batch.X
        if self._has_step_targets(X, fitted):
            valid = X.valid_steps()
            labels = Labels.read(
                _step_targets(y, X)[valid], int(valid.sum()), fitted.get("classes_")
            )
            codes = np.zeros(valid.shape + labels.codes.shape[1:], labels.codes.dtype)
            codes[valid] = labels.codes
        else:
            labels = Labels.read(y, X.rows, fitted.get("classes_"))
            codes = labels.codes
        if (
            fitted.setdefault("n_outputs_", labels.outputs) != labels.outputs
            or fitted.setdefault("_multilabel", labels.multilabel) != labels.multilabel
        ):
            raise ValueError(
                f"y has {labels.outputs} outputs, but the net has {fitted['n_outputs_']}."
            )
        fitted["classes_"] = labels.classes
        return batch._replace(
            y=codes.reshape(X.rows, -1), strata=codes if codes.ndim == 1 else None
        ), labels

    def _targets(self, batch: Batch, y: Data, fitted: dict[str, Any]) -> Batch:
        batch, labels = self._encode(batch, y, fitted)
        if self.class_weight is not None and fitted["_per_step"]:
            raise ValueError("class_weight needs one class for each row. Use sample_weight.")
        return batch._replace(weights=labels.weighted(self.class_weight, batch.weights))

    def _new_net(self, batch: Batch, fitted: dict[str, Any], seed: int, *, partial: bool) -> Net:
        outputs = fitted["n_outputs_"]
        softmax = outputs > 1 and not fitted["_multilabel"]
        net = self._net_for(
            batch,
            outputs,
            "softmax" if softmax else "logistic",
            Scaling.none(1),
            seed,
            partial=partial,
        )
        net.initialize(0.0)
        return net

    def _scorer(self, batch: Batch, chosen: Integers | None) -> Callable[[Floats], float]:
        def accuracy(codes: NDArray[Any], logits: Floats, weights: Floats | None) -> float:
            decided = (
                logits > 0 if logits.shape == codes.shape else logits.argmax(axis=1, keepdims=True)
            )
            return float(np.average((decided == codes).all(axis=1), weights=weights))

        return self._scored(batch, chosen, accuracy)


@dataclass(repr=False, eq=False)
class NetRegressor(TrainingOptions, SupervisedRegressor):
    """Squared loss on a stack of `layers`, with inputs and targets scaled inside.

    X is (rows, features), images (rows, height, width, channels) or sequences (rows, steps,
    features). The output layer is added. If the stack ends in whole sequences, y has a target for
    each step. The other parameters and the attributes are those of `TrainingOptions`.

    Examples
    --------
    >>> from thetahat import nn
    >>> sequences = np.random.default_rng(0).normal(size=(50, 6, 2))
    >>> net = NetRegressor([nn.LSTM(4)], max_iter=2, tol=None).fit(sequences, sequences[:, -1, 0])
    >>> print(net.summary())
    Layer                                  Output  Parameters
    Input                                  (6, 2)
    LSTM(units=4, return_sequences=False)  (4,)           112
    Dense(units=1)                         (1,)             5
    Total                                                 117
    """

    layers: Any = ()


@dataclass(repr=False, eq=False)
class NetClassifier(TrainingOptions, SupervisedClassifier):
    """Log loss on a stack of `layers`: two classes, a softmax for more, or several 0/1 labels.

    As `NetRegressor`, with `class_weight` as in `LogisticRegression`.
    """

    layers: Any = ()
    _: KW_ONLY
    class_weight: Any = None
