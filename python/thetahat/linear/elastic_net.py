"""The lasso and the elastic net."""

from typing import Any, Self

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Features
from thetahat.linear.base import Training, coefficients
from thetahat.linear.cluster_moments import read_for_path
from thetahat.linear.digest import Digest
from thetahat.linear.elastic_net_solver import Solution, moments_if_tall, solve, start_paths
from thetahat.linear.path import Path, read_grid, standard_scales, stretches
from thetahat.linear.penalised import advance, default_grid, interleave, penalty_shapes, read_limits
from thetahat.linear.report import Penalty
from thetahat.linear.streaming import StreamingRegressor


class ElasticNet(StreamingRegressor):
    """Minimises ``‖y − Xw − b‖² / 2n + alpha (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖² / 2)``.

    Parameters
    ----------
    alpha : float, default=1.0
    l1_ratio : float, default=0.5
    fit_intercept : bool, default=True
    standardize : bool, default=False
        Penalise the coefficients of the standardised columns. `coef_` stays in your units.
    penalty_factor : array of shape (features,) or dict of names, optional
        Multiplies each coefficient's penalty. 0 leaves it unpenalised.
    max_iter : int, default=1000
    tol : float, default=1e-6
        The duality gap to reach, relative to the objective.
    warm_start : bool, default=False
        Start from the last fit.
    positive : bool, default=False
        Keep the coefficients from going below zero.

    Attributes
    ----------
    coef_ : array of shape (features,) or (targets, features)
    intercept_ : float or array of shape (targets,)
    dual_gap_ : float or array of shape (targets,)
        How far the objective can be above its optimum.
    n_iter_ : int or list of int

    Examples
    --------
    >>> X, y = [[-1.0, 1.0], [0.0, -2.0], [1.0, 1.0]], [-3.0, 0.0, 3.0]
    >>> ElasticNet(alpha=1.0).fit(X, y).coef_.round(3)
    array([1.286, 0.   ])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        positive: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        if _dask.is_lazy(X, y, sample_weight):
            return self._fit_cluster(X, y, sample_weight)
        training = Training.read(X, y, sample_weight, self.fit_intercept)
        features, data = training.features, training.data
        problem = self._problem(features)
        start = self._last_fit(data.targets, data.features)
        moments = moments_if_tall(data)
        solution = solve(moments or data, *problem, start)
        fitted = self._attributes(solution, training.total_weight, training.y.ndim)
        return self._commit(features, **fitted, _digest=Digest.kept(training, moments))

    def _problem(
        self, features: Features
    ) -> tuple[Floats, bool, _native.PenaltyShape, _native.Limits]:
        alphas = np.array([_checks.number("alpha", self.alpha)])
        ratios = [_checks.fraction("l1_ratio", self.l1_ratio)]
        (shape,) = penalty_shapes(
            ratios, features, self.penalty_factor, self.standardize, self.positive
        )
        return alphas, self.fit_intercept, shape, read_limits(self.tol, self.max_iter)

    def _check_for_moments(self, features: Features, targets: int) -> None:
        self._problem(features)

    def _solve_moments(self, features: Features, digest: Digest) -> dict[str, Any]:
        solution = solve(digest.moments, *self._problem(features))
        return self._attributes(solution, digest.moments.weight, digest.y_dimensions)

    def _attributes(self, solution: Solution, weight: float, y_dimensions: int) -> dict[str, Any]:
        fitted = solution_attributes(solution, y_dimensions, self.fit_intercept)
        fitted["_penalty"] = Penalty.mixed(weight * self.alpha, self.l1_ratio, self)
        return fitted


class Lasso(ElasticNet):
    """Minimises ``‖y − Xw − b‖² / 2n + alpha ‖w‖₁``.

    The parameters and attributes are those of `ElasticNet`, with ``l1_ratio=1``.

    Examples
    --------
    >>> X, y = [[-1.0, 1.0], [0.0, -2.0], [1.0, 1.0]], [-3.0, 0.0, 3.0]
    >>> Lasso(alpha=1.0).fit(X, y).coef_.round(3)
    array([1.5, 0. ])
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        positive: bool = False,
    ) -> None:
        self._keep_parameters(locals())


def solution_attributes(
    solution: Solution, y_dimensions: int, fit_intercept: bool
) -> dict[str, Any]:
    single = len(solution.coef) == 1
    return {
        **coefficients(solution.coef, solution.intercept, y_dimensions, fit_intercept),
        "dual_gap_": solution.gap[0] if single else solution.gap,
        "n_iter_": solution.iterations[0].item() if single else solution.iterations.tolist(),
    }


def enet_path(
    X: Data,
    y: Data,
    *,
    l1_ratio: float = 0.5,
    alphas: Any = 100,
    eps: float = 1e-3,
    sample_weight: Data = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: Any = None,
    max_iter: int = 1000,
    tol: float = 1e-6,
    positive: bool = False,
    verbose: bool = False,
) -> Path:
    """Elastic-net fits for many penalties, each starting from the one before.

    Parameters
    ----------
    alphas : int or array, default=100
        The penalties, or how many to spread down from the smallest that gives a null model.
    eps : float, default=1e-3
        The ratio of the smallest of those to the largest.
    verbose : bool, default=False
        Show a progress bar.

    The other parameters are those of `ElasticNet`.
    """
    grid, limits = read_grid("alphas", alphas), read_limits(tol, max_iter)
    l1_ratio = _checks.fraction("l1_ratio", l1_ratio)
    features, outputs, data = read_for_path(X, y, sample_weight, fit_intercept)
    shapes = penalty_shapes([l1_ratio], features, penalty_factor, standardize, positive)
    source = data
    if isinstance(data, _native.Dataset):
        source = moments_if_tall(data, many_fits=True) or data
    driver = start_paths(source, fit_intercept, shapes, limits, many_fits=True)
    if isinstance(grid, int):
        grid = default_grid(driver.largest_alphas().max(), eps, grid, l1_ratio)
    parts = []
    for stretch in stretches(len(grid), verbose):
        paths = advance(driver, grid[stretch], limits)
        gaps = np.stack([path.gap for path in paths], axis=1).reshape(-1, *outputs)
        fits = interleave(paths, data.features)
        parts.append(Path.of(grid[stretch], fits, features, outputs, gaps))
    return Path.joined(parts, standard_scales(standardize, source))


def lasso_path(X: Data, y: Data, *, alphas: Any = 100, **options: Any) -> Path:
    """Lasso fits for many penalties: `enet_path` with ``l1_ratio=1``."""
    return enet_path(X, y, l1_ratio=1.0, alphas=alphas, **options)
