"""An exact test of whether two samples differ in any column's mean, spread or relations."""

import math
from collections.abc import Collection, Iterator

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from thetahat import _native
from thetahat._types import Floats

MEAN, SPREAD, RELATION = range(3)

# Relations take time and memory in the square of the columns, and are tested up to this many.
RELATED_COLUMNS = 1000
# Added to the correlations' diagonal, so that dependent columns can be regressed on each other.
_RIDGE = 1e-3
# What a few operations in float64 can change a value by.
_ROUNDING = 1e-15
# The columns, and the deals, that are worked on at a time.
_BLOCK = 256


def compare(
    old: Floats, new: Floats, level: float, groups: Collection[slice]
) -> tuple[Floats, Floats]:
    """The evidence and the p-value of each kind of change in each column.

    The last columns each follow from one of the `groups`, and so have no relations of their own.
    """
    free = old.shape[1] - len(groups)
    pooled = _pooled(old, new)
    old, new = np.split(pooled, [len(old)])
    deals = _Deals(len(old), len(new), max(1000, math.ceil(10 / level)))
    scores = _normal_scores(pooled)
    evidence = np.zeros((3, old.shape[1]))
    evidence[MEAN] = deals.enter(scores)
    evidence[SPREAD] = deals.enter(scores**2)
    related = 1 < free <= RELATED_COLUMNS
    relations = evidence[RELATION, :free]
    if related:
        relations[:] = np.max([deals.enter(each) for each in _relations(scores[:, :free])], axis=0)

    # A moved column also looks spread out, and at odds with the columns that stayed. So that each
    # change is reported once, those tests are repeated without the changes already found. That
    # happens only after an alarm, and so leaves the rate of false alarms alone.
    if (moved := deals.pvalues(evidence[MEAN]) <= level).any():
        centred = [rows[:, moved] - np.median(rows[:, moved], axis=0) for rows in (old, new)]
        again = deals.observed(_normal_scores(np.vstack(centred)) ** 2)
        # The spread of a column of two values follows from its mean.
        shifted = pooled[:, moved]
        again *= ((shifted > shifted.min(axis=0)) & (shifted < shifted.max(axis=0))).any(axis=0)
        evidence[SPREAD, moved] = np.minimum(evidence[SPREAD, moved], again)
    changed = np.asarray((deals.pvalues(evidence[:RELATION]) <= level).any(axis=0))
    if related and changed.any():
        for group, baseline_changed in zip(groups, changed[free:], strict=True):
            changed[group] |= baseline_changed
        scores[:, changed] = 0
        again = np.max([deals.observed(each) for each in _relations(scores[:, :free])], axis=0)
        relations[:] = np.minimum(relations, again)
    return evidence, deals.pvalues(evidence)


class _Deals:
    """Ways to call some of the pooled rows new: the true one first, then random ones.

    Without a shift the true deal is like any other, so the rank of its strongest evidence among
    theirs is an exact p-value for all tests at once (the maximum test of Westfall and Young).
    """

    def __init__(self, old: int, new: int, count: int) -> None:
        _native.require_memory((count + 8 * _BLOCK) * (old + new), "The permutation test")
        self._is_new = np.tile(np.arange(old + new) >= old, (count, 1))
        np.random.default_rng(0).permuted(self._is_new[1:], axis=1, out=self._is_new[1:])
        self._strongest = np.zeros(count)
        self._variance = old * new / (old + new - 1)
        self._skewness = (old - new) / max(old + new - 2, 1) / math.sqrt(self._variance)

    def enter(self, scores: Floats) -> Floats:
        """Add a test of each column's mean to the family, and return the evidence observed."""
        for columns in _blocks(scores.shape[1]):
            standard = _standardized(scores[:, columns])
            skewness = self._skewness_of(standard)
            for deals in _blocks(len(self._is_new)):
                strongest = self._evidence(deals, standard, skewness).max(axis=1)
                self._strongest[deals] = np.maximum(self._strongest[deals], strongest)
        return self.observed(scores)

    def observed(self, scores: Floats) -> Floats:
        standard = _standardized(scores)
        return self._evidence(slice(1), standard, self._skewness_of(standard)).ravel()

    def pvalues(self, evidence: Floats) -> Floats:
        # The slack makes ties of what differs only by rounding.
        weaker = np.searchsorted(np.sort(self._strongest), evidence * (1 - 1e-6) - 1e-9)
        return np.maximum(len(self._strongest) - weaker, 1) / len(self._strongest)

    def _skewness_of(self, standard: Floats) -> Floats:
        return np.asarray(self._skewness * (standard * standard * standard).mean(axis=0))

    def _evidence(self, deals: slice, standard: Floats, skewness: Floats) -> Floats:
        """z², shrunk on the side of a long tail as in Bennett's bound.

        Chance alone gives a rare 0/1 column a large z, which would drown the other columns.
        """
        z = self._is_new[deals].astype(np.float64) @ standard / math.sqrt(self._variance)
        tail = np.maximum(z * skewness, 1e-4)
        return np.asarray(2 * (z / tail) ** 2 * ((1 + tail) * np.log1p(tail) - tail))


def _relations(scores: Floats) -> tuple[Floats, Floats]:
    """How far each value is from what the row's other values predict, and how well they agree."""
    standard = _standardized(scores)
    correlation = standard.T @ standard / len(standard)
    precision = np.linalg.inv(correlation + _RIDGE * np.eye(len(correlation)))
    residuals = standard @ (precision / np.diag(precision))
    return abs(residuals), standard * (standard - residuals)


def _normal_scores(values: Floats) -> Floats:
    return np.asarray(ndtri(rankdata(values, axis=0) / (len(values) + 1)))


def _standardized(scores: Floats) -> Floats:
    """Scores are of order 1, so a column with less spread than this is constant."""
    deviation = scores.std(axis=0)
    return np.asarray(
        (scores - scores.mean(axis=0)) / np.where(deviation > 1e-9, deviation, np.inf)
    )


def _pooled(old: Floats, new: Floats) -> Floats:
    """All rows, with values made equal that differ only by rounding, which ranks would magnify."""
    pooled = np.vstack([old, new])
    with np.errstate(over="ignore"):
        short = pooled.astype(np.float32)
    exact = short == pooled
    pooled = np.where(exact[: len(old)].all(axis=0) | exact[len(old) :].all(axis=0), short, pooled)
    order = pooled.argsort(axis=0)
    rising = np.take_along_axis(pooled, order, axis=0)
    rising[1:][np.diff(rising, axis=0) <= _ROUNDING * abs(rising[1:])] = -np.inf
    np.put_along_axis(pooled, order, np.maximum.accumulate(rising, axis=0), axis=0)
    return pooled


def _blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + _BLOCK) for first in range(0, count, _BLOCK))
