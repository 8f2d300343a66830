"""Bayesian linear regression."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from thetahat import _checks, _dask, _native
from thetahat._stopping import draw_seed
from thetahat._types import Data, Floats
from thetahat.inputs import Features, as_design
from thetahat.inputs.targets import warn_of_column_vector
from thetahat.linear.base import Training, coefficients
from thetahat.linear.covariance import Covariance
from thetahat.linear.digest import Digest
from thetahat.linear.evidence import Precision, maximise_evidence
from thetahat.linear.inference import is_prediction
from thetahat.linear.penalised import read_limits
from thetahat.linear.streaming import StreamingRegressor, solve_final
from thetahat.linear.summary import Summary, critical_value, read_level


class BayesianRidge(StreamingRegressor):
    """The posterior of ``y = Xw + b + noise``, with ``w ~ N(0, 1/lambda)`` and a flat prior on b.

    The noise is ``N(0, 1/alpha)``. Precisions that are not given maximise the evidence. Weights
    count as repeated rows.

    Parameters
    ----------
    noise_precision, weight_precision : float, optional
        Fix alpha, or lambda, in your units.
    max_iter : int, default=300
    tol : float, default=1e-6
        The relative change in lambda / alpha at which the search stops.
    alpha_1, alpha_2, lambda_1, lambda_2 : float
        The shape and rate of each precision's Gamma prior. `alpha_2` is in units of the variance
        of y, and `lambda_2` in those over the mean variance of X's columns.
    alpha_init, lambda_init : float, optional
        Where the search starts.
    compute_score : bool, default=False
        Keep the log evidence of each step in `scores_`.
    fit_intercept : bool, default=True

    Attributes
    ----------
    coef_ : array of shape (features,)
    intercept_ : float
        The posterior means.
    sigma_ : array of shape (features, features)
        The posterior covariance of the coefficients.
    alpha_, lambda_ : float
        The precisions of the noise and of the prior.
    X_offset_, X_scale_ : arrays of shape (features,)
        The columns' means, or zeros without an intercept; and ones.
    scores_ : array
    n_iter_ : int

    Examples
    --------
    >>> model = BayesianRidge(noise_precision=1.0, weight_precision=2.0)
    >>> model.fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]).coef_, model.sigma_
    (array([1.]), array([[0.25]]))
    """

    alpha_: float
    lambda_: float
    _covariance: Covariance

    def __init__(
        self,
        *,
        noise_precision: float | None = None,
        weight_precision: float | None = None,
        max_iter: int = 300,
        tol: float = 1e-6,
        alpha_1: float = 1e-6,
        alpha_2: float = 1e-20,
        lambda_1: float = 1e-6,
        lambda_2: float = 1e-6,
        alpha_init: float | None = None,
        lambda_init: float | None = None,
        compute_score: bool = False,
        fit_intercept: bool = True,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        if _dask.is_lazy(X, y, sample_weight):
            return self._fit_cluster(X, y, sample_weight)
        training = Training.read(X, self._target(y), sample_weight, self.fit_intercept)
        features, data = training.features, training.data
        self._check_for_moments(features, data.targets)
        digest, rotated = Digest.of(training), None
        if data.features > data.rows:
            # Rotating the columns keeps the evidence, and leaves only one for each row.
            narrow = np.transpose(np.linalg.qr(as_design(training.X).read().T, mode="r"))
            turned = _native.Dataset(narrow, training.y, training.weights, data.fit_intercept)
            rotated = turned.moments(None, True)
        results = self._posterior(digest.moments, rotated or digest.moments)
        return self._commit(features, **results, _digest=Digest.kept(training, digest.moments))

    def predict(self, X: Data, return_std: bool = False) -> Any:
        """The predictive mean of each row, and with `return_std` its standard deviation too.

        That includes the noise, and the uncertainty of the coefficients and the intercept.
        """
        if _checks.flag("return_std", return_std):
            return self._mean_and_deviation(X, noisy=True)
        return super().predict(X)

    def predict_interval(
        self, X: Data, level: float = 0.95, kind: str = "prediction"
    ) -> tuple[Floats, Floats]:
        """Credible bounds for a new observation, or with ``kind="confidence"`` for its mean."""
        mean, deviation = self._mean_and_deviation(X, noisy=is_prediction(kind))
        reach = critical_value(read_level(level), None) * deviation
        return mean - reach, mean + reach

    def sample_posterior(self, n: int = 1, random_state: Any = None) -> tuple[Floats, Floats]:
        """Joint draws of the coefficients, shape (n, features), and the intercept, shape (n,)."""
        self._require_fitted()
        mean = np.r_[self.intercept_, self.coef_]
        _native.require_memory(24.0 * _checks.integer("n", n) * len(mean), "Sampling the posterior")
        root = self._covariance.full_root() / np.sqrt(self.alpha_)
        random = np.random.default_rng(draw_seed(random_state))
        draws = mean + random.standard_normal((n, root.shape[1])) @ root.T
        return draws[:, 1:], draws[:, 0]

    @property
    def sigma_(self) -> Floats:
        self._require_fitted()
        deviation = self.alpha_**-0.5
        root = deviation * self._covariance.root
        return np.asarray(root @ root.T)

    def _mean_and_deviation(self, X: Data, *, noisy: bool) -> tuple[Floats, Floats]:
        matrix = self._read(X)
        mean = _native.predict(matrix, self.coef_, self.intercept_)
        return mean, np.sqrt((noisy + self._covariance.variances(matrix)) / self.alpha_)

    def _target(self, y: Data) -> Data:
        shape = getattr(y, "shape", None) or np.asarray(y, dtype=object).shape
        if len(shape) == 2 and shape[1] == 1:
            warn_of_column_vector()
        return y

    def _check_for_moments(self, features: Features, targets: int) -> None:
        if targets > 1:
            raise ValueError(
                f"y should be a 1d array, but has {targets} columns. Fit each in turn."
            )
        _checks.flag("compute_score", self.compute_score)
        read_limits(self.tol, self.max_iter)
        self._precision("noise_precision", "alpha", 1.0)
        self._precision("weight_precision", "lambda", 1.0)

    def _precision(self, name: str, prefix: str, unit: float) -> Precision:
        fixed, start = (
            None if (value := getattr(self, key)) is None else _checks.positive(key, value)
            for key in (name, f"{prefix}_init")
        )
        shape = _checks.number(f"{prefix}_1", getattr(self, f"{prefix}_1"))
        rate = _checks.number(f"{prefix}_2", getattr(self, f"{prefix}_2"))
        return Precision(fixed, start, shape, rate * unit)

    def _solve_moments(self, features: Features, digest: Digest) -> dict[str, Any]:
        return self._posterior(digest.moments, digest.moments)

    def _posterior(self, moments: _native.Moments, searched: _native.Moments) -> dict[str, Any]:
        """`searched` are moments with the same evidence, which may be quicker to solve."""
        intercept = bool(self.fit_intercept)
        if self.noise_precision is None and moments.weight <= intercept + 1e-9:
            raise ValueError(
                f"The noise can't be learned from n_samples={moments.weight:g}, with weights "
                "counted as rows. Add rows, scale the weights up, or pass noise_precision."
            )
        spread = moments.variance + (0 if intercept else moments.mean**2)
        of_y = float(spread[-1] or moments.mean[-1] ** 2 or 1)
        of_X = spread[:-1][spread[:-1] > 0] if spread[:-1].any() else np.ones(1)
        noise = self._precision("noise_precision", "alpha", of_y)
        prior = self._precision("weight_precision", "lambda", of_y / float(of_X.mean()))
        # At first even the narrowest column may explain y, lest the search never find its effect.
        start = (prior.fixed or prior.start or float(of_X.min()) / of_y) / (
            noise.fixed or noise.start or 1 / of_y
        )
        limits = read_limits(self.tol, self.max_iter)
        steps = maximise_evidence(searched, intercept, (noise, prior), start, limits)
        alpha, lambda_ = noise.fixed or steps[-1].noise, prior.fixed or steps[-1].prior
        fits = solve_final(moments, np.array([lambda_ / alpha]), intercept)
        covariance = Covariance.of(moments, intercept, lambda_ / alpha)
        return {
            **coefficients(fits.coef, fits.intercept, 1),
            "alpha_": alpha,
            "lambda_": lambda_,
            "X_offset_": covariance.centre,
            "X_scale_": np.ones(moments.features),
            "scores_": np.array([step.log_evidence for step in steps if self.compute_score]),
            "n_iter_": len(steps),
            "_covariance": covariance,
        }

    def _has_intercept(self) -> bool:
        return bool(self._covariance.constant)

    def _summarise(self, listing: Summary, target: int) -> Summary:
        sigma = self.alpha_**-0.5
        note = (
            "These are posterior means, standard deviations and credible intervals, under a "
            f"Gaussian prior of variance {1 / self.lambda_:.4g} on each coefficient."
        )
        stderr = sigma * self._covariance.standard_errors()
        return replace(listing, stderr=stderr, tested=False, sigma=sigma, notes=[note])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags
