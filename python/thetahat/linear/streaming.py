"""Fitting from moments, which makes `partial_fit` exact."""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from thetahat import _dask, _native
from thetahat._types import Data
from thetahat.inputs import Features, require_same_order
from thetahat.linear.base import LinearRegressor, Training
from thetahat.linear.cluster_moments import digest_of
from thetahat.linear.digest import Digest


class StreamingRegressor(LinearRegressor):
    """A regression that needs only the moments of its rows."""

    _digest: Digest | None = None
    # While a solve is put off, the parameters that it is to use.
    _pending: dict[str, Any] | None = None

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Add rows to those seen so far. The result is that of one `fit` to all of them.

        Memory grows with the square of the features and not with the rows. The solve waits until
        a result is asked for.
        """
        _dask.refuse("partial_fit", X, y, sample_weight)
        require_same_order(X, y=y, sample_weight=sample_weight)
        started = self.__sklearn_is_fitted__()
        if started:
            features, matrix = self._features, self._read(X)
        else:
            features, matrix = Features.learn(X, keep_unused=True)
        if started and self._digest is None:
            raise ValueError(
                "fit did not keep the moments of its data, which had too many columns for that. "
                "Start with partial_fit on a new model."
            )
        weightless = np.shape(sample_weight) == matrix.shape[:1] and not np.any(sample_weight)
        weights = None if weightless else sample_weight
        training = Training.of(features, matrix, self._target(y), weights, self.fit_intercept)
        self._check_for_moments(features, training.data.targets)
        if weightless:
            digest = Digest(training.data.moments(range(0), True), training.y.ndim)
        else:
            digest = Digest.of(training)
        if self._digest is not None:
            digest = self._digest.merged(digest)
        return self._commit(features, _digest=digest, _pending=self.get_params(deep=False))

    def _fit_cluster(self, X: Data, y: Data, sample_weight: Data) -> Self:
        """Fit to Dask collections, in one pass."""
        blocks = _dask.read_table(X, y, sample_weight)
        self._check_for_moments(blocks.features, math.prod(blocks.y_shape))
        return self._fit_moments(blocks.features, digest_of(blocks, self.fit_intercept))

    def _fit_moments(self, features: Features, digest: Digest) -> Self:
        """Fit to all the rows that `digest` stands for, as exactly as its moments allow."""
        return self._commit(features, **self._results(features, digest), _digest=digest)

    def _results(self, features: Features, digest: Digest) -> dict[str, Any]:
        self._check_for_moments(features, digest.moments.targets)
        if not digest.moments.count:
            raise ValueError("No row so far has a positive weight, so there is nothing to fit.")
        return self._solve_moments(features, digest)

    def _check_for_moments(self, features: Features, targets: int) -> None:
        """Refuse bad parameters, and those that need the rows. Computes nothing."""
        raise NotImplementedError

    def _solve_moments(self, features: Features, digest: Digest) -> dict[str, Any]:
        """The fitted attributes."""
        raise NotImplementedError

    def _target(self, y: Data) -> Data:
        return y

    def _settle(self) -> None:
        """Do the solve that `partial_fit` put off."""
        if (parameters := self._pending) is not None and (digest := self._digest) is not None:
            results = type(self)(**parameters)._results(self._features, digest)
            self._commit(self._features, **results, _digest=digest)

    if not TYPE_CHECKING:  # It would hide misspelt attributes from the type checker.

        def __getattr__(self, name):
            if name.endswith("_") and not name.startswith(("_", "feature_names")):
                self._settle()
            return object.__getattribute__(self, name)


def solve_final(
    moments: _native.Moments, alphas: Any, fit_intercept: bool, standardize: bool = False
) -> _native.RidgeFits:
    """Ridge fits from moments that can't be measured again."""
    fits = _native.solve_ridge(moments, alphas, fit_intercept, standardize, True)
    assert fits is not None
    return fits
