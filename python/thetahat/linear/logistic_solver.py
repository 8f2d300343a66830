"""Routes a log loss with an elastic-net penalty to the path kernels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Features, Labels, Matrix, read_weights, require_same_order
from thetahat.linear.penalised import advance

# The logit of a class that no row with weight has. Its probability rounds to zero.
ABSENT = -1e3


class Classification(NamedTuple):
    """The arguments of a classifier's `fit`, checked."""

    features: Features
    X: Matrix
    labels: Labels
    weights: Floats | None

    @classmethod
    def read(cls, X: Data, y: Data, sample_weight: Data) -> "Classification":
        require_same_order(X, y=y, sample_weight=sample_weight)
        features, matrix = Features.learn(X)
        rows = matrix.shape[0]
        return cls(features, matrix, Labels.read(y, rows), read_weights(sample_weight, rows))

    def total(self, weights: Floats | None) -> float:
        return float(self.X.shape[0] if weights is None else weights.sum())

    def variances(self, weights: Floats | None) -> Floats:
        return _native.Dataset(self.X, self.labels.codes, weights, True).mean_and_variance()[1]

    def scales(self, standardize: bool, weights: Floats | None) -> Floats | None:
        """As `path.standard_scales`."""
        return np.sqrt(self.variances(weights)) if standardize else None


class Solved(NamedTuple):
    """One path. `coef` has shape (penalties, outputs, features), and `intercept` the first two."""

    coef: Floats
    intercept: Floats
    points: _native.PathPoints


class LogisticPaths:
    """A path for each weighting of the rows and each shape of penalty, in that order."""

    def __init__(
        self,
        X: Matrix,
        labels: Labels,
        weightings: Sequence[Floats | None],
        fit_intercept: Any,
        shapes: list[_native.PenaltyShape],
        limits: _native.Limits,
        *,
        firth: bool = False,
    ) -> None:
        self._outputs, self._features, self._limits = labels.outputs, X.shape[1], limits
        fit_intercept = _checks.flag("fit_intercept", fit_intercept)
        present = [present_classes(labels, weights) for weights in weightings]
        # Weightings share their passes over X, unless one of them lacks a class.
        everything = [(weightings, None)]
        singly = [([weights], own) for weights, own in zip(weightings, present, strict=True)]
        self._groups = []
        for members, classes in everything if all(own is None for own in present) else singly:
            codes = codes_among(classes, labels.codes)
            data = _native.Dataset(X, codes, members[0], fit_intercept)
            sets = [data, *map(data.reweighted, members[1:])]
            count = len(labels.classes if classes is None else classes)
            self._groups.append(
                (_native.logistic_paths(sets, count, shapes, firth, limits), classes)
            )

    def largest_alpha(self) -> float:
        return float(self._groups[0][0].largest_alphas()[0])

    def warm_start(self, coef: Floats, intercept: Floats) -> None:
        driver, classes = self._groups[0]
        if classes is None:
            driver.warm_start(0, coef, intercept)

    def advance(self, alphas: Floats) -> list[Solved]:
        """`alphas` has a row for each path."""
        solved: list[Solved] = []
        for driver, classes in self._groups:
            for points in advance(driver, alphas[len(solved) :][: len(driver)], self._limits):
                fits = points.dense(self._features)
                coef = fits.coef.reshape(alphas.shape[1], -1, self._features)
                intercept = fits.intercept.reshape(coef.shape[:2])
                if classes is not None:
                    coef = self._spread(coef, classes, 0)
                    intercept = self._spread(intercept, classes, ABSENT)
                solved.append(Solved(coef, intercept, points))
        return solved

    def _spread(self, values: Floats, classes: Any, filler: float) -> Floats:
        if len(classes) == 2:
            values = np.concatenate([-values / 2, values / 2], axis=1)
        result = np.full((len(values), self._outputs, *values.shape[2:]), float(filler))
        result[:, classes] = values
        return result


def present_classes(labels: Labels, weights: Floats | None) -> Any:
    """The classes that have weight, or None if all do."""
    if weights is None:
        return None
    present = np.flatnonzero(labels.totals(weights))
    if len(present) < 2:
        raise ValueError(
            f"The rows that have weight, or those of one training fold, hold only one class: "
            f"{labels.classes[present[0]]}. A fit needs two or more."
        )
    return None if len(present) == len(labels.classes) else present


def codes_among(present: Any, codes: NDArray[Any]) -> NDArray[Any]:
    """Numbers only the `present` classes. The rows of the others have no weight."""
    if present is None:
        return codes
    return np.searchsorted(present, codes).clip(max=len(present) - 1).astype(np.float64)


def binary_problems(labels: Labels) -> list[Labels]:
    """Each of several labels is a problem of its own."""
    if not labels.multilabel:
        return [labels]
    if (constant := np.flatnonzero(labels.codes.min(axis=0) == labels.codes.max(axis=0))).size:
        raise ValueError(f"Column {constant[0]} of y has only one class. Drop that label.")
    return [labels.column(label) for label in range(labels.outputs)]
