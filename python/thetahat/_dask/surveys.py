"""What iterative fits must know of all the blocks before they start. The results merge."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _native
from thetahat._dask import unsupported
from thetahat._dask.block import Block
from thetahat._types import Floats
from thetahat.inputs import Labels, Matrix
from thetahat.inputs.labels import is_missing

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks

# In shuffled blocks of this many rows, all but a hundredth of y's variance lies within the blocks.
_ROWS_TO_DRIFT, _LEAST_SHARE_WITHIN = 100, 0.8


class Spread(NamedTuple):
    """A summary of each column."""

    weight: float
    mean: Floats
    variance: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, values: Matrix, name: str, count: int, weights: Floats | None) -> "Spread":
        weight = values.shape[0] if weights is None else weights.sum()
        return cls(float(weight), *_native.summarize_channels(values, name, count, weights, None))

    def merged(self, other: "Spread") -> "Spread":
        weight = self.weight + other.weight
        share, gap = other.weight / weight, other.mean - self.mean
        return Spread(
            weight,
            self.mean + share * gap,
            (1 - share) * (self.variance + share * gap**2) + share * other.variance,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )


class Overview(NamedTuple):
    """The number of rows, and the spreads of X and perhaps of y."""

    rows: int
    spreads: dict[str, Spread]
    within: Any  # The squares of y about each block's own mean.

    @classmethod
    def of(cls, rows: int, spreads: dict[str, Spread]) -> "Overview":
        y = spreads.get("y")
        return cls(rows, spreads, y.weight * y.variance if y else 0.0)

    def merged(self, other: "Overview") -> "Overview":
        spreads = {name: own.merged(other.spreads[name]) for name, own in self.spreads.items()}
        return Overview(self.rows + other.rows, spreads, self.within + other.within)


def survey_for_streaming(blocks: "Blocks", measure: Callable[[Block], Overview | None]) -> Overview:
    """Warns if the blocks differ in y so much that a model would drift towards each in turn."""
    overview = blocks.reduce(measure, Overview.merged)
    y = overview.spreads.get("y")
    large = overview.rows >= _ROWS_TO_DRIFT * len(blocks)
    if y and large and (overview.within < _LEAST_SHARE_WITHIN * y.weight * y.variance).any():
        _checks.warn(
            "The blocks differ widely in y, as if the rows were sorted. Training takes one block "
            "at a time, and will favour the last. Shuffle the rows across the blocks first."
        )
    return overview


class Tally(NamedTuple):
    """Classes, and the weight of each."""

    classes: NDArray[Any]
    totals: Floats

    @classmethod
    def of(cls, block: Block) -> "Tally":
        try:
            labels = Labels.read(block.y, block.rows)
        except ValueError:
            values = np.ravel(block.y)
            if is_missing(values[0]) or len(set(values.tolist())) > 1:
                raise
            # One class is too few for a fit, but not for a block.
            labels = Labels(values[:1], np.zeros(block.rows, np.uint8))
        return cls(labels.classes, labels.totals(block.weights))

    def merged(self, other: "Tally") -> "Tally":
        classes, codes = np.unique(np.r_[self.classes, other.classes], return_inverse=True)
        return Tally(classes, np.bincount(codes, np.r_[self.totals, other.totals]).astype(float))

    def labels(self) -> Labels:
        """One row for each class. With `totals` as its weights, it stands for all the rows."""
        return Labels.read(self.classes, len(self.classes))

    def weighted(self, class_weight: Any) -> tuple[Floats, dict[Any, float] | None]:
        """The totals under `class_weight`, and a form of it that needs no other block."""
        totals = self.labels().weighted(class_weight, self.totals)
        if class_weight is None or totals is None:
            return self.totals, None
        factors = totals / np.where(self.totals > 0, self.totals, 1)
        return totals, dict(zip(self.classes.tolist(), factors.tolist(), strict=True))


def require_one_label(blocks: "Blocks") -> None:
    if blocks.y_shape not in ((), (1,)):
        raise unsupported("A y of several labels", "Fit a model to each of its columns.")


def survey_classes(
    blocks: "Blocks", class_weight: Any
) -> tuple[NDArray[Any], dict[Any, float] | None]:
    """All the classes, and `class_weight` in a form that needs no other block."""
    require_one_label(blocks)
    tally = blocks.reduce(Tally.of, Tally.merged)
    return tally.labels().classes, tally.weighted(class_weight)[1]


def read_labels(
    block: Block, classes: NDArray[Any], factors: dict[Any, float] | None
) -> tuple[Labels, Floats | None] | None:
    """A block's labels and final weights, or None if the class weights leave it none."""
    labels = Labels.read(block.y, block.rows, classes)
    if factors and not labels.totals(block.weights) @ np.array(list(factors.values())):
        return None
    return labels, labels.weighted(factors, block.weights)
