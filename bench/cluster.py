"""Fits on a local Dask cluster, as a Markdown table: `python -m bench.cluster`."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import dask.array as da
import numpy as np
from dask_ml import linear_model as dask_ml
from distributed import Client, LocalCluster, wait
from threadpoolctl import threadpool_limits

import thetahat as th
from bench.machine import available_cores, describe

FEATURES = 100
BLOCK_ROWS = 125_000  # 100 MB.
COEF = np.r_[np.linspace(-1, 1, 20), np.zeros(FEATURES - 20)]

Row = tuple[str, float, str, float, str]


def make_rows(block_id: tuple[int, int], rows: int) -> np.ndarray:
    """Uniform values, which are several times cheaper to draw than normal ones."""
    values = np.random.Generator(np.random.SFC64(block_id[0])).random((rows, FEATURES))
    values -= 0.5
    return values


def make_targets(X: np.ndarray, block_id: tuple[int]) -> np.ndarray:
    return X @ COEF + np.random.default_rng(block_id[0]).logistic(size=len(X))


def generate(gigabytes: float, workers: int) -> tuple[da.Array, da.Array]:
    total = round(gigabytes * 1e9 / (8 * FEATURES))
    blocks = workers * -(-total // (workers * BLOCK_ROWS))
    rows = total // blocks
    chunks = (rows,) * blocks, (FEATURES,)
    X = da.map_blocks(make_rows, rows=rows, chunks=chunks, meta=np.empty((0, 0)))
    return X, X.map_blocks(make_targets, drop_axis=1, meta=np.empty(0))


def timed(fit: Callable[..., object], *data: object, repeats: int = 1) -> tuple[float, object]:
    """The shortest time, and the model."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        model = fit(*data)
        times.append(time.perf_counter() - start)
    return min(times), model


def distance(coef: np.ndarray, reference: np.ndarray) -> str:
    return f"{np.abs(coef - reference).max() / np.abs(reference).max():.0e}"


def generated(gigabytes: float, workers: int) -> Iterator[Row]:
    """Rows that never exist all at once. Linear growth is a ratio of 10."""
    small, _ = timed(th.LassoCV().fit, *generate(gigabytes / 10, workers))
    large, model = timed(th.LassoCV().fit, *generate(gigabytes, workers))
    check = f"{distance(model.coef_, COEF)} from the truth"
    yield f"LassoCV, {gigabytes:g} GB generated", large, f"{gigabytes / 10:g} GB", small, check


def held(gigabytes: float, workers: int) -> Iterator[Row]:
    """Rows in the workers' memory, against the same rows in one process with as many threads."""
    X, y = generate(gigabytes, workers)
    X = X.persist()
    y, labels = y.persist(), (y > 0).persist()
    wait([X, y, labels])
    X_here = np.empty(X.shape)
    for number, rows in enumerate(np.split(X_here, X.numblocks[0])):
        rows[:] = make_rows((number, 0), len(rows))
    for kind, target in (
        (th.LassoCV, y),
        (th.LinearRegression, y),
        (th.LogisticRegression, labels),
    ):
        seconds, model = timed(kind().fit, X, target, repeats=3)
        with threadpool_limits(workers):
            other, reference = timed(kind().fit, X_here, target.compute(), repeats=3)
        name = f"{kind.__name__}, {gigabytes:g} GB held"
        yield name, seconds, "in memory", other, distance(model.coef_, reference.coef_)


def against_dask_ml(gigabytes: float, workers: int) -> Iterator[Row]:
    """dask-ml uses its L-BFGS solver, and for least squares next to no penalty."""
    X, y = generate(gigabytes, workers)
    X, y, labels = X.persist(), y.persist(), (y > 0).persist()
    wait([X, y, labels])
    rival = partial(dask_ml.LinearRegression, C=1e12), partial(dask_ml.LogisticRegression, C=1.0)
    ours = th.LinearRegression, th.LogisticRegression
    for kind, theirs, target in zip(ours, rival, (y, labels), strict=True):
        seconds, model = timed(kind().fit, X, target, repeats=3)
        other, reference = timed(theirs(solver="lbfgs").fit, X, target)
        name = f"{kind.__name__}, {gigabytes:g} GB held"
        yield name, seconds, "dask-ml", other, distance(reference.coef_, model.coef_)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gb", type=float, default=40, help="generated lazily; 0 skips")
    parser.add_argument("--held-gb", type=float, default=1.6, help="against memory; 0 skips")
    parser.add_argument("--dask-ml-gb", type=float, default=0.8, help="against dask-ml; 0 skips")
    parser.add_argument("--workers", type=int, default=available_cores())
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Dask configuration key", FutureWarning)  # From dask-ml.
    print(f"{describe(options.workers)}; workers of one thread; p = {FEATURES}.\n")
    print("| Fit | Seconds | Against | Seconds | Ratio | Coefficients differ by |")
    print("|---|--:|---|--:|--:|---|")
    races = {held: options.held_gb, against_dask_ml: options.dask_ml_gb, generated: options.gb}
    for race, size in races.items():
        if not size:
            continue
        # Workers that hold data get all the memory, or they would spill it to disk.
        cluster = LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit="2GB" if race is generated else "auto",
            host="127.0.0.1",
            dashboard_address=None,
        )
        with cluster, Client(cluster):
            th.LassoCV().fit(*generate(0.02, 4 * options.workers))  # The workers import thetahat.
            for name, ours, rival, theirs, gap in race(size, options.workers):
                cells = name, f"{ours:.2f}", rival, f"{theirs:.2f}", f"{ours / theirs:.2f}", gap
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
