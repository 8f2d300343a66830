from collections.abc import Sequence
from enum import Enum
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from thetahat._types import Floats, Integers, Rows

_Matrix: TypeAlias = NDArray[Any] | Design

instruction_set: str
eigen_version: str

class TooLargeError(MemoryError, ValueError): ...

def thread_count() -> int: ...
def set_thread_count(count: int) -> None: ...
def require_memory(size: float, purpose: str) -> None: ...

# Data

class Design:
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def sparse(self) -> bool: ...
    label: str
    def read(self, rows: Rows | None = None) -> Floats: ...
    def require_finite(self) -> None: ...
    def set_names(self, names: Sequence[str], /) -> None: ...

def dense_design(values: NDArray[Any], /) -> Design: ...
def sparse_design(
    rows: int,
    cols: int,
    by_rows: bool,
    starts: NDArray[Any],
    positions: NDArray[Any],
    values: NDArray[Any],
    /,
) -> Design: ...

# Each column is float64 or float32 values, or int32 codes with the level to indicate.
def frame_design(columns: Sequence[tuple[NDArray[Any], int]], /) -> Design: ...
def selected_columns(base: _Matrix, columns: Integers, /) -> Design: ...
def polynomial_design(inputs: _Matrix, centre: Floats, scale: Floats, degree: int, /) -> Design: ...

class Moments:
    features: int
    targets: int
    count: int
    weight: float
    mean: Floats
    variance: Floats
    def __init__(self, state: dict[str, Any], /) -> None: ...
    def state(self) -> dict[str, Any]: ...
    squares: Floats
    resolution: Floats
    def cross(self) -> Floats: ...  # A row for each feature, and a column for each target too.
    def merged(self, other: Moments, /) -> Moments: ...
    def leading_features(self, count: int, /) -> Moments: ...

class Dataset:
    rows: int
    features: int
    targets: int
    fit_intercept: bool
    small: bool
    sparse: bool
    offsets: Floats
    def __init__(
        self, X: _Matrix, y: NDArray[Any], weights: Floats | None, fit_intercept: bool, /
    ) -> None: ...
    def reweighted(self, weights: Floats | None, /) -> Dataset: ...
    def mean_and_variance(self) -> tuple[Floats, Floats]: ...
    def moments(self, rows: Rows | None, extended: bool) -> Moments: ...

def batch_moments(data: Dataset, rows: Rows | None, /) -> Moments: ...
def suits_moments(data: Dataset, /) -> bool: ...

# Linear models. Row `penalty * targets + target` of a fit is one model.

class LinearFits:
    coef: Floats
    intercept: Floats
    def __init__(self, coef: Floats, intercept: Floats, /) -> None: ...
    def residual_squares(self, data: Dataset, rows: Rows | None = None) -> Floats: ...
    def residual_squares_from(self, moments: Moments, final: bool) -> Floats | None: ...

def predict(X: _Matrix, coef: Floats, intercept: Floats | float, /) -> Floats: ...
def unexplained_and_total(
    observed: NDArray[Any], predicted: Floats, weights: Floats | None, /
) -> tuple[list[float], list[float]]: ...

# Least squares and ridge

class RidgeFits(LinearFits):
    rank: int
    iterations: int
    error: float
    moments: Moments | None

class LeaveOneOut:
    squared_error: Floats
    training_error: Floats
    spread: Floats
    residuals: Floats
    def refit(self, alphas: Floats, /) -> LinearFits | None: ...

def fit_ridge(
    data: Dataset, alphas: Floats, standardize: bool, tol: float, max_iter: int, /
) -> RidgeFits: ...
def solve_ridge(
    moments: Moments, alphas: Floats, fit_intercept: bool, standardize: bool, final: bool, /
) -> RidgeFits | None: ...
def leave_one_out(
    data: Dataset, moments: Moments | None, alphas: Floats, standardize: bool, keep_rows: bool, /
) -> LeaveOneOut: ...

# Uncertainty. See cpp/linear/uncertainty.h.

class CovarianceRoot:
    root: Floats
    null_vectors: Floats
    log_determinant: float

def covariance_root(
    moments: Moments, alpha: float, fit_intercept: bool, final: bool, /
) -> CovarianceRoot | None: ...
def whitened_norms(X: _Matrix, centre: Floats, root: Floats, /) -> Floats: ...
def robust_meat(
    data: Dataset, centre: Floats, root: Floats, constant: float, residuals: Floats, power: float, /
) -> Floats: ...

# Penalised paths

class PenaltyShape:
    def __init__(
        self, l1_ratio: float, factors: Floats | None, standardize: bool, positive: bool, /
    ) -> None: ...

class Limits:
    tolerance: float
    max_iterations: int
    def __init__(self, tolerance: float, max_iterations: int, /) -> None: ...

class PathPoints:
    # Sparse rows, one for each point and output.
    starts: Integers
    features: Integers
    values: Floats
    intercepts: Floats
    # One entry for each point.
    loss: Floats
    validation: Floats
    gap: Floats
    iterations: Integers
    shortfall: float | None  # The largest gap of the points that did not converge.
    diverging: list[int]  # The features that have no finite optimum at the last point.
    def dense(self, features: int, first: int = 0, count: int | None = None) -> LinearFits: ...

class PathDriver:
    def __len__(self) -> int: ...
    def largest_alphas(self) -> Floats: ...
    def advance(self, alphas: Floats, /) -> list[PathPoints]: ...
    def warm_start(self, path: int, coef: Floats, intercept: Floats, /) -> None: ...

# Paths are ordered by set, then by shape, then by target.
def elastic_net_from_moments(
    sets: Sequence[Moments], fit_intercept: bool, shapes: list[PenaltyShape], limits: Limits, /
) -> PathDriver: ...
def elastic_net_from_rows(
    sets: Sequence[Dataset],
    validation: Sequence[Floats | None],
    shapes: list[PenaltyShape],
    limits: Limits,
    /,
) -> PathDriver: ...

# Logistic regression. A data set's target holds class numbers. `theta` is the flat form of a
# (1 + features) x outputs matrix, intercepts first, for the columns less their `offsets`.

def logistic_paths(
    sets: Sequence[Dataset],
    classes: int,
    shapes: list[PenaltyShape],
    firth: bool,
    limits: Limits,
    /,
) -> PathDriver: ...

class LogLoss:
    offsets: Floats
    def __init__(self, data: Dataset, classes: int, /) -> None: ...
    # The weighted mean loss, and its negative gradient.
    def evaluate(self, theta: Floats, /) -> tuple[float, Floats]: ...
    # At the theta that was evaluated last, from about `share` of the rows.
    def hessian(self, share: float = 1.0, rough: bool = False, exact: bool = True) -> Floats: ...

class Passes(Protocol):
    def evaluate(self, theta: Floats, /) -> tuple[float, Floats]: ...
    def hessian(self, theta: Floats, share: float, rough: bool, /) -> Floats: ...

def remote_logistic_path(
    passes: Passes,
    rows: int,
    fit_intercept: bool,
    class_totals: Floats,
    offsets: Floats,
    variance: Floats,
    shape: PenaltyShape,
    limits: Limits,
    /,
) -> PathDriver: ...
def log_losses(data: Dataset, classes: int, rows: Rows | None, fits: LinearFits, /) -> Floats: ...
def class_probabilities(logits: Floats, logarithms: bool, /) -> Floats: ...

# Stochastic gradient descent

class SgdOptions:
    logistic: bool
    l1: float
    l2: float
    rate: float
    horizon: float
    power: float
    weight_scale: float
    gains: Floats
    intercept_gain: float
    centres: Floats
    guarded: bool
    shuffle: bool
    seed: int
    average_from: float
    average_every: int

def sgd_epochs(
    outputs: Sequence[Dataset],
    rows: Rows | None,
    labels: Floats,
    options: SgdOptions,
    state: Floats,
    counts: Floats,
) -> Floats: ...

# Neural nets. `Network64` and `Trainer64` are the same in float64, for checking gradients.

class Loss(Enum):
    squared = ...
    logistic = ...
    softmax = ...
    gaussian = ...

class Examples:
    def __init__(
        self,
        x: _Matrix,
        y: NDArray[Any] | None = None,
        weights: Floats | None = None,
        weight_scale: float = 1.0,
        lengths: Integers | None = None,
        conditions: Integers | None = None,
    ) -> None: ...

class OptimizerSettings:
    rate: float
    l1: float
    l2: float
    def __init__(
        self,
        adam: bool,
        rate: float,
        momentum: float,
        nesterov: bool,
        beta_2: float,
        epsilon: float,
        l1: float,
        l2: float,
        clip_norm: float,
    ) -> None: ...

class Network:
    weight_count: int
    targets: int
    # For each layer: its output's shape, and its weights' offset, rows and columns.
    layout: list[tuple[tuple[int, ...], int, int, int]]
    # A layer that does not fit raises ValueError(what it needs, its position, the shape it got).
    def __init__(
        self, shape: tuple[int, ...], layers: Sequence[tuple[str, Sequence[float]]], loss: Loss, /
    ) -> None: ...
    def set_scaling(self, of_targets: bool, centre: Floats, factor: Floats, /) -> None: ...
    def predict(self, weights: NDArray[Any], X: _Matrix, /) -> Floats: ...
    def run(
        self, weights: NDArray[Any], examples: Examples, first: int, last: int, rows: Rows | None, /
    ) -> Floats: ...
    def total_loss(
        self, weights: NDArray[Any], examples: Examples, rows: Rows | None, seed: int, /
    ) -> float: ...

class Trainer:
    def __init__(self, net: Network, state: NDArray[Any], batch_size: int) -> None: ...
    # Returns the summed loss and the new count of steps.
    def epoch(
        self,
        examples: Examples,
        rows: Rows | None,
        shuffle: bool,
        seed: int,
        settings: OptimizerSettings,
        steps: int,
        /,
    ) -> tuple[float, int]: ...
    def gradient(self, examples: Examples, seed: int, /) -> tuple[float, NDArray[Any]]: ...

Network64 = Network
Trainer64 = Trainer

def summarize_channels(
    values: _Matrix, label: str, channels: int, weights: Floats | None, lengths: Integers | None, /
) -> tuple[Floats, Floats, Floats, Floats]: ...
