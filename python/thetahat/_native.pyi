from collections.abc import Sequence
from typing import Any, TypeAlias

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
def polynomial_design(
    inputs: _Matrix, centre: Floats, scale: Floats, factors: Integers, /
) -> Design: ...

class Moments:
    features: int
    targets: int
    count: int
    weight: float
    mean: Floats
    variance: Floats
    def __init__(self, state: dict[str, Any], /) -> None: ...
    def state(self) -> dict[str, Any]: ...
    def cross(self) -> Floats: ...
    def merged(self, other: Moments, /) -> Moments: ...
    def leading_features(self, count: int, /) -> Moments: ...

class Dataset:
    rows: int
    features: int
    targets: int
    fit_intercept: bool
    small: bool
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

def fit_ridge(
    data: Dataset, alphas: Floats, standardize: bool, tol: float, max_iter: int, /
) -> RidgeFits: ...
def solve_ridge(
    moments: Moments, alphas: Floats, fit_intercept: bool, standardize: bool, final: bool, /
) -> RidgeFits | None: ...
def leave_one_out(
    data: Dataset, moments: Moments | None, alphas: Floats, standardize: bool, keep_rows: bool, /
) -> LeaveOneOut: ...
