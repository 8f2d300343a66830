"""The plots of the cross-validated models."""

from typing import Any, NamedTuple

from thetahat import plots
from thetahat._base import Estimator
from thetahat.linear.path import Trace
from thetahat.linear.selection import RULES, Curve


class Validation(NamedTuple):
    """A curve over the parameter that the user knows, and how to label it."""

    curve: Curve
    parameter: str = "alpha"
    error: str = "mean squared error"
    # Whether the training errors are on the scale of the validation errors.
    comparable: bool = True

    @classmethod
    def scored(cls, curve: Curve, parameter: str, scoring: Any) -> "Validation":
        """With a scorer, whose negated score is the error."""
        name = scoring if isinstance(scoring, str) else "score"
        error = name.removeprefix("neg_") if name.startswith("neg_") else f"negated {name}"
        return cls(curve, parameter, error.replace("_", " "), False)


class CrossValidated(Estimator):
    _validation: Validation

    def plot_cv(self, ax: plots.Axes = None) -> plots.Axes:
        """Draw the validation errors, their standard errors and both rules' choices."""
        self._require_fitted()
        curve, parameter, error, comparable = self._validation
        training = curve.training.mean(axis=1) if comparable else None
        choices = {rule: float(curve.grid[curve.choose(rule)]) for rule in RULES}
        return plots.plot_cv(
            curve.grid, curve.mean, curve.standard_error, training, choices, (parameter, error), ax
        )


class CrossValidatedPath(CrossValidated):
    _trace: Trace

    def plot_path(self, ax: plots.Axes = None) -> plots.Axes:
        """Draw the coefficients of all rows against the penalty, and mark the one chosen."""
        self._require_fitted()
        parameter = self._validation.parameter
        chosen = getattr(self, f"{parameter}_")
        return self._whole_path().plot(
            self._features, parameter, chosen if isinstance(chosen, float) else None, ax
        )

    def _whole_path(self) -> Trace:
        return self._trace
