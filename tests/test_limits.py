"""Sizes beyond 32 bits, and memory over many fits."""

import ctypes
import gc
import platform
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from scipy import sparse

import thetahat as th
from tests.reference.ridge import ridge
from tests.support import REPOSITORY, assert_close, assert_fit, regression, run_python


def test_more_than_two_to_the_31_elements_fit_and_predict():
    rows, columns, period = 2**25 + 1000, 64, 1009
    random = np.random.default_rng(0)
    # Overlapping windows of a periodic series, so that the distinct rows are few. The last rows
    # lie beyond element 2³¹, and only they have the large targets.
    series = np.resize(random.integers(0, 256, period, np.uint8), rows + columns)
    X = as_strided(series, (rows, columns), (1, 1), writeable=False)
    y = np.resize(random.normal(size=period).astype(np.float32), rows)
    y[-1000:] = 1e4 * X[-1000:, 0]
    assert X.size > 2**31

    model = th.LinearRegression().fit(X, y)

    phases = [y[phase::period].astype(float) for phase in range(period)]
    means, counts = np.array([(phase.mean(), len(phase)) for phase in phases]).T
    assert_fit(model, ridge(X[:period].astype(float), means, 0, counts))
    assert_close(model.predict(X)[-period:], X[-period:] @ model.coef_ + model.intercept_)


@pytest.mark.kernel
def test_rows_more_than_two_to_the_32_bytes_apart_are_read():
    small, y = regression(40, 3)
    # Pages of zeros that nobody touches take no memory.
    X = np.zeros((40, 2**24))[:, :3]
    X[:] = small
    assert X.strides[0] * (len(X) - 1) > 2**32
    for model in (th.Ridge(), th.Lasso(0.05), th.SGDRegressor(random_state=0)):
        assert_close(model.fit(X, y).predict(X), model.fit(small, y).predict(small), 1e-6)


@pytest.mark.kernel
def test_a_sparse_matrix_of_more_than_two_to_the_32_cells_fits():
    size = 70_000
    y = np.random.default_rng(0).normal(size=size)
    X = sparse.eye_array(size, format="csr")
    assert_close(th.Ridge(fit_intercept=False).fit(X, y).coef_, y / 2, 1e-6)
    shrunk = np.sign(y) * (np.abs(y) - 3).clip(0)
    assert_close(th.Lasso(3 / size, fit_intercept=False).fit(X, y).coef_, shrunk, 1e-6)


def allocated_bytes():
    """What malloc has handed out. Resident memory also moves with its fragmentation."""

    class Statistics(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Statistics
    counts = mallinfo().counts
    return counts[4] + counts[7]  # In mapped blocks, and in the heap.


def growth_over_many_fits():
    """The Python objects, references to X and bytes that 10,000 fits leave behind."""
    X, y = regression(40, 5)
    few = {"max_iter": 2, "tol": None, "random_state": 0}
    fits = [
        (th.LinearRegression(), X, y),
        (th.Ridge(), sparse.csr_array(X), y),
        (th.RidgeCV(5), X, y),
        (th.Lasso(0.1), X, y),
        (th.LassoCV(alphas=3, cv=2), X, y),
        (th.LogisticRegression(), X, y > y.mean()),
        (th.BayesianRidge(), X, y),
        (th.SGDRegressor(**few), X, y),
        (th.MLPRegressor((4,), **few), X, y),
    ]
    missing = np.where(X > 2, np.nan, X)

    def usage_after(rounds):
        for _ in range(rounds):
            for model, inputs, targets in fits:
                model.fit(inputs, targets).predict(inputs)
            with pytest.raises(ValueError, match="NaN"):
                th.Ridge().fit(missing, y)
        gc.collect()
        return np.array([sys.getallocatedblocks(), sys.getrefcount(X), allocated_bytes()])

    before = usage_after(700)  # The interpreter's own caches are still filling until then.
    return usage_after(1000) - before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Asks glibc's malloc")
def test_ten_thousand_fits_leak_nothing():
    # A new process has no other tests' garbage to free meanwhile.
    script = "from tests.test_limits import *; print(*growth_over_many_fits())"
    result = run_python("-c", script, cwd=REPOSITORY)
    assert result.returncode == 0, result.stderr
    objects, references, allocated = map(int, result.stdout.split())
    assert objects < 500  # One object lost in each fit of one model would make 1,000.
    assert references == 0
    assert allocated < 30_000  # The smallest block lost in each fit of one model would make 32,000.
