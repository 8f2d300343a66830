"""What a linear regression needs of its rows."""

from typing import NamedTuple

import numpy as np

from thetahat import _native
from thetahat._types import Floats
from thetahat.linear.base import Training

# `fit` keeps the moments of up to this many features, which take 16 MB.
KEPT_FEATURES = 1000


class Digest(NamedTuple):
    """The moments of some rows. Digests merge, in any order."""

    moments: _native.Moments
    y_dimensions: int
    # The sum of the positive weights' logarithms, which a likelihood needs.
    log_weights: float = 0.0

    @classmethod
    def of(cls, training: Training) -> "Digest":
        """One batch of a stream, in the precision that it needs."""
        moments = _native.batch_moments(training.data, None)
        return cls(moments, training.y.ndim, sum_of_logs(training.weights))

    @classmethod
    def kept(
        cls, training: Training, moments: _native.Moments | None, log_weights: float = 0.0
    ) -> "Digest | None":
        """What a fit keeps, given the moments that it made, if any."""
        if moments is None and training.data.small:
            moments = training.data.moments(None, True)
        if moments is None or moments.features > KEPT_FEATURES:
            return None
        return cls(moments, training.y.ndim, log_weights)

    def merged(self, other: "Digest") -> "Digest":
        return Digest(
            self.moments.merged(other.moments),
            self.y_dimensions,
            self.log_weights + other.log_weights,
        )


def sum_of_logs(weights: Floats | None) -> float:
    return 0.0 if weights is None else float(np.log(weights[weights > 0]).sum())
