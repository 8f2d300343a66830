"""Ridge regression, at one penalty or along a path."""

from typing import Any, Self

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Features
from thetahat.linear import elastic_net_solver
from thetahat.linear.base import Training, coefficients
from thetahat.linear.cluster_moments import digest_of
from thetahat.linear.digest import Digest
from thetahat.linear.elastic_net_solver import Source
from thetahat.linear.path import (
    Path,
    read_grid,
    standard_scales,
    stretches,
)
from thetahat.linear.report import Penalty
from thetahat.linear.ridge_solver import (
    distinct_alphas,
    fit_positive,
    fit_ridge,
    grid_for_moments,
    grid_for_rows,
    limits_of,
)
from thetahat.linear.streaming import StreamingRegressor, solve_final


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
        limits_of(self)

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
        blocks = _dask.read_table(X, y, sample_weight)
        standardize = _checks.flag("standardize", standardize)
        moments = digest_of(blocks, fit_intercept).moments
        if isinstance(grid, int):
            grid = grid_for_moments(moments, grid, fit_intercept, standardize)
        solved = solve_final(moments, grid, fit_intercept, standardize)
        path = Path.of(grid, solved, blocks.features, blocks.y_shape)
        return Path.joined([path], standard_scales(standardize, moments))
    training = Training.read(X, y, sample_weight, fit_intercept)
    if isinstance(grid, int):
        grid = grid_for_rows(training, grid, fit_intercept, standardize)
    # The penalties share their pass over the data, so they make one stretch.
    (fits,) = (
        fit_ridge(training.data, grid[s], standardize) for s in stretches(len(grid), verbose, 1)
    )
    path = Path.of(grid, fits, training.features, training.y.shape[1:])
    return Path.joined([path], standard_scales(standardize, fits.moments or training.data))
