"""What the lasso and logistic models share in driving the path kernels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thetahat import _checks, _native
from thetahat._types import Floats
from thetahat.inputs import Features
from thetahat.inputs.text import listed
from thetahat.linear.path import geometric_grid, read_penalties


def read_limits(tol: Any, max_iter: Any) -> _native.Limits:
    return _native.Limits(_checks.number("tol", tol), _checks.integer("max_iter", max_iter))


def read_l1_ratios(name: str, value: Any) -> list[float]:
    ratios = np.atleast_1d(value)
    if ratios.ndim != 1 or not ratios.size:
        raise _checks.refuse(name, "one or more numbers in [0, 1]", value)
    return [_checks.fraction(name, ratio) for ratio in ratios.tolist()]


def penalty_shapes(
    l1_ratios: Sequence[float],
    features: Features,
    penalty_factor: Any,
    standardize: Any,
    positive: Any = False,
) -> list[_native.PenaltyShape]:
    factors = None if penalty_factor is None else _read_factors(penalty_factor, features)
    flags = _checks.flag("standardize", standardize), _checks.flag("positive", positive)
    return [_native.PenaltyShape(ratio, factors, *flags) for ratio in l1_ratios]


def _read_factors(penalty_factor: Any, features: Features) -> Floats:
    """One factor for each coefficient, from a list or from a mapping of some of their names."""
    if isinstance(penalty_factor, Mapping) or hasattr(penalty_factor, "keys"):
        by_name, names = dict(penalty_factor), features.encoded_names()
        if all(isinstance(key, str) for key in by_name):
            if unknown := [key for key in by_name if key not in names]:
                levels = [name for name in names if name.startswith(f"{unknown[0]}[")]
                raise ValueError(
                    f"penalty_factor names {unknown[0]!r}, which is no coefficient. "
                    f"Choose from {listed(levels or names)}."
                )
            penalty_factor = [by_name.get(name, 1.0) for name in names]
    return read_penalties("penalty_factor", penalty_factor)


def default_grid(largest: float, eps: Any, count: int, l1_ratio: float) -> Floats:
    """Down from the smallest penalty that keeps every coefficient at zero."""
    if l1_ratio == 0:
        raise ValueError(
            "With l1_ratio=0 no penalty makes the coefficients zero, so there is no default grid. "
            "Pass the penalties as alphas, or use ridge."
        )
    largest = largest or 1.0  # With a constant target, every penalty gives the same model.
    return geometric_grid(largest, largest * _checks.number("eps", eps, 0, 1, ends="(]"), count)


def advance(
    driver: _native.PathDriver, alphas: Floats, limits: _native.Limits
) -> list[_native.PathPoints]:
    """Take each path through `alphas`, or its own row of them, and warn if one fell short."""
    paths = driver.advance(np.tile(alphas, (len(driver), 1)) if alphas.ndim == 1 else alphas)
    if gaps := [gap for path in paths if (gap := path.shortfall) is not None]:
        _checks.warn(
            f"The fit did not converge: its objective may be {max(gaps):.1e} above the optimum, or "
            f"its coefficients have not settled, at tol={limits.tolerance:g}. "
            f"Raise max_iter from {limits.max_iterations}, or use a larger penalty.",
            ConvergenceWarning,
        )
    return paths


def interleave(paths: Sequence[_native.PathPoints], features: int) -> _native.LinearFits:
    """The paths of several targets as one set of fits, ordered by penalty and then by target."""
    fits = [path.dense(features) for path in paths]
    if len(fits) == 1:
        return fits[0]
    coef = np.stack([each.coef for each in fits], axis=1).reshape(-1, features)
    return _native.LinearFits(coef, np.stack([each.intercept for each in fits], axis=1).ravel())
