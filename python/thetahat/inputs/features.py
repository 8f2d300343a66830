"""What a model remembers of its training columns, to read later data in the same way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from thetahat import _checks, _native
from thetahat._types import Data
from thetahat.inputs.arrays import Matrix, as_design, read_matrix
from thetahat.inputs.columns import Encoded, design_of
from thetahat.inputs.encoding import Level, Levels, learn_column, read_column
from thetahat.inputs.frames import Frame, as_frame
from thetahat.inputs.text import listed, nearest


class Features(NamedTuple):
    """The columns of X, as plain data that JSON can hold.

    `names` is None unless they came from a data frame. `levels` is None unless a column is
    categorical. It then has an entry for each column: its levels, the baseline first, or None.
    """

    columns: int
    names: tuple[str, ...] | None = None
    levels: tuple[Levels, ...] | None = None

    @classmethod
    def learn(cls, X: Data, *, keep_unused: bool = False) -> tuple["Features", Matrix]:
        """`keep_unused` keeps declared categories that no row has, for when more rows follow."""
        frame = None if type(X) is np.ndarray else as_frame(X)
        if frame is None:
            matrix = read_matrix(X)
            return cls(matrix.shape[1]), matrix
        _require_cells(frame)
        _require_distinct(frame.names)
        count = len(frame.names)
        features = cls(count, None if frame.numbered else frame.names)
        if (block := frame.block()) is not None:
            return features, features._named(read_matrix(block))
        levels, parts = zip(
            *(learn_column(frame, j, keep_unused) for j in range(count)), strict=True
        )
        if any(levels):
            features = cls(count, frame.names, levels)
        return features, features._design(parts, frame.rows)

    def read(self, X: Data, reader: object) -> Matrix:
        """New data with these columns, for the estimator `reader`."""
        frame = None if type(X) is np.ndarray else as_frame(X)
        if frame is not None:
            return self._read_frame(frame, type(reader).__name__)
        if self.names is not None:
            self._allow_unnamed(type(reader).__name__)
        matrix = read_matrix(X)
        if matrix.shape[1] != self.columns:
            raise self._wrong_count(matrix.shape[1], type(reader).__name__)
        return matrix

    def encoded_names(self) -> list[str]:
        """A name for each column of the matrix that the kernels see, such as "League[N]"."""
        names = list(self.names or (f"x{j}" for j in range(self.columns)))
        if self.levels is None:
            return names
        encoded = []
        for name, levels in zip(names, self.levels, strict=True):
            encoded += [name] if levels is None else [f"{name}[{level}]" for level in levels[1:]]
        return encoded

    def baselines(self) -> dict[str, Level]:
        """For each categorical column, the level that the others are compared with."""
        pairs = zip(self.names or (), self.levels or (), strict=False)
        return {name: levels[0] for name, levels in pairs if levels}

    def _read_frame(self, frame: Frame, reader: str) -> Matrix:
        _require_cells(frame)
        positions = self._positions(frame, reader)
        in_order = positions == range(len(frame.names))
        if in_order and self.levels is None and (block := frame.block()) is not None:
            return self._named(read_matrix(block))
        pairs = zip(positions, self.levels or [None] * self.columns, strict=True)
        return self._design((read_column(frame, j, levels) for j, levels in pairs), frame.rows)

    def _positions(self, frame: Frame, reader: str) -> Sequence[int]:
        """Where the frame has each of the columns."""
        if frame.names == self.names:
            return range(self.columns)
        if self.names is None:
            if not frame.numbered:
                _checks.warn(
                    f"X has feature names, but {reader} was fitted without feature names. "
                    "Columns are taken in order."
                )
        elif frame.numbered and not set(self.names) <= set(frame.names):
            self._allow_unnamed(reader)
        else:
            return _find(self.names, frame.names, reader)
        if len(frame.names) != self.columns:
            raise self._wrong_count(len(frame.names), reader)
        return range(self.columns)

    def _allow_unnamed(self, reader: str) -> None:
        if self.levels is not None:
            raise ValueError(
                f"X has no column names, but {reader} was fitted on a data frame and must encode "
                f"{_columns(list(self.baselines()))}. Pass a data frame with the same columns."
            )
        _checks.warn(
            f"X does not have valid feature names, but {reader} was fitted with feature names. "
            "Columns are taken in order."
        )

    def _wrong_count(self, found: int, reader: str) -> ValueError:
        return ValueError(
            f"X has {found} features, but {reader} is expecting {self.columns} features as input."
        )

    def _design(self, parts: Iterable[Sequence[Encoded]], rows: int) -> _native.Design:
        columns = [column for part in parts for column in part]
        if not columns:
            raise ValueError(
                f"X has nothing to fit: there is only one level in {_columns(self.names or ())}. "
                "Add a column that varies."
            )
        return self._named(design_of(columns, rows))

    def _named(self, matrix: Matrix) -> _native.Design:
        """With names, the kernels say which column has a NaN or an infinity."""
        design = as_design(matrix)
        if self.names is not None:
            design.set_names(self.encoded_names())
        return design


def _find(wanted: Sequence[str], present: Sequence[str], reader: str) -> list[int]:
    needed = set(wanted)
    _require_distinct([name for name in present if name in needed])
    position = {name: j for j, name in enumerate(present)}
    if missing := [name for name in wanted if name not in position]:
        near = nearest(missing[0], (name for name in present if name not in needed))
        raise ValueError(
            f"X lacks {_columns(missing)}, which {reader} was fitted with. Add or rename columns."
            + ("" if near is None else f" Is {missing[0]!r} now called {near!r}?")
        )
    return [position[name] for name in wanted]


def _require_cells(frame: Frame) -> None:
    if not (frame.rows and frame.names):
        shape = frame.rows, len(frame.names)
        raise ValueError(f"X must have at least one row and one column, but has shape {shape}.")


def _require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(
            f"X has {_columns(repeated)} more than once. Rename or drop the repeats, since columns "
            "are matched by name."
        )


def _columns(names: Sequence[str]) -> str:
    return f"{'column' if len(names) == 1 else 'columns'} {listed(names)}"
