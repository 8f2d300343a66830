"""Ridge with its penalty chosen by cross-validation."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring

from thetahat import _checks, _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Folds
from thetahat.linear import selection
from thetahat.linear.base import LinearRegressor, Training, coefficients
from thetahat.linear.cluster_moments import ClusterFolds
from thetahat.linear.digest import KEPT_FEATURES
from thetahat.linear.fold_moments import FoldMoments
from thetahat.linear.path import Trace, read_grid, read_penalties, standard_scales
from thetahat.linear.report import Penalty
from thetahat.linear.ridge import (
    Ridge,
    distinct_alphas,
    fit_ridge,
    grid_for_moments,
    ridge_grid,
    solve_each,
)
from thetahat.linear.selection import Curve, fold_losses
from thetahat.linear.streaming import solve_final
from thetahat.linear.validated import CrossValidatedPath, Validation

# Without moments to solve later, `plot_path` shows this many penalties above the chosen one.
_TRACED = 8


class RidgeCV(CrossValidatedPath, LinearRegressor):
    """`Ridge`, with `alpha` chosen by exact leave-one-out or by k-fold cross-validation.

    Parameters
    ----------
    alphas : int or array, default=100
        The penalties to try, or how many to choose from the data.
    fit_intercept : bool, default=True
    standardize : bool, default=False
        Penalise the coefficients of the standardised columns. With `cv`, the scales are learned
        inside each fold; leave-one-out takes them from all rows.
    scoring : str or callable, optional
        A scikit-learn scorer to use in place of the mean squared error.
    cv : int, splitter, index pairs or a fold number for each row, optional
        The default is leave-one-out.
    rule : "min" or "1se", default="min"
        Take the lowest error, or the largest penalty within one standard error of it.
    store_cv_results : bool, default=False
        Keep each row's leave-one-out result in `cv_results_`.
    alpha_per_target : bool, default=False
        Choose a penalty for each target. Only with leave-one-out and ``rule="min"``.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    coef_, intercept_
        As in `Ridge`, fitted to all rows at `alpha_`.
    alpha_, alpha_min_, alpha_1se_ : float
        The penalty used, and the choice of either rule.
    alphas_ : array of shape (k,)
        The penalties tried, largest first.
    mse_path_, train_mse_path_ : arrays of shape (k, folds)
        Validation and training errors. Leave-one-out has one column. With `scoring`, `mse_path_`
        holds the negated scores.
    best_score_ : float
        The negated error at `alpha_min_`.
    cv_results_ : array of shape (rows, k) or (rows, targets, k)
        Weighted squared errors, or with `scoring` predictions, in the order that `alphas` came in.
    """

    _moments: _native.Moments | None = None

    def __init__(
        self,
        alphas: Any = 100,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        scoring: Any = None,
        cv: Any = None,
        rule: str = "min",
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Choose the penalty, and fit all rows with it. `groups` goes to the splitter."""
        rule = self._check_options(groups)
        given = read_grid("alphas", self.alphas, allow_zero=self.cv is not None)
        if isinstance(given, int) and given < 2:
            raise _checks.refuse("alphas", "a list of penalties, or a count of 2 or more", given)
        validation: _Validation
        training: Training | ClusterFolds
        if _dask.is_lazy(X, y, sample_weight, groups, self.cv):
            training = self._read_cluster(X, y, sample_weight, groups)
            validation = _ClusterValidation(self, training.measure(self.fit_intercept))
        else:
            training = Training.read(X, y, sample_weight, self.fit_intercept)
            rows = training.data.rows
            folds = None if self.cv is None else Folds.read(self.cv, X, y, groups, rows)
            validation = _Validation(self, X, training, folds)
        grid = validation.default_grid(given) if isinstance(given, int) else given
        (curve,), _ = selection.search(
            lambda grids: [validation.curve(grids[0])],
            [grid],
            extend=isinstance(given, int),
            name="alphas",
            verbose=self.verbose,
            parts=20
            if validation.by_moments
            else 1,  # The other routes share work among penalties.
        )

        fitted = selection.chosen_alphas(curve, rule)
        # scikit-learn divides the leave-one-out error by the rows rather than their weight.
        unit = validation.mean_weight() if self.cv is None and not self.scoring else 1
        fitted["best_score_"] = -unit * curve.mean.min()
        if self.alpha_per_target and validation.targets > 1:
            errors = np.concatenate(validation.errors_by_target)
            fitted["alpha_"] = curve.grid[errors.argmin(axis=0)]
            fitted["best_score_"] = -unit * errors.min(axis=0)
        if self.store_cv_results:
            asked = curve.grid if isinstance(given, int) else read_penalties("alphas", self.alphas)
            results = np.concatenate(validation.row_results, axis=-1)
            fitted["cv_results_"] = results[..., np.searchsorted(-curve.grid, -asked)]
        alphas, own = distinct_alphas(fitted["alpha_"], validation.targets)
        fits, path = validation.refit(alphas, curve.grid)
        scored = Validation.scored(curve, "alpha", self.scoring)
        return self._commit(
            training.features,
            **coefficients(
                fits.coef[own], fits.intercept[own], training.y_dimensions, self.fit_intercept
            ),
            **fitted,
            alphas_=curve.grid,
            mse_path_=curve.validation,
            train_mse_path_=curve.training,
            **path,
            _penalty=Penalty(0.0, fitted["alpha_"], self.fit_intercept, self.standardize),
            _validation=scored if self.scoring else Validation(curve),
        )

    def _read_cluster(self, X: Data, y: Data, sample_weight: Data, groups: Data) -> ClusterFolds:
        if self.cv is None or self.scoring:
            raise _dask.unsupported(
                "scoring" if self.scoring else "Leave-one-out", "Pass cv=5, say, and no scoring."
            )
        return ClusterFolds.read(X, y, sample_weight, self.cv, groups)

    def _whole_path(self) -> Trace:
        if self._moments is None or (penalty := self._penalty) is None:
            return self._trace
        fits = solve_final(self._moments, self.alphas_, penalty.fit_intercept, penalty.standardize)
        return Trace.of(
            self.alphas_, fits.coef, standard_scales(penalty.standardize, self._moments)
        )

    def _check_options(self, groups: Data) -> str:
        rule = _checks.choice("rule", self.rule, selection.RULES)
        _checks.flag("standardize", self.standardize)
        for name in ("store_cv_results", "alpha_per_target"):
            if _checks.flag(name, getattr(self, name)) and self.cv is not None:
                raise ValueError(f"cv!=None and {name}=True are incompatible.")
        if rule == "1se" and (self.alpha_per_target or (self.scoring and self.cv is None)):
            raise ValueError(
                'rule="1se" needs one penalty for all targets, and cv if scoring is set.'
            )
        if groups is not None and self.cv is None:
            raise ValueError(
                "Leave-one-out would ignore groups. Pass a splitter such as GroupKFold()."
            )
        return rule


class _Given(RegressorMixin, BaseEstimator):
    """Lets a scorer see predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


class _Validation:
    """Ridge's validation errors, by the cheapest route that the data and the options allow."""

    def __init__(self, model: RidgeCV, X: Data, training: Training, folds: Folds | None) -> None:
        self._model, self._X, self._training, self._folds = model, X, training, folds
        self._scorer = check_scoring(None, model.scoring) if model.scoring else None
        data = training.data
        self.targets = data.targets
        # Leave-one-out always needs a Gram matrix: the dual one, if the fit interpolates.
        tall = _native.suits_moments(data) if folds else data.features + 1 < training.weighted_rows
        self._moments = FoldMoments(data, None if self._scorer else folds) if tall else None
        self.by_moments = bool(tall and folds and not self._scorer)
        self._first_pass: _native.LeaveOneOut | None = None
        self.errors_by_target: list[Floats] = []
        self.row_results: list[Floats] = []

    def mean_weight(self) -> float:
        return self._training.total_weight / self._training.data.rows

    def default_grid(self, count: int) -> Floats:
        model = self._model
        if self._moments:
            total = self._moments.total
            return grid_for_moments(total, count, model.fit_intercept, model.standardize)
        return ridge_grid(
            *self._training.data.mean_and_variance(),
            self._training.total_weight,
            count,
            fit_intercept=model.fit_intercept,
            standardize=model.standardize,
        )

    def refit(self, alphas: Floats, grid: Floats) -> tuple[_native.LinearFits, dict[str, Any]]:
        """The fits to all rows at `alphas`, and the state that gives their path along `grid`."""
        moments, data = self._moments, self._training.data
        if moments and data.features <= KEPT_FEATURES:
            return self._fit_all(alphas), {"_moments": moments.total}
        # Stronger penalties are the easier to solve, and share the passes of the refit.
        stronger = grid[grid > alphas[0]]
        traced = np.r_[stronger[:: len(stronger) // _TRACED + 1], alphas]
        fits, first = self._fit_all(traced), -len(alphas) * data.targets
        own = _native.LinearFits(fits.coef[first:], fits.intercept[first:])
        return own, {
            "_trace": Trace.of(traced, fits.coef, standard_scales(self._model.standardize, data))
        }

    def _fit_all(self, alphas: Floats) -> _native.LinearFits:
        if not (moments := self._moments):
            fits = self._first_pass and self._first_pass.refit(alphas)
            return fits or fit_ridge(self._training.data, alphas, self._model.standardize)
        return moments.attempt(lambda: self._solve([moments.total], alphas, moments.final))[0]

    def curve(self, alphas: Floats) -> Curve:
        if self._moments and self.by_moments:
            errors = self._moments.errors(lambda trains, final: self._solve(trains, alphas, final))
        elif self._folds is None:
            return self._leave_one_out(alphas)
        else:
            errors = self._refit_each_fold(self._folds, alphas)
        validation, training = (e.reshape(len(alphas), -1, e.shape[1]).mean(axis=1) for e in errors)
        return Curve.of_folds(alphas, validation, training)

    def _solve(
        self, trains: list[_native.Moments], alphas: Floats, final: bool
    ) -> Sequence[_native.LinearFits] | None:
        return solve_each(trains, alphas, self._model.fit_intercept, self._model.standardize, final)

    def _refit_each_fold(self, folds: Folds, alphas: Floats) -> tuple[Floats, Floats]:
        weights, y, data = self._training.weights, self._training.y, self._training.data
        validation, training = [], []
        for test, (kept, _) in zip(folds.tests, folds.weights(weights), strict=True):
            train = data.reweighted(kept)
            fits = fit_ridge(train, alphas, self._model.standardize)
            training.append(fits.residual_squares(train) / kept.sum())
            own = None if weights is None else weights[test]
            if self._scorer:
                validation.append(
                    fold_losses(
                        self._scorer, self._models(fits, alphas), self._X, y[test], test, own
                    )
                )
            else:
                validation.append(
                    fits.residual_squares(data, test) / (len(test) if own is None else own.sum())
                )
        return np.transpose(validation), np.transpose(training)

    def _models(self, fits: _native.LinearFits, alphas: Floats) -> Iterator[Ridge]:
        features, _, y, _, data = self._training
        by_alpha = np.split(fits.coef, len(alphas)), np.split(fits.intercept, len(alphas))
        for alpha, coef, intercept in zip(alphas, *by_alpha, strict=True):
            model = Ridge(
                alpha, fit_intercept=data.fit_intercept, standardize=self._model.standardize
            )
            yield model._commit(
                features, **coefficients(coef, intercept, y.ndim, data.fit_intercept)
            )

    def _leave_one_out(self, alphas: Floats) -> Curve:
        model, (_, _, y, weights, data) = self._model, self._training
        keep_rows = model.store_cv_results or self._scorer is not None
        total = self._moments.total if self._moments else None
        result = _native.leave_one_out(data, total, alphas, model.standardize, keep_rows)
        self._first_pass = self._first_pass or result
        by_target = result.squared_error
        error = by_target.mean(axis=1)
        if keep_rows:
            values = result.residuals.reshape(data.rows, len(alphas), *y.shape[1:]).swapaxes(0, 1)
            if self._scorer:
                values = y - values
                error = self._losses(values, y, weights)
                if model.alpha_per_target and y.ndim == 2:
                    by_target = np.transpose(
                        [self._losses(values[..., t], y[:, t], weights) for t in range(y.shape[1])]
                    )
            else:
                values = values**2 * (
                    1 if weights is None else weights.reshape(-1, *[1] * (y.ndim - 1))
                )
            self.row_results.append(np.moveaxis(values, 0, -1))
        self.errors_by_target.append(by_target)
        rows = self._training.weighted_rows
        if rows < 2:
            raise ValueError(f"Leave-one-out needs two rows or more, but got n_samples={rows}.")
        standard_error = result.spread / np.sqrt(rows - 1) * (self._scorer is None)
        return Curve(
            alphas, error[:, None], result.training_error.mean(axis=1)[:, None], standard_error
        )

    def _losses(self, predictions: Floats, observed: Floats, weights: Floats | None) -> Floats:
        assert self._scorer is not None
        options = {} if weights is None else {"sample_weight": weights}
        return -np.array(
            [self._scorer(_Given(), each, observed, **options) for each in predictions]
        )


class _ClusterValidation(_Validation):
    """The route by moments, which is the only one that needs no rows."""

    _moments: FoldMoments

    def __init__(self, model: RidgeCV, moments: FoldMoments) -> None:
        self._model, self._moments, self.by_moments = model, moments, True
        self.targets = moments.total.targets

    def refit(self, alphas: Floats, grid: Floats) -> tuple[_native.LinearFits, dict[str, Any]]:
        return self._fit_all(alphas), {"_moments": self._moments.total}
