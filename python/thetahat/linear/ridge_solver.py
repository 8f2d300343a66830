"""Chooses penalties for a squared loss with an L2 term, and routes them to the kernels."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thetahat import _checks, _native
from thetahat._types import Floats
from thetahat.inputs import Features
from thetahat.linear import elastic_net_solver
from thetahat.linear.base import Training
from thetahat.linear.elastic_net_solver import Source
from thetahat.linear.path import (
    geometric_grid,
    read_penalties,
)
from thetahat.linear.penalised import penalty_shapes, read_limits

_MAX_ITER = 20_000


def fit_ridge(
    data: _native.Dataset,
    alphas: Floats,
    standardize: bool = False,
    tol: float = 1e-6,
    max_iter: int | None = None,
) -> _native.RidgeFits:
    tol = _checks.number("tol", tol)
    limit = _MAX_ITER if max_iter is None else _checks.integer("max_iter", max_iter)
    fits = _native.fit_ridge(data, alphas, _checks.flag("standardize", standardize), tol, limit)
    if fits.error > tol:
        _checks.warn(
            f"After {fits.iterations} iterations the coefficients may be off by {fits.error:.1e}, "
            f"relative, against tol={tol:g}. Use a larger penalty, or scale the columns.",
            ConvergenceWarning,
        )
    return fits


def fit_positive(
    features: Features, data: Source, alphas: Floats, model: Any
) -> elastic_net_solver.Solution:
    """`alphas` are the penalties of `Ridge` over the total weight."""
    (shape,) = penalty_shapes([0.0], features, None, getattr(model, "standardize", False), True)
    return elastic_net_solver.solve(data, alphas, model.fit_intercept, shape, limits_of(model))


def limits_of(model: Any) -> _native.Limits:
    max_iter = getattr(model, "max_iter", None)
    return read_limits(model.tol, _MAX_ITER if max_iter is None else max_iter)


def distinct_alphas(alpha: Any, targets: int) -> tuple[Floats, Any]:
    """The penalties to solve for, and which of the resulting models is each target's own."""
    if type(alpha) is float:
        return np.array([_checks.number("alpha", alpha)]), slice(None)
    alphas = read_penalties("alpha", alpha)
    if len(alphas) not in (1, targets):
        raise ValueError(f"alpha has {len(alphas)} penalties, but y has {targets} targets.")
    negated, position = np.unique(-alphas, return_inverse=True)
    return 0 - negated, position * targets + np.arange(targets)


def grid_for_rows(training: Training, count: int, fit_intercept: bool, standardize: bool) -> Floats:
    mean, variance = training.data.mean_and_variance()
    return _grid(mean, variance, training.total_weight, count, fit_intercept, standardize)


def grid_for_moments(
    moments: _native.Moments, count: int, fit_intercept: bool, standardize: bool
) -> Floats:
    mean, variance = moments.mean[: moments.features], moments.variance[: moments.features]
    return _grid(mean, variance, moments.weight, count, fit_intercept, standardize)


def _grid(
    mean: Floats,
    variance: Floats,
    weight: float,
    count: int,
    fit_intercept: bool,
    standardize: bool,
) -> Floats:
    """From well above the largest eigenvalue of XᵀX to well below its smallest diagonal entry."""
    squares = weight * (variance if fit_intercept else variance + mean**2)
    if standardize:
        squares = squares / np.where(variance > 0, variance, 1)
    squares = squares[squares > 0] if squares.any() else np.ones(1)
    return geometric_grid(10 * squares.sum(), 1e-5 * squares.min(), count)


def solve_each(
    trains: list[_native.Moments],
    alphas: Floats,
    fit_intercept: bool,
    standardize: bool,
    final: bool,
) -> list[_native.RidgeFits] | None:
    """Ridge fits to each set of moments, or None as soon as one of them is too coarse."""
    solved = []
    for moments in trains:
        fits = _native.solve_ridge(moments, alphas, fit_intercept, standardize, final)
        if fits is None:
            return None
        solved.append(fits)
    return solved
