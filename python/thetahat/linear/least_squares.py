"""Least squares."""

from typing import Any, Self

import numpy as np

from thetahat import _checks, _dask
from thetahat._types import Data
from thetahat.inputs import Features
from thetahat.linear import elastic_net_solver
from thetahat.linear.base import Training, coefficients
from thetahat.linear.covariance import CLASSICAL, read_cov_type
from thetahat.linear.digest import Digest, sum_of_logs
from thetahat.linear.inference import Errors, LeastSquares
from thetahat.linear.report import Penalty
from thetahat.linear.ridge_solver import (
    fit_positive,
    fit_ridge,
)
from thetahat.linear.streaming import StreamingRegressor, solve_final

_NO_PENALTY = np.zeros(1)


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
