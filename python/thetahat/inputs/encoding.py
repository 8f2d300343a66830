"""Turns one column of a frame into numbers or indicators."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import TypeAlias

import numpy as np

from thetahat.inputs.columns import Coded, Encoded, Indicator, Numbers
from thetahat.inputs.frames import Frame
from thetahat.inputs.text import how_to_insist, listed, nearest, require_categories

Level: TypeAlias = str | int | float | bool
# The levels of a categorical column, the baseline first. None for a column of numbers.
Levels: TypeAlias = tuple[Level, ...] | None

_NUMBER = Real | Decimal | np.bool_


def learn_column(
    frame: Frame, position: int, keep_unused: bool
) -> tuple[Levels, Sequence[Encoded]]:
    """The column's levels, and its encoding."""
    if (numbers := frame.numbers(position)) is not None:
        return None, [numbers]
    name, column = frame.names[position], _complete(frame, position)
    if column.declared:
        kept = column.used() | keep_unused
        levels = [_level(value) for value, keep in zip(column.values, kept, strict=True) if keep]
    elif all(isinstance(value, str) for value in column.values):
        require_categories(name, column)
        levels = sorted(map(_level, column.values))
    else:
        _require_numbers(name, column)
        return None, [_decoded(column)]
    return tuple(levels), _indicators(name, column, levels)


def read_column(frame: Frame, position: int, levels: Levels) -> Sequence[Encoded]:
    """The column, encoded as it was in fitting."""
    if levels is None and (numbers := frame.numbers(position)) is not None:
        return [numbers]
    name, column = frame.names[position], _complete(frame, position)
    if levels is not None:
        return _indicators(name, column, levels)
    for value, used in zip(column.values, column.used(), strict=True):
        if used and not isinstance(value, _NUMBER):
            raise ValueError(
                f"Column {name!r} held numbers in fitting, but now has {column.locate(value)}. "
                "Convert it to numbers."
            )
    return [_decoded(column)]


def _complete(frame: Frame, position: int) -> Coded:
    column = frame.coded(position)
    if column.codes.min() < 0:
        missing = np.flatnonzero(column.codes < 0)
        raise ValueError(
            f"Column {frame.names[position]!r} has a missing value in row {missing[0]} "
            f"({len(missing)} in all). Drop such rows or fill in the values."
        )
    return column


def _level(value: object) -> Level:
    """`value` as JSON can hold it. Intervals, dates and the like are known by their text."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    return value if isinstance(value, int | float) and abs(value) < np.inf else str(value)


def _indicators(name: str, column: Coded, levels: Sequence[Level]) -> list[Indicator]:
    code_of = {level: code for code, level in enumerate(levels)}
    recoded = np.array([code_of.get(_level(value), -1) for value in column.values], np.int32)
    codes = recoded[column.codes]
    if codes.min() < 0:
        unseen = column.values[column.codes[codes.argmin()]]
        near = nearest(unseen, levels)
        hint = "" if near is None else f" Did you mean {near!r}?"
        raise ValueError(
            f"Column {name!r} has {column.locate(unseen)}, a level not seen in fitting.{hint} "
            f"Use one of {listed(levels)}, or fit again with rows that have it."
        )
    return [Indicator(codes, level) for level in range(1, len(levels))]


def _decoded(column: Coded) -> Numbers:
    values = np.where(column.used(), np.array(column.values, dtype=object), 0)
    return np.asarray(values.astype(np.float64)[column.codes])


def _require_numbers(name: str, column: Coded) -> None:
    others = [value for value in column.values if not isinstance(value, _NUMBER)]
    if not others:
        return
    odd = next((value for value in others if not isinstance(value, str)), None)
    if odd is None:
        number = next(value for value in column.values if isinstance(value, _NUMBER))
        raise ValueError(
            f"Column {name!r} mixes numbers, such as {column.locate(number)}, with text, such as "
            f"{column.locate(others[0])}. Convert it to one or the other. {how_to_insist(name)}"
        )
    if isinstance(odd, date | time | timedelta | np.datetime64) or hasattr(odd, "to_timestamp"):
        raise ValueError(
            f"Column {name!r} holds dates or times, such as {odd}. Derive numbers from them, such "
            "as the days since a start, or drop the column."
        )
    raise TypeError(
        f"Column {name!r} must hold real numbers or text, but has the {type(odd).__name__} "
        f"{column.locate(odd)}. Convert it or drop the column."
    )
