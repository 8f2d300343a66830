"""Data and assertions that many tests use."""

import multiprocessing
import os
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

REPOSITORY = Path(__file__).resolve().parents[1]
# Only stops a test that would otherwise hang.
PATIENCE_SECONDS = 45


def public_data(name):
    """The path of a public data set. Skips the test if it is absent."""
    path = REPOSITORY.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not in ../shared/data")
    return path


def regression(rows, features, targets=None, *, density=1.0, seed=0):
    """A noisy linear problem, with columns of unequal spread and a non-zero mean."""
    random = np.random.default_rng(seed)
    X = random.normal(0.5, 1, (rows, features)) * random.uniform(0.5, 2, features)
    X *= random.random(X.shape) < density
    outputs = () if targets is None else (targets,)
    signal = X @ random.normal(size=(features, *outputs))
    return X, 3 + signal + random.normal(size=signal.shape)


def uneven_weights(rows, seed=0):
    """Weights of which every seventh is zero."""
    return np.random.default_rng(seed).uniform(0.2, 3, rows) * (np.arange(rows) % 7 != 3)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    moved = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    moved[:] = X
    return moved


def with_wide_indices(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def with_duplicate_entries(X):
    """CSR in which each row lists its columns twice, with half of the value each time."""
    twice = sparse.csr_array(np.c_[X, X] / 2)
    return sparse.csr_array((twice.data, twice.indices % X.shape[1], twice.indptr), shape=X.shape)


# Ways to hold the same float64 values.
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "list": np.ndarray.tolist,
    "object": lambda X: X.astype(object),
}
SPARSE_LAYOUTS = {
    "CSR": sparse.csr_array,
    "CSC": sparse.csc_array,
    "COO": sparse.coo_array,
    "CSR matrix": sparse.csr_matrix,
    "CSR int64": lambda X: with_wide_indices(sparse.csr_array(X)),
    "CSC int64": lambda X: with_wide_indices(sparse.csc_array(X)),
    "CSR duplicates": with_duplicate_entries,
}
ALL_LAYOUTS = LAYOUTS | SPARSE_LAYOUTS


def assert_close(actual, expected, tolerance=1e-9, label=""):
    """Equal shapes, and errors within `tolerance` of the largest expected value."""
    assert np.shape(actual) == np.shape(expected), label
    limit = tolerance * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=limit, equal_nan=False, err_msg=label)


def assert_fit(model, expected, tolerance=1e-9):
    """The model has the expected (coef, intercept)."""
    coef, intercept = expected
    assert_close(model.coef_, coef, tolerance)
    size = np.abs(intercept).max() + np.abs(coef).max()
    np.testing.assert_allclose(model.intercept_, intercept, rtol=0, atol=tolerance * size)


def run_python(*arguments, cwd=None, **environment):
    """Run a new interpreter, with extra environment variables."""
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE_SECONDS,
    )


def in_fork(action):
    """The result of `action` in a forked child."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("This system cannot fork")
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report():
        try:
            sender.send((action(), None))
        except BaseException:
            sender.send((None, traceback.format_exc()))

    child = context.Process(target=report)
    child.start()
    sender.close()
    try:
        assert receiver.poll(PATIENCE_SECONDS), "The child hangs."
        result, failure = receiver.recv()
    except EOFError:
        child.join()
        pytest.fail(f"The child crashed with exit code {child.exitcode}.")
    finally:
        child.kill()
        child.join()
    assert failure is None, failure
    return result
