"""Linear models by stochastic gradient descent."""

import math
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Self

from thetahat import _checks, _dask
from thetahat._base import independent_probabilities
from thetahat._stopping import (
    Plateau,
    Trend,
    draw_seed,
    hold_out,
    read_fraction,
    warn_of_epoch_limit,
)
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import Features, Labels, Matrix, read_weights, require_same_order
from thetahat.linear.base import LinearClassifier, LinearModel, LinearRegressor
from thetahat.linear.cluster_descent import classification_on_blocks, regression_on_blocks
from thetahat.linear.descent import Descent, Epochs, Schedule

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks


class _Stochastic(LinearModel):
    _descent: Descent

    def _begin(
        self, X: Data, y: Data, sample_weight: Data, *, partial: bool
    ) -> tuple[Features, Matrix, Floats | None]:
        require_same_order(X, y=y, sample_weight=sample_weight)
        if partial and self.__sklearn_is_fitted__():
            features, matrix = self._features, self._read(X)
        else:
            features, matrix = Features.learn(X, keep_unused=partial)
        return features, matrix, read_weights(sample_weight, matrix.shape[0])

    def _blocks(self, X: Data, y: Data, sample_weight: Data, *, partial: bool) -> "Blocks":
        """Refuses what it can before the first pass."""
        if partial or _checks.flag("early_stopping", self.early_stopping):
            raise _dask.unsupported("partial_fit" if partial else "early_stopping=True")
        Schedule.read(self.get_params(deep=False))
        return _dask.read_table(X, y, sample_weight)

    def _train(self, epochs: Epochs, *, partial: bool, classes: Any = None) -> dict[str, Any]:
        """Run one epoch, or a whole fit, on a copy of the state."""
        early_stopping = _checks.flag("early_stopping", self.early_stopping)
        fraction = read_fraction(self.validation_fraction)
        if partial and early_stopping:
            raise ValueError("early_stopping should be False with partial_fit.")
        schedule = Schedule.read(self.get_params(deep=False))
        if partial and self.__sklearn_is_fitted__():
            descent = deepcopy(self._descent)
            if descent.shape != epochs.shape:
                raise ValueError(
                    f"partial_fit got {epochs.shape[0]} outputs after {descent.shape[0]}."
                )
        else:
            start = None if partial else self._last_fit(*epochs.shape)
            descent = Descent.start(epochs, schedule, draw_seed(self.random_state), start)
        descent.learn_scales(epochs)
        if partial:
            epochs.run(descent, schedule, None)
            count = 1
        else:
            split = None
            if early_stopping:
                split = hold_out(epochs.rows, fraction, descent.seed, epochs.weights, classes)
            count = self._run_to_plateau(epochs, descent, schedule, split)
        coef, intercept = descent.model()
        return {
            "coef_": coef,
            "intercept_": intercept,
            "n_iter_": count,
            "t_": descent.steps + 1,
            "_descent": descent,
        }

    def _run_to_plateau(
        self,
        epochs: Epochs,
        descent: Descent,
        schedule: Schedule,
        split: tuple[Integers, Integers] | None,
    ) -> int:
        limit = _checks.integer("max_iter", self.max_iter)
        tol = None if self.tol is None else _checks.number("tol", self.tol)
        patience = _checks.integer("n_iter_no_change", self.n_iter_no_change)
        kept, held_out = split or (None, None)
        settling = tol is not None and schedule.kind == "auto" and not split
        if settling:
            # Steps that fall with time would die out before they had crossed a flat valley.
            schedule = schedule._replace(power=0.0)
        # The tolerance is relative, to have no units: to the loss, and to this once that is tiny.
        floor = 1e-3 * epochs.null_loss()
        plateau, trend, last_plateau = Plateau(patience), Trend(patience), math.inf
        for epoch in range(1, limit + 1):  # noqa: B007
            loss = descent.loss = epochs.run(descent, schedule, kept)
            if split:
                loss = epochs.loss(*descent.model(), held_out)
            elif settling:
                loss += schedule.penalty(descent.model()[0])
            if tol is None or not (trend if settling else plateau).reached(
                loss, tol * (loss + floor)
            ):
                continue
            if settling:
                # Long steps are noisy, and are cut short on extreme rows, which biases the fit. It
                # has settled only once shorter ones change nothing.
                coef, intercept = descent.model()
                loss = epochs.loss(coef, intercept, None) + schedule.penalty(coef)
                if abs(loss - last_plateau) <= tol * (loss + floor):
                    break
                last_plateau, trend = loss, Trend(patience)
            elif schedule.kind != "adaptive" or descent.slowdown > 1e4:
                break
            descent.slowdown, plateau.idle = 5 * descent.slowdown, 0
        else:
            if tol is not None:
                warn_of_epoch_limit(limit, loss)
        descent.slowdown = 1.0  # A stream that follows may bring new data.
        epochs.require_stable(descent.loss, schedule, 1e3)
        return epoch


class SGDRegressor(LinearRegressor, _Stochastic):
    """Minimises ``mean squared error / 2 + alpha · penalty`` one row at a time.

    Parameters
    ----------
    loss : "squared_error"
    penalty : "l2", "l1", "elasticnet" or None, default="l2"
    alpha : float, default=1e-4
    l1_ratio : float, default=0.15
        The L1 share of the "elasticnet" penalty.
    fit_intercept : bool, default=True
    max_iter : int, default=1000
        The most epochs. With ``tol=None``, exactly this many.
    tol : float or None, default=1e-3
        A plateau is `n_iter_no_change` epochs in a row that lower the loss by less than this share
        of it. "auto" watches the trend of the objective, shortens its steps at each plateau, and
        stops once two agree.
    shuffle : bool, default=True
    random_state : int or RandomState, optional
    learning_rate : "auto", "constant", "optimal", "invscaling" or "adaptive", default="auto"
        "auto" gives each column a step that suits its scale, and reports the mean of the last
        half epoch's iterates. The others are scikit-learn's schedules, on the raw columns.
    eta0 : float, optional
        Their first step, 0.01 by default. With "auto", giving it selects "invscaling".
    power_t : float, default=0.25
    early_stopping : bool, default=False
        Watch the loss of a held-out `validation_fraction` of the rows.
    validation_fraction : float, default=0.1
    n_iter_no_change : int, default=5
    warm_start : bool, default=False
    average : bool or int, default=False
        Report the mean of all iterates, or of those from that step on.

    Attributes
    ----------
    coef_ : array of shape (features,)
    intercept_ : array of shape (1,)
    n_iter_ : int
    t_ : float
        One more than the steps taken.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float | None = None,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        return self._fit(X, y, sample_weight, partial=False)

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Take one epoch over these rows, going on from the last call."""
        return self._fit(X, y, sample_weight, partial=True)

    def _fit(self, X: Data, y: Data, sample_weight: Data, *, partial: bool) -> Self:
        _checks.choice("loss", self.loss, ["squared_error"])
        epochs: Epochs
        if _dask.is_lazy(X, y, sample_weight):
            blocks = self._blocks(X, y, sample_weight, partial=partial)
            features, epochs = blocks.features, regression_on_blocks(blocks, self.fit_intercept)
        else:
            features, matrix, weights = self._begin(X, y, sample_weight, partial=partial)
            epochs = Epochs.of_targets(matrix, y, weights, self.fit_intercept)
        fitted = self._train(epochs, partial=partial)
        if epochs.shape[0] == 1:
            fitted["coef_"] = fitted["coef_"][0]
        return self._commit(features, **fitted)


class SGDClassifier(LinearClassifier, _Stochastic):
    """Minimises ``mean log loss + alpha · penalty`` one row at a time.

    More than two classes are each fitted against the rest.

    Parameters
    ----------
    loss : "log_loss"
    class_weight : dict or "balanced", optional

    The other parameters are those of `SGDRegressor`.

    Attributes
    ----------
    classes_, coef_, intercept_
        As in `LogisticRegression`.
    n_iter_, t_
        As in `SGDRegressor`.
    """

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        penalty: str | None = "l2",
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float | None = None,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to the rows of X."""
        return self._fit(X, y, None, sample_weight, partial=False)

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Take one epoch over these rows. The first call must list all `classes`."""
        return self._fit(X, y, self._stream_classes(classes), sample_weight, partial=True)

    def _fit(self, X: Data, y: Data, classes: Data, sample_weight: Data, *, partial: bool) -> Self:
        _checks.choice("loss", self.loss, ["log_loss"])
        epochs: Epochs
        if _dask.is_lazy(X, y, sample_weight):
            blocks = self._blocks(X, y, sample_weight, partial=partial)
            features = blocks.features
            labels, epochs = classification_on_blocks(blocks, self.class_weight, self.fit_intercept)
        else:
            features, matrix, weights = self._begin(X, y, sample_weight, partial=partial)
            labels = Labels.read(y, matrix.shape[0], classes)
            if partial and self.__sklearn_is_fitted__() and labels.multilabel != self._multilabel:
                raise ValueError("y must have as many columns as in the first call to partial_fit.")
            weights = labels.weighted(self.class_weight, weights)
            epochs = Epochs.of_labels(matrix, labels, weights, self.fit_intercept)
        fitted = self._train(
            epochs, partial=partial, classes=None if labels.multilabel else labels.codes
        )
        return self._commit(
            features, **fitted, classes_=labels.classes, _multilabel=labels.multilabel
        )

    def _probabilities(self, logits: Floats, *, logarithms: bool) -> Floats:
        if logits.shape[1] > 1 and not self._multilabel:
            logits = independent_probabilities(logits, logarithms=True)  # To be scaled to sum to 1.
        return super()._probabilities(logits, logarithms=logarithms)
