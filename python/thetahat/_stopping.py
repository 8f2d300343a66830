"""When stochastic training stops, and which rows it holds out to tell."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from thetahat import _checks
from thetahat._types import Floats, Integers


@dataclass
class Plateau:
    """Counts the epochs since the loss last fell by more than a threshold."""

    patience: int
    best: float = math.inf
    idle: int = 0

    def reached(self, loss: float, threshold: float) -> bool:
        self.idle = 0 if loss < self.best - threshold else self.idle + 1
        self.best = min(self.best, loss)
        return self.idle >= self.patience


@dataclass
class Trend:
    """Tells a slow fall from noise, by comparing means over ever longer spans of epochs."""

    patience: int
    losses: list[float] = field(default_factory=list)

    def reached(self, loss: float, threshold: float) -> bool:
        """Whether the loss falls by less than `threshold` in `patience` epochs."""
        self.losses.append(loss)
        span = max(self.patience, len(self.losses) // 4)
        if len(self.losses) < 2 * span:
            return False
        fall = sum(self.losses[-2 * span : -span]) - sum(self.losses[-span:])
        return fall / span**2 * self.patience <= threshold


def warn_of_epoch_limit(max_iter: int, loss: float) -> None:
    _checks.warn(
        f"Training reached max_iter={max_iter} with the loss at {loss:.4g} and still falling. "
        "Raise max_iter, or set tol=None to run that many epochs on purpose.",
        ConvergenceWarning,
    )


def draw_seed(random_state: Any) -> int:
    if _checks.is_integer(random_state):
        return _checks.integer("random_state", random_state, 0, 2**32 - 1)
    if not (random_state is None or isinstance(random_state, np.random.RandomState)):
        raise _checks.refuse("random_state", "an integer, a RandomState or None", random_state)
    return int(check_random_state(random_state).randint(2**31))


def read_fraction(value: Any) -> float:
    return _checks.number("validation_fraction", value, 0, 1, ends="()")


def hold_out(
    rows: int, fraction: Any, seed: int, weights: Floats | None, classes: Any = None
) -> tuple[Integers, Integers]:
    """Training and validation rows, each in rising order. Every class gives up the same share."""
    fraction = read_fraction(fraction)
    order = np.random.default_rng(seed).permutation(
        np.arange(rows) if weights is None else np.flatnonzero(weights)
    )
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
    held = np.diff(np.ceil(np.arange(len(order) + 1) * fraction)) > 0
    if held.all():
        raise ValueError(f"early_stopping can't split n_samples={len(order)} rows. Turn it off.")
    return np.sort(order[~held]), np.sort(order[held])
