"""Notices an argument that holds the rows of X in another order, across all the blocks."""

from typing import NamedTuple

import pandas as pd  # type: ignore[import-untyped]

from thetahat._types import Data


class Mismatches(NamedTuple):
    """For each argument whose index differs from X's, the gap between their sums of hashes.

    Over all blocks, the gap closes if the labels are the same ones.
    """

    gaps: dict[str, int]

    @classmethod
    def of(cls, X: Data, **others: Data) -> "Mismatches":
        gaps = {}
        for name, other in others.items():
            if has_index(X) and has_index(other) and not other.index.equals(X.index):
                own, needed = (pd.util.hash_pandas_object(v.index).to_numpy() for v in (other, X))
                if (own != needed).any():  # Equal labels may differ in dtype.
                    gaps[name] = int(own.sum()) - int(needed.sum())
        return cls(gaps)

    def merged(self, other: "Mismatches") -> "Mismatches":
        names = self.gaps | other.gaps
        return Mismatches({k: self.gaps.get(k, 0) + other.gaps.get(k, 0) for k in names})

    def refuse_reordering(self) -> None:
        for name, gap in self.gaps.items():
            if gap % 2**64 == 0:
                raise ValueError(
                    f"The index of {name} has the labels of X's index in another order. Take both "
                    f"from one frame to pair rows by label, or pass {name}.values to pair them by "
                    "position."
                )


def has_index(values: Data) -> bool:
    return isinstance(values, pd.Series | pd.DataFrame)
