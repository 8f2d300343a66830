"""Logistic regression with its penalty chosen by cross-validation."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from thetahat import _checks, _dask, _native
from thetahat._types import Data, Floats
from thetahat.inputs import Folds, Labels, require_same_order
from thetahat.linear import selection
from thetahat.linear.base import LinearClassifier
from thetahat.linear.logistic import LogisticRegression, fitted_attributes
from thetahat.linear.logistic_solver import Classification, LogisticPaths, Solved, binary_problems
from thetahat.linear.path import Trace, read_grid, read_penalties
from thetahat.linear.penalised import penalty_shapes, read_l1_ratios, read_limits
from thetahat.linear.report import Penalty
from thetahat.linear.selection import Curve
from thetahat.linear.validated import CrossValidatedPath, Validation

_LOG_LOSS = (None, "neg_log_loss")


class LogisticRegressionCV(CrossValidatedPath, LinearClassifier):
    """`LogisticRegression`, with `C` and `l1_ratio` chosen by cross-validation.

    Parameters
    ----------
    Cs : int or array, default=10
        The values of `C` to try, or how many to spread from 1e-4 to 1e4. That default grid is
        moved for columns in large or tiny units, and extended while the error is still falling.
    l1_ratios : float or list of float, default=(0.0,)
    cv : int, splitter, index pairs or a fold number for each row, default=5
        An integer gives stratified folds. Held-out rows of a class that their fold's training rows
        lack say nothing about `C`, and are not scored.
    scoring : str or callable, default="neg_log_loss"
    rule : "min" or "1se", default="min"
        Take the best score, or the smallest `C` within one standard error of it.
    refit : bool, default=True
        Fit all rows at the chosen `C`. Otherwise, average each fold's best model.
    verbose : bool, default=False
        Show a progress bar.

    The other parameters are those of `LogisticRegression`.

    Attributes
    ----------
    classes_, coef_, intercept_, newton_decrement_
        As in `LogisticRegression`.
    C_, C_min_, C_1se_, l1_ratio_ : float
        The `C` used, the choice of either rule, and the ratio used.
    Cs_, l1_ratios_ : arrays
    scores_, train_log_loss_, n_iter_ : arrays of shape (folds, ratios, Cs)
    coefs_paths_ : array of shape (folds, ratios, Cs, outputs, features + 1)
        Each fold's models, with the intercept last if there is one.
    alpha_, alpha_min_, alpha_1se_, alphas_
        The same choices as penalties of `logistic_path`: one over `C` times the total weight.
    """

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = (0.0,),
        cv: Any = None,
        scoring: Any = "neg_log_loss",
        rule: str = "min",
        refit: bool = True,
        fit_intercept: bool = True,
        class_weight: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        max_iter: int = 200,
        tol: float = 1e-6,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Choose the penalty, and fit all rows with it. `groups` goes to the splitter."""
        _dask.refuse("LogisticRegressionCV", X, y, sample_weight, groups, self.cv)
        rule = _checks.choice("rule", self.rule, selection.RULES)
        refit = _checks.flag("refit", self.refit)
        given = read_grid("Cs", self.Cs, allow_zero=False)
        ratios = read_l1_ratios("l1_ratios", self.l1_ratios)
        training = Classification.read(X, y, sample_weight)
        default = isinstance(given, int)
        Cs = self._starting_grid(given, training, ratios)
        labels = training.labels
        folds = Folds.read(self.cv, X, labels.codes, groups, len(labels.codes), stratified=True)
        searches = [
            _Search(self, X, training, problem, folds, ratios)
            for problem in binary_problems(labels)
        ]
        curves, best = self._compare(searches, Cs, len(ratios), extend=default)
        curve = curves[best]
        chosen = curve.choose(rule)
        tried = np.concatenate([np.sort(Cs), 1 / curve.grid[len(Cs) :]])
        asked = np.arange(len(tried)) if default else np.searchsorted(tried, Cs)

        # These lead with (folds, ratios, Cs). Models and iterations have all rows as fold 0.
        scores = -np.stack([each.validation for each in curves]).transpose(2, 0, 1)
        losses = np.stack([each.training for each in curves]).transpose(2, 0, 1)
        models = np.concatenate([search.models() for search in searches], axis=3)
        iterations = np.max([search.iterations() for search in searches], axis=0)

        whole, point = zip(*(search.whole(best, chosen) for search in searches), strict=True)
        fitted = fitted_attributes(list(whole), labels, point[0])
        fitted.update(C_=tried[chosen], l1_ratio_=ratios[best], n_iter_=iterations[1:, :, asked])
        if not refit:
            fitted.update(_mean_of_best(models[1:], scores, tried, ratios))
        total = searches[0].totals[0]
        for name, strength in selection.chosen_alphas(curve, rule).items():
            fitted[name] = strength / total
        scales = training.scales(self.standardize, training.weights)
        return self._commit(
            training.features,
            **fitted,
            _penalty=Penalty.mixed(1 / fitted["C_"], fitted["l1_ratio_"], self),
            _validation=self._labelled(replace(curve, grid=tried)),
            _trace=Trace.of(tried, models[0, best, ..., :-1], scales),
            C_min_=tried[curve.choose("min")],
            C_1se_=tried[curve.choose("1se")],
            Cs_=tried[asked],
            alphas_=curve.grid / total,
            l1_ratios_=np.array(ratios),
            scores_=scores[:, :, asked],
            train_log_loss_=losses[:, :, asked],
            coefs_paths_=models[1:, :, asked, :, : None if self.fit_intercept else -1],
        )

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The metric that `scoring` names, or accuracy under the default."""
        if self.scoring in _LOG_LOSS:
            return super().score(X, y, sample_weight)
        _dask.refuse("score", X, y, sample_weight)
        require_same_order(X, y=y, sample_weight=sample_weight)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self._require_fitted()
        scorer = selection.read_scorer(self.scoring, None if self._multilabel else self.classes_)
        if self.classes_.dtype.kind in "biuf" and (labels := np.asarray(y)).dtype == object:
            y = np.array(labels.tolist())  # The metrics refuse numbers that are held as objects.
        return float(scorer(self, X, y, **weights))

    def _starting_grid(
        self, given: int | Floats, training: Classification, ratios: list[float]
    ) -> Floats:
        if not isinstance(given, int):
            return read_penalties("Cs", self.Cs)
        Cs = np.logspace(-4, 4, given)
        if _checks.flag("standardize", self.standardize):
            return Cs
        spreads = selection.column_spreads(training.variances(training.weights))
        Cs *= _unit(np.log10(spreads), ratios)
        rows, columns = training.X.shape
        narrow = selection.narrow_spread(spreads, tall=rows > columns)
        # The C n at which such a column starts to count, against an L1 or an L2 penalty.
        needed = max(10 * max(ratios) / narrow, (1 - min(ratios)) / narrow**2)
        factor = needed / (float(Cs[-1]) * training.total(training.weights))
        (strengths,) = selection.lengthened([1 / Cs], factor)
        return np.concatenate([Cs, 1 / strengths[given:]])

    def _compare(
        self, searches: list["_Search"], Cs: Floats, ratios: int, extend: bool
    ) -> tuple[list[Curve], int]:
        """Each ratio's errors against 1 / C, averaged over the labels, and which ratio is best."""

        def evaluate(grids: list[Floats]) -> list[Curve]:
            errors = np.mean([search.errors(grids[0]) for search in searches], axis=0)
            return [Curve.of_folds(grids[0], *pair) for pair in zip(*errors, strict=True)]

        grids = [1 / np.sort(Cs)] * ratios
        return selection.search(evaluate, grids, extend=extend, name="Cs", verbose=self.verbose)

    def _labelled(self, curve: Curve) -> Validation:
        if self.scoring in _LOG_LOSS:
            return Validation(curve, "C", "log loss")
        return Validation.scored(curve, "C", self.scoring)


def _mean_of_best(
    models: Floats, scores: Floats, Cs: Floats, ratios: list[float]
) -> dict[str, Any]:
    """The average of each fold's best model, over the folds that could be scored."""
    scored = np.flatnonzero(~np.isnan(scores).all(axis=(1, 2)))
    best = np.nanargmax(scores[scored].reshape(len(scored), -1), axis=1)
    ratio, position = np.divmod(best, len(Cs))
    mean = models[scored, ratio, position].mean(axis=0)
    return {
        "coef_": mean[:, :-1],
        "intercept_": mean[:, -1],
        "C_": Cs[position].mean(),
        "l1_ratio_": np.take(ratios, ratio).mean(),
    }


def _unit(decades: Floats, ratios: list[float]) -> float:
    """The power of ten that moves the default grid of C to the columns' units. Usually 1."""
    # An L1 penalty scales with the columns, and an L2 with their squares. The stronger one counts.
    if (typical := decades[(len(decades) - 1) // 2]) >= 1:
        return 10.0 ** -(int(typical) * (1 if min(ratios) > 0 else 2))
    if decades[-1] <= -2:
        return 10.0 ** -(int(decades[-1]) * (1 if min(ratios) == 1 else 2))
    return 1.0


class _Search:
    """The paths of all rows and of each fold, for one set of labels."""

    def __init__(
        self,
        model: LogisticRegressionCV,
        X: Data,
        training: Classification,
        labels: Labels,
        folds: Folds,
        ratios: list[float],
    ) -> None:
        self._X, self._labels, self._ratios = training.X, labels, len(ratios)
        self._given_X, self._features = X, training.features
        weights = labels.weighted(model.class_weight, training.weights)
        kept = [kept for kept, _ in folds.weights(weights)]
        codes = labels.codes.astype(np.intp)
        self._held_out = [
            held_out * (labels.totals(own) > 0)[codes]
            for own, (_, held_out) in zip(kept, folds.weights(training.weights), strict=True)
        ]
        if not any(map(np.any, self._held_out)):
            raise ValueError(
                "Every fold holds out only classes that its training rows lack, so none can be "
                "scored. Use stratified or shuffled folds."
            )
        self.totals = np.array([training.total(each) for each in (weights, *kept)])
        shapes = penalty_shapes(ratios, training.features, model.penalty_factor, model.standardize)
        limits = read_limits(model.tol, model.max_iter)
        self._paths = LogisticPaths(
            self._X, labels, [weights, *kept], model.fit_intercept, shapes, limits
        )
        by_log_loss = model.scoring in _LOG_LOSS
        self._scorer = None if by_log_loss else selection.read_scorer(model.scoring, labels.classes)
        self._stretches: list[list[Solved]] = []

    def errors(self, strengths: Floats) -> Floats:
        """Validation errors and training log losses: shape (2, ratios, penalties, folds)."""
        solved = self._paths.advance(strengths / np.repeat(self.totals, self._ratios)[:, None])
        self._stretches.append(solved)
        errors = [
            (self._validate(each, self._held_out[k // self._ratios]), each.points.loss)
            for k, each in enumerate(solved[self._ratios :])
        ]
        return np.reshape(errors, (-1, self._ratios, 2, len(strengths))).transpose(2, 1, 3, 0)

    def _validate(self, solved: Solved, weights: Floats) -> Floats:
        labels, rows = self._labels, np.flatnonzero(weights)
        if not rows.size:
            return np.full(len(solved.coef), np.nan)
        if self._scorer is None:
            coef = solved.coef.reshape(solved.intercept.size, -1)
            fits = _native.LinearFits(coef, solved.intercept.ravel())
            data = _native.Dataset(self._X, labels.codes, weights, True)
            return _native.log_losses(data, len(labels.classes), rows, fits) / float(weights.sum())
        models = (
            LogisticRegression()._commit(
                self._features, **fitted_attributes([solved], labels, point)
            )
            for point in range(len(solved.coef))
        )
        observed = labels.classes[labels.codes[rows].astype(np.intp)]
        own = None if (weights[rows] == 1).all() else weights[rows]
        return selection.fold_losses(self._scorer, models, self._given_X, observed, rows, own)

    def whole(self, ratio: int, point: int) -> tuple[Solved, int]:
        """The stretch of the path of all rows that holds `point`, and its position there."""
        stretch, point = selection.locate([len(each[0].coef) for each in self._stretches], point)
        return self._stretches[stretch][ratio], point

    def models(self) -> Floats:
        """Shape (1 + folds, ratios, penalties, outputs, features + 1)."""
        return self._gathered(
            lambda each: np.concatenate([each.coef, each.intercept[..., None]], axis=2)
        )

    def iterations(self) -> Floats:
        return self._gathered(lambda each: np.maximum(each.points.iterations, 1))

    def _gathered(self, part: Any) -> Floats:
        joined = np.concatenate(
            [[part(each) for each in solved] for solved in self._stretches], axis=1
        )
        return joined.reshape(-1, self._ratios, *joined.shape[1:])
