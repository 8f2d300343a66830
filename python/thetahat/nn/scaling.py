"""How a net's inputs and targets are brought to a common scale."""

from typing import NamedTuple

import numpy as np

from thetahat import _native
from thetahat._types import Floats, Integers
from thetahat.inputs import Matrix

# A column is spiky if one of its values lies this many standard deviations from its mean.
_SPIKE = 7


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
        """For the columns within a range that many others span, as pixels do: its width."""
        low, high = np.median(self.lowest), np.median(self.highest)
        slack = (high - low) / 10
        spanning = (abs(self.lowest - low) < slack) & (abs(self.highest - high) < slack)
        inside = (self.lowest > low - slack) & (self.highest < high + slack)
        return np.asarray(inside * (high - low) * (spanning.sum() >= max(2, len(inside) / 3)))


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
        guess = np.where(guess > 1e-150, guess, 1)  # Any less is zero once squared.
        return cls(
            channels.mean,
            1 / np.where(channels.variance > 0, scale, np.inf if ignore_constants else guess),
        )

    def repeated(self, size: int) -> "Scaling":
        """With an entry for each of the `size` values of a row."""
        return Scaling(np.resize(self.centre, size), np.resize(self.factor, size))
