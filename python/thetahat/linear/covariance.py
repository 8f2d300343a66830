"""The covariance of an intercept and coefficients, kept as a root. See cpp/linear/uncertainty.h."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _native
from thetahat._types import Floats
from thetahat.inputs import Matrix

# For each robust type, the power of 1 − leverage that divides a squared residual.
_LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 1.0, "HC3": 2.0}
CLASSICAL = "nonrobust"
# A dependence among columns is believed where it exceeds their rounding by this factor.
_ROUNDING_MARGIN = 32


def read_cov_type(cov_type: Any) -> str:
    if type(cov_type) is str and cov_type == CLASSICAL:
        return cov_type
    return _checks.choice("cov_type", cov_type, (CLASSICAL, *_LEVERAGE_POWERS))


class Covariance(NamedTuple):
    """A prediction at x has variance ``z M zᵀ``, where ``z = [constant, (x − centre) root]``.

    M, the "meat", is the noise variance times the identity, or a robust estimate.
    """

    centre: Floats
    constant: float
    root: Floats
    # Columns that span what the data leave free, scaled so that rounding stays below ‖z‖.
    free: Floats

    @classmethod
    def of(cls, moments: _native.Moments, fit_intercept: bool, alpha: float = 0.0) -> "Covariance":
        factor = _native.covariance_root(moments, alpha, fit_intercept, True)
        assert factor is not None
        mean, free = moments.mean[: moments.features], factor.null_vectors.T
        if free.size:
            resolution = moments.resolution.clip(min=np.finfo(float).eps)
            norms = np.sqrt(moments.weight) * np.hypot(moments.mean, np.sqrt(moments.variance))
            rounding = (resolution * norms)[: moments.features] @ np.abs(free)
            free = free / np.maximum(_ROUNDING_MARGIN * rounding, 1e-150)
        constant = fit_intercept / np.sqrt(moments.weight)
        return cls(mean * fit_intercept, float(constant), np.array(factor.root), np.array(free))

    @property
    def rank(self) -> int:
        """The number of independent parameters, the intercept included."""
        return int(self.root.shape[1]) + bool(self.constant)

    def full_root(self) -> Floats:
        """z for the intercept and for each coefficient."""
        rows = self._with_intercept(self.root)
        return np.column_stack([np.r_[self.constant, np.zeros(len(self.root))], rows])

    def standard_errors(self, meat: Floats | None = None, mapping: Any = None) -> Floats:
        """Of the intercept if there is one, and the coefficients. NaN where not identified.

        `mapping` is a matrix that turns those parameters into the ones to report.
        """
        root, free = self.full_root(), self._with_intercept(self.free)
        if mapping is not None:
            root, free = mapping @ root, mapping @ free
        errors = np.hypot.reduce(root, axis=1)
        identified = np.abs(free).max(axis=1, initial=0) <= errors
        if meat is not None:
            errors = np.hypot.reduce(root @ _square_root(meat), axis=1)
        return np.where(identified, errors, np.nan)[int(not self.constant) :]

    def variances(self, X: Matrix, meat: Floats | None = None) -> Floats:
        """Of the prediction for each row. Infinite where the data don't determine it."""
        variances = plain = self.constant**2 + _native.whitened_norms(X, self.centre, self.root)
        if meat is not None:
            slopes = 2 * self.constant * self.root @ meat[0, 1:]
            offset = self.constant**2 * meat[0, 0] - self.centre @ slopes
            squares = _native.whitened_norms(X, self.centre, self.root @ _square_root(meat[1:, 1:]))
            variances = np.maximum(squares + _native.predict(X, slopes, offset), 0)
        if self.free.size:
            variances[_native.whitened_norms(X, self.centre, self.free) > plain] = np.inf
        return variances

    def robust_meat(
        self, data: _native.Dataset, residuals: NDArray[Any], rows: int, cov_type: str
    ) -> Floats:
        """`rows` counts those that have weight."""
        meat = _native.robust_meat(
            data,
            self.centre,
            self.root,
            self.constant,
            np.ascontiguousarray(residuals, np.float64),
            _LEVERAGE_POWERS[cov_type],
        )
        return meat * (rows / max(rows - self.rank, 1) if cov_type == "HC1" else 1)

    def _with_intercept(self, columns: Floats) -> Floats:
        return np.vstack([-self.centre @ columns, columns])


def _square_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(values.clip(min=0)))
