"""Dask's collections as plain task graphs, and running tasks on top of them."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple
from uuid import uuid4

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.delayed import Delayed
from dask.optimization import cull

from thetahat._types import Data

Key = Any
Graph = dict[Key, Any]

# The results that one task of a reduction merges.
_FAN_IN = 8


class Partitioned(NamedTuple):
    """A collection that is split by rows only. `sizes` is None if Dask does not know them."""

    graph: Graph
    keys: list[Key]
    sizes: list[int] | None

    @classmethod
    def of(cls, name: str, values: Data) -> "Partitioned":
        sizes = None
        if isinstance(values, da.Array) and values.ndim:
            if np.isnan(values.shape[1:]).any():
                raise ValueError(f"{name} has an unknown width. Call {name}.compute_chunk_sizes().")
            values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))  # type: ignore[no-untyped-call]
            sizes = None if np.isnan(values.shape[0]) else list(values.chunks[0])
        elif not isinstance(values, dd.DataFrame | dd.Series):
            raise TypeError(
                f"{name} must be a Dask array or data frame with rows, not {type(values).__name__}."
            )
        # Optimised apart, an X and a y from one source would each get their own copy of its tasks.
        parts = _flat(values.to_delayed(optimize_graph=False))
        return cls(dict(parts[0].dask), [part.key for part in parts], sizes)


def _flat(parts: Any) -> list[Any]:
    return list(parts.flat) if isinstance(parts, np.ndarray) else list(parts)


def add(graph: Graph, label: str, tasks: list[Any]) -> list[Key]:
    """Put tasks into the graph, and return their new keys."""
    name = f"{label}-{uuid4().hex}"
    keys = [(name, k) for k in range(len(tasks))]
    graph.update(zip(keys, tasks, strict=True))
    return keys


def add_tree(graph: Graph, keys: list[Key], merge: Callable[[Any, Any], Any]) -> Key:
    """Merge the results. The order is fixed, so the rounding is too."""
    while len(keys) > 1:
        groups = [keys[k : k + _FAN_IN] for k in range(0, len(keys), _FAN_IN)]
        keys = add(graph, "merge", [(partial(reduce, merge), group) for group in groups])
    return keys[0]


def compute(graph: Graph, key: Key) -> Any:
    """On the current `Client`, or else on Dask's local scheduler."""
    return Delayed(key, cull(graph, [key])[0]).compute(optimize_graph=False)  # type: ignore[no-untyped-call]
