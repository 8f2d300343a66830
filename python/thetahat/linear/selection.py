"""Choosing a penalty from validation errors. All the cross-validated models use this."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial, reduce
from inspect import signature
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from thetahat import _checks
from thetahat._types import Data, Floats, Rows
from thetahat.inputs import Labels
from thetahat.linear.path import stretches

RULES = ("min", "1se")

# The error is "still falling" if a tenfold change of the penalty would gain this share of it.
_WORTHWHILE_GAIN = 1e-4
# The decades added to a default grid, round after round.
_EXTENSIONS = (1, 2, 4)
# Extreme units add at most this many times a grid's length to it. Beyond that, its steps widen.
_MOST_GROWTH = 5


@dataclass(frozen=True)
class Curve:
    """Errors with a row for each candidate, simplest model first, and a column for each fold."""

    grid: Floats
    validation: Floats
    training: Floats
    standard_error: Floats

    @classmethod
    def of_folds(cls, grid: Floats, validation: Floats, training: Floats) -> "Curve":
        scored = _scored_folds(validation)
        unit = np.abs(scored).max() or 1.0  # Squares of squared errors overflow early.
        spread = unit * (scored / unit).std(axis=1)
        return cls(grid, validation, training, spread / np.sqrt(max(scored.shape[1] - 1, 1)))

    @property
    def mean(self) -> Floats:
        return _scored_folds(self.validation).mean(axis=1)  # type: ignore[no-any-return]

    @property
    def best(self) -> int:
        return int(np.argmin(self.mean))

    def choose(self, rule: str) -> int:
        """The best candidate, or by "1se" the simplest within one standard error of it."""
        if rule == "min":
            return self.best
        return int(np.argmax(self.mean <= self.mean[self.best] + self.standard_error[self.best]))

    def falls_towards(self, end: int) -> bool:
        """Whether the best penalty is the first (0) or last (-1), and the next looks better yet."""
        neighbour = 1 if end == 0 else -2
        if len(self.grid) < 2 or self.best != end % len(self.grid) or self.grid[end] == 0:
            return False
        pair = self.grid[[end, neighbour]]
        decades = np.ptp(np.log10(pair)) if pair[1] else 1
        gain = self.mean[neighbour] - self.mean[end]
        return bool(gain > _WORTHWHILE_GAIN * decades * abs(self.mean[end]))

    def joined(self, other: "Curve") -> "Curve":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return Curve(*(np.concatenate(pair) for pair in parts))


def search(
    evaluate: Callable[[list[Floats]], list[Curve]],
    grids: list[Floats],
    *,
    extend: bool,
    name: str,
    verbose: Any,
    parts: int = 20,
) -> tuple[list[Curve], int]:
    """Evaluate equally long grids of penalties. Returns their curves, and which holds the best.

    If the error is still falling at the end, a default grid is extended and a user's is warned of.
    """

    def in_stretches(grids: list[Floats]) -> list[Curve]:
        pieces = stretches(len(grids[0]), verbose, parts)
        found = [evaluate([grid[piece] for grid in grids]) for piece in pieces]
        return [reduce(Curve.joined, own) for own in zip(*found, strict=True)]

    curves = in_stretches(grids)
    for decades in _EXTENSIONS if extend else ():
        if not curves[_lowest(curves)].falls_towards(-1):
            break
        factors = _steps_down(grids[0], decades)
        further = in_stretches([curve.grid[-1] * factors for curve in curves])
        curves = [curve.joined(more) for curve, more in zip(curves, further, strict=True)]
    winner = _lowest(curves)
    for end, side in () if extend else ((0, "strongest"), (-1, "weakest")):
        if curves[winner].falls_towards(end):
            _checks.warn(
                f"The validation error is still falling at the {side} penalty in {name}. "
                f"Widen that grid, or leave {name} at its default."
            )
    return curves, winner


def narrow_spread(spreads: Floats, *, tall: bool) -> float:
    """On wide data weak penalties are slow, and one narrow column is not worth them."""
    return float(spreads[0] if tall else np.median(spreads))


def lengthened(grids: list[Floats], factor: float) -> list[Floats]:
    """Go `factor` further down: until the last columns enter, the error may well be flat."""
    first = grids[0]
    if factor <= 1 or len(first) < 2 or first[1] == first[0]:
        return grids
    decades, most = np.log10(factor), _MOST_GROWTH * len(first)
    if decades > most * np.log10(first[0] / first[1]):
        factors = np.logspace(0, -decades, most + 1)[1:]
    else:
        factors = _steps_down(first, decades)
    return [np.concatenate([grid, grid[-1] * factors]) for grid in grids]


def _steps_down(grid: Floats, decades: float) -> Floats:
    """The multiples of a grid's end that continue it, at its first spacing, for `decades`."""
    step = grid[1] / grid[0]
    return np.asarray(step ** np.arange(1, np.ceil(decades / -np.log10(step) - 1e-9) + 1))


def chosen_alphas(curve: Curve, rule: str) -> dict[str, Any]:
    return {
        "alpha_": float(curve.grid[curve.choose(rule)]),
        "alpha_min_": float(curve.grid[curve.choose("min")]),
        "alpha_1se_": float(curve.grid[curve.choose("1se")]),
    }


def read_scorer(scoring: Any, classes: Any = None) -> Any:
    """The metric is told all `classes`, as a fold may lack some. Of two, the last is positive."""
    if not (isinstance(scoring, str) or callable(scoring)):
        raise _checks.refuse("scoring", "the name of one scorer, or a callable", scoring)
    scorer = check_scoring(None, scoring)
    # scikit-learn has no public way to add to a scorer's arguments.
    if classes is None or not hasattr(scorer, "_score_func"):
        return scorer
    # Its metrics take only numbers and text as labels.
    if isinstance(scoring, str) and not (
        classes.dtype.kind in "biuf" or isinstance(classes[0], str)
    ):
        return partial(_score_by_position, read_scorer(scoring, np.arange(len(classes))))
    known = {"labels": classes} | ({"pos_label": classes[1]} if len(classes) == 2 else {})
    taken, scorer = signature(scorer._score_func).parameters, copy(scorer)
    scorer._kwargs = {name: known[name] for name in known if name in taken} | scorer._kwargs
    return scorer


def _score_by_position(scorer: Any, model: Any, X: Data, y: Data, **options: Any) -> Any:
    """Score with each label replaced by its position in the model's classes."""
    numbered, codes = copy(model), Labels.read(y, len(y), model.classes_).codes
    numbered.classes_ = np.arange(len(model.classes_))
    return scorer(numbered, X, codes.astype(np.intp), **options)


def fold_losses(
    scorer: Any, models: Iterable[Any], X: Data, observed: Any, rows: Rows, weights: Floats | None
) -> Floats:
    """The negated score of each model on some `rows` of the user's X."""
    held_out = _safe_indexing(X.tocsr() if sparse.issparse(X) else X, np.asarray(rows))
    options = {} if weights is None else {"sample_weight": weights}
    return -np.array([scorer(model, held_out, observed, **options) for model in models])


def locate(lengths: list[int], point: int) -> tuple[int, int]:
    """Which stretch of an extended grid holds `point`, and where in it."""
    stretch = int(np.searchsorted(np.cumsum(lengths), point, side="right"))
    return stretch, point - sum(lengths[:stretch])


def _scored_folds(errors: Floats) -> Floats:
    """A fold that a scorer can't judge, such as one with a single class, decides nothing."""
    if not (unscored := np.isnan(errors)).any():
        return errors
    if unscored.any(axis=0).all():
        raise ValueError("scoring gave NaN in every fold. Use fewer folds, or another scorer.")
    return errors[:, ~unscored.any(axis=0)]


def column_spreads(variance: Floats) -> Floats:
    """The standard deviations of the columns that vary, smallest first."""
    return np.sqrt(np.sort(variance[variance > 0])) if variance.any() else np.ones(1)


def _lowest(curves: list[Curve]) -> int:
    return int(np.argmin([curve.mean.min() for curve in curves]))
