"""The moments of a Dask collection, and of its folds, from one pass."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._dask.block import Block
from thetahat._types import Data, Rows
from thetahat.inputs import Features, Folds
from thetahat.inputs.folds import fold_count, require_weight
from thetahat.inputs.labels import is_missing
from thetahat.linear.base import Training
from thetahat.linear.digest import Digest
from thetahat.linear.fold_moments import FoldMoments, ReadyFolds

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks

_ByFold = dict[Any, _native.Moments]
# As in `PredefinedSplit`, rows with this label are never held out.
_ALWAYS_TRAINED = -1


def digest_of(blocks: "Blocks", fit_intercept: Any) -> Digest:
    """One pass."""
    measure = partial(_digest, _checks.flag("fit_intercept", fit_intercept))
    return blocks.reduce(measure, Digest.merged)


def read_for_path(
    X: Data, y: Data, sample_weight: Data, fit_intercept: Any
) -> tuple[Features, tuple[int, ...], _native.Dataset | _native.Moments]:
    """The columns, the shape of a row of y, and the rows; of a Dask collection, their moments."""
    if _dask.is_lazy(X, y, sample_weight):
        blocks = _dask.read_table(X, y, sample_weight)
        return blocks.features, blocks.y_shape, digest_of(blocks, fit_intercept).moments
    training = Training.read(X, y, sample_weight, fit_intercept)
    return training.features, training.y.shape[1:], training.data


class ClusterFolds(NamedTuple):
    """The arguments of a cross-validated fit. Only `measure` computes anything."""

    blocks: "Blocks"
    consecutive: int | None  # The number of folds, or None if each row names its own.

    @classmethod
    def read(cls, X: Data, y: Data, sample_weight: Data, cv: Data, groups: Data) -> "ClusterFolds":
        advice = "Pass cv as a number of folds, or as an array with the fold of each row."
        if groups is not None:
            raise _dask.unsupported("groups", advice)
        if count := fold_count(cv):
            return cls(_dask.read_table(X, y, sample_weight), count)
        listed = isinstance(cv, list | tuple) and all(map(np.isscalar, cv))
        if not (listed or getattr(cv, "ndim", None) == 1):
            raise _dask.unsupported("A splitter or a list of splits", advice)
        return cls(_dask.read_table(X, y, sample_weight, cv), None)

    @property
    def features(self) -> Features:
        return self.blocks.features

    @property
    def y_dimensions(self) -> int:
        return 1 + len(self.blocks.y_shape)

    def measure(self, fit_intercept: Any) -> FoldMoments:
        fit_intercept, tests = _checks.flag("fit_intercept", fit_intercept), None
        if self.consecutive:
            tests = Folds.read(self.consecutive, None, None, None, self.blocks.count_rows()).tests
        by_fold = self.blocks.reduce(partial(_fold_moments, fit_intercept, tests), _merged)
        outside = by_fold.pop(_ALWAYS_TRAINED, None)
        for fold in range(self.consecutive or 0):
            require_weight(fold, 1, fold in by_fold)
        if len(by_fold) + (outside is not None) < 2:
            raise ValueError("cv must name two folds or more among the rows that have weight.")
        return ReadyFolds([by_fold[fold] for fold in sorted(by_fold)], outside)


def _training(block: Block, fit_intercept: bool) -> Training:
    return Training.of(block.features, block.matrix(), block.y, block.weights, fit_intercept)


def _digest(fit_intercept: bool, block: Block) -> Digest:
    return Digest.of(_training(block, fit_intercept))


def _fold_moments(fit_intercept: bool, tests: list[Rows] | None, block: Block) -> _ByFold:
    data = _training(block, fit_intercept).data
    folds = _labelled(block.folds) if tests is None else _overlaps(tests, block)
    return {fold: _native.batch_moments(data, rows) for fold, rows in folds.items()}


def _overlaps(tests: list[Any], block: Block) -> dict[Any, Rows]:
    assert block.first is not None
    own = (
        range(max(test.start - block.first, 0), min(test.stop - block.first, block.rows))
        for test in tests
    )
    return {fold: rows for fold, rows in enumerate(own) if rows}


def _labelled(folds: Data) -> dict[Any, Rows]:
    labels = np.asarray(folds)
    if any(map(is_missing, set(labels.tolist()) if labels.dtype.kind not in "biu" else ())):
        raise ValueError("cv must name a fold for each of the rows, with none missing.")
    return {fold: np.flatnonzero(labels == fold) for fold in np.unique(labels).tolist()}


def _merged(first: _ByFold, second: _ByFold) -> _ByFold:
    both = {fold: first[fold].merged(second[fold]) for fold in first.keys() & second.keys()}
    return first | second | both
