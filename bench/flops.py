"""Floating-point operations of the nets, counted from their shapes, and the machine's peak."""

import timeit
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from bench.problem import Problem


def measure_peak_gflops(threads: int) -> float:
    """The float32 rate of a matrix product that is large enough to be bound by arithmetic."""
    size = 2048
    left, right = np.ones((2, size, size), dtype=np.float32)
    with threadpool_limits(threads):
        seconds = min(timeit.repeat(lambda: left @ right, number=1, repeat=5))
    return 2 * size**3 / seconds / 1e9


def _training(problem: Problem, products: list[int]) -> int:
    """From each layer's multiply-adds per row: one product forward and two backward.

    The first layer has only one backward, since nothing needs the gradient of the data.
    """
    return 2 * (3 * sum(products) - products[0]) * problem.n_rows * problem.epochs


def _dense(*widths: int) -> list[int]:
    return [inputs * outputs for inputs, outputs in pairwise(widths)]


def _mlp_products(problem: Problem) -> list[int]:
    return _dense(problem.X.shape[1], *problem.hidden, problem.n_outputs)


def mlp(problem: Problem) -> int:
    return _training(problem, _mlp_products(problem))


def mlp_prediction(problem: Problem) -> int:
    return 2 * sum(_mlp_products(problem)) * len(problem.X_test)


def vgg(problem: Problem) -> int:
    _, side, _, channels = problem.X.shape
    products = []
    for filters in problem.hidden:
        products += [9 * side**2 * pairs for pairs in _dense(channels, filters, filters)]
        side, channels = side // 2, filters
    return _training(problem, products + _dense(side**2 * channels, problem.n_outputs))


def lstm(problem: Problem) -> int:
    _, steps, features = problem.X.shape
    (units,) = problem.hidden
    return _training(problem, [steps * 4 * units * features, steps * 4 * units**2, units])


def vae(problem: Problem) -> int:
    pixels = problem.X.shape[1]
    hidden, latent = problem.hidden
    return _training(problem, _dense(pixels, hidden, 2 * latent) + _dense(latent, hidden, pixels))
