"""A model for each of a range of penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from thetahat import _checks, _dask, _native, plots
from thetahat._progress import progress
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import Features


class Trace(NamedTuple):
    """A path, reduced to the features that it ever uses."""

    penalties: Floats
    columns: Integers
    coef: Floats  # Shape (penalties, outputs, columns).
    scales: Floats | None = None  # See `standard_scales`.

    @classmethod
    def of(cls, penalties: Floats, coef: Floats, scales: Floats | None) -> "Trace":
        coef = coef.reshape(len(penalties), -1, coef.shape[-1])
        columns = np.flatnonzero(coef.any(axis=(0, 1)))
        return cls(penalties, columns, coef[..., columns], scales)

    @classmethod
    def of_points(
        cls,
        penalties: Floats,
        stretches: Sequence[Sequence[_native.PathPoints]],
        scales: Floats | None,
    ) -> "Trace":
        """From each stretch's path for each target, without making all features dense."""
        used = np.bincount(np.concatenate([p.features for paths in stretches for p in paths])) > 0
        columns, position = np.flatnonzero(used), np.cumsum(used) - 1
        coef, first = np.zeros((len(penalties), len(stretches[0]), len(columns))), 0
        for paths in stretches:
            for target, path in enumerate(paths):
                points = first + np.repeat(np.arange(len(path.gap)), np.diff(path.starts))
                coef[points, target, position[path.features]] = path.values
            first += len(paths[0].gap)
        return cls(penalties, columns, coef, scales)

    def plot(
        self, features: Features, axis: str, chosen: float | None, ax: plots.Axes
    ) -> plots.Axes:
        every, outputs = features.encoded_names(), self.coef.shape[1]
        names = [
            every[j] + f" (output {k})" * (outputs > 1)
            for k in range(outputs)
            for j in self.columns
        ]
        coef = self.coef.reshape(len(self.penalties), len(names))
        label = "coefficient"
        if self.scales is not None:
            coef = coef * np.tile(self.scales[self.columns], outputs)
            label = f"standardised {label}"
        return plots.plot_path(self.penalties, coef, names, (axis, label), chosen, ax)


@dataclass(frozen=True, eq=False)
class Path:
    """Linear models along a falling sequence of penalties.

    Attributes
    ----------
    alphas : array of shape (k,)
        The penalties, largest first.
    coef : array of shape (k, features), or (k, outputs, features) for several outputs
    intercept : array of shape (k,), or (k, outputs)
    dual_gap : array like `intercept`, or None
        For iterative solvers, how far each objective may be above its optimum.
    scales : array of shape (features,), or None
        With `standardize`, the columns' standard deviations. `plot` multiplies `coef` by them.
    """

    alphas: Floats
    coef: Floats = field(repr=False)
    intercept: Floats = field(repr=False)
    features: Features = field(repr=False)
    dual_gap: Floats | None = field(default=None, repr=False)
    scales: Floats | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        alphas: Floats,
        fits: _native.LinearFits,
        features: Features,
        outputs: tuple[int, ...],
        dual_gap: Floats | None = None,
    ) -> "Path":
        shape = (len(alphas), *outputs)
        return cls(
            alphas, fits.coef.reshape(*shape, -1), fits.intercept.reshape(shape), features, dual_gap
        )

    @classmethod
    def joined(cls, parts: Sequence["Path"], scales: Floats | None) -> "Path":
        """Consecutive stretches of a path."""
        if len(parts) == 1:
            return replace(parts[0], scales=scales)
        alphas, coef, intercept, gaps = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("alphas", "coef", "intercept", "dual_gap")
        )
        return cls(alphas, coef, intercept, parts[0].features, gaps, scales)

    @property
    def names(self) -> list[str]:
        """The name of each coefficient."""
        return self.features.encoded_names()

    def predict(self, X: Data) -> Floats:
        """The linear predictor of each row and penalty: shape (rows, k), or (rows, k, outputs)."""
        if _dask.is_lazy(X):
            return _dask.map_rows(self.predict, self.features, X)
        coef = self.coef.reshape(self.intercept.size, -1)
        values = _native.predict(self.features.read(X, self), coef, self.intercept.ravel())
        return values.reshape(-1, *self.intercept.shape)

    def plot(self, ax: plots.Axes = None) -> plots.Axes:
        """Draw each coefficient against the penalty, and name the largest."""
        return Trace.of(self.alphas, self.coef, self.scales).plot(self.features, "alpha", None, ax)


def column_variances(data: _native.Dataset | _native.Moments) -> Floats:
    if isinstance(data, _native.Dataset):
        return data.mean_and_variance()[1]
    return data.variance[: data.features]


def standard_scales(standardize: bool, data: _native.Dataset | _native.Moments) -> Floats | None:
    """A plot shows coefficients in the units that the penalty saw. None for the user's own."""
    return np.sqrt(column_variances(data)) if standardize else None


def stretches(count: int, verbose: Any, parts: int = 20) -> Iterator[slice]:
    """A grid of `count` penalties: whole, or if `verbose` in up to `parts` pieces under a bar."""
    points = range(count)
    shown = progress(points, verbose, "alpha")
    if shown is points:
        yield slice(None)
        return
    length = -(-count // parts)
    yield from (slice(first, first + length) for first in shown if first % length == 0)


def read_grid(name: str, values: Any, *, allow_zero: bool = True) -> Floats | int:
    """A number of penalties to choose, or the user's own in falling order."""
    if _checks.is_integer(values):
        return _checks.integer(name, values, 1, 100_000)
    return np.sort(read_penalties(name, values, allow_zero=allow_zero))[::-1].copy()


def read_penalties(name: str, values: Any, *, allow_zero: bool = True) -> Floats:
    listed = np.atleast_1d(values)
    if listed.ndim == 1 and listed.size and listed.dtype.kind in "iuf":
        lowest = listed.min()
        if (
            lowest >= 0 if allow_zero else lowest >= np.finfo(np.float64).tiny
        ) and listed.max() < np.inf:
            return listed.astype(np.float64)
    needed = "finite and not negative" if allow_zero else "finite and positive"
    raise _checks.refuse(name, f"one or more numbers that are {needed}", values)


def geometric_grid(largest: float, smallest: float, count: int) -> Floats:
    return largest * (smallest / largest) ** np.linspace(0, 1, count)
