"""Tells whether new rows differ from the training rows, in which columns and by how much."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._base import Estimator
from thetahat._permutation import MEAN, RELATED_COLUMNS, SPREAD, compare
from thetahat._types import Data, Floats
from thetahat.inputs import Features, Matrix, as_design

# A sample of wide data has fewer rows, to stay within this many values, but no fewer than this.
_SAMPLE_VALUES, _FEWEST_ROWS = 4_000_000, 100
_PRINTED_CHANGES = 20


class Change(NamedTuple):
    """One way in which one column differs.

    `kind` is "mean", "spread" or "relation". `before` and `after` are then means, standard
    deviations, or correlations with `partner`. `size` is the mean's move in training standard
    deviations, the ratio of the standard deviations, or the correlation's move.
    """

    feature: str
    kind: str
    before: float
    after: float
    size: float
    pvalue: float
    partner: str | None = None

    def describe(self) -> str:
        # Enough digits to show a change that is small beside the values, as in timestamps.
        gap = abs(self.after - self.before)
        digits = max(6, 3 + int(math.log10(1 + abs(self.before) / gap))) if gap else 6
        values = f"{self.before:.{digits}g} to {self.after:.{digits}g}"
        if self.kind == "mean":
            return f"mean {values} ({self.size:+.2f} sd)"
        if self.kind == "spread":
            return f"sd {values} ({self.size:.2f} times)"
        return f"correlation with {self.partner} {self.before:.2f} to {self.after:.2f}"


@dataclass(frozen=True, repr=False)
class ShiftReport:
    """The result of `ShiftDetector.check`. It is true if a shift was found.

    All p-values allow for the number of tests.

    Attributes
    ----------
    shifted : bool
        Whether `pvalue` is at most `level`.
    pvalue : float
        Of the hypothesis that the new rows come from the training distribution.
    features : list of str
        The columns that changed, the clearest first.
    changes : tuple of Change
        How they changed.
    """

    pvalue: float
    level: float
    changes: tuple[Change, ...]
    rows: int
    relations_tested: bool

    @property
    def shifted(self) -> bool:
        return self.pvalue <= self.level

    def __bool__(self) -> bool:
        return self.shifted

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(change.feature for change in self.changes))

    def __repr__(self) -> str:
        lines = [
            f"{'Shift' if self.shifted else 'No shift'} found in {self.rows:,} new "
            f"{'row' if self.rows == 1 else 'rows'} (p = {self.pvalue:.3g}, level {self.level:g})."
        ]
        shown = self.changes[:_PRINTED_CHANGES]
        a = max((len(change.feature) for change in shown), default=0)
        b = max((len(change.describe()) for change in shown), default=0)
        lines += [f"  {c.feature:<{a}}  {c.describe():<{b}}  p = {c.pvalue:.3g}" for c in shown]
        if hidden := len(self.changes) - len(shown):
            lines.append(f"  and {hidden:,} more in `changes`")
        if not self.relations_tested:
            lines.append(f"Relations were not tested: there are over {RELATED_COLUMNS:,} columns.")
        return "\n".join(lines)


class Profile(NamedTuple):
    """The moments of all of a table's rows, and a sample of them."""

    mean: Floats
    deviation: Floats
    correlation: Floats | None
    sample: Floats

    @classmethod
    def of(cls, matrix: Matrix, max_rows: int) -> "Profile":
        design = as_design(matrix)
        design.require_finite()
        rows, columns = design.shape
        kept = min(rows, max_rows, max(_FEWEST_ROWS, _SAMPLE_VALUES // columns))
        _native.require_memory(32 * kept * columns, "The sample of rows")
        chosen = np.sort(np.random.default_rng(0).choice(rows, kept, replace=False))
        data = _native.Dataset(design, np.zeros(rows), None, True)
        mean, variance = data.mean_and_variance()
        correlation = None
        if columns <= RELATED_COLUMNS:
            cross = _native.batch_moments(data, None).cross()[:columns, :columns]
            norms = np.where(variance > 0, np.sqrt(variance * rows), np.inf)
            correlation = cross / norms / norms[:, None]
        return cls(mean, np.sqrt(variance), correlation, design.read(chosen))

    def with_baselines(self, groups: Collection[slice]) -> "Profile":
        """Append, for each group of indicators, one for the rows that have none of them."""
        shares = np.array([1 - self.mean[group].sum() for group in groups]).round(12)
        rows = [1 - self.sample[:, group].sum(axis=1) for group in groups]
        return self._replace(
            mean=np.r_[self.mean, shares],
            deviation=np.r_[self.deviation, np.sqrt(abs(shares * (1 - shares)))],
            sample=np.column_stack([self.sample, *rows]),
        )


class ShiftDetector(Estimator):
    """Tests new rows for a change in any column's mean or spread, or in the columns' relations.

    It is a permutation test on ranks, so the chance of a false alarm is `level` for independent
    rows of any distribution and any number.

    Parameters
    ----------
    level : float, default=0.05
        The chance of any false alarm in one `check`, from 0.001 to 0.5.
    max_rows : int, default=2000
        The most training rows to keep, and new rows to test. Sizes come from all rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(600, 3))
    >>> ShiftDetector().fit(X[:400]).check(X[400:] * [1, 3, 1]).features
    ['x1']
    """

    _profile: Profile

    def __init__(self, level: float = 0.05, *, max_rows: int = 2000) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data = None) -> Self:
        """Keep the moments of X and a sample of its rows. `y` is ignored."""
        _, max_rows = self._settings()
        _dask.refuse("ShiftDetector", X)
        features, matrix = Features.learn(X, keep_unused=True)
        if matrix.shape[0] < 2:
            raise ValueError("ShiftDetector needs at least 2 training rows, but got n_samples=1.")
        return self._commit(features, _profile=Profile.of(matrix, max_rows))

    def check(self, X: Data) -> ShiftReport:
        """Compare the rows of X with the training rows. The report is true if they differ."""
        level, max_rows = self._settings()
        matrix = self._read(X)
        baselines = _baselines(self._features)
        old = self._profile.with_baselines(baselines.values())
        new = Profile.of(matrix, max_rows).with_baselines(baselines.values())
        evidence, pvalues = compare(old.sample, new.sample, level, baselines.values())
        names = [*self._features.encoded_names(), *baselines]
        found = sorted(map(tuple, np.argwhere(pvalues <= level)), key=lambda at: -evidence[at])
        changes = tuple(_change(k, j, names, old, new, float(pvalues[k, j])) for k, j in found)
        return ShiftReport(
            float(pvalues.min()), level, changes, matrix.shape[0], old.correlation is not None
        )

    def _settings(self) -> tuple[float, int]:
        level = _checks.number("level", self.level, 0.001, 0.5, ends="[]")
        return level, _checks.integer("max_rows", self.max_rows, 2)


def _baselines(features: Features) -> dict[str, slice]:
    """The name of each baseline level, and the columns of the other levels if there are several."""
    found, first = {}, 0
    for name, levels in zip(features.names or (), features.levels or (), strict=False):
        width = 1 if levels is None else len(levels) - 1
        if levels and width > 1:
            found[f"{name}[{levels[0]}]"] = slice(first, first + width)
        first += width
    return found


def _change(kind: int, j: int, names: list[str], old: Profile, new: Profile, p: float) -> Change:
    unit = float(old.deviation[j])
    if kind == MEAN:
        before, after = float(old.mean[j]), float(new.mean[j])
        return Change(names[j], "mean", before, after, _ratio(after - before, unit), p)
    if kind == SPREAD:
        after = float(new.deviation[j])
        return Change(names[j], "spread", unit, after, _ratio(after, unit), p)
    assert old.correlation is not None
    assert new.correlation is not None
    moves = abs(new.correlation[j] - old.correlation[j])
    moves[j] = -1
    k = moves.argmax()
    before, after = float(old.correlation[j, k]), float(new.correlation[j, k])
    return Change(names[j], "relation", before, after, after - before, p, names[k])


def _ratio(value: float, unit: float) -> float:
    return value / unit if unit else value and math.copysign(math.inf, value)
