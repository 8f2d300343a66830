"""Routes a squared loss with an elastic-net penalty to the path kernels."""

from typing import Any, NamedTuple

import numpy as np

from thetahat import _native
from thetahat._types import Floats
from thetahat.linear.penalised import advance, interleave

Source = _native.Dataset | _native.Moments


class Solution(NamedTuple):
    """Each array has a row for each target."""

    coef: Floats
    intercept: Floats
    gap: Floats
    iterations: Any

    @classmethod
    def at(cls, paths: list[_native.PathPoints], point: int, features: int) -> "Solution":
        fits = [path.dense(features, point, 1) for path in paths]
        return cls(
            np.concatenate([each.coef for each in fits]),
            np.concatenate([each.intercept for each in fits]),
            np.array([path.gap[point] for path in paths]),
            np.maximum([path.iterations[point] for path in paths], 1),
        )


def is_tall(data: _native.Dataset, *, many_fits: bool) -> bool:
    """Whether one pass for all cross-products beats several passes and a working set."""
    if data.features > data.rows:
        return False
    if data.sparse:
        return data.features <= 500
    return data.features <= (1500 if many_fits else 500) or data.rows >= 50 * data.features


def moments_if_tall(data: _native.Dataset, *, many_fits: bool = False) -> _native.Moments | None:
    return data.moments(None, data.small) if is_tall(data, many_fits=many_fits) else None


def start_paths(
    data: Source,
    fit_intercept: bool,
    shapes: list[_native.PenaltyShape],
    limits: _native.Limits,
    *,
    many_fits: bool,
) -> _native.PathDriver:
    """A path for each shape and target."""
    if isinstance(data, _native.Dataset):
        if (moments := moments_if_tall(data, many_fits=many_fits)) is None:
            return _native.elastic_net_from_rows([data], [None], shapes, limits)
        data = moments
    return _native.elastic_net_from_moments([data], fit_intercept, shapes, limits)


def solve(
    data: Source,
    alphas: Floats,
    fit_intercept: bool,
    shape: _native.PenaltyShape,
    limits: _native.Limits,
    start: tuple[Floats, Floats] | None = None,
) -> Solution:
    """One model for each target. `alphas` has one penalty for all of them, or one for each."""
    driver = start_paths(data, fit_intercept, [shape], limits, many_fits=False)
    for target, (coef, intercept) in enumerate(zip(*start, strict=True) if start else ()):
        driver.warm_start(target, coef[None], intercept[None])
    paths = advance(driver, np.broadcast_to(alphas, data.targets)[:, None], limits)
    return Solution.at(paths, 0, data.features)


def fits_by_set(
    sets: list[_native.Moments],
    grids: Floats,
    fit_intercept: bool,
    shapes: list[_native.PenaltyShape],
    limits: _native.Limits,
) -> list[_native.LinearFits]:
    """For each set of moments, the models of every shape, penalty and target, in that order."""
    features, targets = sets[0].features, sets[0].targets
    driver = _native.elastic_net_from_moments(sets, fit_intercept, shapes, limits)
    paths = advance(driver, np.tile(np.repeat(grids, targets, axis=0), (len(sets), 1)), limits)
    by_shape = [interleave(paths[k : k + targets], features) for k in range(0, len(paths), targets)]
    if len(shapes) == 1:
        return by_shape
    groups = [by_shape[k : k + len(shapes)] for k in range(0, len(by_shape), len(shapes))]
    return [
        _native.LinearFits(
            np.concatenate([f.coef for f in own]), np.concatenate([f.intercept for f in own])
        )
        for own in groups
    ]
