"""Progress bars."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from thetahat import _checks

_Item = TypeVar("_Item")


def progress(items: Sequence[_Item], verbose: Any, unit: str) -> Iterable[_Item]:
    """`items`, with a bar if `verbose`."""
    if not (verbose if _checks.is_integer(verbose) else _checks.flag("verbose", verbose)):
        return items
    from tqdm.auto import tqdm  # Slow to import, and starts a thread.

    return tqdm(items, unit=unit)  # type: ignore[no-any-return]
