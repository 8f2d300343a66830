"""Checks that the parts of a model belong together, before any kernel reads them."""

import math
from typing import Any

import numpy as np

from thetahat._base import Classifier, Estimator
from thetahat.inputs import Features
from thetahat.linear.base import LinearModel
from thetahat.linear.path import Path
from thetahat.linear.polynomial import PolynomialRegression, PolynomialRegressionCV
from thetahat.linear.terms import MAX_DEGREE, term_count
from thetahat.nn.base import NetEstimator
from thetahat.nn.net import Net
from thetahat.shift import Profile, ShiftDetector

# A kernel allocates for each value of a row, even where pooling leaves few weights to show for it.
_LARGEST_ROW = 2**27


def require_consistent(model: Any) -> None:
    if isinstance(model, Path):
        _check_coefficients(model.coef, model.intercept, _width(model.features))
        _require(len(model.coef) == len(model.alphas), "penalties")
        return
    _check_state(model)
    width = _width(model._features)
    if isinstance(model, LinearModel):
        _check_coefficients(model.coef_, model.intercept_, width)
        _check_classes(model, model.coef_.size // width)
        digest = getattr(model, "_digest", None)
        _require(digest is None or digest.moments.features == width, "moments")
    elif isinstance(model, PolynomialRegression | PolynomialRegressionCV):
        degree, centre, scale = model._terms
        _require(1 <= degree <= MAX_DEGREE and centre.shape == scale.shape == (width,), "terms")
        _check_coefficients(model._scaled_coef, model._scaled_intercept, term_count(width, degree))
    elif isinstance(model, NetEstimator):
        _check_net(model._net)
        shape = getattr(model, "_row_shape", model._net.shape)  # Autoencoders flatten their rows.
        _require(len(shape) > 1 or shape == (width,), "inputs")
        _check_classes(model, model._net.kernel.layout[-1][0][-1])
    elif isinstance(model, ShiftDetector):
        _check_profile(model._profile, width)


def _require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"the model's {part} don't fit the rest of it")


def _check_state(model: Estimator) -> None:
    _require(all(name in vars(model) for name in model._fitted_names), "attributes")
    _require(model.n_features_in_ == model._features.columns, "columns")


def _width(features: Features) -> int:
    """The number of encoded columns."""
    columns, names, levels = features.columns, features.names, features.levels
    _require(type(columns) is int and columns > 0, "columns")
    _require(names is None or len(set(names)) == len(names) == columns, "column names")
    _require(levels is None or len(levels) == columns, "levels")
    return columns if levels is None else len(features.encoded_names())


def _check_coefficients(coef: Any, intercept: Any, width: int) -> None:
    _require(coef.shape[-1] == width and coef.size and np.isfinite(coef).all(), "coefficients")
    matched = np.ndim(intercept) == 0 or np.size(intercept) * width == coef.size
    _require(matched and np.isfinite(intercept).all(), "intercepts")


def _check_classes(model: Estimator, outputs: int) -> None:
    if isinstance(model, Classifier):
        expected = outputs if model._multilabel else max(outputs, 2)
        _require(model.classes_.shape == (expected,), "classes")


def _check_net(net: Net) -> None:
    _require(all(type(length) is int for length in net.shape), "inputs")
    _require(math.prod(net.shape) <= max(_LARGEST_ROW, net.state.size), "inputs")
    shaped = net.state.dtype == np.float32 and net.state.shape == (3, net.kernel.weight_count)
    _require(shaped and np.isfinite(net.state).all(), "weights")
    sizes = (1, net.shape[-1]), (1, net.kernel.layout[-1][0][-1], net.kernel.targets)
    for (centre, factor), allowed in zip((net.inputs, net.targets), sizes, strict=True):
        _require(centre.shape == factor.shape and len(centre) in allowed, "scalings")


def _check_profile(profile: Profile, width: int) -> None:
    mean, deviation, correlation, sample = profile
    _require(mean.shape == deviation.shape == sample.shape[1:] == (width,), "moments")
    _require(correlation is None or correlation.shape == (width, width), "correlations")
    _require(len(sample) > 1 and np.isfinite(sample).all(), "sample rows")
