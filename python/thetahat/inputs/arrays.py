"""Arrays, lists and sparse matrices."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from thetahat import _native
from thetahat._types import Data

# What the kernels take. A plain array needs no wrapping, which keeps small calls quick.
Matrix: TypeAlias = NDArray[Any] | _native.Design

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_READ_IN_PLACE = frozenset([*_FLOATS, np.dtype(np.uint8)])


def is_plain(X: Data) -> bool:
    """Whether the kernels can read `X` as it is."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype in _READ_IN_PLACE
        and X.size > 0
        and X.flags.aligned
    )


def read_matrix(X: Data) -> Matrix:
    """`X` as the kernels take it. They check its values in the pass that they make anyway."""
    if is_plain(X):
        return X  # type: ignore[no-any-return]
    if sparse.issparse(X):
        return _read_sparse(X)
    if hasattr(type(X), "to_frame"):
        raise ValueError("X must have two dimensions, but is a Series. Pass X.to_frame().")
    array = numeric_array(X, "X")
    if array.ndim != 2 or array.size == 0:
        check_array(array, ensure_all_finite=False)  # Raises the error that users know.
    return array


def as_design(matrix: Matrix) -> _native.Design:
    return _native.dense_design(matrix) if isinstance(matrix, np.ndarray) else matrix


def numeric_array(values: Data, name: str) -> NDArray[Any]:
    """An aligned array of any shape, in a dtype that the kernels read."""
    if np.ma.is_masked(values):
        row = np.argwhere(np.atleast_1d(values.mask))[0, 0]
        raise ValueError(f"Input {name} is masked in row {row}. Drop the row or fill in the value.")
    array = np.asarray(values)
    if array.dtype == np.bool_:
        return array.view(np.uint8)
    if array.dtype in _READ_IN_PLACE and array.flags.aligned:
        return array
    _refuse_unless_real(array, name)
    try:
        return float_array(array)
    except (TypeError, ValueError):
        _refuse_first_non_number(array, name)
        raise


def float_array(array: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """Aligned float64, or float32 for floats no finer than that. Copied only if it must be."""
    if array.dtype in _FLOATS and array.flags.aligned:
        return array
    narrow = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    return array.astype(np.float32 if narrow else np.float64)


def _refuse_first_non_number(array: NDArray[Any], name: str) -> None:
    for index, value in np.ndenumerate(np.atleast_1d(array)):
        try:
            np.float64(value).item()
        except (TypeError, ValueError) as error:
            place = f"row {index[0]}" + (f", column {index[1]}" if len(index) == 2 else "")
            raise type(error)(
                f"Input {name} must hold numbers, but has {value!r} in {place} ({error}). "
                + _advice(value, name)
            ) from None


def _advice(value: object, name: str) -> str:
    if not isinstance(value, str):
        return "Replace the value or drop the row."
    if name == "X":
        return "Convert it, or pass a data frame to have text columns encoded."
    return "Convert it, or use a classifier to predict labels." if name == "y" else "Convert it."


def _refuse_unless_real(values: Data, name: str) -> None:
    dtype = values.dtype
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but {name} has dtype {dtype}.")
    if dtype.kind in "UT":
        _refuse_first_non_number(values.astype(object), name)
    if dtype.kind not in "biufO":
        raise ValueError(
            f"Input {name} must hold numbers, but has dtype {dtype}. Convert it first."
        )


def _read_sparse(X: Data) -> _native.Design:
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have at least one row and one column, but has shape {X.shape}.")
    _refuse_unless_real(X, "X")
    if X.format not in ("csr", "csc"):
        X = _rebuilt(X).tocsr()
    values = X.data if X.data.dtype in _FLOATS else X.data.astype(np.float64)
    starts, positions, values = (
        np.require(a, requirements=("C", "A")) for a in (X.indptr, X.indices, values)
    )
    return _native.sparse_design(
        X.shape[0], X.shape[1], X.format == "csr", starts, positions, values
    )


def _rebuilt(X: Data) -> Data:
    """SciPy checks indices when it builds a matrix, but trusts them when it converts one."""
    try:
        if X.format == "coo":
            return sparse.coo_array((X.data, (X.row, X.col)), shape=X.shape)
        if X.format == "bsr":
            X = sparse.bsr_array((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
            if (np.diff(X.indptr.astype(np.int64)) < 0).any():
                raise ValueError("its indptr falls")
    except ValueError as error:
        raise ValueError(f"The sparse matrix is damaged: {error}. Build it again.") from None
    return X
