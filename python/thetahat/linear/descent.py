"""The state and the step sizes of stochastic gradient descent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from thetahat import _checks, _native
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import Labels, Matrix, read_targets, target_moments

_KINDS = ("auto", "constant", "optimal", "invscaling", "adaptive")
# Unless plateaus set it, the automatic step holds for this many steps a feature, then falls as one
# over a square root.
_STEPS_AT_FULL_RATE = 4
# The log loss flattens as the classes come apart. Steps follow it down to this share of its peak.
_LEAST_CURVATURE = 0.03


class Schedule(NamedTuple):
    """An estimator's parameters that bear on a step, checked."""

    kind: str
    eta0: float
    horizon: float
    power: float
    l1: float
    l2: float
    shuffle: bool
    average_from: float

    @classmethod
    def read(cls, given: dict[str, Any]) -> "Schedule":
        kind = _checks.choice("learning_rate", given["learning_rate"], _KINDS)
        eta0 = 0.01 if given["eta0"] is None else _checks.positive("eta0", given["eta0"])
        penalty = _checks.choice("penalty", given["penalty"], ("l2", "l1", "elasticnet", None))
        alpha = (_checks.positive if kind == "optimal" else _checks.number)("alpha", given["alpha"])
        unused = given["l1_ratio"] is None and penalty != "elasticnet"
        mixed = 0.0 if unused else _checks.fraction("l1_ratio", given["l1_ratio"])
        ratio = mixed if penalty == "elasticnet" else float(penalty == "l1")
        strength = 0 if penalty is None else alpha
        average = given["average"]
        first = (
            int(average)
            if isinstance(average, bool | np.bool_)
            else _checks.integer("average", average, 0)
        )
        if kind == "auto" and given["eta0"] is not None:
            kind = "invscaling"
        horizon, power = 1.0, _checks.number("power_t", given["power_t"]) * (kind == "invscaling")
        if kind == "optimal":
            eta0, horizon, power = alpha**-0.25, alpha**-0.75, 1.0  # Bottou's choice.
        elif kind == "auto":
            power = 0.5
        return cls(
            kind,
            eta0,
            horizon,
            power,
            strength * ratio,
            strength * (1 - ratio),
            _checks.flag("shuffle", given["shuffle"]),
            first - 1 if first else math.inf,
        )

    def penalty(self, coef: Floats) -> float:
        """The mean over the outputs."""
        return float(self.l1 * np.abs(coef).sum() + np.vdot(self.l2 * coef, coef) / 2) / len(coef)


@dataclass
class Descent:
    """All that one epoch hands to the next."""

    # For each output: the coefficients, their running sum and the L1 shrinkage, intercepts last.
    state: Floats
    counts: Floats  # For each output: the steps taken, and those in the sum.
    seed: int
    mean: Floats
    variance: Floats
    gains: Floats  # What the automatic step is multiplied by, for each coefficient.
    # The mean loss of the last epoch of `fit`. One batch of a stream says too little about it.
    loss: float = math.inf
    weight: float = 0.0
    rows: int = 0
    slowdown: float = 1.0
    keep_zeros: bool = False

    @classmethod
    def start(
        cls, epochs: "Epochs", schedule: Schedule, seed: int, start: tuple[Floats, Floats] | None
    ) -> "Descent":
        outputs, features = epochs.shape
        state = np.zeros((outputs, 3, features + 1))
        if start:
            state[:, 0, :-1], state[:, 0, -1] = start
        elif schedule.kind == "auto":
            state[:, 0, -1] = epochs.null_intercepts()
        return cls(state, np.zeros((outputs, 2)), seed, *np.zeros((3, features)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.state), len(self.mean)

    @property
    def steps(self) -> float:
        return float(self.counts[0, 0])

    def learn_scales(self, epochs: "Epochs") -> None:
        """The coefficients are kept in the user's units, so the scales can go on changing."""
        mean, variance = epochs.mean_and_variance()
        self.weight, self.rows = self.weight + epochs.weight, self.rows + epochs.rows
        share, gap = epochs.weight / self.weight, mean - self.mean
        self.variance += share * (variance - self.variance) + share * (1 - share) * gap**2
        self.mean += share * gap

    def set_gains(self, gains: Floats) -> None:
        """The L1 shrinkage had so far is weighed against the gain, so it must change with it."""
        self.state[:, 2, :-1] *= gains / np.where(self.gains > 0, self.gains, np.inf)
        self.gains = gains

    def model(self) -> tuple[Floats, Floats]:
        last = self.state[:, 0]
        values = self.state[:, 1] / self.counts[:, 1:] if self.counts[0, 1] else last.copy()
        if self.keep_zeros:
            dropped = values[:, :-1] * (last[:, :-1] == 0)
            values[:, :-1] -= dropped
            values[:, -1] += dropped @ self.mean * (last[:, -1] != 0)
        return values[:, :-1].copy(), values[:, -1].copy()


def positive_codes(labels: Labels) -> Floats:
    """For each output, the code that it tells from the rest."""
    each_class = len(labels.classes) > 2 and not labels.multilabel
    return np.arange(float(labels.outputs)) if each_class else np.ones(labels.outputs)


class Epochs:
    """Passes over one set of rows. With `positives`, output k is whether column k holds entry k."""

    def __init__(
        self,
        X: Matrix,
        columns: list[NDArray[Any]],
        positives: Floats | None,
        weights: Floats | None,
        fit_intercept: Any,
    ) -> None:
        self._X, self._columns, self._positives = X, columns, positives
        self._fit_intercept = _checks.flag("fit_intercept", fit_intercept)
        self.rows, self.weights, self.shape = X.shape[0], weights, (len(columns), X.shape[1])
        self.weight = float(self.rows if weights is None else weights.sum())
        self.outputs = [
            _native.Dataset(X, column, weights, self._fit_intercept) for column in columns
        ]

    @staticmethod
    def of_targets(X: Matrix, y: Data, weights: Floats | None, fit_intercept: Any) -> "Epochs":
        targets = read_targets(y, X.shape[0]).reshape(X.shape[0], -1)
        return Epochs(X, list(targets.T), None, weights, fit_intercept)

    @staticmethod
    def of_labels(
        X: Matrix, labels: Labels, weights: Floats | None, fit_intercept: Any
    ) -> "Epochs":
        columns = list(labels.codes.T) if labels.multilabel else [labels.codes] * labels.outputs
        return Epochs(X, columns, positive_codes(labels), weights, fit_intercept)

    def mean_and_variance(self) -> tuple[Floats, Floats]:
        return self.outputs[0].mean_and_variance()

    @cached_property
    def _target_moments(self) -> tuple[Floats, Floats]:
        targets = map(self._target, range(len(self._columns)))
        moments = [target_moments(target, self.weights) for target in targets]
        mean, variance = np.array(moments)[..., 0].T
        return mean, variance

    def _target(self, output: int) -> NDArray[Any]:
        column = self._columns[output]
        return (
            column
            if self._positives is None
            else (column == self._positives[output]).view(np.uint8)
        )

    def null_intercepts(self) -> Floats:
        mean = self._target_moments[0]
        if self._positives is not None:
            half_row = 0.5 / self.rows  # Keeps the odds finite when a class is missing.
            mean = np.log((mean + half_row) / (1 - mean + half_row))
        return mean * self._fit_intercept

    def null_loss(self) -> float:
        mean, variance = self._target_moments
        if self._positives is not None:
            return float(-np.mean(xlogy(mean, mean) + xlogy(1 - mean, (1 - mean).clip(0))))
        return float(np.mean(variance + mean**2 * (not self._fit_intercept)) / 2)

    def loss(self, coef: Floats, intercept: Floats, rows: Integers | None) -> float:
        total, chosen = 0.0, range(self.rows) if rows is None else rows
        for k in range(len(coef)):
            data = _native.Dataset(self._X, self._target(k), self.weights, self._fit_intercept)
            fits = _native.LinearFits(coef[k : k + 1], intercept[k : k + 1])
            squared = self._positives is None
            total += (
                fits.residual_squares(data, chosen) / 2
                if squared
                else _native.log_losses(data, 2, chosen, fits)
            )[0]
        return total / len(coef) / self._weight_of(rows)

    def run(self, descent: Descent, schedule: Schedule, rows: Integers | None) -> float:
        """Take an epoch, and return the mean of the losses met on the way."""
        last_half = None
        if schedule.kind == "auto" and schedule.average_from == math.inf:
            descent.state[:, 1], descent.counts[:, 1] = 0, 0
            last_half = descent.steps + (self.rows if rows is None else len(rows)) // 2
        descent.keep_zeros = last_half is not None and schedule.l1 > 0
        parts = self._parts(descent.seed + int(descent.steps) if schedule.shuffle else None)
        total = sum(part._step_through(descent, schedule, rows, last_half) for part in parts)
        loss = total / self._weight_of(rows)
        self.require_stable(loss, schedule, 1e12)
        return loss

    def _parts(self, seed: int | None) -> Iterable["Epochs"]:
        """The sets of rows in memory that make an epoch, shuffled if there is a seed."""
        return (self,)

    def _step_through(
        self, descent: Descent, schedule: Schedule, rows: Integers | None, last_half: float | None
    ) -> float:
        """Returns the summed loss. The iterates are averaged from the step `last_half` on."""
        options = self._options(descent, schedule)
        if last_half is not None:
            options.average_from, options.average_every = last_half, 8
        labels = np.zeros(len(self.outputs)) if self._positives is None else self._positives
        losses = _native.sgd_epochs(
            self.outputs, rows, labels, options, descent.state, descent.counts
        )
        return float(losses.mean())

    def require_stable(self, loss: float, schedule: Schedule, factor: float) -> None:
        """Refuse a loss that is `factor` times that of predicting zero."""
        mean, variance = self._target_moments
        at_zero = 1.0 if self._positives is not None else float(np.mean(variance + mean**2))
        if not math.isfinite(loss) or (schedule.kind != "auto" and loss > factor * at_zero > 0):
            raise ValueError(
                f"SGD diverged: the loss reached {loss:.3g}. The step (eta0={schedule.eta0:g}) is "
                'too large for the scale of X. Lower it, or use learning_rate="auto" without eta0.'
            )

    def _weight_of(self, rows: Integers | None) -> float:
        if rows is None:
            return self.weight
        return float(len(rows) if self.weights is None else self.weights[rows].sum())

    def _options(self, descent: Descent, schedule: Schedule) -> _native.SgdOptions:
        options = _native.SgdOptions()
        options.logistic, options.shuffle = self._positives is not None, schedule.shuffle
        options.l1, options.l2, options.average_from = (
            schedule.l1,
            schedule.l2,
            schedule.average_from,
        )
        options.seed = (descent.seed << 32) ^ int(descent.steps)
        options.weight_scale = descent.rows / descent.weight
        options.power = schedule.power
        if schedule.kind == "auto":
            self._set_automatic_steps(options, descent)
            return options
        options.gains, options.intercept_gain = np.ones(self.shape[1]), float(self._fit_intercept)
        options.rate, options.horizon = schedule.eta0 / descent.slowdown, schedule.horizon
        return options

    def _set_automatic_steps(self, options: _native.SgdOptions, descent: Descent) -> None:
        """Descend as if the columns were standardised, at the rate that a typical row allows."""
        share = min(max(2 * descent.loss, _LEAST_CURVATURE), 1) if options.logistic else 1
        data, curvature = self.outputs[0], share / 4 if options.logistic else 1.0
        origin = data.offsets if data.sparse or not self._fit_intercept else descent.mean
        if self._fit_intercept:
            options.centres = origin
        squares = curvature * (descent.variance + (descent.mean - origin) ** 2)
        gains = (squares > 0) / np.where(squares > 0, squares + options.l2, 1)
        size = float(squares @ gains) + self._fit_intercept
        descent.set_gains(gains)
        options.gains, options.intercept_gain = gains, self._fit_intercept / curvature
        options.rate = 1 / max(size, 1) / descent.slowdown
        options.horizon, options.guarded = _STEPS_AT_FULL_RATE * share * max(size, 1), True
