"""The lasso and the elastic net."""

from typing import Any, Self

import numpy as np

from thetahat import _checks
from thetahat._types import Data
from thetahat.linear.base import LinearRegressor, Training, coefficients
from thetahat.linear.elastic_net_solver import Solution, solve, start_paths
from thetahat.linear.path import Path, read_grid
from thetahat.linear.penalised import advance, default_grid, interleave, penalty_shapes, read_limits


class ElasticNet(LinearRegressor):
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
        alpha, l1_ratio = (
            _checks.number("alpha", self.alpha),
            _checks.fraction("l1_ratio", self.l1_ratio),
        )
        limits = read_limits(self.tol, self.max_iter)
        features, _, targets, _, data = Training.read(X, y, sample_weight, self.fit_intercept)
        (shape,) = penalty_shapes(
            [l1_ratio], features, self.penalty_factor, self.standardize, self.positive
        )
        start = self._last_fit(data.targets, data.features)
        solution = solve(data, np.array([alpha]), data.fit_intercept, shape, limits, start)
        return self._commit(
            features, **solution_attributes(solution, targets.ndim, self.fit_intercept)
        )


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
) -> Path:
    """Elastic-net fits for many penalties, each starting from the one before.

    Parameters
    ----------
    alphas : int or array, default=100
        The penalties, or how many to spread down from the smallest that gives a null model.
    eps : float, default=1e-3
        The ratio of the smallest of those to the largest.

    The other parameters are those of `ElasticNet`.
    """
    grid, limits = read_grid("alphas", alphas), read_limits(tol, max_iter)
    l1_ratio = _checks.fraction("l1_ratio", l1_ratio)
    features, _, targets, _, data = Training.read(X, y, sample_weight, fit_intercept)
    shapes = penalty_shapes([l1_ratio], features, penalty_factor, standardize, positive)
    driver = start_paths(data, fit_intercept, shapes, limits, many_fits=True)
    if isinstance(grid, int):
        grid = default_grid(driver.largest_alphas().max(), eps, grid, l1_ratio)
    paths = advance(driver, grid, limits)
    gaps = np.stack([path.gap for path in paths], axis=1).reshape(-1, *targets.shape[1:])
    return Path.of(grid, interleave(paths, data.features), features, targets.shape[1:], gaps)


def lasso_path(X: Data, y: Data, *, alphas: Any = 100, **options: Any) -> Path:
    """Lasso fits for many penalties: `enet_path` with ``l1_ratio=1``."""
    return enet_path(X, y, l1_ratio=1.0, alphas=alphas, **options)
