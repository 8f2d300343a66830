"""Data frames of any library, as names and columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_polars
from numpy.typing import NDArray

from thetahat._types import Data
from thetahat.inputs.arrays import float_array
from thetahat.inputs.columns import Coded, Numbers, SparseNumbers


class Frame(ABC):
    """`numbered` says that the labels are just 0, 1, 2, ..., which nobody chose as names."""

    names: tuple[str, ...]
    rows: int
    numbered = False

    def block(self) -> NDArray[Any] | None:
        """The whole frame, if it is stored as one array of numbers."""
        return None

    @abstractmethod
    def numbers(self, position: int) -> Numbers | None:
        """A column of a numeric dtype, with NaN where it is missing. None for other dtypes."""

    @abstractmethod
    def coded(self, position: int) -> Coded:
        """A column of any dtype, with its values in their declared order if they have one."""

    def _refuse_nested(self, position: int) -> TypeError:
        return TypeError(
            f"Column {self.names[position]!r} holds lists or other objects, but must hold numbers "
            "or text. Give each part a column of its own, or drop the column."
        )


def as_frame(X: Data) -> Frame | None:
    """None if `X` is not a data frame."""
    if not hasattr(type(X), "columns"):
        return None
    if (pandas := get_pandas()) and isinstance(X, pandas.DataFrame):
        return _PandasFrame(X)
    if (polars := get_polars()) and isinstance(X, polars.DataFrame):
        return _PolarsFrame(X)
    wrapped = nw.from_native(X, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        method = "compute" if wrapped.implementation.is_dask() else "collect"
        raise TypeError(f"X is a lazy frame, but its rows are needed here. Pass X.{method}().")
    return _NarwhalsFrame(X, wrapped.columns) if isinstance(wrapped, nw.DataFrame) else None


class _NarwhalsFrame(Frame):
    def __init__(self, X: Data, names: Sequence[str]) -> None:
        self._X, self.names, self.rows = X, tuple(names), len(X)

    @cached_property
    def _wrapped(self) -> nw.DataFrame[Any]:
        return nw.from_native(self._X, eager_only=True)  # type: ignore[no-any-return]

    def numbers(self, position: int) -> Numbers | None:
        series = self._wrapped.get_column(self.names[position])
        if not (series.dtype.is_numeric() or series.dtype == nw.Boolean):
            return None
        return float_array(
            (series if series.dtype.is_float() else series.cast(nw.Float64)).to_numpy()
        )

    def coded(self, position: int) -> Coded:
        series = self._wrapped.get_column(self.names[position])
        dtype = series.dtype
        if dtype.is_nested() or dtype == nw.Object:
            raise self._refuse_nested(position)
        declared = dtype in (nw.Categorical, nw.Enum)
        if series.null_count():
            return Coded(-series.is_null().to_numpy().astype(np.int8), [], declared)
        if declared:
            series = series.cast(nw.String)
        values = (
            list(dtype.categories)
            if isinstance(dtype, nw.Enum)
            else series.unique().sort().to_list()
        )
        codes = series.replace_strict(values, range(len(values)), return_dtype=nw.Int32)
        return Coded(codes.to_numpy(), values, declared)


class _PolarsFrame(_NarwhalsFrame):
    """Takes float columns directly, in a tenth of the time that wrapping each one takes."""

    def __init__(self, X: Data) -> None:
        super().__init__(X, X.columns)
        self._columns = X.get_columns()
        self._floats = get_polars().Float64, get_polars().Float32

    def numbers(self, position: int) -> Numbers | None:
        series = self._columns[position]
        if type(series.dtype) in self._floats:
            return series.to_numpy()  # type: ignore[no-any-return]
        return super().numbers(position)


class _PandasFrame(Frame):
    """Read directly: narwhals has no sparse columns and no columns of mixed objects.

    Two private names of pandas are used, since its public ways to the buffers either copy them
    without saying so or build a Series, at 20 µs, for each column.
    """

    def __init__(self, X: Data) -> None:
        labels = np.asarray(X.columns).tolist()
        self._X, self.names, self.rows = X, tuple(map(str, labels)), len(X)
        self.numbered = all(type(label) is int and label == j for j, label in enumerate(labels))

    def block(self) -> NDArray[Any] | None:
        if not self._X._mgr.is_single_block:
            return None
        first = next(self._X._iter_column_arrays())
        plain = isinstance(first, np.ndarray) and first.dtype.kind in "biuf"
        return self._X.to_numpy() if plain else None

    @cached_property
    def _columns(self) -> list[Any]:
        return list(self._X._iter_column_arrays())

    def numbers(self, position: int) -> Numbers | None:
        column = self._columns[position]
        if column.dtype.kind not in "biuf":
            return None
        if isinstance(column, np.ndarray):
            return float_array(column)
        if isinstance(column.dtype, get_pandas().SparseDtype):
            return self._sparse_numbers(position)
        narrow = column.dtype.kind == "f" and column.dtype.itemsize <= 4
        return float_array(column.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan))

    def _sparse_numbers(self, position: int) -> Numbers:
        column = self._columns[position]
        if get_pandas().isna(column.fill_value):
            if column.sp_index.ngaps:
                raise ValueError(
                    f"Column {self.names[position]!r} is sparse, and what it leaves out is NaN. "
                    "If zeros are meant, use X.fillna(0)."
                )
        elif column.fill_value == 0:
            return SparseNumbers(column.sp_index.indices, float_array(column.sp_values))
        return float_array(np.asarray(column))

    def coded(self, position: int) -> Coded:
        pandas, column = get_pandas(), self._columns[position]
        if str(column.dtype).startswith("dictionary"):  # Arrow's categorical.
            column = column.__arrow_array__().to_pandas().array
        if isinstance(column, pandas.Categorical):
            return Coded(column.codes, column.categories.tolist(), declared=True)
        try:
            codes, values = pandas.factorize(column)
        except (TypeError, NotImplementedError):
            raise self._refuse_nested(position) from None
        return Coded(codes, values.tolist(), declared=False)
