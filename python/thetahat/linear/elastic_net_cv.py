"""The lasso and the elastic net, with their penalties chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Folds
from thetahat.linear import selection
from thetahat.linear.base import LinearRegressor, Training
from thetahat.linear.cluster_moments import ClusterFolds
from thetahat.linear.elastic_net import solution_attributes
from thetahat.linear.elastic_net_solver import Solution, Source, fits_by_set, is_tall
from thetahat.linear.fold_moments import FoldMoments
from thetahat.linear.path import Trace, column_variances, read_grid, standard_scales
from thetahat.linear.penalised import (
    advance,
    default_grid,
    penalty_shapes,
    read_l1_ratios,
    read_limits,
)
from thetahat.linear.report import Penalty
from thetahat.linear.selection import Curve
from thetahat.linear.validated import CrossValidatedPath, Validation

# The ratio of the columns' spreads that the default grid covers as it is.
_PLAIN_DISPARITY = 100
# An L2 penalty of more than this many times a column's variance all but hides the column.
_HIDING_RIDGE = 100


class ElasticNetCV(CrossValidatedPath, LinearRegressor):
    """`ElasticNet`, with `alpha` and `l1_ratio` chosen by cross-validation.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
    alphas : int or array, default=100
        The penalties to try, or how many to spread down from the smallest that gives a null model.
        That default grid is extended for columns in much smaller units than the others, and while
        the error is still falling at its end.
    eps : float, default=1e-3
        The ratio of the default grid's smallest penalty to its largest.
    cv : int, splitter, index pairs or a fold number for each row, default=5
    rule : "min" or "1se", default="min"
        Take the lowest error, or the largest penalty within one standard error of it.
    standardize : bool, default=False
        As in `ElasticNet`. The scales are learned inside each fold.
    verbose : bool, default=False
        Show a progress bar.

    The other parameters are those of `ElasticNet`.

    Attributes
    ----------
    coef_, intercept_, dual_gap_, n_iter_
        As in `ElasticNet`, fitted to all rows at `alpha_`. Several targets share that penalty.
    alpha_, alpha_min_, alpha_1se_ : float
        The penalty used, and the choice of either rule.
    l1_ratio_ : float
    alphas_ : array of shape (k,)
        The penalties tried, largest first. Default grids for several ratios have shape (ratios, k).
    mse_path_, train_mse_path_ : arrays of shape (k, folds) or (ratios, k, folds)
        Validation and training errors.
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        positive: bool = False,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Choose the penalty, and fit all rows with it. `groups` goes to the splitter."""
        rule = _checks.choice("rule", self.rule, selection.RULES)
        given = read_grid("alphas", self.alphas)
        ratios = read_l1_ratios("l1_ratio", self.l1_ratio)
        limits = read_limits(self.tol, self.max_iter)
        training: Training | ClusterFolds
        if _dask.is_lazy(X, y, sample_weight, groups, self.cv):
            training = ClusterFolds.read(X, y, sample_weight, self.cv, groups)
        else:
            training = Training.read(X, y, sample_weight, self.fit_intercept)
        features = training.features
        shapes = penalty_shapes(
            ratios, features, self.penalty_factor, self.standardize, self.positive
        )
        search: _Search
        if isinstance(training, ClusterFolds):
            moments = training.measure(self.fit_intercept)
            search = _SearchByMoments(moments, self.fit_intercept, shapes, limits)
        else:
            folds = Folds.read(self.cv, X, y, groups, training.data.rows)
            search = _search_in_memory(training, folds, shapes, limits)

        default = isinstance(given, int)
        grids = self._starting_grids(given, search, ratios)
        curves, best = selection.search(
            search.curves, grids, extend=default, name="alphas", verbose=self.verbose
        )

        curve = curves[best]
        point = curve.choose(rule)
        solution = search.solution(best, point, search.source.features)
        strength = search.weight * float(curve.grid[point])
        scales = standard_scales(self.standardize, search.source)
        return self._commit(
            features,
            **solution_attributes(solution, training.y_dimensions, self.fit_intercept),
            **selection.chosen_alphas(curve, rule),
            l1_ratio_=ratios[best],
            alphas_=_stacked([each.grid for each in curves]) if default else given,
            mse_path_=_stacked([each.validation for each in curves]),
            train_mse_path_=_stacked([each.training for each in curves]),
            _penalty=Penalty.mixed(strength, ratios[best], self),
            _validation=Validation(curve),
            _trace=Trace.of_points(curve.grid, search.paths(best), scales),
        )

    def _starting_grids(
        self, given: int | Floats, search: "_Search", ratios: list[float]
    ) -> list[Floats]:
        """The penalties to try first, for each ratio."""
        if not isinstance(given, int):
            return [given] * len(ratios)
        largest = zip(search.largest_alphas(), ratios, strict=True)
        grids = [default_grid(alpha, self.eps, given, ratio) for alpha, ratio in largest]
        narrow, widest = (1.0, 1.0) if self.standardize else _spreads(search.source)
        # The grid is in y's units, and its L2 share is not: for a large y, that ends too strong.
        ridge = max(float(grid[-1]) * (1 - r) for grid, r in zip(grids, ratios, strict=True))
        factor = max(widest / narrow / _PLAIN_DISPARITY, ridge / narrow**2 / _HIDING_RIDGE)
        return selection.lengthened(grids, factor)


class LassoCV(ElasticNetCV):
    """`Lasso`, with `alpha` chosen by cross-validation.

    The parameters and attributes are those of `ElasticNetCV`, with ``l1_ratio=1``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> model = LassoCV(rule="1se").fit(*load_diabetes(return_X_y=True))
    >>> bool(model.alpha_ == model.alpha_1se_ > model.alpha_min_)
    True
    """

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        positive: bool = False,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())


def _stacked(by_ratio: list[Floats]) -> Floats:
    """A single ratio gets no axis of its own."""
    return np.stack(by_ratio) if len(by_ratio) > 1 else by_ratio[0]


def _spreads(source: Source) -> tuple[float, float]:
    """The spread of the narrow columns, and that of the widest."""
    spreads = selection.column_spreads(column_variances(source))
    tall = isinstance(source, _native.Moments)
    return selection.narrow_spread(spreads, tall=tall), float(spreads[-1])


class _Search:
    """Validation curves for each shape of penalty, and the paths of all rows beside them."""

    def __init__(
        self, driver: _native.PathDriver, shapes: int, source: Source, weight: float
    ) -> None:
        self._driver, self._shapes, self._targets = driver, shapes, source.targets
        self.source, self.weight = source, weight
        # For each stretch of the grid, the path of each shape and target.
        self._stretches: list[list[_native.PathPoints]] = []

    def largest_alphas(self) -> Floats:
        own = self._driver.largest_alphas()[: self._shapes * self._targets]
        return np.asarray(own.reshape(self._shapes, self._targets).max(axis=1))

    def curves(self, grids: list[Floats]) -> list[Curve]:
        errors = self._errors(np.array(grids))
        return [Curve.of_folds(*parts) for parts in zip(grids, *errors, strict=True)]

    def solution(self, shape: int, point: int, features: int) -> Solution:
        stretch, point = selection.locate([len(paths[0].gap) for paths in self._stretches], point)
        return Solution.at(self.paths(shape)[stretch], point, features)

    def paths(self, shape: int) -> list[list[_native.PathPoints]]:
        """For each stretch of the grid, the path of all rows for each target."""
        return [paths[shape * self._targets :][: self._targets] for paths in self._stretches]

    def _advance(self, grids: Floats, limits: _native.Limits) -> list[_native.PathPoints]:
        """Returns the paths that follow those of all rows."""
        own = np.repeat(grids, self._targets, axis=0)
        paths = advance(self._driver, np.tile(own, (len(self._driver) // len(own), 1)), limits)
        self._stretches.append(paths[: len(own)])
        return paths[len(own) :]

    def _errors(self, grids: Floats) -> list[Floats]:
        """Validation and training errors, each of shape (shapes, penalties, folds)."""
        raise NotImplementedError


class _SearchByMoments(_Search):
    """Tall data is read once, for all folds and penalties."""

    def __init__(
        self,
        moments: FoldMoments,
        fit_intercept: bool,
        shapes: list[_native.PenaltyShape],
        limits: _native.Limits,
    ) -> None:
        self._moments, self._problem = moments, (fit_intercept, shapes, limits)
        driver = _native.elastic_net_from_moments([moments.total], *self._problem)
        super().__init__(driver, len(shapes), moments.total, moments.total.weight)

    def _errors(self, grids: Floats) -> list[Floats]:
        self._advance(grids, self._problem[2])
        errors = self._moments.errors(lambda trains, _: fits_by_set(trains, grids, *self._problem))
        return [each.reshape(*grids.shape, self._targets, -1).mean(axis=2) for each in errors]


class _SearchByRows(_Search):
    """Wide data: the folds are weightings of the rows, and share each pass over them."""

    def __init__(
        self,
        training: Training,
        folds: Folds,
        shapes: list[_native.PenaltyShape],
        limits: _native.Limits,
    ) -> None:
        data, self._limits = training.data, limits
        kept, held_out = zip(*folds.weights(training.weights), strict=True)
        sets = [data, *map(data.reweighted, kept)]
        driver = _native.elastic_net_from_rows(sets, [None, *held_out], shapes, limits)
        super().__init__(driver, len(shapes), data, training.total_weight)

    def _errors(self, grids: Floats) -> list[Floats]:
        paths = self._advance(grids, self._limits)
        layout = (-1, self._shapes, self._targets, grids.shape[1])
        halves = [path.validation for path in paths], [path.loss for path in paths]
        return [2 * np.reshape(each, layout).mean(axis=2).transpose(1, 2, 0) for each in halves]


def _search_in_memory(
    training: Training, folds: Folds, shapes: list[_native.PenaltyShape], limits: _native.Limits
) -> _Search:
    data = training.data
    if is_tall(data, many_fits=True):
        return _SearchByMoments(FoldMoments(data, folds), data.fit_intercept, shapes, limits)
    return _SearchByRows(training, folds, shapes, limits)
