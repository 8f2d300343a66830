"""Polynomial regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _dask, _native
from thetahat._base import Regressor
from thetahat._progress import progress
from thetahat._types import Data, Floats
from thetahat.inputs import Folds, Matrix
from thetahat.linear import elastic_net_solver, selection
from thetahat.linear.base import Training, coefficients
from thetahat.linear.covariance import CLASSICAL, read_cov_type
from thetahat.linear.fold_moments import FoldMoments
from thetahat.linear.inference import Errors, LeastSquares
from thetahat.linear.report import Penalty
from thetahat.linear.ridge_solver import fit_ridge, solve_each
from thetahat.linear.terms import MAX_DEGREE, Terms, term_count
from thetahat.linear.validated import CrossValidated, Validation

_PENALTIES = ("l2", "l1")


class _Polynomial(Regressor, LeastSquares):
    _terms: Terms
    _scaled_coef: Floats
    _scaled_intercept: Any

    @property
    def coef_names_(self) -> NDArray[np.object_]:
        """The name of each term."""
        self._require_fitted()
        return np.array(self._terms.names(self._features.encoded_names()), dtype=object)

    def predict(self, X: Data) -> Floats:
        """The predicted target of each row, computed from the standardised inputs."""
        if _dask.is_lazy(X):
            return self._lazily(self.predict, X)
        return _native.predict(self._design(self._read(X)), *self._solution())

    def _design(self, inputs: Matrix) -> Matrix:
        return self._terms.design(inputs)

    def _solution(self) -> tuple[Floats, Any]:
        return self._scaled_coef, self._scaled_intercept

    def _to_reported(self) -> Any:
        return self._terms.to_raw_units()

    def _check_penalty(self) -> None:
        _checks.number("alpha", self.alpha)
        _checks.choice("penalty", self.penalty, _PENALTIES)
        if read_cov_type(self.cov_type) != CLASSICAL and self.alpha:
            raise ValueError("A penalised fit has no standard errors. Leave out cov_type or alpha.")

    def _solve(self, data: _native.Dataset) -> _native.LinearFits:
        alphas = np.array([float(self.alpha)])
        if self.penalty == "l2" or self.alpha == 0:
            return fit_ridge(data, alphas)
        lasso, limits = _native.PenaltyShape(1.0, None, False, False), _native.Limits(1e-6, 1000)
        return _native.LinearFits(*elastic_net_solver.solve(data, alphas, True, lasso, limits)[:2])

    def _fit_degree(self, training: Training, degree: int, **fitted: object) -> Self:
        terms = Terms.learn(training.data, degree)
        data = _expanded(training, terms, training.weights)
        fits, errors = self._solve(data), None
        if self.alpha == 0 and isinstance(fits, _native.RidgeFits):
            expanded = training._replace(X=terms.design(training.X), data=data)
            errors = Errors.measure(expanded, fits, self.cov_type)
        alpha = float(self.alpha)
        l1, l2 = (0.0, alpha) if self.penalty == "l2" else (alpha * training.total_weight, 0.0)
        raw = (terms.to_raw_units() @ np.column_stack([fits.intercept, fits.coef]).T).T
        scaled = coefficients(fits.coef, fits.intercept, training.y.ndim, keep_column=True)
        return self._commit(
            training.features,
            **coefficients(raw[:, 1:], raw[:, 0], training.y.ndim, keep_column=True),
            **fitted,
            _terms=terms,
            _errors=errors,
            _penalty=Penalty(l1, l2, True, standardize=True),
            _scaled_coef=scaled["coef_"],
            _scaled_intercept=scaled["intercept_"],
        )


class PolynomialRegression(_Polynomial):
    """Least squares on all products of up to `degree` inputs.

    The terms are made from standardised inputs a block at a time, and never held as one matrix.

    Parameters
    ----------
    degree : int, default=2
    alpha : float, default=0.0
        Penalises the coefficients of those standardised terms, so it does not depend on X's units.
    penalty : "l2" or "l1", default="l2"
        Whether `alpha` is that of `Ridge` or of `Lasso`.
    cov_type : str, default="nonrobust"
        As in `LinearRegression`.

    Attributes
    ----------
    coef_, intercept_
        Of the powers of the raw inputs. These can cancel badly, so `predict` does not use them.
    coef_names_ : array of str

    Examples
    --------
    >>> model = PolynomialRegression(2).fit([[0.0], [1.0], [2.0], [3.0]], [1.0, 4.0, 9.0, 16.0])
    >>> dict(zip(model.coef_names_, model.coef_.round(6).tolist()))
    {'x0': 2.0, 'x0^2': 1.0}
    """

    def __init__(
        self, degree: int = 2, alpha: float = 0.0, *, penalty: str = "l2", cov_type: str = CLASSICAL
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        _dask.refuse("PolynomialRegression", X, y, sample_weight)
        self._check_penalty()
        return self._fit_degree(Training.read(X, y, sample_weight, True), self.degree)


class PolynomialRegressionCV(CrossValidated, _Polynomial):
    """`PolynomialRegression`, with its degree chosen by cross-validation.

    Parameters
    ----------
    degrees : list of int, default=(1, 2, 3)
    alpha, penalty, cov_type
        As in `PolynomialRegression`.
    cv : int, splitter, index pairs or a fold number for each row, default=5
        An integer takes consecutive rows. If they are sorted, pass a shuffling splitter.
    rule : "min" or "1se", default="min"
        Take the lowest error, or the lowest degree within one standard error of it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    degree_, degree_min_, degree_1se_ : int
        The degree used, and the choice of either rule.
    degrees_ : array of shape (k,)
        The degrees tried, lowest first.
    mse_path_, train_mse_path_ : arrays of shape (k, folds)
        Validation and training errors.
    """

    def __init__(
        self,
        degrees: Any = (1, 2, 3),
        alpha: float = 0.0,
        *,
        penalty: str = "l2",
        cv: Any = None,
        rule: str = "min",
        cov_type: str = CLASSICAL,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Choose the degree, and fit all rows with it. `groups` goes to the splitter."""
        _dask.refuse("PolynomialRegressionCV", X, y, sample_weight, groups, self.cv)
        self._check_penalty()
        rule = _checks.choice("rule", self.rule, selection.RULES)
        if np.ndim(self.degrees) != 1 or len(self.degrees) == 0:
            raise _checks.refuse("degrees", "a list of integers", self.degrees)
        degrees = sorted({_checks.integer("degrees", d, 1, MAX_DEGREE) for d in self.degrees})
        training = Training.read(X, y, sample_weight, True)
        widest = Terms.learn(training.data, degrees[-1])
        folds = Folds.read(self.cv, X, y, groups, training.data.rows)
        errors = (
            self._errors_by_moments(training, folds, widest, degrees) if self.alpha == 0 else None
        )
        validation, train = np.mean(
            errors or self._errors_by_refits(training, folds, degrees), axis=2
        ).swapaxes(0, 1)
        curve = selection.Curve.of_folds(np.array(degrees), validation, train)
        return self._fit_degree(
            training,
            degrees[curve.choose(rule)],
            degree_=degrees[curve.choose(rule)],
            degree_min_=degrees[curve.choose("min")],
            degree_1se_=degrees[curve.choose("1se")],
            degrees_=curve.grid,
            mse_path_=validation,
            train_mse_path_=train,
            _validation=Validation(curve, "degree"),
        )

    def _errors_by_moments(
        self, training: Training, folds: Folds, widest: Terms, degrees: list[int]
    ) -> list[Any] | None:
        """One pass serves all folds and degrees, as long as the scaling can't change a fit."""
        data = _expanded(training, widest, training.weights)
        if 2 * data.features > data.rows:
            # A fold may have no unique fit, and the minimum norm depends on the scaling.
            return None
        moments = FoldMoments(data, folds)
        counts = [term_count(training.data.features, degree) for degree in degrees]
        ranks: list[int] = []

        def solve(trains: list[_native.Moments], final: bool) -> list[_native.LinearFits] | None:
            padded = [np.zeros((len(degrees), data.targets, data.features + 1)) for _ in trains]
            for k, count in enumerate(progress(counts, self.verbose, "degree")):
                solved = solve_each(
                    [m.leading_features(count) for m in trains], np.zeros(1), True, False, final
                )
                if solved is None:
                    return None
                for models, fits in zip(padded, solved, strict=True):
                    models[k, :, :count], models[k, :, -1] = fits.coef, fits.intercept
            ranks.extend(fits.rank for fits in solved or ())
            return [
                _native.LinearFits(m[..., :-1].reshape(-1, data.features), m[..., -1].ravel())
                for m in padded
            ]

        errors = np.reshape(moments.errors(solve), (2, len(degrees), data.targets, len(folds)))
        if min(ranks) < data.features and min(ranks) < fit_ridge(data, np.zeros(1)).rank:
            return None  # The held-out rows of some fold have a direction that the others lack.
        return list(errors.swapaxes(0, 1))

    def _errors_by_refits(self, training: Training, folds: Folds, degrees: list[int]) -> Floats:
        """Shape (degrees, 2, targets, folds), as from the moments."""
        errors = np.empty((len(degrees), 2, training.data.targets, len(folds)))
        numbers = progress(range(len(folds)), self.verbose, "fold")
        for fold, (kept, held_out) in zip(numbers, folds.weights(training.weights), strict=True):
            scaling = Terms.learn(training.data.reweighted(kept), degrees[-1])
            for k, degree in enumerate(degrees):
                data = _expanded(training, scaling._replace(degree=degree), kept)
                fits = self._solve(data)
                for part, weights in enumerate((held_out, kept)):
                    squares = fits.residual_squares(
                        data.reweighted(weights), np.flatnonzero(weights)
                    )
                    errors[k, part, :, fold] = squares / weights.sum()
        return errors


def _expanded(training: Training, terms: Terms, weights: Floats | None) -> _native.Dataset:
    return _native.Dataset(terms.design(training.X), training.y, weights, True)
