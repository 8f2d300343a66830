"""Tables, images and sequences, flattened to one row each."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat._types import Data, Integers
from thetahat.inputs.arrays import Matrix, numeric_array, read_matrix
from thetahat.inputs.features import Features
from thetahat.inputs.targets import require_rows


class Tensor(NamedTuple):
    """`shape` is that of one row. Sequences may have `lengths`, past which they are ignored."""

    features: Features
    matrix: Matrix
    shape: tuple[int, ...]
    lengths: Integers | None

    @classmethod
    def read(
        cls,
        X: Data,
        lengths: Data,
        known: Features | None,
        reader: object,
        *,
        keep_unused: bool = False,
    ) -> "Tensor":
        """A table must have the `known` columns, if there are any."""
        if is_list_of_arrays(X, 2):
            if lengths is not None and list(lengths) != [len(each) for each in X]:
                X = numeric_array(X, "X")
            else:
                X, lengths = pad(X, "X")
        if len(getattr(X, "shape", ())) <= 2:
            if lengths is not None:
                raise ValueError("lengths is for sequences, but X is not (rows, steps, features).")
            features, matrix = (
                (known, known.read(X, reader))
                if known
                else Features.learn(X, keep_unused=keep_unused)
            )
            return cls(features, matrix, matrix.shape[1:], None)
        array = numeric_array(X, "X")
        if array.size == 0:
            raise ValueError(f"X must not be empty, but has shape {array.shape}.")
        matrix = read_matrix(array.reshape(len(array), -1))
        return cls(
            Features(array.shape[1]), matrix, array.shape[1:], _read_lengths(lengths, array.shape)
        )

    @property
    def rows(self) -> int:
        return self.matrix.shape[0]

    def valid_steps(self) -> NDArray[np.bool_]:
        """Which steps of each sequence are real."""
        lengths = np.full(self.rows, self.shape[0]) if self.lengths is None else self.lengths
        return np.arange(self.shape[0]) < lengths[:, None]


def is_list_of_arrays(values: Data, dimensions: int) -> bool:
    listed = isinstance(values, list | tuple) or (
        getattr(values, "dtype", None) == np.object_ and values.ndim == 1
    )
    return listed and len(values) > 0 and np.ndim(next(iter(values))) >= dimensions


def pad(sequences: Data, name: str) -> tuple[NDArray[Any], Integers | None]:
    """One array as long as the longest, and the lengths if they differ. The last step is repeated."""
    arrays = [np.asarray(each) for each in sequences]
    lengths = np.array([len(each) for each in arrays])
    if len({each.shape[1:] for each in arrays}) > 1 or lengths.min() == 0:
        raise ValueError(f"The items of {name} must not be empty, and may differ only in length.")
    steps = np.arange(lengths.max())
    padded = np.stack([each[steps.clip(max=len(each) - 1)] for each in arrays])
    return padded, lengths if np.ptp(lengths) else None


def _read_lengths(lengths: Data, shape: tuple[int, ...]) -> Integers | None:
    if lengths is None:
        return None
    listed = np.asarray(lengths)
    if len(shape) != 3 or listed.ndim != 1 or listed.dtype.kind not in "iu":
        raise ValueError(
            "lengths must be one integer for each sequence of X (rows, steps, features)."
        )
    require_rows("lengths", len(listed), shape[0])
    if (wrong := np.flatnonzero((listed < 1) | (listed > shape[1]))).size:
        raise ValueError(
            f"lengths is {listed[wrong[0]]} in row {wrong[0]}, but must be from 1 to {shape[1]}."
        )
    return np.ascontiguousarray(listed, np.int64)
