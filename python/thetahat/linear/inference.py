"""Standard errors and intervals for least squares."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Matrix, read_weights, require_same_order
from thetahat.linear.base import Training
from thetahat.linear.covariance import CLASSICAL, Covariance
from thetahat.linear.digest import KEPT_FEATURES, Digest, sum_of_logs
from thetahat.linear.report import Reporting
from thetahat.linear.summary import Summary, critical_value, read_level

NOT_IDENTIFIED = "not identified"
NOT_IDENTIFIED_NOTE = (
    "Coefficients that are not identified belong to columns that are constant or depend on "
    "others. Other values fit equally well. Drop some of those columns."
)
_NOT_KEPT = (
    "Standard errors need more rows than columns. fit keeps what they need for up to "
    f"{KEPT_FEATURES:,} columns; for more, use partial_fit or a robust cov_type."
)
_WEIGHTS_NOTE = (
    "Weights are precisions: a row's noise variance is σ² over its weight. Each row with a "
    "positive weight is one degree of freedom."
)


class Errors(NamedTuple):
    """What a least-squares fit keeps for its standard errors, beyond the coefficients."""

    digest: Digest
    fit_intercept: bool
    # For each target. None if the moments have the digits to give them later.
    residual_squares: Floats | None = None
    cov_type: str = CLASSICAL
    # Robust errors need the rows, and so can't wait.
    covariance: Covariance | None = None
    meats: tuple[Floats, ...] = ()

    @classmethod
    def measure(cls, training: Training, fits: _native.RidgeFits, cov_type: str) -> "Errors | None":
        data, moments, log_weights = training.data, fits.moments, sum_of_logs(training.weights)
        if cov_type == CLASSICAL:
            if moments is not None and data.small:  # Extended moments have all the digits.
                return cls(Digest(moments, training.y.ndim, log_weights), data.fit_intercept)
            if (digest := Digest.kept(training, moments, log_weights)) is None:
                return None
        elif training.weighted_rows < data.features:
            raise ValueError(
                f"cov_type={cov_type!r} needs more rows than columns, but X has n_samples="
                f"{training.weighted_rows} and {data.features} columns. Leave cov_type out."
            )
        else:
            digest = Digest(
                moments or _native.batch_moments(data, None), training.y.ndim, log_weights
            )
        squares = fits.residual_squares_from(digest.moments, data.small)
        if squares is None:
            squares = fits.residual_squares(data)
        if cov_type == CLASSICAL:
            return cls(digest, data.fit_intercept, squares)
        covariance = Covariance.of(digest.moments, data.fit_intercept)
        predicted = _native.predict(training.X, fits.coef, fits.intercept)
        meats = tuple(
            covariance.robust_meat(data, residuals, digest.moments.count, cov_type)
            for residuals in (training.y.reshape(predicted.shape) - predicted).T
        )
        return cls(digest, data.fit_intercept, squares, cov_type, covariance, meats)

    def estimate(self, coef: Floats, intercept: Any) -> tuple[Covariance, int, Floats]:
        """The covariance, the residual degrees of freedom, and each target's residual squares."""
        moments, squares = self.digest.moments, self.residual_squares
        if squares is None:
            fits = _native.LinearFits(np.atleast_2d(coef), np.zeros(moments.targets) + intercept)
            squares = fits.residual_squares_from(moments, True)
            assert squares is not None
        covariance = self.covariance or Covariance.of(moments, self.fit_intercept)
        return covariance, max(moments.count - covariance.rank, 0), squares


class LeastSquares(Reporting):
    """Adds tests and intervals to a model that is least squares on some design."""

    _errors: Errors | None = None

    def predict_interval(
        self, X: Data, level: float = 0.95, kind: str = "prediction", *, sample_weight: Data = None
    ) -> tuple[Floats, Floats]:
        """Lower and upper bounds, each shaped like `predict(X)`.

        They are infinite for a row that breaks a dependence which all the training rows obey.

        Parameters
        ----------
        level : float, default=0.95
        kind : "prediction" or "confidence", default="prediction"
            Cover a new observation, or its mean.
        sample_weight : array of shape (rows,), optional
            The precision of each new observation, on the scale of the training weights.
        """
        _dask.refuse("predict_interval", X, sample_weight)
        require_same_order(X, sample_weight=sample_weight)
        level, noisy = read_level(level), is_prediction(kind)
        design, coef, intercept = self._design(self._read(X)), *self._solution()
        if (errors := self._errors) is None:
            raise ValueError(
                "Intervals are for fits without a penalty or positive=True. Try BayesianRidge."
                if self._is_restricted()
                else _NOT_KEPT
            )
        covariance, dof, squares = errors.estimate(coef, intercept)
        if not dof:
            raise ValueError("The fit has no rows to spare for measuring the noise. Add rows.")
        predicted = _native.predict(design, coef, intercept)
        if errors.meats:
            variance = np.transpose([covariance.variances(design, meat) for meat in errors.meats])
        else:
            plain = covariance.variances(design)[:, None]
            variance = np.where(
                np.isinf(plain), np.inf, np.nan_to_num(plain, posinf=0) * squares / dof
            )
        if noisy:
            weights = read_weights(sample_weight, len(predicted))
            with np.errstate(divide="ignore"):
                variance += squares / dof / (1 if weights is None else weights[:, None])
        reach = critical_value(level, dof) * np.sqrt(variance).reshape(predicted.shape)
        return predicted - reach, predicted + reach

    def _design(self, inputs: Matrix) -> Matrix:
        """The columns that were fitted."""
        return inputs

    def _solution(self) -> tuple[Floats, Any]:
        """The coefficients and intercept of those columns."""
        return self.coef_, self.intercept_

    def _to_reported(self) -> Any:
        """The matrix from that solution to `intercept_` and `coef_`, if they differ."""
        return None

    def _is_restricted(self) -> bool:
        penalty = self._penalty
        return bool(penalty and (penalty.l1 or penalty.l2 or penalty.positive))

    def _summarise(self, listing: Summary, target: int) -> Summary:
        if self._is_restricted():
            return super()._summarise(listing, target)
        if (errors := self._errors) is None:
            return replace(listing, notes=[_NOT_KEPT])
        covariance, dof, squares = errors.estimate(*self._solution())
        sigma = float(np.sqrt(squares[target] / dof)) if dof else np.nan
        meat = errors.meats[target] if errors.meats and dof else None
        stderr = covariance.standard_errors(meat, self._to_reported())
        free, moments = np.isnan(stderr), errors.digest.moments
        notes = {
            f"Standard errors are robust to unequal noise ({errors.cov_type}).": errors.meats,
            "R² is measured about zero, as there is no intercept.": not errors.fit_intercept,
            "No rows are left over to measure the noise.": not dof,
            _WEIGHTS_NOTE: errors.digest.log_weights or moments.weight != moments.count,
            NOT_IDENTIFIED_NOTE: free.any(),
        }
        return replace(
            listing,
            stderr=stderr * (sigma if meat is None else 1),
            remarks=[NOT_IDENTIFIED * is_free for is_free in free.tolist()],
            notes=[note for note, applies in notes.items() if applies],
            dof=dof,
            sigma=sigma,
            **_goodness(errors, target, float(squares[target]), covariance.rank),
        )


def is_prediction(kind: Any) -> bool:
    return _checks.choice("kind", kind, ("prediction", "confidence")) == "prediction"


def criteria(log_likelihood: float, parameters: int, rows: float) -> dict[str, Any]:
    return {
        "rows": int(rows) if rows % 1 == 0 else rows,
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": float(np.log(rows)) * parameters - 2 * log_likelihood,
    }


def _goodness(errors: Errors, target: int, squares: float, rank: int) -> dict[str, Any]:
    moments, _, log_weights = errors.digest
    rows, y = moments.count, moments.features + target
    spread = moments.variance[y] + (0 if errors.fit_intercept else moments.mean[y] ** 2)
    unexplained = float(squares / (moments.weight * spread)) if spread else np.nan
    inflation = (rows - errors.fit_intercept) / (rows - rank) if rows > rank else np.nan
    with np.errstate(divide="ignore"):
        deviance = rows * (np.log(2 * np.pi * squares / rows) + 1) - log_weights
    return {
        "r2": 1 - unexplained,
        "adjusted_r2": 1 - unexplained * inflation,
        **criteria(-float(deviance) / 2, rank, rows),
    }
