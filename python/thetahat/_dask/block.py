"""One block of rows, as a worker sees it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from thetahat._types import Data, Floats
from thetahat.inputs import Features, Matrix


class Block(NamedTuple):
    """It has a row with weight. `first` is the number of its first row, if that is known."""

    features: Features
    X: Data
    y: Data
    weights: Floats | None
    folds: Data
    first: int | None

    @property
    def rows(self) -> int:
        return int(self.X.shape[0])

    def matrix(self) -> Matrix:
        return self.features.read(self.X, self)


@contextmanager
def users_row_numbers(number: int, first: int | None) -> Iterator[None]:
    """An error in block `number` counts rows from the block's start, which the user does not."""

    def locate(found: re.Match[str]) -> str:
        if first is None:
            return f"{found[0]} of block {number}"
        return f"in row {first + int(found[1])}"

    try:
        yield
    except (TypeError, ValueError) as error:
        error.args = (re.sub(r"\bin row (\d+)", locate, str(error)),)
        raise
