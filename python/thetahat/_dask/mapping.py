"""Lazy predictions."""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import accumulate
from typing import Any
from uuid import uuid4

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from numpy.typing import NDArray

from thetahat._dask.block import users_row_numbers
from thetahat._dask.graphs import Partitioned, add
from thetahat._types import Data
from thetahat.inputs import Features


def map_rows(method: Any, features: Features, X: Data) -> Any:
    graph, keys, sizes = Partitioned.of("X", X)
    # One made-up row checks the columns now, and shows the shape and dtype of the results.
    nothing = method(_made_up_row(features, X))[:0]
    # A copy, so that a later fit leaves these predictions as they are. It is sent once.
    frozen = getattr(copy(method.__self__), method.__name__)
    (model,) = add(graph, "model", [partial(_apply, frozen, nothing)])
    name, corner = f"{method.__name__}-{uuid4().hex}", (0,) * (nothing.ndim - 1)
    firsts = [None] * len(keys) if sizes is None else [0, *accumulate(sizes)]
    for number, key in enumerate(keys):
        graph[name, number, *corner] = (partial(_call, number, firsts[number]), model, key)
    chunks = (tuple(sizes or [np.nan] * len(keys)), *((width,) for width in nothing.shape[1:]))
    return da.Array(graph, name, chunks, meta=nothing)  # type: ignore[no-untyped-call]


def _made_up_row(features: Features, X: Data) -> Data:
    if not isinstance(X, dd.DataFrame):
        return np.zeros((1, *X.shape[1:]))
    baselines = features.baselines()
    return pd.DataFrame([[baselines.get(str(name), 0.0) for name in X.columns]], columns=X.columns)


def _apply(method: Callable[[Data], Any], nothing: NDArray[Any], X: Data) -> Any:
    return method(X) if X.shape[0] else nothing


def _call(number: int, first: int | None, model: Callable[[Data], Any], X: Data) -> Any:
    with users_row_numbers(number, first):
        return model(X)
