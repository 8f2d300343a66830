"""Least squares and ridge."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thetahat import _checks, _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Features
from thetahat.linear import elastic_net_solver
from thetahat.linear.base import Training, coefficients
from thetahat.linear.cluster_moments import digest_of
from thetahat.linear.covariance import CLASSICAL, read_cov_type
from thetahat.linear.digest import Digest, sum_of_logs
from thetahat.linear.elastic_net_solver import Source
from thetahat.linear.inference import Errors, LeastSquares
from thetahat.linear.path import (
    Path,
    geometric_grid,
    read_grid,
    read_penalties,
    standard_scales,
    stretches,
)
from thetahat.linear.penalised import penalty_shapes, read_limits
from thetahat.linear.report import Penalty
from thetahat.linear.streaming import StreamingRegressor, solve_final

_NO_PENALTY = np.zeros(1)
_MAX_ITER = 20_000


class LinearRegression(LeastSquares, StreamingRegressor):
    """Least squares: minimises ``‖y − Xw − b‖²``, by the smallest ``‖w‖`` if that is not unique.

    Parameters
    ----------
    fit_intercept : bool, default=True
    tol : float, default=1e-6
        The relative error at which the iterative solve for broad sparse data stops. It has no
        bearing on the rank, which is judged against the rounding of the input.
    positive : bool, default=False
        Keep the coefficients from going below zero.
    cov_type : "nonrobust", "HC0", "HC1", "HC2" or "HC3", default="nonrobust"
        The standard errors of `summary` and `predict_interval`. The HC types allow the noise to
        differ from row to row, and cost a second pass.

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
        self,
        *,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        positive: bool = False,
        cov_type: str = CLASSICAL,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        if _dask.is_lazy(X, y, sample_weight):
            return self._fit_cluster(X, y, sample_weight)
        cov_type = self._check_options()
        training = Training.read(X, y, sample_weight, self.fit_intercept)
        features, dimensions = training.features, training.y.ndim
        if self.positive:
            moments = elastic_net_solver.moments_if_tall(training.data)
            solved = fit_positive(features, moments or training.data, _NO_PENALTY, self)
            digest = Digest.kept(training, moments, sum_of_logs(training.weights))
            return self._commit(features, **self._attributes(solved, dimensions), _digest=digest)
        fits = fit_ridge(training.data, _NO_PENALTY, tol=self.tol)
        errors = Errors.measure(training, fits, cov_type)
        fitted = self._attributes(fits, dimensions, fits.rank)
        fitted["_errors"], fitted["_digest"] = errors, errors and errors.digest
        return self._commit(features, **fitted)

    def _check_options(self) -> str:
        cov_type = read_cov_type(self.cov_type)
        if _checks.flag("positive", self.positive) and cov_type != CLASSICAL:
            raise ValueError("positive=True gives no standard errors. Leave cov_type out.")
        return cov_type

    def _check_for_moments(self, features: Features, targets: int) -> None:
        _checks.number("tol", self.tol)
        if self._check_options() != CLASSICAL:
            raise ValueError(
                f"cov_type={self.cov_type!r} needs all rows again after the fit. Use fit on data "
                "in memory, or leave cov_type out."
            )

    def _solve_moments(self, features: Features, digest: Digest) -> dict[str, Any]:
        if self.positive:
            solved = fit_positive(features, digest.moments, _NO_PENALTY, self)
            return self._attributes(solved, digest.y_dimensions)
        fits = solve_final(digest.moments, _NO_PENALTY, self.fit_intercept)
        errors = Errors(digest, bool(self.fit_intercept))
        return {**self._attributes(fits, digest.y_dimensions, fits.rank), "_errors": errors}

    def _attributes(self, fits: Any, y_dimensions: int, rank: int = -1) -> dict[str, Any]:
        fitted = coefficients(
            fits.coef, fits.intercept, y_dimensions, self.fit_intercept, keep_column=True
        )
        fitted["rank_"] = rank if rank >= 0 else None
        fitted["_penalty"] = Penalty(0.0, 0.0, self.fit_intercept, False, self.positive)
        return fitted


class Ridge(StreamingRegressor):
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
        if _dask.is_lazy(X, y, sample_weight):
            return self._fit_cluster(X, y, sample_weight)
        training = Training.read(X, y, sample_weight, self.fit_intercept)
        features, data = training.features, training.data
        if _checks.flag("positive", self.positive):
            moments = elastic_net_solver.moments_if_tall(data)
            fitted = self._positive(
                features, moments or data, training.total_weight, training.y.ndim
            )
        else:
            alphas, own = distinct_alphas(self.alpha, data.targets)
            fits = fit_ridge(data, alphas, self.standardize, self.tol, self.max_iter)
            moments, fitted = fits.moments, self._own(fits, own, training.y.ndim)
        return self._commit(features, **fitted, _digest=Digest.kept(training, moments))

    def _check_for_moments(self, features: Features, targets: int) -> None:
        distinct_alphas(self.alpha, targets)
        _checks.flag("positive", self.positive)
        _checks.flag("standardize", self.standardize)
        _limits(self)

    def _solve_moments(self, features: Features, digest: Digest) -> dict[str, Any]:
        if self.positive:
            return self._positive(
                features, digest.moments, digest.moments.weight, digest.y_dimensions
            )
        alphas, own = distinct_alphas(self.alpha, digest.moments.targets)
        fits = solve_final(digest.moments, alphas, self.fit_intercept, self.standardize)
        return self._own(fits, own, digest.y_dimensions)

    def _positive(
        self, features: Features, data: Source, weight: float, y_dimensions: int
    ) -> dict[str, Any]:
        alphas, own = distinct_alphas(self.alpha, data.targets)
        each = np.repeat(alphas, data.targets)[own] / weight
        coef, intercept, _, iterations = fit_positive(features, data, each, self)
        return self._attributes(coef, intercept, iterations, y_dimensions)

    def _own(self, fits: _native.RidgeFits, own: Any, y_dimensions: int) -> dict[str, Any]:
        intercept = fits.intercept[own]
        iterations = np.full(len(intercept), max(fits.iterations, 1))
        return self._attributes(fits.coef[own], intercept, iterations, y_dimensions)

    def _attributes(
        self, coef: Floats, intercept: Floats, iterations: Any, y_dimensions: int
    ) -> dict[str, Any]:
        fitted = coefficients(coef, intercept, y_dimensions, self.fit_intercept)
        alpha = self.alpha if type(self.alpha) is float else np.resize(self.alpha, len(coef))
        fitted["n_iter_"] = iterations
        fitted["_penalty"] = Penalty(
            0.0, alpha, self.fit_intercept, self.standardize, self.positive
        )
        return fitted


def ridge_path(
    X: Data,
    y: Data,
    *,
    alphas: Any = 100,
    sample_weight: Data = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    verbose: bool = False,
) -> Path:
    """Ridge fits for many penalties, from one pass over the data.

    Parameters
    ----------
    alphas : int or array, default=100
        The penalties, or how many to spread from a nearly null model to a nearly unpenalised one.
    verbose : bool, default=False
        Show a progress bar.

    The other parameters are those of `Ridge`.
    """
    grid = read_grid("alphas", alphas)
    if _dask.is_lazy(X, y, sample_weight):
        blocks, standardize = (
            _dask.read_table(X, y, sample_weight),
            _checks.flag("standardize", standardize),
        )
        moments = digest_of(blocks, fit_intercept).moments
        if isinstance(grid, int):
            grid = grid_for_moments(moments, grid, fit_intercept, standardize)
        solved = solve_final(moments, grid, fit_intercept, standardize)
        path = Path.of(grid, solved, blocks.features, blocks.y_shape)
        return Path.joined([path], standard_scales(standardize, moments))
    training = Training.read(X, y, sample_weight, fit_intercept)
    if isinstance(grid, int):
        grid = ridge_grid(
            *training.data.mean_and_variance(),
            training.total_weight,
            grid,
            fit_intercept=fit_intercept,
            standardize=standardize,
        )
    # The penalties share their pass over the data, so they make one stretch.
    (fits,) = (
        fit_ridge(training.data, grid[s], standardize) for s in stretches(len(grid), verbose, 1)
    )
    path = Path.of(grid, fits, training.features, training.y.shape[1:])
    return Path.joined([path], standard_scales(standardize, fits.moments or training.data))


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
    return elastic_net_solver.solve(data, alphas, model.fit_intercept, shape, _limits(model))


def _limits(model: Any) -> _native.Limits:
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


def grid_for_moments(
    moments: _native.Moments, count: int, fit_intercept: bool, standardize: bool
) -> Floats:
    mean, variance = moments.mean[: moments.features], moments.variance[: moments.features]
    return ridge_grid(
        mean, variance, moments.weight, count, fit_intercept=fit_intercept, standardize=standardize
    )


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
