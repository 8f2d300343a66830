"""How a net's inputs and targets are brought to a common scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _native
from thetahat._types import Floats, Integers
from thetahat.inputs import Matrix

# A column is spiky if one of its values lies this many standard deviations from its mean.
_SPIKE = 7
# Columns are taken for pixels if this many run through shades between the very same extremes.
_FEWEST_PIXELS = 16
# Smaller values have no variance once they are squared.
_SMALLEST = 1e-150


class Channels(NamedTuple):
    """A summary of each column of a table, or of the last axis of images and sequences."""

    mean: Floats
    variance: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(
        cls,
        values: Matrix,
        name: str,
        count: int,
        weights: Floats | None,
        lengths: Integers | None = None,
    ) -> "Channels":
        return cls(*_native.summarize_channels(values, name, count, weights, lengths))

    def shared_range(self) -> Floats:
        """The width of a range that many columns span, for those and for the pixels within it.

        In a table, a column that lies within the range of others just has smaller units.
        """
        low, high = np.median(self.lowest), np.median(self.highest)
        slack = (high - low) / 10
        spanning = (abs(self.lowest - low) < slack) & (abs(self.highest - high) < slack)
        if spanning.sum() < max(2, len(spanning) / 3):
            return np.zeros(len(spanning))
        inside = (self.lowest > low - slack) & (self.highest < high + slack)
        return np.asarray((inside if self._are_pixels(spanning) else spanning) * (high - low))

    def _are_pixels(self, among: NDArray[np.bool_]) -> bool:
        mean, variance, lowest, highest = (each[among] for each in self)
        saturated = (lowest == lowest.min()) & (highest == highest.max())
        # Only a column of two values reaches this bound (Bhatia and Davis).
        shaded = variance < 0.99 * (mean - lowest) * (highest - mean)
        return bool((saturated & shaded).sum() >= _FEWEST_PIXELS)

    def require_scalable(self, name: str) -> None:
        tiny = (self.lowest < self.highest) & (np.maximum(-self.lowest, self.highest) < _SMALLEST)
        if tiny.any() and (lost := np.flatnonzero(tiny & (self.shared_range() < _SMALLEST))).size:
            raise ValueError(
                f"The values of {name} in column {lost[0]} are too small to square. "
                "Change their units."
            )


class Scaling(NamedTuple):
    """The net sees ``(value - centre) * factor``, with an entry for each channel."""

    centre: Floats
    factor: Floats

    @classmethod
    def none(cls, count: int) -> "Scaling":
        return cls(np.zeros(count), np.ones(count))

    @classmethod
    def standard(cls, channels: Channels, *, ignore_constants: bool) -> "Scaling":
        """To unit variance. Constant columns can be ignored if no other rows are to come."""
        scale, shared = np.sqrt(channels.variance), channels.shared_range()
        # A pixel that is nearly always blank has a tiny spread, but may yet be fully lit.
        peak = np.maximum(channels.highest - channels.mean, channels.mean - channels.lowest)
        scale = np.where(peak > _SPIKE * scale, np.maximum(scale, shared / _SPIKE), scale)
        guess = np.where(
            shared > 0, shared / _SPIKE, np.where(channels.mean != 0, abs(channels.mean), 1)
        )
        guess = np.where(guess > _SMALLEST, guess, 1)
        return cls(
            channels.mean,
            1 / np.where(channels.variance > 0, scale, np.inf if ignore_constants else guess),
        )

    def repeated(self, size: int) -> "Scaling":
        """With an entry for each of the `size` values of a row."""
        return Scaling(np.resize(self.centre, size), np.resize(self.factor, size))
