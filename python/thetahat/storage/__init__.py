"""Saves models as data, and loads them without running any code of the file's."""

import os
import zipfile
from typing import Any

from thetahat import _native
from thetahat._base import Estimator
from thetahat._config import VERSION
from thetahat.storage import archive, formats
from thetahat.storage.atomic import FilePath, replacing
from thetahat.storage.classes import MODELS
from thetahat.storage.codec import Decoder, Encoder
from thetahat.storage.consistency import require_consistent

__all__ = ["load", "save"]

# What the zip, NumPy and JSON readers, and the constructors, raise when they meet nonsense.
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
)


def save(model: Any, path: FilePath) -> None:
    """Write a fitted model, `Path` or `ShiftDetector` to one ``.npz`` file, at exactly `path`.

    The file appears whole or not at all. It never holds code: a `cv` or `scoring` parameter that
    is code is left out, with a warning.

    Examples
    --------
    >>> import tempfile, thetahat as th
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     th.save(th.Ridge(0.5).fit([[0.0], [1.0]], [0.0, 2.0]), f"{folder}/ridge.npz")
    ...     th.load(f"{folder}/ridge.npz")
    Ridge(alpha=0.5)
    """
    if type(model) not in MODELS.values():
        raise TypeError(
            f"save(model, path) takes one of thetahat's own models, but got a {type(model)}. "
            "Use pickle for pipelines, searches and subclasses."
        )
    if isinstance(model, Estimator):
        model._require_fitted()
    require_consistent(model)
    encoder = Encoder()
    header = {"format": formats.CURRENT, "thetahat": VERSION, "model": encoder.encode(model)}
    with replacing(path) as file:
        archive.write(file, header, encoder.arrays)


def load(path: FilePath) -> Any:
    """The model that `save` wrote. It predicts the same, and can go on training.

    Raises ValueError if the file is damaged, is not a model, or needs a newer thetahat.
    """
    name = os.fspath(path)
    with open(name, "rb") as file:
        try:
            reader = archive.Reader(file)
            formats.require_known(reader.header)
            arrays = reader.verified_arrays()
            model = Decoder(arrays).decode(formats.upgraded(reader.header, arrays))
            if type(model) not in MODELS.values():
                raise ValueError(f"it holds a {type(model).__name__}")
            require_consistent(model)
        except (formats.NewerFileError, _native.TooLargeError) as error:
            raise ValueError(f"Can't load {name!r}. {error}") from None
        except _DAMAGE as error:
            reason = str(error) if type(error) is ValueError else repr(error)
            raise ValueError(
                f"Can't load {name!r}. It is damaged, or was not written by thetahat.save: "
                f"{reason[:300].rstrip('.')}. Restore it from a copy, or save the model again."
            ) from error
    return model
