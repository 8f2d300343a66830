"""Regression targets and sample weights."""

from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from thetahat import _checks, _native
from thetahat._types import Data, Floats
from thetahat.inputs.arrays import numeric_array


def require_target(y: Data) -> None:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")


def warn_of_column_vector() -> None:
    """In scikit-learn's words, which its estimator checks look for."""
    _checks.warn(
        "A column-vector y was passed when a 1d array was expected. Use y.ravel().",
        DataConversionWarning,
    )


def require_rows(name: str, found: int, rows: int) -> None:
    if found != rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {rows} rows "
            f"and {name} has {found}."
        )


def require_same_order(X: Data, **others: Data) -> None:
    """Refuse pandas objects that hold the rows of X in another order.

    Rows are paired by position, but a pandas user may expect them to be paired by label.
    """
    if type(X) is np.ndarray or not _has_index(X):
        return
    for name, other in others.items():
        if _has_index(other) and _is_reordering(other.index, X.index):
            raise ValueError(
                f"The index of {name} has the labels of X's index in another order. Pass "
                f"{name}.loc[X.index] to pair rows by label, or {name}.to_numpy() to pair them "
                "by position."
            )


def _has_index(values: Data) -> bool:
    pandas = get_pandas()
    return pandas is not None and isinstance(values, (pandas.Series, pandas.DataFrame))


def _is_reordering(index: Data, other: Data) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    # Common codes, since equal labels may differ in dtype and mixed labels can't be sorted.
    first, second = np.split(index.append(other).factorize()[0], 2)
    return not np.array_equal(first, second) and np.array_equal(np.sort(first), np.sort(second))


def read_targets(y: Data, rows: int) -> NDArray[Any]:
    """One column of targets or several. The kernels check the values."""
    require_target(y)
    if type(y) is not np.ndarray and sparse.issparse(y):
        raise TypeError("y must be dense, but is a sparse matrix. Use y.toarray().")
    targets = numeric_array(y, "y")
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(f"y must have shape (rows,) or (rows, targets), not {targets.shape}.")
    require_rows("y", len(targets), rows)
    return targets


def target_moments(targets: NDArray[Any], weights: Floats | None) -> tuple[Floats, Floats]:
    """The mean and variance of each target, which must be finite."""
    design = _native.dense_design(targets)
    design.label = "y"
    return _native.Dataset(design, targets, weights, True).mean_and_variance()


def read_weights(sample_weight: Data, rows: int) -> Floats | None:
    """Finite, non-negative weights that are not all zero, or None for equal weights."""
    if sample_weight is None:
        return None
    weights = numeric_array(sample_weight, "sample_weight")
    if weights.shape[1:] == (1,):
        weights = weights[:, 0]
    if weights.ndim > 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, got shape {weights.shape}.")
    weights = np.ascontiguousarray(weights if weights.ndim else np.full(rows, weights), np.float64)
    require_rows("sample_weight", len(weights), rows)
    lowest, highest = weights.min(), weights.max()
    if not 0 <= lowest <= highest < np.inf:
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise ValueError(
            f"sample_weight is {weights[row]} in row {row}. "
            "Weights must be finite and not negative."
        )
    if highest == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    if not 1e-100 <= highest <= 1e100:
        raise ValueError(
            f"The largest sample_weight is {highest:g}, but must lie between 1e-100 and 1e100. "
            "Rescale the weights."
        )
    return weights
