"""A net as plain data: its layers, scalings, weights and the state of its training."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thetahat import _native
from thetahat._types import Floats
from thetahat.nn.layers import Spec
from thetahat.nn.scaling import Scaling

Shape = tuple[int, ...]
Singles = NDArray[np.float32]

_CURVES = ("relu", "sigmoid", "tanh", "softplus")


def build(shape: Shape, specs: list[Spec], loss: str) -> _native.Network:
    """The kernel of a stack, or an error that names the layer which does not fit."""
    try:
        return _native.Network(shape, [spec[:2] for spec in specs], getattr(_native.Loss, loss))
    except ValueError as error:
        if len(error.args) != 3:
            raise
        need, position, got = error.args
        raise ValueError(
            f"Layer {position}, {specs[position].name}, {need}, but got {got}."
        ) from None


@dataclass(eq=False)
class Net:
    specs: list[Spec]
    shape: Shape
    loss: str
    inputs: Scaling
    targets: Scaling
    seed: int
    # The weights, and the optimiser's two moments.
    state: Singles = field(default_factory=lambda: np.empty((3, 0), np.float32))
    steps: int = 0
    # The mean sample weight of the first rows, which later weights are relative to.
    weight_unit: float = 1.0
    solver: str = "adam"

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def copy(self) -> "Net":
        twin = replace(self, state=self.state.copy())
        twin.kernel = self.kernel
        return twin

    @cached_property
    def kernel(self) -> _native.Network:
        return self._scaled(build(self.shape, self.specs, self.loss), self.shape)

    @cached_property
    def weights(self) -> Singles:
        return self.state[0]  # type: ignore[no-any-return]

    def kernel_for(self, shape: Shape) -> _native.Network:
        """Sequences may have any number of steps, if the weights don't depend on it."""
        if shape == self.shape:
            return self.kernel
        if len(shape) == len(self.shape) == 2 and shape[1] == self.shape[1]:
            kernel = build(shape, self.specs, self.loss)
            if [each[1:] for each in kernel.layout] == [each[1:] for each in self.kernel.layout]:
                return self._scaled(kernel, shape)
        raise ValueError(f"X has rows of shape {shape}, but the net was fitted to {self.shape}.")

    def _scaled(self, kernel: _native.Network, shape: Shape) -> _native.Network:
        kernel.set_scaling(False, *self.inputs.repeated(math.prod(shape)))
        kernel.set_scaling(True, *self.targets.repeated(kernel.targets))
        return kernel

    def matrices(self) -> Iterator[tuple[int, Singles]]:
        """The position of each layer with weights, and a view of them. The last row is the bias."""
        for position, (_, offset, rows, cols) in enumerate(self.kernel.layout):
            if rows:
                yield position, self.weights[offset : offset + rows * cols].reshape(rows, cols)

    def output_matrix(self) -> Singles:
        """The weights of the last dense layer."""
        return [matrix for at, matrix in self.matrices() if self.specs[at].kind == "dense"][-1]

    def initialize(self, output_bias: Floats | float) -> None:
        self.state = np.zeros((3, self.kernel.weight_count), np.float32)
        random = np.random.default_rng(self.seed)
        for position, matrix in self.matrices():
            kind, settings, _ = self.specs[position]
            inputs, outputs = len(matrix) - 1, matrix.shape[1]
            if kind == "dense":
                bound = math.sqrt(6 / (inputs + outputs))  # Glorot and Bengio, 2010.
            elif kind == "conv":
                bound = math.sqrt(6 / inputs)  # He et al., 2015.
            else:
                bound = 1 / math.sqrt(settings[0]) if inputs else 0  # Recurrent, or a lone bias.
            matrix[:] = bound * (2 * random.random(matrix.shape, np.float32) - 1)
            if kind == "conv":
                matrix[-1] = 0
            if kind == "lstm":
                matrix[-1, outputs // 4 : outputs // 2] += 1  # The forget gate starts open.
            if position and self.specs[position - 1].kind == "condition":
                # One indicator among many inputs would be drowned out, and a decoder would take
                # the class from its code. Each class gets weights of unit variance instead.
                classes = int(self.specs[position - 1].settings[0])
                matrix[-1 - classes : -1] *= math.sqrt(3) / bound
        self.output_matrix()[-1] = output_bias

    def pin_outputs(self, constant: NDArray[np.bool_]) -> None:
        """Give these targets exactly. They then have no error, and never move their weights."""
        self.output_matrix()[:, constant] = 0

    def penalty(self, l1: float, l2: float) -> float:
        penalised = [matrix[:-1].ravel() for _, matrix in self.matrices()]
        return float(
            sum((l1 and l1 * abs(w).sum()) + l2 * np.einsum("i,i", w, w) / 2 for w in penalised)
        )

    def in_users_units(self) -> list[Floats]:
        """The weight matrices, with the scalings taken into the first and the last."""
        positions, singles = zip(*self.matrices(), strict=True)
        if bent := [spec.name for spec in self.specs[: positions[0]] if spec.kind in _CURVES]:
            raise AttributeError(
                f"The weights have no form in the units of X, as {bent[0]} acts on the scaled "
                "inputs before any of them."
            )
        matrices = [matrix.astype(np.float64) for matrix in singles]
        first, last = matrices[0], matrices[-1]
        recurrent = self.specs[positions[0]].kind in ("rnn", "lstm")
        centre, factor = self.inputs.repeated(self.shape[-1] if recurrent else len(first) - 1)
        first[: len(factor)] *= factor[:, None]
        first[-1] -= centre @ first[: len(factor)]
        if self.loss == "squared":
            last /= self.targets.factor
            last[-1] += self.targets.centre
        return matrices

    def describe(self) -> str:
        layout = self.kernel.layout
        table = [("Layer", "Output", "Parameters"), ("Input", str(self.shape), "")]
        for spec, (shape, _, rows, cols) in zip(self.specs, layout, strict=True):
            table.append((spec.name, str(shape), f"{rows * cols:,}"))
        table.append(("Total", "", f"{sum(rows * cols for _, _, rows, cols in layout):,}"))
        a, b, c = (max(map(len, column)) for column in zip(*table, strict=True))
        return "\n".join(
            f"{name:<{a}}  {shape:<{b}}  {count:>{c}}".rstrip() for name, shape, count in table
        )
