"""The rows of a call, with all that a net needs of them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _native
from thetahat._types import Floats, Integers
from thetahat.inputs.tensors import Tensor
from thetahat.nn.net import Net, Singles
from thetahat.nn.scaling import Channels


class Rows(NamedTuple):
    """A batch as the kernels take it, with the kernel for its shape."""

    kernel: _native.Network
    examples: _native.Examples
    chosen: Integers | None
    size: int
    weight: float

    def mean_loss(self, parameters: Singles, seed: int = 0) -> float:
        """Without the penalty, dropout or augmentation. The seed is for an autoencoder's codes."""
        return self.kernel.total_loss(parameters, self.examples, self.chosen, seed) / self.weight

    def parts(self, seed: int | None) -> Iterable["Rows"]:
        """The sets of rows in memory that make an epoch, shuffled if there is a seed."""
        return (self,)


class Batch(NamedTuple):
    X: Tensor
    weights: Floats | None = None
    y: NDArray[Any] | None = None  # Flat rows, or None if the target is X.
    conditions: Integers | None = None
    strata: NDArray[Any] | None = None  # Classes, to hold out alike.
    chosen: Integers | None = None  # The rows in use, if not all are.
    # If these rows only stand in for others, the summaries of those under "X" and "y".
    known: dict[str, Channels] | None = None

    @property
    def size(self) -> int:
        return self.X.rows if self.chosen is None else len(self.chosen)

    def channels(self, name: str, count: int, lengths: Integers | None = None) -> Channels:
        """A summary of "X" or "y"."""
        if self.known:
            channels = self.known[name]
        else:
            values = self.X.matrix if name == "X" else self.y
            assert values is not None
            channels = Channels.of(values, name, count, self.weights, lengths)
        channels.require_scalable(name)
        return channels

    @property
    def selection(self) -> Integers | slice:
        return slice(None) if self.chosen is None else self.chosen

    def mean_weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights[self.weights > 0].mean())

    def without_weightless_rows(self) -> "Batch":
        """They would only thin out the mini-batches."""
        if self.weights is None or self.weights.all():
            return self
        return self._replace(chosen=np.flatnonzero(self.weights))

    def rows(self, net: Net) -> Rows:
        X = self.X
        examples = _native.Examples(
            X.matrix, self.y, self.weights, 1 / net.weight_unit, X.lengths, self.conditions
        )
        size = self.size
        total = (
            size if self.weights is None else self.weights[self.selection].sum() / net.weight_unit
        )
        return Rows(net.kernel_for(X.shape), examples, self.chosen, size, float(total))
