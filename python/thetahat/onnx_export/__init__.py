"""Writes a model's predictions as an ONNX graph."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from thetahat import _checks
from thetahat._base import Classifier
from thetahat._types import Floats
from thetahat.inputs import Features
from thetahat.linear.base import LinearModel
from thetahat.linear.polynomial import PolynomialRegression, PolynomialRegressionCV
from thetahat.linear.sgd import SGDClassifier
from thetahat.linear.terms import Terms
from thetahat.nn.supervised import Supervised
from thetahat.onnx_export.graph import Graph
from thetahat.onnx_export.layers import net_outputs, row_shapes
from thetahat.storage.atomic import FilePath, replacing

__all__ = ["to_onnx"]

_Shape = list[int | str]


def to_onnx(
    model: Any, path: FilePath, *, dtype: DTypeLike = np.float64, lengths: bool = False
) -> None:
    """Write a fitted linear or polynomial model, MLP or supervised net as an ONNX file.

    The input is "X", in the user's units. A model with categorical columns has an input for each
    column instead, under its name. A regressor's output is "prediction", and a classifier's are
    "label" and "probabilities", shaped as by `predict` and `predict_proba`.

    Parameters
    ----------
    dtype : float64 or float32, default=float64
        Of the numeric inputs. Columns with a large offset, such as timestamps, need float64.
    lengths : bool, default=False
        For a net of sequences, add the int64 input "lengths", past which steps are ignored.
    """
    if not isinstance(
        model, LinearModel | PolynomialRegression | PolynomialRegressionCV | Supervised
    ):
        raise TypeError(
            f"to_onnx(model, path) can't export a {type(model).__name__}. It takes thetahat's "
            "linear and polynomial models, MLPs, NetRegressor and NetClassifier. "
            "save stores its other models."
        )
    model._require_fitted()
    if np.dtype(dtype) not in (np.float64, np.float32):
        raise _checks.refuse("dtype", "float64 or float32", dtype)
    sequential = isinstance(model, Supervised) and len(model._net.shape) == 2
    if _checks.flag("lengths", lengths) and not sequential:
        raise ValueError("lengths=True is for nets fitted to sequences. Leave it out.")

    graph = Graph()
    if isinstance(model, Supervised):
        outputs, shape = _net(graph, model, dtype, lengths)
    else:
        outputs, shape = _linear(graph, model, dtype)
    if isinstance(model, Classifier):
        _classify(graph, model, outputs, shape)
    else:
        graph.output("prediction", outputs, np.float64, shape)
    content = graph.serialize(type(model).__name__)
    with replacing(path) as file:
        file.write(content)


def _table(graph: Graph, features: Features, dtype: DTypeLike) -> str:
    """Declare the inputs, and return their encoded columns in float64."""
    if features.names is None or features.levels is None:
        return graph.cast(graph.input("X", dtype, ["rows", features.columns]), np.float64)
    parts = []
    for name, levels in zip(features.names, features.levels, strict=True):
        if not name:
            raise ValueError("A column's name is empty, but an ONNX input needs one. Rename it.")
        column = graph.input(name, dtype if levels is None else object, ["rows"])
        column = graph.add("Unsqueeze", column, [1])
        if levels is not None:
            column = _indicators(graph, column, [str(level) for level in levels])
        parts.append(graph.cast(column, np.float64))
    return graph.add("Concat", *parts, axis=1)


def _indicators(graph: Graph, column: str, levels: list[str]) -> str:
    codes = np.arange(len(levels))
    found = graph.add(
        "LabelEncoder",
        column,
        domain="ai.onnx.ml",
        keys_strings=levels,
        values_int64s=codes.tolist(),
        default_int64=len(levels),
    )
    # An unseen level is out of range here, so it fails instead of passing for the baseline.
    return graph.add("Equal", graph.add("Gather", codes, found), codes[1:])


def _linear(graph: Graph, model: Any, dtype: DTypeLike) -> tuple[str, _Shape]:
    x = _table(graph, model._features, dtype)
    if isinstance(model, LinearModel):
        return _affine(graph, x, model.coef_, model.intercept_)
    terms = _monomials(graph, x, model._terms)
    return _affine(graph, terms, model._scaled_coef, model._scaled_intercept)


def _affine(graph: Graph, x: str, coef: Floats, intercept: Any) -> tuple[str, _Shape]:
    product = graph.add("MatMul", x, np.atleast_2d(coef).T.astype(np.float64))
    outputs = graph.add("Add", product, np.asarray(intercept, np.float64))
    if coef.ndim == 1:
        return graph.add("Squeeze", outputs, [1]), ["rows"]
    return outputs, ["rows", len(coef)]


def _monomials(graph: Graph, x: str, terms: Terms) -> str:
    scaled = graph.add("Mul", graph.add("Sub", x, terms.centre), 1 / terms.scale)
    # Terms of a lower degree are filled up with a last column of ones.
    padded, ones = graph.add("Pad", scaled, [0, 0, 0, 1], 1.0), (len(terms.centre),) * terms.degree
    factors = np.array([(term + ones)[: terms.degree] for term in terms.factors()]).T
    product = graph.add("Gather", padded, factors[0], axis=1)
    for columns in factors[1:]:
        product = graph.add("Mul", product, graph.add("Gather", padded, columns, axis=1))
    return product


def _net(graph: Graph, model: Supervised, dtype: DTypeLike, lengths: bool) -> tuple[str, _Shape]:
    row, output = row_shapes(model._net)
    if len(row) == 1:
        x = _table(graph, model._features, dtype)
    else:
        x = graph.cast(graph.input("X", dtype, ["rows", *row]), np.float64)
    steps = graph.input("lengths", np.int64, ["rows"]) if lengths else None
    outputs = net_outputs(graph, model._net, x, steps)
    if isinstance(model, Classifier) or model._target_shape:
        return outputs, ["rows", *output]
    return graph.add("Squeeze", outputs, [-1]), ["rows", *output[:-1]]


def _classify(graph: Graph, model: Classifier, logits: str, shape: _Shape) -> None:
    if model._multilabel:
        labels = graph.cast(graph.add("Greater", logits, 0.0), np.int64)
        graph.output("label", labels, np.int64, shape)
        each = graph.add("Exp", _log_sigmoid(graph, logits))
        graph.output("probabilities", each, np.float64, shape)
        return
    classes, binary = _class_table(model.classes_), shape[-1] == 1
    if binary:
        logits = graph.add("Mul", logits, [0.0, 1.0])
    likeliest = graph.add("ArgMax", logits, axis=-1, keepdims=0)
    graph.output("label", graph.add("Gather", classes, likeliest), classes.dtype, shape[:-1])
    if isinstance(model, SGDClassifier) and not binary:
        logits = _log_sigmoid(graph, logits)  # Each class against the rest, scaled to sum to 1.
    shares = graph.add("Softmax", logits, axis=-1)
    graph.output("probabilities", shares, np.float64, [*shape[:-1], len(classes)])


def _log_sigmoid(graph: Graph, x: str) -> str:
    """``min(x, 0) − log(1 + exp(−|x|))``, which never overflows."""
    small = graph.add("Exp", graph.add("Neg", graph.add("Abs", x)))
    return graph.add(
        "Sub", graph.add("Min", x, 0.0), graph.add("Log", graph.add("Add", small, 1.0))
    )


def _class_table(classes: NDArray[Any]) -> NDArray[Any]:
    table = np.array(classes.tolist())
    if classes.dtype.kind in "Mm" or table.dtype.kind not in "biufU":
        raise TypeError(
            f"ONNX labels are numbers or text, but the model has classes such as {classes[0]!r}. "
            "Fit it to their text."
        )
    return table.astype(object) if table.dtype.kind == "U" else table
