"""Dask collections as a source of rows. Dask itself is imported only once one turns up."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from thetahat._types import Data
from thetahat.inputs import Features
from thetahat.inputs.targets import require_target

if TYPE_CHECKING:
    from thetahat._dask.blocks import Blocks

_Result = TypeVar("_Result")


def is_lazy(*values: Data) -> bool:
    """Whether any of them is a Dask collection."""
    if dask := sys.modules.get("dask"):
        for value in values:  # A generator would cost a small fit a microsecond.
            if hasattr(value, "__dask_graph__") and dask.is_dask_collection(value):
                return True
    return False


def unsupported(what: str, advice: str = "") -> TypeError:
    return TypeError(
        f"{what} is not supported on Dask input, and nothing was computed. "
        + (advice or "If the rows fit in memory, call .compute() on them first.")
    )


def refuse(what: str, *values: Data) -> None:
    """Stop NumPy from gathering a collection, which it would do without a word."""
    if is_lazy(*values):
        raise unsupported(what)


def read(X: Data, y: Data, sample_weight: Data, folds: Data = None) -> "Blocks":
    """The arguments of a fit, as blocks of rows. Computes nothing."""
    from thetahat._dask.blocks import Blocks

    return Blocks(X, y, sample_weight, folds)


def read_table(X: Data, y: Data, sample_weight: Data, folds: Data = None) -> "Blocks":
    """As `read`, for a linear model."""
    require_target(y)
    blocks = read(X, y, sample_weight, folds)
    if X.ndim > 2:
        raise ValueError(f"X must have shape (rows, features), but has {X.ndim} dimensions.")
    return blocks


def map_rows(method: Callable[[Data], _Result], features: Features, X: Data) -> _Result:
    """A Dask array of what a fitted model's `method` gives for each block of X."""
    from thetahat._dask.mapping import map_rows

    return cast(_Result, map_rows(method, features, X))
