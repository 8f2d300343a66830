"""Tables, images and sequences, flattened to one row each."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetahat import _native
from thetahat._types import Data, Integers
from thetahat.inputs.arrays import Matrix, numeric_array, read_matrix
from thetahat.inputs.features import Features
from thetahat.inputs.frames import as_frame
from thetahat.inputs.targets import require_rows, require_target
from thetahat.inputs.text import listed


class Tensor(NamedTuple):
    """`shape` is that of one row. Sequences may have `lengths`, past which they are ignored."""

    features: Features
    matrix: Matrix
    shape: tuple[int, ...]
    lengths: Integers | None
    step_names: tuple[str, ...] | None = None  # The columns, if the sequences were data frames.

    @classmethod
    def read(
        cls,
        X: Data,
        lengths: Data,
        known: Features | None,
        reader: object,
        *,
        keep_unused: bool = False,
        step_names: tuple[str, ...] | None = None,
    ) -> "Tensor":
        """A table must have the `known` columns, and sequences in frames the `step_names`."""
        if _is_list_of_arrays(X, 2):
            X, step_names = _matched_by_name(X, step_names)
            X, found = _pad(X, "X")
            if found is not None and X.ndim > 3:
                raise ValueError("The images of X differ in height. Bring them to one size.")
            if lengths is None:
                lengths = found
            elif found is not None:
                _require_no_shorter("X", found, _read_lengths(lengths, X.shape))
        elif _is_list_of_arrays(X, 1) and len({np.size(row) for row in X}) > 1:
            raise ValueError(
                "The rows of X differ in length. If they are sequences of one feature, give each "
                "the shape (steps, 1)."
            )
        if len(getattr(X, "shape", ())) <= 2:
            if lengths is not None:
                raise ValueError("lengths is for sequences, but X is not (rows, steps, features).")
            if known:
                features, matrix = known, known.read(X, reader)
            else:
                features, matrix = Features.learn(X, keep_unused=keep_unused)
            return cls(features, matrix, matrix.shape[1:], None)
        array = numeric_array(X, "X")
        if array.size == 0:
            raise ValueError(f"X must not be empty, but has shape {array.shape}.")
        matrix = _flattened(array)
        lengths = None if lengths is None else _read_lengths(lengths, array.shape)
        return cls(Features(array.shape[1]), matrix, array.shape[1:], lengths, step_names)

    @property
    def rows(self) -> int:
        return int(self.matrix.shape[0])

    def valid_steps(self) -> NDArray[np.bool_]:
        """Which steps of each sequence are real."""
        lengths = np.full(self.rows, self.shape[0]) if self.lengths is None else self.lengths
        return np.arange(self.shape[0]) < lengths[:, None]

    def step_targets(self, y: Data) -> NDArray[Any]:
        """A target for each step of these sequences: (rows, steps) or (rows, steps, targets)."""
        require_target(y)
        values, found = _pad(y, "y") if _is_list_of_arrays(y, 1) else (_plain(y, "y"), None)
        if values.ndim not in (2, 3) or values.shape[1] != self.shape[0]:
            raise ValueError(
                f"The output layer gets all {self.shape[0]} steps, so y needs a target for each, "
                f"but has shape {values.shape}. For one target, end the layers with "
                "return_sequences=False or Flatten()."
            )
        require_rows("y", len(values), self.rows)
        if found is not None:
            _require_no_shorter("y", found, self.valid_steps().sum(axis=1))
        return values


def _flattened(array: NDArray[Any]) -> Matrix:
    """Floats whose axes are stored in another order, as with channels first, are not copied."""
    axes = sorted(range(1, array.ndim), key=lambda axis: -array.strides[axis])
    if axes == sorted(axes) or array.dtype == np.uint8:
        return read_matrix(array.reshape(len(array), -1))
    stored = array.transpose(0, *axes)
    places = np.arange(stored[0].size).reshape(stored.shape[1:]).transpose(np.argsort(axes))
    return _native.selected_columns(read_matrix(stored.reshape(len(array), -1)), places.ravel())


def _is_list_of_arrays(values: Data, dimensions: int) -> bool:
    is_list = isinstance(values, list | tuple) or (
        getattr(values, "dtype", None) == np.object_ and values.ndim == 1
    )
    return is_list and len(values) > 0 and np.ndim(next(iter(values))) >= dimensions


def _matched_by_name(
    sequences: Data, names: tuple[str, ...] | None
) -> tuple[list[Data], tuple[str, ...] | None]:
    """Data frames get the columns `names`, which default to those of the first."""
    matched = list(sequences)
    for k, sequence in enumerate(matched):
        frame = None if isinstance(sequence, np.ndarray | list) else as_frame(sequence)
        if frame is None or frame.numbered:
            continue
        names = names or frame.names
        if frame.names == names:
            continue
        if sorted(frame.names) != sorted(set(names)):
            raise ValueError(
                f"X[{k}] has the columns {listed(frame.names)}, but needs {listed(names)}. "
                "Select or rename them."
            )
        matched[k] = np.asarray(sequence)[:, [frame.names.index(name) for name in names]]
    return matched, names


def _plain(values: Data, name: str) -> NDArray[Any]:
    """`np.asarray` would uncover masked values, which `numeric_array` refuses."""
    return numeric_array(values, name) if np.ma.is_masked(values) else np.asarray(values)


def _pad(sequences: Data, name: str) -> tuple[NDArray[Any], Integers | None]:
    """One array, filled by repeating last steps, and the lengths if they differ."""
    arrays = [_plain(each, f"{name}[{k}]") for k, each in enumerate(sequences)]
    lengths = np.array([len(each) if each.ndim else 0 for each in arrays])
    if len({each.shape[1:] for each in arrays}) > 1 or lengths.min() == 0:
        raise ValueError(f"The items of {name} must not be empty, and may differ only in length.")
    steps = np.arange(lengths.max())
    padded = np.stack([each[steps.clip(max=len(each) - 1)] for each in arrays])
    return padded, lengths if np.ptp(lengths) else None


def _require_no_shorter(name: str, found: Integers, needed: Integers) -> None:
    if (short := np.flatnonzero(found < needed)).size:
        row = short[0]
        raise ValueError(f"{name} has {found[row]} steps in row {row}, but needs {needed[row]}.")


def _read_lengths(lengths: Data, shape: tuple[int, ...]) -> Integers:
    steps = np.asarray(lengths)
    if len(shape) != 3 or steps.ndim != 1 or steps.dtype.kind not in "iu":
        raise ValueError(
            "lengths must be one integer for each sequence of X (rows, steps, features)."
        )
    require_rows("lengths", len(steps), shape[0])
    if (wrong := np.flatnonzero((steps < 1) | (steps > shape[1]))).size:
        raise ValueError(
            f"lengths is {steps[wrong[0]]} in row {wrong[0]}, but must be from 1 to {shape[1]}."
        )
    return np.ascontiguousarray(steps, np.int64)
