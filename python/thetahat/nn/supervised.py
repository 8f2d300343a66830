"""What regression and classification on a stack of layers share."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thetahat import _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import read_weights, require_same_order
from thetahat.inputs.arrays import is_plain
from thetahat.inputs.tensors import Tensor
from thetahat.nn.base import Given, NetEstimator, validation_set
from thetahat.nn.batch import Batch
from thetahat.nn.layers import Dense, Dropout, Spec, read_layers
from thetahat.nn.net import Net, build
from thetahat.nn.scaling import Scaling
from thetahat.nn.training import Scorer

# Scores predictions, as measure(observed, predicted, weights).
Measure = Callable[[Data, NDArray[Any], Floats | None], float]
_Compared = tuple[Data, NDArray[Any], Floats | None]


class Supervised(NetEstimator):
    """A stack of layers, and a `Dense` one after them that gives the outputs."""

    n_outputs_: int
    _per_step: bool  # Whether each step of a sequence has its own target.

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
        validation = validation_set(X_val, y_val, lengths_val)
        return self._train(Given(X, y, sample_weight, lengths), validation)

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

    def _hidden(self) -> list[Spec]:
        return read_layers(self.layers)

    def _specs(self) -> list[Spec]:
        return [*self._hidden(), Dense(self.n_outputs_).spec()]

    def _parameters_of(self, specs: list[Spec]) -> dict[str, Any]:
        return {"layers": ", ".join(spec.name for spec in specs[:-1])}

    def _ends_in_steps(self, X: Tensor) -> bool:
        """Whether the layers hand a whole sequence to the output layer."""
        identity = Dropout(0.0).spec()  # The stack may be empty, but a kernel may not.
        shape = build(X.shape, [*self._hidden(), identity], "squared").layout[-1][0]
        if len(shape) > 2:
            raise ValueError(
                f"The output layer needs rows of shape (features,), but got {shape}. "
                "End the layers with Flatten()."
            )
        return len(shape) == 2

    def _net_for(
        self, batch: Batch, loss: str, targets: Scaling, seed: int, *, more_to_come: bool
    ) -> Net:
        X = batch.X
        channels = batch.channels("X", X.shape[-1], X.lengths)
        inputs = Scaling.standard(channels, ignore_constants=not more_to_come)
        net = Net(self._specs(), X.shape, loss, inputs, targets, seed)
        net.initialize(0.0)
        return net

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
        tensor = self._read_tensor(X, lengths)
        kernel = net.kernel_for(tensor.shape)
        examples = _native.Examples(tensor.matrix, lengths=tensor.lengths)
        outputs = kernel.run(net.weights, examples, 0, len(net.specs), None)
        return outputs.reshape(tensor.rows, *kernel.layout[-1][0])

    def _score(self, given: Given, measure: Measure) -> float:
        _dask.refuse("score", *given)
        return measure(*self._beside_predictions(given))

    def _beside_predictions(self, given: Given) -> _Compared:
        X, y, sample_weight, lengths = given
        require_same_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X, lengths=lengths)
        weights = read_weights(sample_weight, len(predicted))
        if not self._per_step:
            return y, predicted, weights
        tensor = self._read_tensor(X, lengths)
        return _by_valid_step(tensor.valid_steps(), tensor.step_targets(y), predicted, weights)

    def _scorer_by(self, batch: Batch, measure: Measure) -> Scorer:
        """Here `measure` gets the targets as the kernels read them, and the net's outputs."""
        assert batch.y is not None
        targets = batch.y[batch.selection]
        weights = None if batch.weights is None else batch.weights[batch.selection]
        if not self._per_step:
            return lambda outputs: measure(targets, outputs, weights)
        valid = batch.X.valid_steps()[batch.selection]
        shape = (*valid.shape, -1)
        return lambda outputs: measure(
            *_by_valid_step(valid, targets.reshape(shape), outputs.reshape(shape), weights)
        )


def _by_valid_step(
    valid: NDArray[np.bool_],
    observed: NDArray[Any],
    predicted: NDArray[Any],
    weights: Floats | None,
) -> _Compared:
    """The valid steps of all sequences as rows, each with the weight of its row."""
    repeated = None if weights is None else np.repeat(weights, valid.sum(axis=1))
    return observed[valid], predicted[valid], repeated
