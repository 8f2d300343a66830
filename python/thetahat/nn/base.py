"""What all estimators on the neural-net engine share."""

from copy import copy
from typing import Any, NamedTuple, Self

from sklearn.base import is_regressor

from thetahat import _checks, _dask, plots
from thetahat._base import Estimator
from thetahat._dask.block import Block
from thetahat._dask.surveys import survey_classes, survey_for_streaming
from thetahat._stopping import draw_seed, hold_out
from thetahat._types import Data
from thetahat.inputs import read_weights, require_same_order
from thetahat.inputs.targets import require_target
from thetahat.inputs.tensors import Tensor
from thetahat.nn.batch import Batch, Rows
from thetahat.nn.cluster import Reader, Stream, made_up_rows
from thetahat.nn.layers import Spec
from thetahat.nn.net import Net, Shape
from thetahat.nn.scaling import Channels
from thetahat.nn.training import History, Scorer, Session, Settings, blaming_validation


class Given(NamedTuple):
    """A set of rows as the user passed it."""

    X: Data
    y: Data = None
    sample_weight: Data = None
    lengths: Data = None


class NetEstimator(Estimator):
    """Subclasses say how to read targets and what net to start from.

    Training works on a draft, a copy of the estimator, whose attributes the methods below set
    freely. The estimator takes them over once all has gone well.
    """

    _net: Net
    _history: History
    _row_shape: Shape
    _step_names: tuple[str, ...] | None = None
    _has_classes = False

    def _learn_targets(self, X: Tensor, y: Data, classes: Data) -> None:
        """Note the classes or the shape of the first targets, which later ones must match."""

    def _with_targets(self, batch: Batch, y: Data) -> Batch:
        raise NotImplementedError

    def _specs(self) -> list[Spec]:
        """All the layers that the parameters and the targets call for."""
        raise NotImplementedError

    def _parameters_of(self, specs: list[Spec]) -> dict[str, Any]:
        """The parameters for which `_specs` gives these layers."""
        raise NotImplementedError

    def _new_net(self, batch: Batch, seed: int, *, more_to_come: bool) -> Net:
        raise NotImplementedError

    def _scorer(self, batch: Batch) -> Scorer | None:
        """What gives the score of the batch from the net's outputs."""
        return None

    def _check_row_shape(self, shape: Shape) -> None:
        """Refuse rows that this kind of estimator can never take."""

    def _read_tensor(self, X: Data, lengths: Data = None) -> Tensor:
        self._require_fitted()
        _dask.refuse("This method", X, lengths)
        columns = self._features if len(self._row_shape) == 1 else None
        tensor = Tensor.read(X, lengths, columns, self, step_names=self._step_names)
        self._check_row_shape(tensor.shape)
        return tensor

    def _read_batch(self, given: Given) -> Batch:
        return self._batch_of(self._read_tensor(given.X, given.lengths), given)

    def _read_held(self, validation: Given) -> Batch:
        with blaming_validation():
            return self._read_batch(validation)

    def _batch_of(self, X: Tensor, given: Given) -> Batch:
        _dask.refuse("This method", *given)
        require_same_order(given.X, y=given.y, sample_weight=given.sample_weight)
        return self._with_targets(Batch(X, read_weights(given.sample_weight, X.rows)), given.y)

    def _train(
        self,
        given: Given,
        validation: Given | None = None,
        *,
        partial: bool = False,
        classes: Data = None,
    ) -> Self:
        settings = Settings.read(vars(self))
        if partial and settings.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        continuing = _checks.flag("warm_start", self.warm_start) or partial

        _dask.refuse("A validation set", *validation or ())
        draft, resuming = copy(self), continuing and self.__sklearn_is_fitted__()
        if _dask.is_lazy(*given):
            _check_for_blocks(given, validation, settings, partial=partial)
            stream = draft._stream(given, resuming=resuming)
            draft._run_session(stream, validation and draft._read_held(validation), settings)
            return self._adopt(draft)
        if resuming:
            draft._resume()
            batch = draft._read_batch(given)
        else:
            batch = draft._start(given, classes, more_to_come=continuing)
        draft._run(batch, validation, settings, one_epoch=partial)
        return self._adopt(draft)

    def _start(self, given: Given, classes: Data, *, more_to_come: bool) -> Batch:
        X = Tensor.read(given.X, given.lengths, None, self, keep_unused=more_to_come)
        self._learn_shapes(X, given.y, classes)
        batch = self._batch_of(X, given)
        self._net = self._new_net(batch, draw_seed(self.random_state), more_to_come=more_to_come)
        self._net.weight_unit = batch.mean_weight()
        return batch

    def _learn_shapes(self, X: Tensor, y: Data, classes: Data) -> None:
        for name in vars(self).get("_fitted_names", ()):
            delattr(self, name)
        self._check_row_shape(X.shape)
        self._features, self._row_shape, self._history = X.features, X.shape, History()
        if X.step_names:
            self._step_names = X.step_names
        self._learn_targets(X, y, classes)

    def _stream(self, given: Given, *, resuming: bool) -> Stream:
        """As `_start` or `_resume`, for Dask collections. The scaling is that of all their rows."""
        if self.__sklearn_tags__().target_tags.required:
            require_target(given.y)
        blocks, classes, factors = _dask.read(*given[:3]), None, None
        if self._has_classes:
            classes, factors = survey_classes(blocks, getattr(self, "class_weight", None))
        if factors:
            self.class_weight = factors
        X, y = made_up_rows(blocks, classes)
        if resuming:
            self._resume()
        else:
            self._learn_shapes(X, y, classes)
        targets = self.n_outputs_ if is_regressor(self) else 1
        reader = Reader(self._read_block, classes, factors, targets)
        size, spreads, _ = survey_for_streaming(blocks, reader.overview)
        weight = spreads["X"].weight
        if not resuming:
            known = {name: Channels(*spread[1:]) for name, spread in spreads.items()}
            batch = self._with_targets(Batch(X, known=known), y)
            seed = draw_seed(self.random_state)
            self._net = self._new_net(batch, seed, more_to_come=self.warm_start)
            self._net.weight_unit = weight / size
        return Stream(blocks, reader, self._net, size, weight / self._net.weight_unit)

    def _read_block(self, block: Block) -> Batch:
        given = Given(block.X, block.y, block.weights)
        # Until there is a net, what it would be checked against is not known.
        if "_net" in vars(self):
            return self._read_batch(given)
        return self._batch_of(self._read_tensor(block.X), given)

    def _changes(self) -> list[str]:
        """What keeps training from going on with the fitted net."""
        fitted, asked = self._net.specs, self._specs()
        if [spec[:2] for spec in fitted] == [spec[:2] for spec in asked]:
            return []
        before, now = self._parameters_of(fitted), self._parameters_of(asked)
        return [
            f"{name} has changed from {value!r} to {now[name]!r}"
            for name, value in before.items()
            if name in now and now[name] != value
        ] or ["the layers have changed"]

    def _resume(self) -> None:
        if changes := self._changes():
            raise ValueError(
                f"Training can't go on from the last fit, as {' and '.join(changes)}. "
                "Undo that, or call fit with warm_start=False."
            )
        self._net, self._history = self._net.copy(), self._history.copy()

    def _run(
        self, batch: Batch, validation: Given | None, settings: Settings, *, one_epoch: bool
    ) -> None:
        net, batch, held = self._net, batch.without_weightless_rows(), None
        if validation:
            held = self._read_held(validation)
        elif settings.early_stopping:
            split = hold_out(
                batch.X.rows, settings.validation_fraction, net.seed, batch.weights, batch.strata
            )
            batch, held = (batch._replace(chosen=rows) for rows in split)
        self._run_session(batch.rows(net), held, settings, one_epoch=one_epoch)

    def _run_session(
        self,
        rows: Rows | Stream,
        held: Batch | None,
        settings: Settings,
        *,
        one_epoch: bool = False,
    ) -> None:
        session = Session(self._net, self._history, settings, rows)
        if one_epoch:
            session.epoch(len(self._history.losses))
            self.n_iter_ = 1
        elif held:
            self.n_iter_ = session.run(held.rows(self._net), self._scorer(held))
        else:
            self.n_iter_ = session.run()

    def _adopt(self, draft: Self) -> Self:
        parameters = vars(self).keys() - vars(self).get("_fitted_names", ())
        learned = {name: value for name, value in vars(draft).items() if name not in parameters}
        return self._commit(learned.pop("_features"), **learned | draft._history.attributes())

    def __str__(self) -> str:
        return f"{self!r}\n{self.summary()}" if self.__sklearn_is_fitted__() else repr(self)

    def summary(self) -> str:
        """A table of the layers, their shapes and their numbers of parameters."""
        self._require_fitted()
        return self._net.describe()

    def plot_loss(self, ax: plots.Axes = None) -> plots.Axes:
        """Draw the training loss of each epoch, and the validation loss if there is one."""
        self._require_fitted()
        return plots.plot_loss(self.loss_curve_, self.validation_loss_curve_, ax)


def _check_for_blocks(
    given: Given, validation: Given | None, settings: Settings, *, partial: bool
) -> None:
    if partial or given.lengths is not None:
        raise _dask.unsupported("partial_fit" if partial else "lengths")
    if settings.early_stopping and not validation:
        raise _dask.unsupported("Holding out rows", "For early stopping, pass X_val in memory.")


def validation_set(X_val: Data, y_val: Data, lengths_val: Data = None) -> Given | None:
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    if X_val is None and lengths_val is not None:
        raise ValueError("lengths_val describes X_val, which was not given.")
    return None if X_val is None else Given(X_val, y_val, lengths=lengths_val)
