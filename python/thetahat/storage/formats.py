"""The versions of the file format, and the steps from each to the next."""

from collections.abc import Callable
from typing import Any

from thetahat.storage.archive import Arrays

# Entry k turns the encoded model of format k + 1 into that of format k + 2, and may change the
# arrays. Add one whenever a release renames, drops or reinterprets anything that is saved, or
# needs fitted state that older files lack. A new parameter or field with a default needs none.
MIGRATIONS: list[Callable[[Any, Arrays], Any]] = []
CURRENT = len(MIGRATIONS) + 1


class NewerFileError(ValueError):
    """The file needs a later release."""


def require_known(header: dict[str, Any]) -> None:
    version = header["format"]
    if type(version) is not int or version < 1:
        raise ValueError(f"its format is {version!r}")
    if version > CURRENT:
        raise NewerFileError(
            f"It has format {version}, from the newer thetahat {header.get('thetahat')}, but this "
            f"release reads up to format {CURRENT}. Upgrade thetahat."
        )


def upgraded(header: dict[str, Any], arrays: Arrays) -> Any:
    """The header's model, in the current format."""
    model = header["model"]
    for migrate in MIGRATIONS[header["format"] - 1 :]:
        model = migrate(model, arrays)
    return model
