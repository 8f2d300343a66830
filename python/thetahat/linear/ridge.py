"""Least squares and ridge."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thetahat import _checks, _native
from thetahat._types import Data, Floats
from thetahat.linear import elastic_net_solver
from thetahat.linear.base import LinearRegressor, Training, coefficients
from thetahat.linear.path import Path, geometric_grid, read_grid, read_penalties
from thetahat.linear.penalised import penalty_shapes, read_limits

_NO_PENALTY = np.zeros(1)
_MAX_ITER = 20_000


class LinearRegression(LinearRegressor):
    """Least squares: minimises ``‖y − Xw − b‖²``, by the smallest ``‖w‖`` if that is not unique.

    Parameters
    ----------
    fit_intercept : bool, default=True
    tol : float, default=1e-6
        The relative error at which the iterative solve for broad sparse data stops. It has no
        bearing on the rank, which is judged against the rounding of the input.
    positive : bool, default=False
        Keep the coefficients from going below zero.

    Attributes
    ----------
    coef_ : array of shape (features,) or (targets, features)
    intercept_ : float or array of shape (targets,)
    rank_ : int or None
        The rank of X, after centring if there is an intercept. None if an iterative solve found
        it to be deficient without counting by how much, and with `positive`.

    Examples
    --------
    >>> model = LinearRegression().fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0])
    >>> model.coef_, float(model.intercept_)
    (array([2.]), 1.0)
    """

    def __init__(
        self, *, fit_intercept: bool = True, tol: float = 1e-6, positive: bool = False
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        training = Training.read(X, y, sample_weight, self.fit_intercept)
        if _checks.flag("positive", self.positive):
            solved = fit_positive(training, _NO_PENALTY, False, self.tol, None)
            shaped = coefficients(
                solved.coef, solved.intercept, training.y.ndim, self.fit_intercept, keep_column=True
            )
            return self._commit(training.features, **shaped, rank_=None)
        fits = fit_ridge(training.data, _NO_PENALTY, tol=self.tol)
        return self._commit(
            training.features,
            **coefficients(
                fits.coef, fits.intercept, training.y.ndim, self.fit_intercept, keep_column=True
            ),
            rank_=fits.rank if fits.rank >= 0 else None,
        )


class Ridge(LinearRegressor):
    """Ridge regression: minimises ``‖y − Xw − b‖² + alpha ‖w‖²``.

    Parameters
    ----------
    alpha : float or array of shape (targets,), default=1.0
    fit_intercept : bool, default=True
    standardize : bool, default=False
        Penalise the coefficients of the standardised columns. `coef_` stays in your units.
    max_iter : int, optional
    tol : float, default=1e-6
        The limits of the iterative solve for broad sparse data. Other data is solved directly.
    positive : bool, default=False
        Keep the coefficients from going below zero.

    Attributes
    ----------
    coef_ : array of shape (features,) or (targets, features)
    intercept_ : float or array of shape (targets,)
    n_iter_ : array of shape (targets,)
        The iterations taken. A direct solve counts as one.

    Examples
    --------
    >>> Ridge(alpha=2.0).fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]).coef_
    array([1.])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        max_iter: int | None = None,
        tol: float = 1e-6,
        positive: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        training = Training.read(X, y, sample_weight, self.fit_intercept)
        targets = training.data.targets
        alphas, own = distinct_alphas(self.alpha, targets)
        if _checks.flag("positive", self.positive):
            each = np.repeat(alphas, targets)[own]
            solved = fit_positive(training, each, self.standardize, self.tol, self.max_iter)
            shaped = coefficients(
                solved.coef, solved.intercept, training.y.ndim, self.fit_intercept
            )
            return self._commit(training.features, **shaped, n_iter_=solved.iterations)
        fits = fit_ridge(training.data, alphas, self.standardize, self.tol, self.max_iter)
        return self._commit(
            training.features,
            **coefficients(
                fits.coef[own], fits.intercept[own], training.y.ndim, self.fit_intercept
            ),
            n_iter_=np.full(targets, max(fits.iterations, 1)),
        )


def ridge_path(
    X: Data,
    y: Data,
    *,
    alphas: Any = 100,
    sample_weight: Data = None,
    fit_intercept: bool = True,
    standardize: bool = False,
) -> Path:
    """Ridge fits for many penalties, from one pass over the data.

    Parameters
    ----------
    alphas : int or array, default=100
        The penalties, or how many to spread from a nearly null model to a nearly unpenalised one.

    The other parameters are those of `Ridge`.
    """
    grid = read_grid("alphas", alphas)
    training = Training.read(X, y, sample_weight, fit_intercept)
    if isinstance(grid, int):
        grid = ridge_grid(
            *training.data.mean_and_variance(),
            training.total_weight,
            grid,
            fit_intercept=fit_intercept,
            standardize=standardize,
        )
    fits = fit_ridge(training.data, grid, standardize)
    return Path.of(grid, fits, training.features, training.y.shape[1:])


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
    training: Training, alphas: Floats, standardize: bool, tol: float, max_iter: int | None
) -> elastic_net_solver.Solution:
    (shape,) = penalty_shapes([0.0], training.features, None, standardize, True)
    limits = read_limits(tol, _MAX_ITER if max_iter is None else max_iter)
    data = training.data
    return elastic_net_solver.solve(
        data, alphas / training.total_weight, data.fit_intercept, shape, limits
    )


def distinct_alphas(alpha: Any, targets: int) -> tuple[Floats, Any]:
    """The penalties to solve for, and which of the resulting models is each target's own."""
    if type(alpha) is float:
        return np.array([_checks.number("alpha", alpha)]), slice(None)
    alphas = read_penalties("alpha", alpha)
    if len(alphas) not in (1, targets):
        raise ValueError(f"alpha has {len(alphas)} penalties, but y has {targets} targets.")
    negated, position = np.unique(-alphas, return_inverse=True)
    return 0 - negated, position * targets + np.arange(targets)


def ridge_grid(
    mean: Floats,
    variance: Floats,
    weight: float,
    count: int,
    *,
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
        if (
            fits := _native.solve_ridge(moments, alphas, fit_intercept, standardize, final)
        ) is None:
            return None
        solved.append(fits)
    return solved
