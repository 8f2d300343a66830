"""Logistic regression on a Dask collection: Newton's method here, its passes on the workers."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _native
from thetahat._dask.block import Block
from thetahat._dask.surveys import Spread, Tally, read_labels, require_one_label
from thetahat._types import Floats
from thetahat.inputs import Labels, as_design
from thetahat.linear.digest import KEPT_FEATURES
from thetahat.linear.logistic_inference import (
    MOST_SOFTMAX_PARAMETERS,
    Information,
    curvature_data,
    whitened_information,
)
from thetahat.linear.logistic_solver import LogisticPaths, Solved, codes_among, present_classes
from thetahat.linear.streaming import solve_final

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks

# The first pass brings back this many rows a column, within a limit on their values, to start from.
_SAMPLE_ROWS_PER_COLUMN, _SAMPLE_VALUES = 200, 4_000_000


class _Survey(NamedTuple):
    """The classes of all rows, and a sample of them with weights that make up for the rest."""

    rows: int
    tally: Tally
    samples: list[tuple[Floats, NDArray[Any], Floats]]

    @classmethod
    def of(cls, wanted: int, block: Block) -> "_Survey":
        tally, design = Tally.of(block), as_design(block.matrix())
        count = min(wanted, block.rows)
        chosen = np.sort(np.random.default_rng(0).choice(block.rows, count, replace=False))
        if not np.isfinite(values := design.read(chosen)).all():
            design.require_finite()
        weights = np.ones(count) if block.weights is None else block.weights[chosen]
        sample = values, np.ravel(block.y)[chosen], weights * block.rows / count
        return cls(block.rows, tally, [sample])

    def merged(self, other: "_Survey") -> "_Survey":
        tally = self.tally.merged(other.tally)
        return _Survey(self.rows + other.rows, tally, self.samples + other.samples)


class ClusterClassification:
    """What a first pass finds, and with `standardize` a second. `labels` has a row a class."""

    def __init__(self, blocks: "Blocks", class_weight: Any, standardize: Any) -> None:
        require_one_label(blocks)
        standardize = _checks.flag("standardize", standardize)
        self.blocks, (self.columns,) = blocks, blocks.row_shape
        wanted = min(_SAMPLE_ROWS_PER_COLUMN * self.columns + 1000, _SAMPLE_VALUES // self.columns)
        measure = partial(_Survey.of, wanted // len(blocks) + 1)
        self.rows, tally, samples = blocks.reduce(measure, _Survey.merged)
        self.sample = [np.concatenate(parts) for parts in zip(*samples, strict=True)]
        self.labels, (self.totals, factors) = tally.labels(), tally.weighted(class_weight)
        self.reader = _Reader(
            self.labels.classes, factors, present_classes(self.labels, self.totals)
        )
        self.scales: Floats | None = None
        if standardize:
            self.scales = np.sqrt(blocks.reduce(self.reader.spread, Spread.merged).variance)


class _Reader(NamedTuple):
    """Runs on the workers. Its methods give None for a block that has no weight left."""

    classes: NDArray[Any]
    factors: dict[Any, float] | None
    present: Any  # The classes that have weight, or None if all do.
    fit_intercept: bool = True

    @property
    def class_count(self) -> int:
        return len(self.classes if self.present is None else self.present)

    def spread(self, block: Block) -> Spread | None:
        if (found := read_labels(block, self.classes, self.factors)) is None:
            return None
        matrix = block.matrix()
        return Spread.of(matrix, "X", matrix.shape[1], found[1])

    def sums(
        self, offsets: Floats, theta: Floats, hessian: tuple[Any, ...] | None, block: Block
    ) -> list[Any] | None:
        """The loss, the slopes and perhaps the Hessian, each times the block's weight."""
        if (found := read_labels(block, self.classes, self.factors)) is None:
            return None
        labels, weights = found
        codes = codes_among(self.present, labels.codes)
        data = _native.Dataset(block.matrix(), codes, weights, self.fit_intercept)
        loss = _native.LogLoss(data, self.class_count)
        # The kernel centres the block on its own offsets, which only moves the intercepts.
        shift, own = loss.offsets - offsets, theta.reshape(len(offsets) + 1, -1).copy()
        own[0] += shift @ own[1:]
        value, slopes = loss.evaluate(own.ravel())
        results: list[Any] = [value, _moved(slopes, shift)]
        if hessian:
            results.append(_moved(_moved(loss.hessian(*hessian), shift).T, shift))
        weight = block.rows if weights is None else weights.sum()
        return [weight * result for result in results]

    def curvature(self, coef: Floats, intercept: Floats, block: Block) -> list[Any] | None:
        if (found := read_labels(block, self.classes, self.factors)) is None:
            return None
        data, own, _ = curvature_data(coef, intercept, block.matrix(), *found, self.fit_intercept)
        weights = found[1]
        log_likelihood = own.sum() if weights is None else weights @ own
        return [_native.batch_moments(data, None), log_likelihood, weights is not None]


def _moved(values: Floats, shift: Floats) -> Floats:
    """Derivatives along the first axis, for columns that are larger by `shift`."""
    by_column = values.reshape(len(shift) + 1, -1)
    return np.asarray(by_column + np.outer(np.r_[0, shift], by_column[0])).reshape(values.shape)


def _added(first: Any, second: Any) -> Any:
    return [a + b for a, b in zip(first, second, strict=True)]


def _merged_curvatures(first: Any, second: Any) -> Any:
    return [first[0].merged(second[0]), *_added(first[1:], second[1:])]


class _Passes:
    """What Newton's method asks for."""

    def __init__(self, training: ClusterClassification, reader: _Reader, offsets: Floats) -> None:
        self._blocks, self._rows = training.blocks, training.rows
        self._total = training.totals.sum()
        self._reader, self._offsets, self._started = reader, offsets, False
        self._spare: tuple[float, Floats] | None = None

    def evaluate(self, theta: Floats, /) -> tuple[float, Floats]:
        """The first call is always followed by one for a Hessian, which so shares its pass."""
        if self._started:
            loss, slopes = self.run(theta, None)
            self._spare = None
        else:
            # About an evaluation's work, a little more than in memory, as passes are dearer.
            share = min(max(25 / len(theta), (1000 + 10 * len(theta)) / self._rows), 1)
            loss, slopes, hessian = self.run(theta, (share, share < 0.5, False))
            self._started, self._spare = True, (share, hessian)
        return loss, slopes

    def hessian(self, theta: Floats, share: float, rough: bool, /) -> Floats:
        spare, self._spare = self._spare, None
        if spare and 2 * spare[0] >= share:
            return spare[1]
        return np.asarray(self.run(theta, (share, rough, False))[2])

    def run(self, theta: Floats, hessian: tuple[float, bool, bool] | None) -> list[Any]:
        """`hessian` holds the arguments of `LogLoss.hessian`."""
        measure = partial(self._reader.sums, self._offsets, np.array(theta), hessian)
        return [each / self._total for each in self._blocks.reduce(measure, _added)]


class ClusterPaths(LogisticPaths):
    """One path, whose passes run on the workers."""

    def __init__(
        self,
        training: ClusterClassification,
        fit_intercept: Any,
        shape: _native.PenaltyShape,
        limits: _native.Limits,
    ) -> None:
        fit_intercept = _checks.flag("fit_intercept", fit_intercept)
        self._outputs, self._features = training.labels.outputs, training.columns
        self._training, self._shape, self._limits, self._cold = training, shape, limits, True
        self._reader = reader = training.reader._replace(fit_intercept=fit_intercept)
        values = training.sample[0]
        # Any point amid the rows will do, as long as it is exact for a constant column.
        self._offsets = np.quantile(values[:: len(values) // 500 + 1], 0.5, axis=0, method="lower")
        self._offsets *= fit_intercept
        self._passes = _Passes(training, reader, self._offsets)
        driver = _native.remote_logistic_path(
            self._passes,
            training.rows,
            fit_intercept,
            training.totals[training.totals > 0],
            self._offsets,
            np.ones(self._features) if training.scales is None else training.scales**2,
            shape,
            limits,
        )
        self._groups = [(driver, reader.present)]

    def warm_start(self, coef: Floats, intercept: Floats) -> None:
        self._cold = False
        super().warm_start(coef, intercept)

    def advance(self, alphas: Floats) -> list[Solved]:
        if self._cold and alphas.size == 1:
            self._start_from_sample(alphas)
        self._cold = False
        return super().advance(alphas)

    def _start_from_sample(self, alphas: Floats) -> None:
        (values, y, weights), reader = self._training.sample, self._reader
        labels = Labels.read(y, len(y), reader.classes)
        factors = np.array(list(reader.factors.values())) if reader.factors else 1
        if not (labels.totals(weights) * factors).all():
            return
        weighted = labels.weighted(reader.factors, weights)
        data = _native.Dataset(values, labels.codes, weighted, reader.fit_intercept)
        rough = _native.Limits(1e-3, 15)
        driver = _native.logistic_paths([data], reader.class_count, [self._shape], False, rough)
        (points,) = driver.advance(alphas)
        if points.shortfall is None and not points.diverging:
            fits = points.dense(self._features)
            self.warm_start(fits.coef, fits.intercept)

    def examine(self, solved: Solved) -> tuple[Solved, Information]:
        """As `logistic_inference.examine`, in one more pass, or two for a softmax."""
        reader, coef, intercept = self._reader, solved.coef[0], solved.intercept[0]
        measure = partial(reader.curvature, coef, intercept)
        moments, log_likelihood, weighted = self._training.blocks.reduce(
            measure, _merged_curvatures
        )
        separated, others = tuple(solved.points.diverging), len(reader.classes) - 1
        information = Information(
            others,
            float(log_likelihood),
            float(self._training.totals.sum()),
            bool(weighted),
            separated,
        )
        fits = solve_final(moments, np.zeros(1), reader.fit_intercept)
        if fits.rank < self._features and not separated:
            solved = solved._replace(coef=fits.coef[None], intercept=fits.intercept[None])
        if self._features > KEPT_FEATURES:
            return solved, information
        information = information._replace(moments=moments)
        small = (self._features + 1) * others <= MOST_SOFTMAX_PARAMETERS
        if others > 1 and small and not separated and reader.present is None:
            theta = np.vstack([intercept + coef @ self._offsets, coef.T]).ravel()
            hessian = self._passes.run(theta, (1.0, False, True))[2]
            softmax = whitened_information(hessian, self._offsets, moments, reader.fit_intercept)
            information = information._replace(softmax=softmax)
        return solved, information
