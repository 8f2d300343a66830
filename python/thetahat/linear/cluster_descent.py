"""Stochastic gradient descent on a Dask collection, whose blocks come here in turn."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import add
from typing import TYPE_CHECKING, Any

from thetahat import _checks
from thetahat._dask.block import Block
from thetahat._dask.surveys import (
    Overview,
    Spread,
    read_labels,
    survey_classes,
    survey_for_streaming,
)
from thetahat._types import Floats, Integers
from thetahat.inputs import Labels
from thetahat.linear.descent import Epochs, positive_codes

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks

# Gives None for a block that has no weight left.
_Reader = Callable[[Block], Epochs | None]


class ClusterEpochs(Epochs):
    """The scales and the losses are measured on the workers. Only the steps need the rows."""

    def __init__(
        self, blocks: "Blocks", read: _Reader, positives: Floats | None, fit_intercept: bool
    ) -> None:
        self._blocks, self._read = blocks, read
        self._positives, self._fit_intercept = positives, fit_intercept
        self.rows, spreads, _ = survey_for_streaming(blocks, partial(_overview, read))
        self._spread, targets = spreads["X"], spreads["y"]
        self._target_moments = targets.mean, targets.variance
        self.weight, self.weights = self._spread.weight, None
        self.shape = len(targets.mean), len(self._spread.mean)

    def mean_and_variance(self) -> tuple[Floats, Floats]:
        return self._spread.mean, self._spread.variance

    def loss(self, coef: Floats, intercept: Floats, rows: Integers | None) -> float:
        measure = partial(_summed_loss, self._read, coef, intercept)
        return float(self._blocks.reduce(measure, add) / self.weight)

    def _parts(self, seed: int | None) -> Iterator[Epochs]:
        return filter(None, map(self._read, self._blocks.stream(seed)))


def regression_on_blocks(blocks: "Blocks", fit_intercept: Any) -> Epochs:
    fit_intercept = _checks.flag("fit_intercept", fit_intercept)
    return ClusterEpochs(blocks, partial(_read_targets, fit_intercept), None, fit_intercept)


def classification_on_blocks(
    blocks: "Blocks", class_weight: Any, fit_intercept: Any
) -> tuple[Labels, Epochs]:
    """The labels have one row for each class."""
    fit_intercept = _checks.flag("fit_intercept", fit_intercept)
    classes, factors = survey_classes(blocks, class_weight)
    labels = Labels.read(classes, len(classes))
    read = partial(_read_classes, classes, factors, fit_intercept)
    return labels, ClusterEpochs(blocks, read, positive_codes(labels), fit_intercept)


def _read_targets(fit_intercept: bool, block: Block) -> Epochs:
    return Epochs.of_targets(block.matrix(), block.y, block.weights, fit_intercept)


def _read_classes(classes: Any, factors: Any, fit_intercept: bool, block: Block) -> Epochs | None:
    found = read_labels(block, classes, factors)
    return Epochs.of_labels(block.matrix(), *found, fit_intercept) if found else None


def _overview(read: _Reader, block: Block) -> Overview | None:
    if (epochs := read(block)) is None:
        return None
    # The descent needs no ranges, so the means stand in for them.
    moments = {"X": epochs.mean_and_variance(), "y": epochs._target_moments}
    spreads = {name: Spread(epochs.weight, m, v, m, m) for name, (m, v) in moments.items()}
    return Overview.of(epochs.rows, spreads)


def _summed_loss(read: _Reader, coef: Floats, intercept: Floats, block: Block) -> float:
    epochs = read(block)
    return epochs.weight * epochs.loss(coef, intercept, None) if epochs else 0.0
