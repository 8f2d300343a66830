"""Simulated and real data for the races."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from bench.problem import Matrix, Problem

TRUE_FEATURES = 40
SIGNAL_TO_NOISE = 3.0
HELD_OUT_ROWS = 5_000
FEWEST_ROWS = 60  # Keeps ten folds possible at any scale.


@dataclass(frozen=True)
class Source:
    """Where data comes from: a seed, a factor on the number of rows, and two folders."""

    seed: int
    scale: float
    real_data: Path
    fashion_mnist: Path

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def scaled(self, n_rows: int) -> int:
        return max(FEWEST_ROWS, round(n_rows * self.scale))


Dataset = Callable[[Source], Problem]


def simulated(
    n: int,
    p: int,
    *,
    correlation: float = 0.5,
    density: float | None = None,
    classes: int = 0,
    held_out: int = 0,
) -> Dataset:
    """A linear model on AR(1) columns, or on independent sparse ones if `density` is given."""

    def make(source: Source) -> Problem:
        rng = source.generator()
        shape = (source.scaled(n) + held_out, p)
        if density is None:
            X = _autoregressive_columns(rng, shape, correlation)
        else:
            X = sparse.random(*shape, density, "csc", rng=rng, data_rvs=rng.standard_normal)
        return _split(X, _linear_response(rng, X, classes), held_out)

    return make


def curved_surface(n: int, p: int) -> Dataset:
    """A response that a linear model cannot fit, for dense nets."""

    def make(source: Source) -> Problem:
        rng = source.generator()
        X = _autoregressive_columns(rng, (source.scaled(n) + HELD_OUT_ROWS, p), 0.5)
        hidden = X @ rng.standard_normal((p, 8)) / np.sqrt(p)
        return _net_regression(rng, X, np.abs(hidden) @ rng.standard_normal(8))

    return make


def sequences(n: int, steps: int, features: int) -> Dataset:
    """A response that is a fading memory of earlier steps, for recurrent nets."""

    def make(source: Source) -> Problem:
        rng = source.generator()
        X = rng.standard_normal((source.scaled(n) + HELD_OUT_ROWS, steps, features))
        drive = np.tanh(X @ rng.standard_normal(features) / np.sqrt(features))
        return _net_regression(rng, X, drive @ 0.9 ** np.arange(steps)[::-1])

    return make


def fashion_mnist(n: int, shape: tuple[int, ...] = (784,)) -> Dataset:
    """Images with pixels in [0, 1], each reshaped to `shape`."""

    def make(source: Source) -> Problem:
        def read(name: str, header_bytes: int) -> np.ndarray:
            content = gzip.decompress((source.fashion_mnist / name).read_bytes())
            return np.frombuffer(content, np.uint8, offset=header_bytes)

        labels = read("train-labels-idx1-ubyte.gz", 8)
        images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, *shape)
        rows = source.generator().permutation(len(labels))[: source.scaled(n) + HELD_OUT_ROWS]
        return _split(images[rows] / np.float32(255), labels[rows].astype(np.int32), HELD_OUT_ROWS)

    return make


def real(file_name: str, *, target: str = "y", classify: bool = False) -> Dataset:
    """A public data set in its own units, rows shuffled. Two classes are coded 0 and 1."""

    def make(source: Source) -> Problem:
        file = source.real_data / "real" / file_name
        X, y = load_svmlight_file(file) if ".libsvm" in file_name else _read_csv(file, target)
        levels, codes = np.unique(y, return_inverse=True)
        y = (codes if len(levels) == 2 else y).astype(np.int32 if classify else np.float64)
        rows = source.generator().permutation(len(y))[: source.scaled(len(y))]
        return Problem(sparse.csc_matrix(X[rows]) if sparse.issparse(X) else X[rows], y[rows])

    return make


def _read_csv(file: Path, target: str) -> tuple[np.ndarray, np.ndarray]:
    with gzip.open(file, "rt") as lines:
        table = np.array([line.strip().split(",") for line in lines])
    names, cells = table[0], table[1:]
    is_feature = ~np.isin(names, [target, "train", "test"])
    return cells[:, is_feature].astype(np.float64), cells[:, names == target].ravel()


def _autoregressive_columns(
    rng: np.random.Generator, shape: tuple[int, int], correlation: float
) -> np.ndarray:
    columns = rng.standard_normal(shape[::-1])
    for j in range(1, len(columns)):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    return columns.T


def _linear_response(rng: np.random.Generator, X: Matrix, classes: int) -> np.ndarray:
    n, p = X.shape
    support = rng.permutation(p)[:TRUE_FEATURES]
    coef = np.zeros((p, classes if classes > 2 else 1))
    coef[support] = rng.standard_normal(coef[support].shape)
    signal = X @ coef
    # Labels from logistic or Gumbel noise follow the logistic or softmax model exactly.
    if classes > 2:
        return _mix(signal, rng.gumbel(size=signal.shape)).argmax(axis=1).astype(np.int32)
    if classes == 2:
        return (_mix(signal[:, 0], rng.logistic(size=n)) > 0).astype(np.int32)
    return _mix(signal[:, 0], rng.standard_normal(n))


def _mix(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return signal * np.sqrt(SIGNAL_TO_NOISE * noise.var() / signal.var()) + noise


def _net_regression(rng: np.random.Generator, X: np.ndarray, signal: np.ndarray) -> Problem:
    y = _mix(signal, rng.standard_normal(len(signal)))
    y = (y - y.mean()) / y.std()  # The peers do not scale their targets.
    return _split(X.astype(np.float32), y.astype(np.float32), HELD_OUT_ROWS)


def _split(X: Matrix, y: np.ndarray, held_out: int) -> Problem:
    if not held_out:
        return Problem(X, y)
    return Problem(X[held_out:], y[held_out:], X_test=X[:held_out], y_test=y[:held_out])
