"""Turns a model into JSON and arrays, and back.

What JSON has no form for becomes an object with one key, which says how to read its value.
"""

import math
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thetahat import _checks, _dask, _native
from thetahat._base import Estimator
from thetahat.storage.archive import PLAIN_KINDS, Arrays
from thetahat.storage.classes import CLASSES, NAMES
from thetahat.storage.formats import NewerFileError

# The parameters that may be code. They steer only the next fit, so a model is whole without them.
_DISPENSABLE = ("cv", "scoring")
# NumPy scalars that a Python value holds exactly. Times and long doubles go as arrays.
_SCALAR_KINDS = "biufU"
_TWISTER_WORDS = 624


class Encoder:
    """Gathers the `arrays` that the encoded values refer to."""

    def __init__(self) -> None:
        self.arrays: Arrays = {}

    def encode(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if type(value) in NAMES:
            return {"object": self._object(value)}
        match value:
            case np.generic() if value.dtype.kind in _SCALAR_KINDS and value.dtype.char != "g":
                return {"scalar": [value.dtype.str[1:], self.encode(value.item())]}
            case list():
                return [self.encode(each) for each in value]
            case tuple() if type(value) is tuple:
                return {"tuple": self.encode(list(value))}
            case Mapping():
                return {"dict": [self.encode(list(item)) for item in value.items()]}
            case range():
                return {"range": [value.start, value.stop, value.step]}
            case bytes():
                return {"bytes": value.hex()}
            case Decimal():
                return {"decimal": str(value)}
            case date() if type(value) is date:
                return {"date": value.isoformat()}
            case np.random.RandomState() if "key" in (state := _state_of(value))["state"]:
                return {"random_state": self.encode(state)}
            case _native.Moments():
                return {"moments": self.encode(value.state())}
            case _ if hasattr(value, "__array__") and not _dask.is_lazy(value):
                return self._array(np.asarray(value))
        raise TypeError(f"the type {type(value).__name__} is not plain data")

    def _array(self, array: NDArray[Any]) -> Any:
        if array.dtype.kind in "OT":
            return {"objects": [list(array.shape), self.encode(array.ravel().tolist())]}
        if array.dtype.kind not in PLAIN_KINDS:
            raise TypeError(f"an array of {array.dtype} is not plain data")
        name = f"a{len(self.arrays)}"
        self.arrays[name] = array
        return {"array": name}

    def _object(self, value: Any) -> dict[str, Any]:
        # scikit-learn's repeated splitters keep some of their arguments in `cvargs`.
        nested = getattr(value, "cvargs", {})
        arguments = {
            name: nested[name] if name in nested else getattr(value, name)
            for name in signature(type(value)).parameters
        }
        encoded = {"class": NAMES[type(value)], "arguments": self._members(value, arguments)}
        if isinstance(value, Estimator):
            kept = {*value._fitted_names, "_fitted_names", "_sklearn_output_config"}
            state = {name: item for name, item in vars(value).items() if name in kept}
            encoded["state"] = self._members(value, state)
        return encoded

    def _members(self, owner: object, members: dict[str, Any]) -> dict[str, Any]:
        encoded = {}
        for name, value in members.items():
            try:
                encoded[name] = self.encode(value)
            except TypeError as error:
                problem = f"{type(owner).__name__}.{name} can't be saved: {error}"
                if name not in _DISPENSABLE:
                    remedy = "Fit to y.astype(str)" if name == "classes_" else "Use numbers or text"
                    advice = "" if "saved" in str(error) else f". {remedy}, or use pickle."
                    raise TypeError(problem + advice) from None
                _checks.warn(
                    f"{problem}. The loaded model predicts the same, but has the default {name}: "
                    "set it again before another fit."
                )
        return encoded


class Decoder:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(each) for each in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        match tag, content:
            case "float", str():
                return float(content)
            case "object", dict():
                return self._object(content)
            case "scalar", [str(code), item] if code[0] in _SCALAR_KINDS:
                return np.dtype(code).type(self.decode(item))
            case "tuple", list():
                return tuple(self.decode(content))
            case "dict", list():
                return dict(self.decode(content))
            case "range", list():
                return range(*content)
            case "bytes", str():
                return bytes.fromhex(content)
            case "decimal", str():
                return Decimal(content)
            case "date", str():
                return date.fromisoformat(content)
            case "random_state", dict():
                return _random_state(self.decode(content))
            case "moments", dict():
                return _native.Moments(self.decode(content))
            case "array", str():
                return self._arrays[content]
            case "objects", [list(shape), list(items)]:
                return np.fromiter(self.decode(items), object, len(items)).reshape(shape)
        raise ValueError(f"it has an unreadable {tag!r}")

    def _object(self, content: dict[str, Any]) -> Any:
        name, arguments = content["class"], content["arguments"]
        if name not in CLASSES:
            raise _unknown(f"the class {name!r}")
        if unknown := arguments.keys() - signature(CLASSES[name]).parameters.keys():
            raise _unknown(f"the argument {min(unknown)!r} of {name}")
        value = CLASSES[name](**{key: self.decode(each) for key, each in arguments.items()})
        if isinstance(value, Estimator):
            for key, each in content["state"].items():
                if key in vars(value) or callable(getattr(type(value), key, None)) or "__" in key:
                    raise ValueError(f"its state would replace {name}.{key}")
                setattr(value, key, self.decode(each))
        return value


def _unknown(what: str) -> NewerFileError:
    return NewerFileError(
        f"It names {what}, which this release lacks. If a newer one wrote it, upgrade thetahat."
    )


def _state_of(random: np.random.RandomState) -> Any:
    return random.get_state(legacy=False)


def _random_state(state: Any) -> np.random.RandomState:
    # NumPy would read from any position that it is given.
    if not 0 <= state["state"]["pos"] <= _TWISTER_WORDS:
        raise ValueError("its random state is out of range")
    random = np.random.RandomState(0)
    random.set_state(state)
    return random
