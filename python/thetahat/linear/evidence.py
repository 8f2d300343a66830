"""The precisions of a Bayesian linear regression that make its data most probable."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thetahat import _checks, _native
from thetahat.linear.streaming import solve_final

# How far the logarithm of the penalty may move from its start. Beyond, the fit no longer changes.
_REACH = 80.0
# The evidence of wide data may rise all the way to no noise. With this little of a row left
# unfitted, a weaker penalty would only be harder to solve for.
_SPARE_ROWS = 0.05


class Precision(NamedTuple):
    """A precision that is `fixed`, or has a Gamma prior and perhaps a value to `start` from."""

    fixed: float | None
    start: float | None
    shape: float
    rate: float

    def best(self, count: float, squares: float) -> float:
        """Its most probable value, given `count` draws whose squares have this sum."""
        tiny = 1e-300
        ratio = max(count + 2 * self.shape, 1e-12) / max(squares + 2 * self.rate, tiny)
        return self.fixed or min(ratio, 1 / tiny)

    def log_prior(self, value: float) -> float:
        return 0.0 if self.fixed else float(self.shape * np.log(value) - self.rate * value)


class Step(NamedTuple):
    """The best two precisions whose ratio is some penalty."""

    noise: float
    prior: float
    log_evidence: float


def maximise_evidence(
    moments: _native.Moments,
    fit_intercept: bool,
    precisions: tuple[Precision, Precision],
    start: float,
    limits: _native.Limits,
) -> list[Step]:
    """The steps of a search over one number: the ridge penalty, prior over noise precision."""
    noise, prior = precisions
    rows = moments.weight - fit_intercept  # The intercept's flat prior takes up a row.
    steps = []

    def excess(log_penalty: float) -> float:
        """How far MacKay's update would move the penalty's logarithm. Zero at a maximum."""
        penalty = float(np.exp(log_penalty))
        fits = solve_final(moments, np.array([penalty]), fit_intercept)
        factor = _native.covariance_root(moments, penalty, fit_intercept, True)
        residuals = fits.residual_squares_from(moments, True)
        assert factor is not None
        assert residuals is not None
        residual, length = float(residuals[0]), float(np.square(fits.coef).sum())
        determined = moments.features - penalty * float(np.square(factor.root).sum())
        alpha, lambda_ = noise.best(rows - determined, residual), prior.best(determined, length)
        # The best noise precision among the pairs that have this penalty.
        pooled = noise.best(rows + 2 * prior.shape, residual + penalty * (length + 2 * prior.rate))
        a = prior.fixed / penalty if prior.fixed else pooled
        if not (0 < a < np.inf and 0 < a * penalty < np.inf):
            raise ValueError(
                "The precisions are beyond the range of float64. Bring the units of X and y, "
                "and the priors, nearer to 1."
            )
        twice = (
            moments.features * log_penalty
            - factor.log_determinant
            + rows * np.log(a / (2 * np.pi))
            - a * (residual + penalty * length)
            - fit_intercept * np.log(moments.weight)
        )
        score = float(twice) / 2 + noise.log_prior(a) + prior.log_prior(a * penalty)
        steps.append(Step(a, a * penalty, score))
        above = float(np.log(lambda_) - np.log(alpha) - log_penalty)
        interpolates = 0 <= rows - determined < _SPARE_ROWS and not noise.fixed
        return max(above, 0.0) if interpolates else above

    if (left := _find_root(excess, float(np.log(start)), limits)) > limits.tolerance:
        _checks.warn(
            f"After max_iter={limits.max_iterations} steps the precisions may be off by "
            f"{left:.1e}, relative, against tol={limits.tolerance:g}. Raise max_iter.",
            ConvergenceWarning,
        )
    return steps


def _find_root(excess: Callable[[float], float], start: float, limits: _native.Limits) -> float:
    """Walk in doubling strides until the sign changes, then close in by the Illinois method.

    Returns the distance that may remain.
    """
    x, value = start, excess(start)
    other: tuple[float, float] | None = None
    distance, stride = abs(value), float(np.clip(value, -2, 2))
    for _ in range(limits.max_iterations - 1):
        if distance <= limits.tolerance or abs(x - start) >= _REACH:
            return 0.0
        if other is not None:
            stride = value * (other[0] - x) / (value - other[1])
        last, x = (x, value), float(np.clip(x + stride, start - _REACH, start + _REACH))
        value = excess(x)
        if value * last[1] <= 0:
            other = last
        elif other is not None:
            other = other[0], other[1] / 2
        distance = min(abs(value), abs(x - other[0]) if other else np.inf)
        stride *= 2
    return distance
