"""The forms that a frame's column takes, whichever library held it, and their design matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from thetahat import _native
from thetahat.inputs.arrays import as_design, read_matrix


class SparseNumbers(NamedTuple):
    """A column that is zero except at `positions`."""

    positions: NDArray[Any]
    values: NDArray[Any]


class Indicator(NamedTuple):
    """One column of a one-hot encoding, never written out: 1 where `codes` equals `level`."""

    codes: NDArray[np.int32]
    level: int


class Coded(NamedTuple):
    """Row i holds `values[codes[i]]`, or is missing if its code is -1.

    `declared` says that the user made the column categorical. Only then may values be unused.
    """

    codes: NDArray[Any]
    values: list[Any]
    declared: bool

    def used(self) -> NDArray[np.bool_]:
        used = np.zeros(len(self.values), dtype=np.bool_)
        used[self.codes] = True
        return used

    def locate(self, value: object) -> str:
        """The value and its first row, for a message."""
        return f"{value!r} in row {np.argmax(self.codes == self.values.index(value))}"


Numbers: TypeAlias = NDArray[np.floating[Any]] | SparseNumbers
Encoded: TypeAlias = Numbers | Indicator


def design_of(columns: Sequence[Encoded], rows: int) -> _native.Design:
    """A design that reads the columns in place, or a sparse one if most of them are sparse."""
    if 2 * list(map(type, columns)).count(SparseNumbers) > len(columns):
        positions, values = zip(*map(_as_sparse, columns), strict=True)
        starts = np.cumsum([0, *map(len, positions)])
        parts = np.concatenate(values), np.concatenate(positions), starts
        return as_design(read_matrix(sparse.csc_array(parts, shape=(rows, len(columns)))))
    return _native.frame_design([_as_buffer(column, rows) for column in columns])


def _as_buffer(column: Encoded, rows: int) -> tuple[NDArray[Any], int]:
    if isinstance(column, np.ndarray):
        return column, 0
    if isinstance(column, Indicator):
        return column
    dense = np.zeros(rows, column.values.dtype)
    dense[column.positions] = column.values
    return dense, 0


def _as_sparse(column: Encoded) -> SparseNumbers:
    if isinstance(column, SparseNumbers):
        return column
    if isinstance(column, Indicator):
        column = (column.codes == column.level).astype(np.float64)
    positions = np.flatnonzero(column)
    return SparseNumbers(positions, column[positions])
