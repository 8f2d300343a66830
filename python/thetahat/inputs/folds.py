"""Cross-validation splits, from an integer, a scikit-learn splitter or index pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from numbers import Number

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from thetahat import _checks
from thetahat._types import Data, Floats, Integers, Rows
from thetahat.inputs.labels import is_missing
from thetahat.inputs.targets import require_same_order


@dataclass(frozen=True)
class Folds:
    """The rows held out in each split.

    `trains` is None if the splits are a partition: every row is held out once, and trained on in
    all other splits.
    """

    rows: int
    tests: list[Rows]
    trains: list[Integers] | None = None

    @classmethod
    def read(
        cls, cv: Data, X: Data, y: Data, groups: Data, rows: int, *, stratified: bool = False
    ) -> "Folds":
        require_same_order(X, groups=groups, cv=cv)
        if isinstance(cv, type):
            raise _checks.refuse("cv", f"an instance, such as {cv.__name__}()", cv)
        if count := fold_count(cv):
            if groups is not None:
                raise ValueError(
                    f"groups would be ignored by cv={cv}. "
                    f"Pass a splitter such as GroupKFold({count})."
                )
            if count > rows:
                raise ValueError(f"Cannot make cv={count} folds of n_samples={rows} rows.")
            if not stratified:
                return cls(rows, consecutive_folds(rows, count))
        elif _are_fold_labels(cv):
            cv = _labelled_splits(cv, rows)
        if isinstance(cv, Iterable) and not hasattr(cv, "split"):
            splits = cv
        else:
            splits = check_cv(cv, y, classifier=stratified).split(X, y, groups)
        pairs = [_pair(split, rows) for split in splits]
        if not pairs:
            raise ValueError(
                "cv gave no splits. A generator can be used only once: make it a list."
            )
        for fold, (train, test) in enumerate(pairs):
            require_weight(fold, len(train), len(test))
        tests: list[Rows] = [test for _, test in pairs]
        return cls(
            rows, tests, None if _is_partition(pairs, rows) else [train for train, _ in pairs]
        )

    def __len__(self) -> int:
        return len(self.tests)

    def weights(self, sample_weight: Floats | None) -> Iterator[tuple[Floats, Floats]]:
        """For each split, the weight of every row in training and in validation."""
        for fold, test in enumerate(self.tests):
            held_out = self._counts(test)
            kept = 1 - held_out if self.trains is None else self._counts(self.trains[fold])
            if sample_weight is not None:
                kept, held_out = kept * sample_weight, held_out * sample_weight
            require_weight(fold, kept.sum(), held_out.sum())
            yield kept, held_out

    def _counts(self, rows: Rows) -> Floats:
        listed = np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows
        return np.bincount(listed, minlength=self.rows).astype(np.float64)


def fold_count(cv: Data) -> int | None:
    """The number of folds, or None if `cv` gives its splits in another way."""
    if cv is None or isinstance(cv, Number | str):
        return _checks.integer("cv", 5 if cv is None else cv, 2)
    return None


def consecutive_folds(rows: int, count: int) -> list[Rows]:
    """The folds of scikit-learn's unshuffled KFold."""
    edges = [fold * (rows // count) + min(fold, rows % count) for fold in range(count + 1)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def require_weight(fold: int, training: float, validation: float) -> None:
    if training == 0 or validation == 0:
        part = "training" if training == 0 else "validation"
        raise ValueError(
            f"Split {fold} has no {part} rows with a positive weight. Use fewer or shuffled folds."
        )


def _are_fold_labels(cv: Data) -> bool:
    if isinstance(cv, list | tuple):
        return len(cv) > 0 and np.isscalar(cv[0])
    return len(getattr(cv, "shape", ())) == 1


def _labelled_splits(cv: Data, rows: int) -> PredefinedSplit:
    """Each distinct label is a fold. As in `PredefinedSplit`, -1 is never held out."""
    labels = np.asarray(cv)
    if len(labels) != rows or any(map(is_missing, set(cv))):
        raise ValueError(f"cv must name a fold for each of the {rows} rows, with none missing.")
    folds = np.unique(labels, return_inverse=True)[1]
    return PredefinedSplit(
        np.where(labels == -1, -1, folds) if labels.dtype.kind in "if" else folds
    )


def _pair(split: Data, rows: int) -> tuple[Integers, Integers]:
    parts = list(split) if isinstance(split, Iterable) else []
    if len(parts) != 2:
        raise ValueError("cv must give (train, test) pairs. For one split, pass [(train, test)].")
    return _indices(parts[0], rows), _indices(parts[1], rows)


def _indices(chosen: Data, rows: int) -> Integers:
    listed = np.asarray(chosen)
    if listed.dtype == np.bool_ and listed.shape == (rows,):
        return np.flatnonzero(listed)
    if listed.ndim != 1 or (listed.size and listed.dtype.kind not in "iu"):
        raise ValueError("cv must give pairs of training and validation row numbers.")
    if listed.size and not -rows <= listed.min() <= listed.max() < rows:
        raise ValueError(f"cv names rows {listed.min()} to {listed.max()}, but X has {rows} rows.")
    listed = listed.astype(np.int64, copy=False)
    return listed % rows if listed.size and listed.min() < 0 else listed


def _is_partition(pairs: list[tuple[Integers, Integers]], rows: int) -> bool:
    def covers_once(*parts: Integers) -> bool:
        seen = np.zeros(rows, dtype=np.bool_)
        for part in parts:
            seen[part] = True
        return sum(map(len, parts)) == rows and bool(seen.all())

    return covers_once(*(test for _, test in pairs)) and all(covers_once(*pair) for pair in pairs)
