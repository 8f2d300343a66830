"""Builds an ONNX graph, one operator at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from thetahat._config import VERSION

# Operator sets of 2022, which runtimes widely have, and the file version that goes with them.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8


class Graph:
    """Values are known by their names. Any other argument of an operator becomes a constant."""

    def __init__(self) -> None:
        try:
            import onnx
        except ImportError as error:
            raise ImportError("to_onnx needs onnx: pip install 'thetahat[onnx]'.") from error
        self._onnx = onnx
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> str:
        self._inputs.append(self._declare(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Sequence[int | str]) -> None:
        if any(each.name == name for each in self._inputs):
            raise ValueError(f"The column {name!r} has the name of an ONNX output. Rename it.")
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._declare(name, dtype, shape))

    def add(self, operator: str, *arguments: Any, result: int = 0, **attributes: Any) -> str:
        """Apply an operator, and name its output number `result`."""
        inputs = [each if isinstance(each, str) else self._constant(each) for each in arguments]
        name = f"thetahat/{operator}{len(self._nodes)}"
        outputs = [f"{name}/unused{k}" for k in range(result)] + [name]
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, outputs, **attributes))
        return name

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self.add("Cast", value, to=self._type(dtype))

    def serialize(self, name: str) -> bytes:
        helper = self._onnx.helper
        domains = {node.domain for node in self._nodes}
        model = helper.make_model(
            helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(d, v) for d, v in _OPSETS.items() if d in domains],
            ir_version=_IR_VERSION,
            producer_name="thetahat",
            producer_version=VERSION,
        )
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        name = f"thetahat/constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _declare(self, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), shape)

    def _type(self, dtype: DTypeLike) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
