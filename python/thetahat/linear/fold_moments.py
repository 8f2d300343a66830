"""Cross-validation of tall data from one pass: each fold's moments, merged as needed."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import TypeVar

import numpy as np

from thetahat import _native
from thetahat._native import Moments
from thetahat._types import Floats
from thetahat.inputs import Folds
from thetahat.inputs.folds import require_weight

_Result = TypeVar("_Result")

# Fits each of several training sets. Gives None if their moments are not `final` and too coarse.
Solver = Callable[[list[Moments], bool], Sequence[_native.LinearFits] | None]


class FoldMoments:
    """The moments of all rows, and of each split's training and validation rows."""

    total: Moments
    final: bool
    _tests: list[Moments]
    _trains: list[Moments] | None
    _outside: Moments | None = None  # Of the rows that are never held out.

    def __init__(self, data: _native.Dataset, folds: Folds | None) -> None:
        self._data, self._folds = data, folds or Folds(data.rows, [], [])
        size = 16 * (data.features + data.targets + 8) ** 2
        _native.require_memory(size * (len(self._folds) + 8), "Keeping the moments of every fold")
        self._measure(extended=data.small)

    def _measure(self, *, extended: bool) -> None:
        data, folds = self._data, self._folds
        self.final = extended
        self._tests = [data.moments(rows, extended) for rows in folds.tests]
        if folds.trains is None:
            self._trains, self.total = None, reduce(Moments.merged, self._tests)
        else:
            self._trains = [data.moments(rows, extended) for rows in folds.trains]
            self.total = data.moments(None, extended)

    def attempt(self, action: Callable[[], _Result | None]) -> _Result:
        """Run `action`, and again on extended moments if it gives None for want of precision."""
        while (result := action()) is None:
            self._measure(extended=True)
        return result

    def errors(self, solve: Solver) -> tuple[Floats, Floats]:
        """The mean squared validation and training error of each model (rows) in each split."""
        return self.attempt(lambda: self._errors(solve))

    def _errors(self, solve: Solver) -> tuple[Floats, Floats] | None:
        trains = self._trains or _complements(self._tests, self._outside)
        splits = enumerate(zip(trains, self._tests, strict=True))
        errors = []
        # Enough splits at a time to fill the threads, without holding them all.
        while group := list(islice(splits, 8 * _native.thread_count())):
            for fold, (train, test) in group:
                require_weight(fold, train.weight, test.weight)
            solved = solve([train for _, (train, _) in group], self.final)
            if solved is None:
                return None
            for fits, (_, (train, test)) in zip(solved, group, strict=True):
                for part in (test, train):
                    squares = fits.residual_squares_from(part, self.final)
                    if squares is None:
                        return None
                    errors.append(squares / part.weight)
        return np.transpose(errors[::2]), np.transpose(errors[1::2])


class ReadyFolds(FoldMoments):
    """Moments that were measured elsewhere, in the precision that they need."""

    def __init__(self, tests: list[Moments], outside: Moments | None) -> None:
        self._tests, self._trains, self._outside, self.final = tests, None, outside, True
        self.total = reduce(Moments.merged, [*tests, outside] if outside else tests)


def _complements(parts: list[Moments], outside: Moments | None = None) -> Iterator[Moments]:
    """For each part, the merger of all the others. Subtracting it from the total would cancel."""
    if len(parts) == 1 and outside is not None:
        yield outside
        return
    halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    for own, other in (halves, halves[::-1]):
        yield from _complements(
            own, reduce(Moments.merged, [outside, *other] if outside else other)
        )
