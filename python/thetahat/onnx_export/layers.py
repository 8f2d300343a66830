"""A net's layers as ONNX operators."""

from typing import Any

import numpy as np

from thetahat.nn.net import Net, Shape, Singles
from thetahat.onnx_export.graph import Graph

_TRAINING_ONLY = ("dropout", "noise", "rotation", "stretch", "shift", "flip")
_PLAIN = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softplus": "Softplus",
    "flatten": "Flatten",
}
_POOLING = {"max_pool": "MaxPool", "mean_pool": "AveragePool"}
# Each operator, and where its gates are among the net's: an LSTM's i, o, f, g among i, f, g, o.
_RECURRENT = {"rnn": ("RNN", [0]), "lstm": ("LSTM", [0, 3, 1, 2])}


def net_outputs(graph: Graph, net: Net, x: str, lengths: str | None) -> str:
    """From float64 inputs to float64 outputs. As in the kernels, only the layers are float32."""
    x = graph.add("Mul", graph.add("Sub", x, net.inputs.centre), net.inputs.factor)
    x = graph.cast(x, np.float32)
    if lengths:
        x = _without_padding(graph, x, lengths)
    matrices = dict(net.matrices())
    shapes = [net.shape, *(layer[0] for layer in net.kernel.layout)]
    for position, spec in enumerate(net.specs):
        kind, settings = spec.kind, [int(each) for each in spec.settings]
        if kind == "dense":
            matrix = matrices[position]
            x = graph.add("Add", graph.add("MatMul", x, matrix[:-1]), matrix[-1])
        elif kind == "conv":
            x = _convolution(
                graph, x, matrices[position], settings, *shapes[position : position + 2]
            )
        elif kind in _POOLING:
            x = _on_images(
                graph, _POOLING[kind], x, kernel_shape=settings[:2], strides=settings[2:]
            )
        elif kind in _RECURRENT:
            x = _recurrence(graph, kind, x, matrices[position], settings, lengths)
        elif kind in _PLAIN:
            x = graph.add(_PLAIN[kind], x)
        elif kind not in _TRAINING_ONLY:
            raise ValueError(f"Layer {position}, {spec.name}, has no ONNX form. Use save.")
    x = graph.add("Div", graph.cast(x, np.float64), net.targets.factor)
    return graph.add("Add", x, net.targets.centre)


def row_shapes(net: Net) -> tuple[list[int | str], list[int | str]]:
    """The shapes of a row of the input and of the output, with any steps where the net allows."""
    output = net.kernel.layout[-1][0]
    if len(net.shape) != 2 or not _accepts(net, (net.shape[0] + 1, net.shape[1])):
        return [*net.shape], [*output]
    return ["steps", net.shape[1]], ["steps", output[1]] if len(output) == 2 else [*output]


def _accepts(net: Net, shape: Shape) -> bool:
    try:
        net.kernel_for(shape)
    except ValueError:
        return False
    return True


def _without_padding(graph: Graph, x: str, lengths: str) -> str:
    steps = graph.add("Range", 0, graph.add("Gather", graph.add("Shape", x), 1), 1)
    valid = graph.add("Less", steps, graph.add("Unsqueeze", lengths, [1]))
    return graph.add("Where", graph.add("Unsqueeze", valid, [2]), x, np.float32(0))


def _on_images(graph: Graph, operator: str, x: str, *weights: Singles, **attributes: Any) -> str:
    """ONNX has the channels first."""
    x = graph.add(operator, graph.add("Transpose", x, perm=[0, 3, 1, 2]), *weights, **attributes)
    return graph.add("Transpose", x, perm=[0, 2, 3, 1])


def _convolution(
    graph: Graph, x: str, matrix: Singles, settings: list[int], image: Shape, output: Shape
) -> str:
    filters, window, strides = settings[0], settings[1:3], settings[3:5]
    kernels = matrix[:-1].reshape(*window, -1, filters).transpose(3, 2, 0, 1)
    # Spelled out, since onnxruntime's automatic padding crops when a stride exceeds the window.
    zeros = [max(0, (output[k] - 1) * strides[k] + window[k] - image[k]) for k in (0, 1)]
    pads = [count // 2 for count in zeros] + [count - count // 2 for count in zeros]
    return _on_images(graph, "Conv", x, kernels, matrix[-1], strides=strides, pads=pads)


def _recurrence(
    graph: Graph, kind: str, x: str, matrix: Singles, settings: list[int], lengths: str | None
) -> str:
    (operator, order), (units, whole) = _RECURRENT[kind], settings
    gates = matrix.T.reshape(len(order), units, -1)[order].reshape(1, -1, len(matrix))
    of_inputs, of_state, bias = (
        gates[..., : -units - 1],
        gates[..., -units - 1 : -1],
        gates[..., -1],
    )
    hidden = graph.add(
        operator,
        graph.add("Transpose", x, perm=[1, 0, 2]),
        of_inputs,
        of_state,
        np.hstack([bias, np.zeros_like(bias)]),
        *([graph.cast(lengths, np.int32)] if lengths else []),
        hidden_size=units,
        result=0 if whole else 1,
    )
    if whole:
        return graph.add("Transpose", graph.add("Squeeze", hidden, [1]), perm=[1, 0, 2])
    return graph.add("Squeeze", hidden, [0])
