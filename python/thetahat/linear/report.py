"""The part of `summary()` that every linear model has: named coefficients, and their prior."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks
from thetahat._base import Estimator
from thetahat._types import Floats
from thetahat.linear.summary import Summary, read_level


class Penalty(NamedTuple):
    """``l1 ‖w‖₁ + l2 ‖w‖² / 2``, added to half the residual squares or to the summed log loss."""

    l1: float
    l2: Any  # One number, or one for each target.
    fit_intercept: bool
    standardize: bool = False
    positive: bool = False
    has_factors: bool = False

    @classmethod
    def mixed(cls, strength: float, l1_ratio: float, model: Any) -> "Penalty":
        """An elastic-net penalty, with the options of `model`."""
        return cls(
            strength * l1_ratio,
            strength * (1 - l1_ratio),
            model.fit_intercept,
            model.standardize,
            getattr(model, "positive", False),
            model.penalty_factor is not None,
        )

    def describe(self, target: int, *, noisy: bool) -> str:
        l1, l2 = self.l1, float(self.l2[target] if np.ndim(self.l2) else self.l2)
        if not (l1 or l2):
            if self.positive:
                return "The coefficients were kept from going below zero, so there are no p-values."
            return "The penalty is zero. LinearRegression gives this fit with standard errors."
        unit = " σ²" * noisy
        priors = [f"a Laplace prior of scale {1 / l1:.4g}{unit}"] if l1 else []
        priors += [f"a Gaussian prior of variance {1 / l2:.4g}{unit}"] if l2 else []
        return (
            f"This is the MAP estimate under {' times '.join(priors)} on each coefficient"
            + " in standardised units" * bool(self.standardize)
            + ", raised to the power of its penalty factor" * self.has_factors
            + ", cut off below zero" * bool(self.positive)
            + ", where σ² is the noise variance" * noisy
            + ". A penalty biases the coefficients, so there are no p-values."
        )


class Reporting(Estimator):
    """A model with named coefficients."""

    coef_: Floats
    intercept_: Any
    _penalty: Penalty | None = None

    @property
    def coef_names_(self) -> NDArray[np.object_]:
        """The name of each coefficient."""
        self._require_fitted()
        return np.array(self._features.encoded_names(), dtype=object)

    def summary(self, level: float = 0.95, *, target: int | None = None) -> Summary:
        """The named coefficients, with standard errors and tests where the model supports them.

        Parameters
        ----------
        level : float, default=0.95
            The coverage of the intervals.
        target : int, optional
            Which column of y to report on, if it had several.
        """
        self._require_fitted()
        level, count = read_level(level), self._target_count()
        if target is None and count > 1:
            raise ValueError(
                f"This model was fitted to {count} columns of y. Choose one: summary(target=0)."
            )
        target = 0 if target is None else _checks.integer("target", target, 0, count - 1)
        summary = self._summarise(self._listing(level, target), target)
        if baselines := self._features.baselines():
            pairs = ", ".join(f"{name}[{level}]" for name, level in baselines.items())
            summary = replace(summary, notes=[f"Baselines: {pairs}.", *summary.notes])
        return summary

    def _target_count(self) -> int:
        return len(np.atleast_2d(self.coef_))

    def _has_intercept(self) -> bool:
        return bool(self._penalty.fit_intercept if self._penalty else np.any(self.intercept_))

    def _parameters(self) -> tuple[list[str], Floats]:
        """The names, and a row of values for each output, with the intercept first."""
        coef, first = np.atleast_2d(self.coef_), int(not self._has_intercept())
        values = np.column_stack([np.broadcast_to(self.intercept_, len(coef)), coef])
        return ["Intercept", *self.coef_names_][first:], values[:, first:]

    def _listing(self, level: float, target: int) -> Summary:
        names, values = self._parameters()
        return self._plain_summary(names, values[target], level)

    def _plain_summary(self, names: list[str], coef: Floats, level: float) -> Summary:
        unknown = np.full(len(coef), np.nan)
        return Summary(type(self).__name__, names, coef, unknown, level, [""] * len(coef))

    def _summarise(self, listing: Summary, target: int) -> Summary:
        """Add what is known beyond the coefficients."""
        if self._penalty is None:
            return listing
        prior = self._penalty.describe(target, noisy=not listing.log_odds)
        return replace(listing, notes=[*listing.notes, prior])
