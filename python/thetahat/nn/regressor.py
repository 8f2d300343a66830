"""Regression on a stack of layers."""

import math
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from thetahat import _dask, plots
from thetahat._base import Regressor, plot_residuals, r_squared
from thetahat._types import Data, Floats
from thetahat.inputs import read_targets
from thetahat.inputs.arrays import numeric_array
from thetahat.inputs.tensors import Tensor
from thetahat.nn.base import Given
from thetahat.nn.batch import Batch
from thetahat.nn.net import Net, Shape
from thetahat.nn.options import TrainingOptions
from thetahat.nn.scaling import Scaling
from thetahat.nn.supervised import Supervised
from thetahat.nn.training import Scorer


class SupervisedRegressor(Regressor, Supervised):
    _target_shape: Shape  # Of one row's or step's targets.

    def partial_fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, lengths: Data = None
    ) -> Self:
        """Take one epoch over these rows. The first call fixes the scaling."""
        return self._train(Given(X, y, sample_weight, lengths), partial=True)

    def predict(self, X: Data, *, lengths: Data = None) -> Floats:
        """The predicted targets of each row, or of each of its steps."""
        if lengths is None and _dask.is_lazy(X):
            return self._lazily(self.predict, X)
        outputs = self._outputs(X, lengths)
        return outputs if self._target_shape else outputs[..., 0]

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, lengths: Data = None) -> float:
        """The coefficient of determination, R², averaged over the targets."""
        return self._score(Given(X, y, sample_weight, lengths), _r_squared)

    def plot_residuals(
        self, X: Data, y: Data, ax: plots.Axes = None, *, lengths: Data = None
    ) -> plots.Axes:
        """Draw y less the prediction, against the prediction, for each row or valid step."""
        _dask.refuse("plot_residuals", X, y, lengths)
        y, predicted, _ = self._beside_predictions(Given(X, y, lengths=lengths))
        return plot_residuals(y, predicted, ax)

    def _read_targets(self, X: Tensor, y: Data) -> tuple[NDArray[Any], Shape]:
        """The targets, and the shape of those of one row or step."""
        if self._per_step:
            values = numeric_array(X.step_targets(y), "y")
            return values, values.shape[2:]
        values = read_targets(y, X.rows)
        # As in scikit-learn, a single column is predicted as a vector.
        return values, () if values.shape[1:] == (1,) else values.shape[1:]

    def _learn_targets(self, X: Tensor, y: Data, classes: Data) -> None:
        self._per_step = self._ends_in_steps(X)
        self._target_shape = self._read_targets(X, y)[1]
        self.n_outputs_ = math.prod(self._target_shape)

    def _with_targets(self, batch: Batch, y: Data) -> Batch:
        values, shape = self._read_targets(batch.X, y)
        if (count := math.prod(shape)) != self.n_outputs_:
            raise ValueError(f"y has {count} targets, but the net has {self.n_outputs_}.")
        return batch._replace(y=values.reshape(len(values), -1))

    def _new_net(self, batch: Batch, seed: int, *, more_to_come: bool) -> Net:
        lengths = batch.X.lengths if self._per_step else None
        channels = batch.channels("y", self.n_outputs_, lengths)
        targets = Scaling.standard(channels, ignore_constants=False)
        net = self._net_for(batch, "squared", targets, seed, more_to_come=more_to_come)
        net.pin_outputs(channels.variance == 0)
        return net

    def _scorer(self, batch: Batch) -> Scorer:
        return self._scorer_by(batch, _quiet_r_squared)


def _r_squared(y: Data, predicted: Floats, weights: Floats | None) -> float:
    return r_squared(read_targets(y, len(predicted)), predicted, weights)


def _quiet_r_squared(y: Data, predicted: Floats, weights: Floats | None) -> float:
    """A single validation row has no R², which is not worth a warning in each epoch."""
    return r_squared(y, predicted, weights) if len(y) > 1 else math.nan


@dataclass(repr=False, eq=False)
class NetRegressor(TrainingOptions, SupervisedRegressor):
    """Squared loss on a stack of `layers`, with inputs and targets scaled inside.

    X is (rows, features), images (rows, height, width, channels) or sequences (rows, steps,
    features). The output layer is added. If the stack ends in whole sequences, y has a target for
    each step. The other parameters and the attributes are those of `TrainingOptions`.

    Examples
    --------
    >>> import numpy as np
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
