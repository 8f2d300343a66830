"""The loop over epochs: learning rates, validation and stopping. Each epoch runs in C++."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from thetahat import _checks, _native
from thetahat._progress import progress
from thetahat._stopping import Plateau, warn_of_epoch_limit
from thetahat._types import Floats
from thetahat.nn.batch import Rows
from thetahat.nn.cluster import Stream
from thetahat.nn.net import Net, Singles

# The adaptive rate falls by this factor at each plateau, and training ends below the least rate.
_SLOWDOWN, _LEAST_RATE = 5, 1e-6
# Each epoch's share in the running mean of the weights, which so spans about ten epochs.
_NEWEST_SHARE = 0.15

# Gives the score of the validation rows from the net's outputs for them.
Scorer = Callable[[Floats], float]


class Settings(NamedTuple):
    """An estimator's parameters that bear on training, checked."""

    solver: str
    optimizer: _native.OptimizerSettings
    rate: float
    schedule: str
    batch_size: int | None
    max_iter: int
    tol: float | None
    patience: int
    shuffle: bool
    early_stopping: bool
    validation_fraction: float
    verbose: Any

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Settings":
        solver = _checks.choice("solver", given["solver"], ("adam", "sgd"))
        alpha = _checks.number("alpha", given["alpha"])
        l1_ratio = _checks.fraction("l1_ratio", given["l1_ratio"])
        beta_1 = _checks.number("beta_1", given["beta_1"], 0, 1)
        momentum = _checks.number("momentum", given["momentum"], 0, 1)
        rate = _checks.positive("learning_rate_init", given["learning_rate_init"])
        clip_norm = given["clip_norm"]
        optimizer = _native.OptimizerSettings(
            adam=solver == "adam",
            rate=rate,
            momentum=beta_1 if solver == "adam" else momentum,
            nesterov=_checks.flag("nesterovs_momentum", given["nesterovs_momentum"]),
            beta_2=_checks.number("beta_2", given["beta_2"], 0, 1),
            epsilon=_checks.positive("epsilon", given["epsilon"]),
            l1=alpha * l1_ratio,
            l2=alpha * (1 - l1_ratio),
            clip_norm=math.inf if clip_norm is None else _checks.positive("clip_norm", clip_norm),
        )
        automatic = isinstance(given["batch_size"], str) and given["batch_size"] == "auto"
        patience = given["n_iter_no_change"]
        endless = isinstance(patience, float) and patience == math.inf
        return cls(
            solver,
            optimizer,
            rate,
            _checks.choice(
                "learning_rate", given["learning_rate"], ("constant", "adaptive", "cosine")
            ),
            None if automatic else _checks.integer("batch_size", given["batch_size"]),
            _checks.integer("max_iter", given["max_iter"]),
            None if given["tol"] is None else _checks.number("tol", given["tol"]),
            2**62 if endless else _checks.integer("n_iter_no_change", patience),
            _checks.flag("shuffle", given["shuffle"]),
            _checks.flag("early_stopping", given["early_stopping"]),
            _checks.number("validation_fraction", given["validation_fraction"], 0, 1),
            given["verbose"],
        )

    def rate_in(self, epoch: int) -> float:
        if self.schedule != "cosine":
            return self.rate
        elapsed = min(epoch, self.max_iter - 1) / self.max_iter
        return self.rate * (1 + math.cos(math.pi * elapsed)) / 2

    def batch_for(self, rows: int) -> int:
        """Small sets get small batches, so that an epoch still has enough steps to learn from."""
        return min(rows, self.batch_size or min(200, max(32, rows // 250)))


@dataclass
class History:
    """What training has seen so far. It goes on across warm starts and partial fits."""

    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    rows_seen: int = 0
    slowdown: float = 1.0

    def copy(self) -> "History":
        return replace(
            self,
            losses=self.losses.copy(),
            validation_losses=self.validation_losses.copy(),
            validation_scores=self.validation_scores.copy(),
        )

    def attributes(self) -> dict[str, Any]:
        """As an estimator shows them."""
        losses, scores = self.validation_losses, self.validation_scores
        for curve in filter(None, (losses, scores)):
            _fill(curve, len(self.losses))
        return {
            "loss_curve_": self.losses,
            "loss_": self.losses[-1],
            "best_loss_": min(self.losses),
            "t_": self.rows_seen,
            "validation_loss_curve_": losses or None,
            "validation_scores_": scores or None,
            "best_validation_score_": scores[int(np.nanargmin(losses))] if scores else None,
        }


def _fill(curve: list[float], epochs: int) -> list[float]:
    """Add NaN for the epochs that had no validation set."""
    curve += [math.nan] * (epochs - len(curve))
    return curve


@contextmanager
def blaming_validation() -> Iterator[None]:
    """Errors speak of X and y, whichever set of rows they are in."""
    try:
        yield
    except (TypeError, ValueError) as error:
        error.args = (f"In the validation set: {error}",)
        raise


class Session:
    """One call's training of a net, which it changes in place."""

    def __init__(self, net: Net, history: History, settings: Settings, rows: Rows | Stream) -> None:
        self._net, self._history, self._settings, self._rows = net, history, settings, rows
        self._batch = settings.batch_for(rows.size)
        if net.solver != settings.solver:
            net.solver, net.steps, net.state[1:] = settings.solver, 0, 0
        self._trainer = _native.Trainer(rows.kernel, net.state, self._batch)

    def epoch(self, number: int) -> float:
        """Train for one epoch, the `number`-th of the schedule, and return its mean loss."""
        net, rows, settings = self._net, self._rows, self._settings
        optimizer = settings.optimizer
        optimizer.rate = settings.rate_in(number) / self._history.slowdown
        total = 0.0
        for part in rows.parts(net.seed + net.steps if settings.shuffle else None):
            summed, net.steps = self._trainer.epoch(
                part.examples, part.chosen, settings.shuffle, net.seed, optimizer, net.steps
            )
            total += summed
        with np.errstate(over="ignore", invalid="ignore"):
            loss = total / rows.weight + net.penalty(optimizer.l1, optimizer.l2) / self._batch
        if not (math.isfinite(loss) and np.isfinite(net.state).all()):
            raise ValueError(
                f"Training diverged: the loss became NaN or infinite in epoch {number + 1}. The "
                "likely cause is too high a learning rate: lower learning_rate_init from "
                f"{settings.rate:g}, or set clip_norm."
            )
        self._history.losses.append(loss)
        self._history.rows_seen += rows.size
        return loss

    def validate(self, rows: Rows, score: Scorer | None) -> float:
        weights, layers = self._net.weights, len(self._net.specs)
        history, earlier = self._history, len(self._history.losses) - 1
        with blaming_validation():
            loss = rows.mean_loss(weights)
        _fill(history.validation_losses, earlier).append(loss)
        if score:
            _fill(history.validation_scores, earlier).append(
                score(rows.kernel.run(weights, rows.examples, 0, layers, rows.chosen))
            )
        return loss

    def run(self, validation: Rows | None = None, score: Scorer | None = None) -> int:
        """Train until a plateau or `max_iter`. Returns the epochs taken."""
        settings, net, history = self._settings, self._net, self._history
        plateau, best = Plateau(settings.patience), None
        stops = settings.tol is not None or settings.early_stopping
        # A fixed number of epochs ends on its last step, and early stopping on its best.
        averages = settings.tol is not None and not settings.early_stopping
        history.slowdown, mean = 1.0, net.weights.copy()
        for number in progress(range(settings.max_iter), settings.verbose, "epoch"):
            watched = self.epoch(number)
            if averages:
                mean += _NEWEST_SHARE * (net.weights - mean)
            if validation:
                loss = self.validate(validation, score)
                watched = loss if settings.early_stopping else watched
            if settings.early_stopping and watched < plateau.best:
                best = net.state.copy(), net.steps
            if not plateau.reached(watched, settings.tol or 0):
                continue
            if settings.schedule == "adaptive" and settings.rate / history.slowdown > _LEAST_RATE:
                history.slowdown, plateau.idle = _SLOWDOWN * history.slowdown, 0
            elif stops:
                break
        else:
            if settings.tol is not None:
                warn_of_epoch_limit(settings.max_iter, watched)
        if best:
            net.state[:], net.steps = best
        if averages:
            self._take_if_better(mean)
        return number + 1

    def _take_if_better(self, mean: Singles) -> None:
        """On a plateau the steps jitter around an optimum, and their mean lies closer to it."""
        if self._rows.mean_loss(mean) < self._rows.mean_loss(self._net.weights):
            self._net.weights[:] = mean
