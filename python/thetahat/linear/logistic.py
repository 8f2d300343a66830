"""Logistic regression."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thetahat import _checks, _dask, _native
from thetahat._types import Data
from thetahat.inputs import Features, Labels
from thetahat.inputs.text import listed
from thetahat.linear.base import LinearClassifier
from thetahat.linear.cluster_logistic import ClusterClassification, ClusterPaths
from thetahat.linear.covariance import CLASSICAL, read_cov_type
from thetahat.linear.logistic_inference import Information, examine
from thetahat.linear.logistic_solver import Classification, LogisticPaths, Solved, binary_problems
from thetahat.linear.path import Path, read_grid, stretches
from thetahat.linear.penalised import default_grid, penalty_shapes, read_limits
from thetahat.linear.report import Penalty
from thetahat.linear.summary import Summary

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks


class SeparationWarning(ConvergenceWarning):
    """Some columns predict a class perfectly, so the unpenalised estimate is infinite."""


class LogisticRegression(LinearClassifier):
    """Minimises ``mean log loss + (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖² / 2) / (C n)``.

    Two classes get one vector of coefficients, and more get a softmax. A y of several 0/1 columns
    gets a model for each.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength. ``np.inf`` gives maximum likelihood.
    l1_ratio : float, default=0.0
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
    standardize : bool, default=False
        Penalise the coefficients of the standardised columns. `coef_` stays in your units.
    penalty_factor : array of shape (features,) or dict of names, optional
        Multiplies each coefficient's penalty. 0 leaves it unpenalised.
    firth : bool, default=False
        Use Firth's penalty in place of `C`'s. For two classes; finite even under separation.
    cov_type : "nonrobust", "HC0", "HC1", "HC2" or "HC3", default="nonrobust"
        The standard errors of `summary`. The robust types are for two classes and no penalty.
    max_iter : int, default=200
    tol : float, default=1e-6
        The Newton decrement to reach, relative to the objective.
    warm_start : bool, default=False
        Start from the last fit.

    Attributes
    ----------
    classes_ : array
        With two classes, the second is the one whose odds are modelled.
    coef_ : array of shape (1, features) or (classes, features)
    intercept_ : array of shape (1,) or (classes,)
    newton_decrement_ : float
        How far the objective was estimated to be above its optimum, before the last step.
    n_iter_ : array of shape (1,) or (labels,)

    Examples
    --------
    >>> X, y = [[0.0], [0.0], [0.0], [1.0], [1.0], [1.0]], ["a", "a", "b", "a", "b", "b"]
    >>> LogisticRegression(C=np.inf).fit(X, y).predict_proba([[1.0]]).round(3)
    array([[0.333, 0.667]])
    """

    _information: tuple[Information, ...] = ()
    _firth = False

    def __init__(
        self,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        *,
        fit_intercept: bool = True,
        class_weight: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        firth: bool = False,
        cov_type: str = CLASSICAL,
        max_iter: int = 200,
        tol: float = 1e-6,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        firth = _checks.flag("firth", self.firth)
        strength = 1 / _checks.number("C", self.C, ends="(]")
        l1_ratio = _checks.fraction("l1_ratio", self.l1_ratio)
        limits = read_limits(self.tol, self.max_iter)
        if firth and strength not in (0, 1):
            raise ValueError(f"firth=True takes the place of the penalty C={self.C}. Leave C out.")
        strength *= not firth
        if _dask.is_lazy(X, y, sample_weight):
            blocks = _dask.read_table(X, y, sample_weight)
            return self._fit_cluster(blocks, strength, l1_ratio, limits)
        training = Classification.read(X, y, sample_weight)
        features, matrix, labels, _ = training
        if firth and len(labels.classes) > 2 and not labels.multilabel:
            raise ValueError(f"firth=True is for two classes, but y has {len(labels.classes)}.")
        cov_type = read_cov_type(self.cov_type)
        if cov_type != CLASSICAL and (strength or (labels.outputs > 1 and not labels.multilabel)):
            raise ValueError(
                f"cov_type={cov_type!r} is for two classes, with C=np.inf or firth=True."
            )
        shapes = self._shapes(features, strength, l1_ratio)
        start = self._last_fit(labels.outputs, matrix.shape[1])

        solved, information = [], []
        for k, problem in enumerate(binary_problems(labels)):
            weights = problem.weighted(self.class_weight, training.weights)
            paths = LogisticPaths(
                matrix, problem, [weights], self.fit_intercept, shapes, limits, firth=firth
            )
            if start:
                own = slice(k, k + 1) if labels.multilabel else slice(None)
                paths.warm_start(start[0][own], start[1][own])
            (one,) = paths.advance(np.array([[strength / training.total(weights)]]))
            if one.points.diverging:
                warn_of_separation(one.points.diverging, features.encoded_names())
            if strength == 0:
                one, own_information = examine(
                    one, matrix, problem, weights, self.fit_intercept, cov_type
                )
                information.append(own_information)
            solved.append(one)
        return self._commit(
            features,
            **fitted_attributes(solved, labels),
            _penalty=Penalty.mixed(strength, l1_ratio, self),
            _information=tuple(information),
            _firth=firth,
        )

    def _shapes(
        self, features: Features, strength: float, l1_ratio: float
    ) -> list[_native.PenaltyShape]:
        ratios = [l1_ratio * bool(strength)]
        return penalty_shapes(ratios, features, self.penalty_factor, self.standardize)

    def _fit_cluster(
        self, blocks: "Blocks", strength: float, l1_ratio: float, limits: _native.Limits
    ) -> Self:
        if self.firth or read_cov_type(self.cov_type) != CLASSICAL:
            raise _dask.unsupported("firth=True" if self.firth else f"cov_type={self.cov_type!r}")
        (shape,) = self._shapes(blocks.features, strength, l1_ratio)
        training = ClusterClassification(blocks, self.class_weight, self.standardize)
        paths = ClusterPaths(training, self.fit_intercept, shape, limits)
        if start := self._last_fit(training.labels.outputs, training.columns):
            paths.warm_start(*start)
        (solved,) = paths.advance(np.array([[strength / training.totals.sum()]]))
        if solved.points.diverging:
            warn_of_separation(solved.points.diverging, blocks.features.encoded_names())
        information: list[Information] = []
        if strength == 0:
            solved, *information = paths.examine(solved)
        return self._commit(
            blocks.features,
            **fitted_attributes([solved], training.labels),
            _penalty=Penalty.mixed(strength, l1_ratio, self),
            _information=tuple(information),
        )

    def _summarise(self, listing: Summary, target: int) -> Summary:
        if not self._information:
            return super()._summarise(listing, target)
        if self._firth:
            note = "This is Firth's estimate, the MAP under Jeffreys' prior, with Wald tests."
            listing = replace(listing, notes=[*listing.notes, note])
        return self._information[target].add_to(listing, self._has_intercept())


def fitted_attributes(solved: list[Solved], labels: Labels, point: int = 0) -> dict[str, Any]:
    return {
        "classes_": labels.classes,
        "_multilabel": labels.multilabel,
        "coef_": np.concatenate([each.coef[point] for each in solved]),
        "intercept_": np.concatenate([each.intercept[point] for each in solved]),
        "newton_decrement_": max(float(each.points.gap[point]) for each in solved),
        "n_iter_": np.array([max(each.points.iterations[point], 1) for each in solved]),
    }


def warn_of_separation(columns: list[int], names: list[str]) -> None:
    _checks.warn(
        f"The classes are separated along {listed([names[j] for j in columns])}, so those "
        "coefficients have no finite maximum-likelihood estimate and their values mean nothing. "
        "Use a penalty (a finite C), use firth=True, or drop or merge those columns.",
        SeparationWarning,
    )


def logistic_path(
    X: Data,
    y: Data,
    *,
    l1_ratio: float = 1.0,
    alphas: Any = 100,
    eps: float = 1e-3,
    sample_weight: Data = None,
    class_weight: Any = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: Any = None,
    max_iter: int = 200,
    tol: float = 1e-6,
    verbose: bool = False,
) -> Path:
    """Minimise ``mean log loss + alpha · penalty`` for many penalties, each from the one before.

    Parameters
    ----------
    alphas : int or array, default=100
        The penalties, or how many to spread down from the smallest that gives a null model.
    eps : float, default=1e-3
        The ratio of the smallest of those to the largest.
    verbose : bool, default=False
        Show a progress bar.

    The other parameters are those of `LogisticRegression`. `Path.predict` gives logits: of the
    second class, or with more than two, of each class in sorted order.
    """
    grid, limits = read_grid("alphas", alphas), read_limits(tol, max_iter)
    l1_ratio = _checks.fraction("l1_ratio", l1_ratio)
    cluster = None
    if _dask.is_lazy(X, y, sample_weight):
        blocks = _dask.read_table(X, y, sample_weight)
        cluster = ClusterClassification(blocks, class_weight, standardize)
        features, labels, scales = blocks.features, cluster.labels, cluster.scales
    else:
        features, matrix, labels, weights = training = Classification.read(X, y, sample_weight)
        if labels.multilabel:
            raise ValueError("logistic_path takes one label at a time, but y has several columns.")
        weights = labels.weighted(class_weight, weights)
        scales = training.scales(_checks.flag("standardize", standardize), weights)

    def start(ratio: float) -> LogisticPaths:
        shapes = penalty_shapes([ratio], features, penalty_factor, standardize)
        if cluster:
            return ClusterPaths(cluster, fit_intercept, shapes[0], limits)
        return LogisticPaths(matrix, labels, [weights], fit_intercept, shapes, limits)

    paths = start(l1_ratio)
    if isinstance(grid, int):
        # No L2 penalty gives a null model, so its grid starts where a thousandth of L1 would.
        largest = paths.largest_alpha() if l1_ratio else 1e3 * start(1.0).largest_alpha()
        grid = default_grid(largest, eps if l1_ratio else eps * 1e-3, grid, 1.0)
    parts = []
    for stretch in stretches(len(grid), verbose):
        ((coef, intercept, points),) = paths.advance(grid[None, stretch])
        if labels.outputs == 1:
            coef, intercept = coef[:, 0], intercept[:, 0]
        parts.append(Path(grid[stretch], coef, intercept, features, points.gap))
    if points.diverging:
        warn_of_separation(points.diverging, features.encoded_names())
    return Path.joined(parts, scales)
