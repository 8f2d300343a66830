"""Floating-point operations of the nets, counted from their shapes, and the machine's peak."""

import ctypes
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from bench.problem import Problem


def measure_peak_gflops(threads: int) -> float:
    """The float32 rate of peak.cpp. A BLAS can fall far short of it on a new CPU."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("peak.cpp"), Path(folder, "peak.so")
        flags = ["-std=c++20", "-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run(["c++", *flags, source, "-o", library], check=True)
        kernel = ctypes.CDLL(str(library)).multiply_and_add
    kernel.argtypes, kernel.restype = (ctypes.c_int, ctypes.c_float), ctypes.c_double

    def rate() -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            operations = sum(pool.map(kernel, [30_000_000] * threads, [0.5] * threads))
        return operations / (time.perf_counter() - start) / 1e9

    return max(rate() for _ in range(5))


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
