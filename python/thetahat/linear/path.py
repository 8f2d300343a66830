"""A model for each of a range of penalties."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thetahat import _checks, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Features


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
    """

    alphas: Floats
    coef: Floats = field(repr=False)
    intercept: Floats = field(repr=False)
    features: Features = field(repr=False)
    dual_gap: Floats | None = field(default=None, repr=False)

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

    @property
    def names(self) -> list[str]:
        """The name of each coefficient."""
        return self.features.encoded_names()

    def predict(self, X: Data) -> Floats:
        """The linear predictor of each row and penalty: shape (rows, k), or (rows, k, outputs)."""
        coef = self.coef.reshape(self.intercept.size, -1)
        values = _native.predict(self.features.read(X, self), coef, self.intercept.ravel())
        return values.reshape(-1, *self.intercept.shape)


def read_grid(name: str, values: Any, *, allow_zero: bool = True) -> Floats | int:
    """A number of penalties to choose, or the user's own in falling order."""
    if _checks.is_integer(values):
        return _checks.integer(name, values, 1, 100_000)
    return np.sort(read_penalties(name, values, allow_zero=allow_zero))[::-1].copy()


def read_penalties(name: str, values: Any, *, allow_zero: bool = True) -> Floats:
    listed = np.atleast_1d(values)
    if listed.ndim == 1 and listed.size and listed.dtype.kind in "iuf":
        lowest = listed.min()
        if (lowest >= 0 if allow_zero else lowest > 0) and listed.max() < np.inf:
            return listed.astype(np.float64)
    needed = "finite and not negative" if allow_zero else "finite and positive"
    raise _checks.refuse(name, f"one or more numbers that are {needed}", values)


def geometric_grid(largest: float, smallest: float, count: int) -> Floats:
    return largest * (smallest / largest) ** np.linspace(0, 1, count)
