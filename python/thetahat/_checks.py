"""Checks of parameters. scikit-learn's own take longer than a small fit."""

import math
import os
import warnings
from collections.abc import Collection
from numbers import Integral, Real
from sys import _getframe, float_info
from typing import Any, TypeVar

import numpy as np

_Choice = TypeVar("_Choice")


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value."""


def refuse(name: str, needed: str, value: object) -> ParameterError:
    return ParameterError(f"The {name!r} parameter must be {needed}. Got {value!r} instead.")


def number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, ends: str = "[)"
) -> float:
    """`value` as a float. `ends` says which ends of the interval belong to it."""
    if (type(value) is float or _fits_a_float(value)) and (
        (float(value) >= low if ends[0] == "[" else float(value) > low)
        and (value <= high if ends[1] == "]" else value < high)
    ):
        return float(value)
    raise refuse(name, f"a number in {ends[0]}{low}, {high}{ends[1]}", value)


def _fits_a_float(value: Any) -> bool:
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) <= float_info.max
    return isinstance(value, Real)


def positive(name: str, value: Any) -> float:
    return number(name, value, ends="()")


def fraction(name: str, value: Any) -> float:
    return number(name, value, 0, 1, ends="[]")


def integer(name: str, value: Any, low: int = 1, high: int = 2**62) -> int:
    if (type(value) is int or is_integer(value)) and low <= value <= high:
        return int(value)
    limit = f"from {low} to {high}" if high < 2**62 else f"of at least {low}"
    raise refuse(name, f"an integer {limit}", value)


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def flag(name: str, value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise refuse(name, "True or False", value)


def choice(name: str, value: Any, options: Collection[_Choice]) -> _Choice:
    for option in options:
        if isinstance(value, str | None) and value == option:
            return option
    raise refuse(name, f"one of {', '.join(map(repr, options))}", value)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that called into the package."""
    package = os.path.dirname(__file__)
    level = 1
    while (frame := _getframe(level - 1)).f_back and frame.f_code.co_filename.startswith(package):
        level += 1
    warnings.warn(message, category, stacklevel=level)
