"""Ridge's validation errors: by leave-one-out, from fold moments, or by refitting each fold."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from thetahat import _native
from thetahat._types import Data, Floats
from thetahat.inputs import Folds
from thetahat.linear.base import Training, coefficients
from thetahat.linear.digest import KEPT_FEATURES
from thetahat.linear.fold_moments import FoldMoments
from thetahat.linear.path import Trace, standard_scales
from thetahat.linear.ridge import Ridge
from thetahat.linear.ridge_solver import (
    fit_ridge,
    grid_for_moments,
    grid_for_rows,
    solve_each,
)
from thetahat.linear.selection import Curve, fold_losses, read_scorer

# Without moments to solve later, `plot_path` shows this many penalties above the chosen one.
_TRACED = 8


class Options(Protocol):
    """The parameters of `RidgeCV` that bear on the errors."""

    fit_intercept: bool
    standardize: bool
    scoring: Any
    store_cv_results: bool
    alpha_per_target: bool


class _Given(RegressorMixin, BaseEstimator):
    """Lets a scorer see predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


class RidgeErrors:
    """Ridge's validation errors, by the cheapest route that the data and the options allow."""

    def __init__(self, model: Options, X: Data, training: Training, folds: Folds | None) -> None:
        self._model, self._X, self._training, self._folds = model, X, training, folds
        self._scorer = read_scorer(model.scoring) if model.scoring else None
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
        return grid_for_rows(self._training, count, model.fit_intercept, model.standardize)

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
        scales = standard_scales(self._model.standardize, data)
        return own, {"_trace": Trace.of(traced, fits.coef, scales)}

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
                models = self._models(fits, alphas)
                validation.append(fold_losses(self._scorer, models, self._X, y[test], test, own))
            else:
                held_out = len(test) if own is None else own.sum()
                validation.append(fits.residual_squares(data, test) / held_out)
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
        model = self._model
        _, _, y, weights, data = self._training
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
                by_row = 1 if weights is None else weights.reshape(-1, *[1] * (y.ndim - 1))
                values = values**2 * by_row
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


class ClusterRidgeErrors(RidgeErrors):
    """The route by moments, which is the only one that needs no rows."""

    _moments: FoldMoments

    def __init__(self, model: Options, moments: FoldMoments) -> None:
        self._model, self._moments, self.by_moments = model, moments, True
        self.targets = moments.total.targets

    def refit(self, alphas: Floats, grid: Floats) -> tuple[_native.LinearFits, dict[str, Any]]:
        return self._fit_all(alphas), {"_moments": self._moments.total}
