"""Descriptions of layers. They hold no weights, and can be shared between nets.

Images are (height, width, channels) and sequences are (steps, features).
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from thetahat import _checks

_LARGEST = 10**8


class Spec(NamedTuple):
    """A layer as the kernels take it, and its name for messages."""

    kind: str
    settings: tuple[float, ...]
    name: str


@dataclass(frozen=True)
class Layer:
    kind: ClassVar[str]

    def settings(self) -> tuple[float, ...]:
        """The checked parameters, in the order that the kernel reads them."""
        return ()

    def spec(self) -> Spec:
        return Spec(self.kind, self.settings(), repr(self))


def _size(name: str, value: Any) -> int:
    return _checks.integer(name, value, 1, _LARGEST)


def _pair(name: str, value: Any) -> tuple[int, int]:
    down, across = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    return _size(name, down), _size(name, across)


@dataclass(frozen=True)
class Dense(Layer):
    """``x W + b`` along the last axis: (..., inputs) to (..., units)."""

    units: int
    kind = "dense"

    def settings(self) -> tuple[float, ...]:
        return (_size("units", self.units),)


@dataclass(frozen=True)
class Conv2D(Layer):
    """Slides `filters` kernels over an image: (h, w, channels) to (h', w', filters).

    With ``padding="valid"``, h' is ``(h − kernel_size) // stride + 1``. With "same" it is
    ``ceil(h / stride)``, by zeros around the image, of which an odd one goes below and right.
    `kernel_size` and `stride` may be (down, across) pairs.
    """

    filters: int
    kernel_size: int | tuple[int, int]
    stride: int | tuple[int, int] = 1
    padding: str = "valid"
    kind = "conv"

    def settings(self) -> tuple[float, ...]:
        same = _checks.choice("padding", self.padding, ("valid", "same")) == "same"
        return (
            _size("filters", self.filters),
            *_pair("kernel_size", self.kernel_size),
            *_pair("stride", self.stride),
            same,
        )


@dataclass(frozen=True)
class _Pooling(Layer):
    pool_size: int | tuple[int, int] = 2
    stride: int | tuple[int, int] | None = None

    def settings(self) -> tuple[float, ...]:
        size = _pair("pool_size", self.pool_size)
        return (*size, *(size if self.stride is None else _pair("stride", self.stride)))


class MaxPool2D(_Pooling):
    """The maximum of each window. `stride` defaults to `pool_size`; a remainder is dropped."""

    kind = "max_pool"


class AvgPool2D(_Pooling):
    """The mean of each window. `stride` defaults to `pool_size`; a remainder is dropped."""

    kind = "mean_pool"


class Flatten(Layer):
    """Any shape to one axis."""

    kind = "flatten"


@dataclass(frozen=True)
class _Recurrent(Layer):
    units: int
    return_sequences: bool = False

    def settings(self) -> tuple[float, ...]:
        return _size("units", self.units), _checks.flag("return_sequences", self.return_sequences)


class RNN(_Recurrent):
    """``h = tanh([x, h] W + b)`` at each step.

    Takes (steps, features) to the last h, (units,), or with `return_sequences` to (steps, units).
    """

    kind = "rnn"


class LSTM(_Recurrent):
    """``i, f, g, o = [x, h] W + b``; ``c = σ(f) c + σ(i) tanh(g)``; ``h = σ(o) tanh(c)``.

    Takes (steps, features) to the last h, (units,), or with `return_sequences` to (steps, units).
    """

    kind = "lstm"


class ReLU(Layer):
    """``max(x, 0)``."""

    kind = "relu"


class Sigmoid(Layer):
    """``1 / (1 + exp(−x))``."""

    kind = "sigmoid"


class Tanh(Layer):
    """``tanh(x)``."""

    kind = "tanh"


class Softplus(Layer):
    """``log(1 + exp(x))``."""

    kind = "softplus"


@dataclass(frozen=True)
class Dropout(Layer):
    """In training, zeroes each value with probability `rate`, and scales up the rest."""

    rate: float = 0.5
    kind = "dropout"

    def settings(self) -> tuple[float, ...]:
        return (_checks.number("rate", self.rate, 0, 1),)


@dataclass(frozen=True)
class GaussianNoise(Layer):
    """In training, adds noise. As a first layer, `stddev` is relative to the input's own."""

    stddev: float = 0.1
    kind = "noise"

    def settings(self) -> tuple[float, ...]:
        return (_checks.number("stddev", self.stddev),)


@dataclass(frozen=True)
class RandomRotation(Layer):
    """In training, turns each image by up to `degrees` either way."""

    degrees: float = 15.0
    kind = "rotation"

    def settings(self) -> tuple[float, ...]:
        return (_checks.number("degrees", self.degrees, 0, 360, ends="[]"),)


@dataclass(frozen=True)
class RandomStretch(Layer):
    """In training, stretches or shrinks each axis of an image by up to a factor ``1 + amount``."""

    amount: float = 0.1
    kind = "stretch"

    def settings(self) -> tuple[float, ...]:
        return (_checks.number("amount", self.amount),)


@dataclass(frozen=True)
class RandomShift(Layer):
    """In training, moves each image by up to `pixels` along each axis."""

    pixels: float = 2.0
    kind = "shift"

    def settings(self) -> tuple[float, ...]:
        return (_checks.number("pixels", self.pixels),)


@dataclass(frozen=True)
class RandomFlip(Layer):
    """In training, mirrors half of the images. `mode` is "horizontal", "vertical" or "both"."""

    mode: str = "horizontal"
    kind = "flip"

    def settings(self) -> tuple[float, ...]:
        mode = _checks.choice("mode", self.mode, ("horizontal", "vertical", "both"))
        return mode != "horizontal", mode != "vertical"


_ACTIVATIONS: dict[str, Layer | None] = {
    "relu": ReLU(),
    "logistic": Sigmoid(),
    "tanh": Tanh(),
    "softplus": Softplus(),
    "identity": None,
}


def read_layers(layers: Any) -> list[Spec]:
    if not isinstance(layers, list | tuple) or not all(isinstance(each, Layer) for each in layers):
        raise _checks.refuse("layers", "a list of layers, such as [Dense(32), ReLU()]", layers)
    return [layer.spec() for layer in layers]


def hidden_layers(sizes: Any, activation: Any, dropout: Any = 0.0) -> list[Spec]:
    """The layers of a multi-layer perceptron."""
    after = [_ACTIVATIONS[_checks.choice("activation", activation, _ACTIVATIONS)]]
    if _checks.number("dropout", dropout, 0, 1):
        after.append(Dropout(dropout))
    units = [
        _size("hidden_layer_sizes", size)
        for size in (sizes if hasattr(sizes, "__len__") else [sizes])
    ]
    return [layer.spec() for size in units for layer in (Dense(size), *after) if layer]


def hidden_parameters(specs: list[Spec]) -> dict[str, Any]:
    """The inverse of `hidden_layers`. With no layers, there is no activation or dropout to tell."""
    if not specs:
        return {"hidden_layer_sizes": ()}
    settings = {spec.kind: spec.settings for spec in specs}
    curves = (name for name, layer in _ACTIVATIONS.items() if layer and layer.kind in settings)
    return {
        "hidden_layer_sizes": tuple(spec.settings[0] for spec in specs if spec.kind == Dense.kind),
        "activation": next(curves, "identity"),
        "dropout": settings.get(Dropout.kind, (0.0,))[0],
    }
