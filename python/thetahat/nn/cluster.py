"""Training on a Dask collection, whose blocks come here in turn."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import add
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thetahat import _native
from thetahat._dask.block import Block
from thetahat._dask.surveys import Overview, Spread, read_labels
from thetahat._types import Data
from thetahat.inputs.tensors import Tensor
from thetahat.nn.batch import Batch, Rows
from thetahat.nn.net import Net, Singles

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks


class Reader(NamedTuple):
    """Turns a block into a batch, here or on a worker. Gives None if it has no weight left."""

    read: Callable[[Block], Batch]
    classes: Data
    factors: dict[Any, float] | None
    targets: int  # The channels of y.

    def __call__(self, block: Block) -> Batch | None:
        if self.factors and read_labels(block, self.classes, self.factors) is None:
            return None
        return self.read(block).without_weightless_rows()

    def overview(self, block: Block) -> Overview | None:
        if (batch := self(block)) is None:
            return None
        spreads = {"X": Spread.of(batch.X.matrix, "X", batch.X.shape[-1], batch.weights)}
        if batch.y is not None:
            spreads["y"] = Spread.of(batch.y, "y", self.targets, batch.weights)
        return Overview.of(batch.size, spreads)

    def summed_loss(self, net: Net, parameters: Singles, block: Block) -> float | None:
        if (batch := self(block)) is None:
            return None
        rows = batch.rows(net)
        return rows.weight * rows.mean_loss(parameters)


class Stream(NamedTuple):
    """As `Rows`, for all the blocks."""

    blocks: "Blocks"
    reader: Reader
    net: Net
    size: int
    weight: float

    @property
    def kernel(self) -> _native.Network:
        # An autoencoder's rows are flat. Sequences may differ in length from the first ones.
        return self.net.kernel_for(self.blocks.row_shape if self.net.shape[1:] else self.net.shape)

    def parts(self, seed: int | None) -> Iterator[Rows]:
        batches = (self.reader(block) for block in self.blocks.stream(seed))
        return (batch.rows(self.net) for batch in batches if batch is not None)

    def mean_loss(self, parameters: Singles) -> float:
        measure = partial(self.reader.summed_loss, self.net, parameters)
        return float(self.blocks.reduce(measure, add) / self.weight)


def made_up_rows(blocks: "Blocks", classes: Data) -> tuple[Tensor, Data]:
    """An X and a y that have the shapes and the classes of the real ones."""
    y = np.zeros((1, *blocks.y_shape)) if classes is None else classes
    dtype = np.uint8 if blocks.holds_bytes else np.float64
    matrix = np.zeros((len(y), math.prod(blocks.row_shape)), dtype)
    return Tensor(blocks.features, matrix, blocks.row_shape, None), y
