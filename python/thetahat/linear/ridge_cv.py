"""Ridge with its penalty chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._types import Data
from thetahat.inputs import Folds
from thetahat.linear import selection
from thetahat.linear.base import LinearRegressor, Training, coefficients
from thetahat.linear.cluster_moments import ClusterFolds
from thetahat.linear.path import Trace, read_grid, read_penalties, standard_scales
from thetahat.linear.report import Penalty
from thetahat.linear.ridge_errors import ClusterRidgeErrors, RidgeErrors
from thetahat.linear.ridge_solver import distinct_alphas
from thetahat.linear.selection import Curve
from thetahat.linear.streaming import solve_final
from thetahat.linear.validated import CrossValidatedPath, Validation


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
        training, validation = self._read_training(X, y, sample_weight, groups)
        grid = validation.default_grid(given) if isinstance(given, int) else given
        (curve,), _ = selection.search(
            lambda grids: [validation.curve(grids[0])],
            [grid],
            extend=isinstance(given, int),
            name="alphas",
            verbose=self.verbose,
            parts=20 if validation.by_moments else 1,  # Other routes share work among penalties.
        )

        fitted = self._choose(validation, curve, rule)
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

    def _read_training(
        self, X: Data, y: Data, sample_weight: Data, groups: Data
    ) -> tuple[Training | ClusterFolds, RidgeErrors]:
        if not _dask.is_lazy(X, y, sample_weight, groups, self.cv):
            training = Training.read(X, y, sample_weight, self.fit_intercept)
            rows = training.data.rows
            folds = None if self.cv is None else Folds.read(self.cv, X, y, groups, rows)
            return training, RidgeErrors(self, X, training, folds)
        if self.cv is None or self.scoring:
            raise _dask.unsupported(
                "scoring" if self.scoring else "Leave-one-out", "Pass cv=5, say, and no scoring."
            )
        cluster = ClusterFolds.read(X, y, sample_weight, self.cv, groups)
        return cluster, ClusterRidgeErrors(self, cluster.measure(self.fit_intercept))

    def _choose(self, validation: RidgeErrors, curve: Curve, rule: str) -> dict[str, Any]:
        """The chosen penalties and their score, as fitted attributes."""
        fitted = selection.chosen_alphas(curve, rule)
        # scikit-learn divides the leave-one-out error by the rows rather than their weight.
        unit = validation.mean_weight() if self.cv is None and not self.scoring else 1
        fitted["best_score_"] = -unit * curve.mean.min()
        if self.alpha_per_target and validation.targets > 1:
            errors = np.concatenate(validation.errors_by_target)
            fitted["alpha_"] = curve.grid[errors.argmin(axis=0)]
            fitted["best_score_"] = -unit * errors.min(axis=0)
        return fitted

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
