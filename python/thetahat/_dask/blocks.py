"""The arguments of a fit as matching blocks of rows, and passes over them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar, cast

import dask.dataframe as dd
import numpy as np
import pandas as pd  # type: ignore[import-untyped]

from thetahat._dask import is_lazy, unsupported
from thetahat._dask.block import Block, users_row_numbers
from thetahat._dask.graphs import Graph, Key, Partitioned, add, add_tree, compute
from thetahat._dask.order import Mismatches, has_index
from thetahat._types import Data
from thetahat.inputs import Features, read_weights
from thetahat.inputs.targets import require_rows
from thetahat.inputs.text import listed

_Result = TypeVar("_Result")


class _UnmatchedError(ValueError):
    """Blocks of unknown sizes, paired on trust, turned out to differ."""


class _Visit(NamedTuple):
    """What a pass found in some blocks. `result` is None if they have no weight."""

    result: Any
    mismatches: Mismatches


def _merged(merge: Callable[[Any, Any], Any], first: _Visit, second: _Visit) -> _Visit:
    results = [each.result for each in (first, second) if each.result is not None]
    result = reduce(merge, results) if results else None
    return _Visit(result, first.mismatches.merged(second.mismatches))


class Blocks:
    """X sets the blocks. The other arguments, lazy or in memory, are cut to match them."""

    def __init__(self, X: Data, y: Data, sample_weight: Data, folds: Data) -> None:
        if not is_lazy(X):
            raise unsupported(
                "An X in memory", "Make X a Dask collection too, or .compute() the other arguments."
            )
        self._given = {"X": X, "y": y, "sample_weight": sample_weight, "cv": folds}
        self._lazy = {
            name: Partitioned.of(name, values)
            for name, values in self._given.items()
            if is_lazy(values)
        }
        self._graph = {key: task for own in self._lazy.values() for key, task in own.graph.items()}
        self._arguments: list[tuple[Key, ...]] | None = None
        self.features = _features(X)
        # Those of one row, with categories encoded.
        self.row_shape = _row_shape(X) if X.ndim > 2 else (len(self.features.encoded_names()),)
        self.y_shape = _row_shape(y)
        self.holds_bytes = not isinstance(X, dd.DataFrame) and X.dtype == np.uint8

    def __len__(self) -> int:
        return len(self._lazy["X"].keys)

    def count_rows(self) -> int:
        """Where Dask does not know the blocks' sizes, this takes a pass."""
        unknown = {name: own for name, own in self._lazy.items() if own.sizes is None}
        if unknown:
            graph = dict(self._graph)
            counts = [add(graph, "count", [(len, k) for k in own.keys]) for own in unknown.values()]
            found = compute(graph, add(graph, "counts", [(list, counts)])[0])
            for (name, own), sizes in zip(unknown.items(), found, strict=True):
                self._lazy[name] = own._replace(sizes=list(sizes))
            self._arguments = None
        return _edges(self._lazy["X"])[-1]

    def reduce(
        self,
        measure: Callable[[Block], _Result | None],
        merge: Callable[[_Result, _Result], _Result],
    ) -> _Result:
        """One pass: measure each block that has weight, where it lies, and merge in a tree.

        A result of None is left out.
        """
        graph, keys = self._tasks(measure)
        try:
            result, mismatches = compute(graph, add_tree(graph, keys, partial(_merged, merge)))
        except _UnmatchedError:
            if all(own.sizes is not None for own in self._lazy.values()):
                raise
            self.count_rows()
            return self.reduce(measure, merge)
        mismatches.refuse_reordering()
        if result is None:
            raise ValueError("X has no rows with a positive weight, so there is nothing to fit.")
        return cast(_Result, result)

    def stream(self, seed: int | None = None) -> Iterator[Block]:
        """Bring the blocks here in turn, shuffled if there is a seed, and fetch one ahead.

        A `reduce` must have come first, which checks that the blocks match.
        """
        graph, keys = self._tasks(_itself)
        if seed is not None:
            keys = [keys[k] for k in np.random.default_rng(seed).permutation(len(keys))]
        with ThreadPoolExecutor(1) as fetcher:
            coming = fetcher.submit(compute, graph, keys[0])
            for following in [*keys[1:], None]:
                block, _ = coming.result()
                if following:
                    coming = fetcher.submit(compute, graph, following)
                if block is not None:
                    yield block

    def _tasks(self, measure: Callable[[Block], Any]) -> tuple[Graph, list[Key]]:
        self._arguments = self._arguments or self._match()
        graph, X = dict(self._graph), self._lazy["X"]
        firsts = [None] * len(self) if X.sizes is None else _edges(X)
        tasks = [
            (partial(_visit, measure, self.features, number, firsts[number]), *arguments)
            for number, arguments in enumerate(self._arguments)
        ]
        return graph, add(graph, "thetahat", tasks)

    def _match(self) -> list[tuple[Key, ...]]:
        """For each block, the keys of its arguments."""
        by_row = {
            name: values
            for name, values in self._given.items()
            if name in self._lazy or np.ndim(values)
        }
        alike = all(
            name in self._lazy and len(self._lazy[name].keys) == len(self) for name in by_row
        )
        if alike and any(own.sizes is None for own in self._lazy.values()):
            keys = {name: own.keys for name, own in self._lazy.items()}
        else:
            self.count_rows()
            keys = {name: self._cut(name, values) for name, values in by_row.items()}
        columns = [keys.get(name, [value] * len(self)) for name, value in self._given.items()]
        return list(zip(*columns, strict=True))

    def _cut(self, name: str, values: Data) -> list[Key]:
        """The rows of one argument that go with each block of X."""
        wanted = _edges(self._lazy["X"])
        if (own := self._lazy.get(name)) is None:
            array = _by_position(values)
            require_rows(name, len(values), wanted[-1])
            return add(self._graph, name, [array[start:stop] for start, stop in pairwise(wanted)])
        edges = _edges(own)
        require_rows(name, edges[-1], wanted[-1])
        if edges == wanted:
            return own.keys
        joins = []
        for start, stop in pairwise(wanted):
            sources = range(bisect_right(edges, start) - 1, bisect_right(edges, stop - 1))
            cuts = [
                (partial(_slice, max(start - edges[k], 0), stop - edges[k]), own.keys[k])
                for k in sources
            ]
            joins.append((_joined, add(self._graph, "cut", cuts)) if cuts else np.empty(0))
        return add(self._graph, name, joins)


def _edges(collection: Partitioned) -> list[int]:
    assert collection.sizes is not None
    return [0, *accumulate(collection.sizes)]


def _row_shape(values: Data) -> tuple[int, ...]:
    return tuple((values.shape if is_lazy(values) else np.shape(values))[1:])


def _by_position(values: Data) -> Data:
    """What slices the rows, and keeps their index or mask."""
    return values.iloc if has_index(values) else np.asanyarray(values)


def _slice(start: int, stop: int, part: Data) -> Data:
    return _by_position(part)[start:stop]


def _joined(parts: list[Data]) -> Data:
    if has_index(parts[0]):
        return pd.concat([part for part in parts if len(part)])
    return (np.ma.concatenate if any(map(np.ma.is_masked, parts)) else np.concatenate)(parts)


def _itself(block: Block) -> Block:
    return block


def _features(X: Data) -> Features:
    """All blocks must be encoded alike, so this goes by the dtypes and not by the rows."""
    if X.ndim < 2 or 0 in X.shape[1:]:
        raise ValueError("X must have rows and at least one column. Make one feature a column.")
    if not isinstance(X, dd.DataFrame):
        return Features(X.shape[1])
    undeclared = [
        str(name)
        for name, dtype in X.dtypes.items()
        if (not X[name].cat.known if dtype == "category" else dtype.kind in "OUT")
    ]
    if undeclared:
        raise ValueError(
            f"Dask does not know the categories of {listed(undeclared)}. Use X.categorize(), "
            "which takes a pass, or declare them with astype(pandas.CategoricalDtype([...]))."
        )
    return Features.learn(X._meta_nonempty, keep_unused=True)[0]


def _visit(
    measure: Callable[[Block], Any],
    features: Features,
    number: int,
    first: int | None,
    X: Data,
    y: Data,
    weights: Data,
    folds: Data,
) -> _Visit:
    rows = X.shape[0]
    if any(np.shape(each)[:1] not in ((), (rows,)) for each in (y, weights, folds)):
        raise _UnmatchedError(
            f"The arguments differ in their rows in block {number}. Their chunk sizes are wrong, "
            "or change from one pass to the next."
        )
    mismatches = Mismatches.of(X, y=y, sample_weight=weights) if rows else Mismatches({})
    if not rows or (weights is not None and not np.any(np.asarray(weights))):
        return _Visit(None, mismatches)
    with users_row_numbers(number, first):
        block = Block(features, X, y, read_weights(weights, rows), folds, first)
        return _Visit(measure(block), mismatches)
