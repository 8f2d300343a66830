"""What all estimators on the neural-net engine share."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _native
from thetahat._base import Estimator
from thetahat._stopping import draw_seed, hold_out
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import read_weights, require_same_order
from thetahat.inputs.tensors import Tensor
from thetahat.nn.net import Net
from thetahat.nn.training import History, Rows, Session, Settings


class Batch(NamedTuple):
    """Rows with all that a net needs of them."""

    X: Tensor
    weights: Floats | None
    y: NDArray[Any] | None = None  # Flat rows, or None if the target is X.
    conditions: Integers | None = None
    strata: NDArray[Any] | None = None  # Classes, to hold out alike.

    def rows(self, net: Net, chosen: Integers | None = None) -> Rows:
        X, unit = self.X, 1.0 if self.weights is None else net.weight_unit
        examples = _native.Examples(
            X.matrix, self.y, self.weights, 1 / unit, X.lengths, self.conditions
        )
        count = X.rows if chosen is None else len(chosen)
        weight = (
            count
            if self.weights is None
            else self.weights[slice(None) if chosen is None else chosen].sum()
        )
        return Rows(net.kernel_for(X.shape), examples, chosen, count, float(weight) / unit)


class NetEstimator(Estimator):
    """Subclasses say how to read targets and what net to start from."""

    _net: Net
    _history: History

    def _targets(self, batch: Batch, y: Data, fitted: dict[str, Any]) -> Batch:
        """Add `y` to the batch. What is learned of it is in `fitted`, or is to be put there."""
        raise NotImplementedError

    def _new_net(self, batch: Batch, fitted: dict[str, Any], seed: int, *, partial: bool) -> Net:
        raise NotImplementedError

    def _scorer(self, batch: Batch, chosen: Integers | None) -> Callable[[Floats], float] | None:
        """What gives the score of those rows from the net's outputs."""
        return None

    def _read_tensor(self, X: Data, lengths: Data, *, known: bool, partial: bool = False) -> Tensor:
        table = known and len(self._net.shape) == 1
        return Tensor.read(X, lengths, self._features if table else None, self, keep_unused=partial)

    def _train(
        self,
        X: Data,
        y: Data,
        sample_weight: Data,
        lengths: Data = None,
        validation: tuple[Data, Data, Data] | None = None,
        *,
        partial: bool = False,
        **fitted: Any,
    ) -> Self:
        settings = Settings.read(vars(self))
        if partial and settings.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        resuming = (
            _checks.flag("warm_start", self.warm_start) or partial
        ) and self.__sklearn_is_fitted__()
        if resuming:
            fitted = {name: vars(self)[name] for name in self._fitted_names} | fitted
        require_same_order(X, y=y, sample_weight=sample_weight)
        tensor = self._read_tensor(X, lengths, known=resuming, partial=partial)
        batch = self._targets(Batch(tensor, read_weights(sample_weight, tensor.rows)), y, fitted)
        if resuming:
            features, net, history = self._features, self._net.copy(), deepcopy(self._history)
        else:
            features, history = tensor.features, History()
            net = self._new_net(batch, fitted, draw_seed(self.random_state), partial=partial)
            net.weight_unit = (
                1.0 if batch.weights is None else float(batch.weights[batch.weights > 0].mean())
            )

        # Rows without weight would only thin out the batches.
        trained = (
            None if batch.weights is None or batch.weights.all() else np.flatnonzero(batch.weights)
        )
        held, held_rows = None, None
        if validation:
            own = Tensor.read(
                validation[0], validation[2], features if len(net.shape) == 1 else None, self
            )
            held = self._targets(Batch(own, None), validation[1], fitted)
        elif settings.early_stopping:
            trained, held_rows = hold_out(
                tensor.rows, self.validation_fraction, net.seed, batch.weights, batch.strata
            )
            held = batch

        session = Session(net, history, settings, batch.rows(net, trained))
        if partial:
            session.epoch(len(history.losses))
            epochs = 1
        elif held:
            epochs = session.run(held.rows(net, held_rows), self._scorer(held, held_rows))
        else:
            epochs = session.run(None, None)
        fitted.pop("_features", None)
        return self._commit(
            features,
            **fitted | _curves(history) | {"_net": net, "_history": history, "n_iter_": epochs},
        )

    def __str__(self) -> str:
        return f"{self!r}\n{self._net.describe()}" if self.__sklearn_is_fitted__() else repr(self)

    def summary(self) -> str:
        """A table of the layers, their shapes and their numbers of parameters."""
        self._require_fitted()
        return self._net.describe()


def validation_set(
    X_val: Data, y_val: Data, lengths_val: Data, *, needs_y: bool = True
) -> tuple[Data, Data, Data] | None:
    if needs_y and (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    require_same_order(X_val, y_val=y_val)
    return None if X_val is None else (X_val, y_val, lengths_val)


def _curves(history: History) -> dict[str, Any]:
    losses, scores = history.validation_losses, history.validation_scores
    return {
        "loss_curve_": history.losses,
        "loss_": history.losses[-1],
        "best_loss_": min(history.losses),
        "t_": history.rows_seen,
        "validation_loss_curve_": losses or None,
        "validation_scores_": scores or None,
        "best_validation_score_": scores[int(np.argmin(losses))] if scores else None,
    }
