"""Tells text that names categories from text that one-hot encoding would silently spoil."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from thetahat.inputs.columns import Coded

# Beyond these, text is taken for identifiers or prose.
_MOST_LEVELS = 1000
_MOST_LEVELS_UNDER_TWO_ROWS_EACH = 20
_MOST_LEVELS_OF_ONE_ROW_EACH = 7

_MISSING = frozenset(
    ["", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing"]
)
_NUMBER = re.compile(
    r"[-+−(]?[$€£¥₹]? ?[-+−]?(\d+([,.'’ ]\d+)*\.?|[.,]\d+)(e[-+]?\d+)? ?[%$€£¥₹]?\)?"  # noqa: RUF001
)
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_TIME = r"\d\d?:\d\d.*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}",
    r"(19|20)\d\d[-/](0[1-9]|1[0-2])",
    r"\d\d?/(19|20)\d\d",
    rf"([a-z]+,? )?(\d\d?[- ]?)?{_MONTH}[- ]?(\d\d?(st|nd|rd|th)?,? )?\d{{1,4}}",
)
_DATE = re.compile(rf"({'|'.join(_DAYS)})(,?[ t]{_TIME})?|{_TIME}")


def require_categories(name: str, column: Coded) -> None:
    """Refuse a column of text unless it plainly holds categories."""
    problem = (
        _dates(column)
        or _numbers(column)
        or _identifiers(column)
        or _blanks(column)
        or _spellings(column)
    )
    if problem:
        raise ValueError(f"Column {name!r} {problem}. {how_to_insist(name)}")


def how_to_insist(name: str) -> str:
    return (
        f"To encode its values as they are, declare it categorical: X[{name!r}].astype('category') "
        f"in pandas, X.cast({{{name!r}: pl.Categorical}}) in polars."
    )


def nearest(wanted: object, known: Iterable[object]) -> object:
    """The one of `known` that is spelled most like `wanted`, or None if none is near."""
    by_spelling = {_folded(str(value)): value for value in known}
    matches = get_close_matches(_folded(str(wanted)), by_spelling, n=1)
    return by_spelling[matches[0]] if matches else None


def listed(values: Sequence[object], shown: int = 8) -> str:
    more = f" and {len(values) - shown} more" if len(values) > shown else ""
    return ", ".join(map(repr, values[:shown])) + more


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold()


def _mostly(pattern: re.Pattern[str], column: Coded) -> str | None:
    """A value that matches, if most do. The usual marks for a missing value don't count."""
    present = [text for text in column.values[:_MOST_LEVELS] if _folded(text) not in _MISSING]
    matches = [text for text in present if pattern.fullmatch(_folded(text))]
    return matches[0] if 2 * len(matches) > len(present) else None


def _dates(column: Coded) -> str | None:
    if example := _mostly(_DATE, column):
        return (
            f"holds dates or times as text, such as {column.locate(example)}. Parse them and "
            "derive numbers, such as the days since a start, or drop the column"
        )
    return None


def _numbers(column: Coded) -> str | None:
    if not (example := _mostly(_NUMBER, column)):
        return None
    stray = next((text for text in column.values if not _NUMBER.fullmatch(_folded(text))), None)
    if stray is None:
        return f"holds numbers as text, such as {column.locate(example)}. Convert them to numbers"
    return (
        f"holds numbers as text, such as {example!r}, but also {column.locate(stray)}. "
        "Replace such values or drop their rows, and convert the rest to numbers"
    )


def _identifiers(column: Coded) -> str | None:
    levels, rows = len(column.values), len(column.codes)
    if (
        levels > _MOST_LEVELS
        or levels > max(_MOST_LEVELS_UNDER_TWO_ROWS_EACH, rows / 2)
        or levels == rows > _MOST_LEVELS_OF_ONE_ROW_EACH
    ):
        return (
            f"looks like identifiers or free text: it has {levels} different values in {rows} "
            f"rows, such as {column.values[0]!r}. Drop the column, or group its values"
        )
    return None


def _blanks(column: Coded) -> str | None:
    for text in column.values:
        if not text.strip():
            return f"has the blank value {column.locate(text)}. Fill it in or drop the row"
    return None


def _spellings(column: Coded) -> str | None:
    seen: dict[str, str] = {}
    for text in column.values:
        if (first := seen.setdefault(_folded(text), text)) != text:
            return (
                f"has {column.locate(first)} and {column.locate(text)}, which differ only by "
                "case or spaces. Spell them alike"
            )
    return None
