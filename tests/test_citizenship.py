"""Estimators share memory, threads and signals well with the program around them."""

import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

import thetahat as th
from tests.estimators import for_each, output
from tests.support import ALL_LAYOUTS, LAYOUTS, assert_close, in_fork, uneven_weights

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Reads Linux's count of memory")


def overlapping_rows(rows, features):
    """A matrix of any size that takes almost no memory, and a target for it."""
    noise = np.random.default_rng(0).standard_normal(rows + features - 1, np.float32)
    return sliding_window_view(noise, features), noise[:rows].astype(np.float64)


def added_peak_memory(subject, X, y):
    """How many bytes a fit adds to the most that the process has held."""
    import resource

    def measure():
        with threadpool_limits(2, user_api="thetahat"):
            subject.new().fit(*subject.data(*subject.threaded_shape))  # Pages in the code.
            before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            subject.new().fit(X, y)
            return 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)

    return in_fork(measure)


@for_each()
def test_input_is_not_changed(subject):
    X, y = subject.data(density=0.6)
    for name, hold in (ALL_LAYOUTS if subject.takes_sparse else LAYOUTS).items():
        held, weights = hold(X), uneven_weights(len(y))
        arrays = [held.data, held.indices] if hasattr(held, "indices") else [held]
        before = pickle.dumps([*arrays, y, weights])
        subject.new().fit(held, y, sample_weight=weights).predict(held)
        assert pickle.dumps([*arrays, y, weights]) == before, name


@on_linux
@for_each()
@pytest.mark.parametrize(("dtype", "order"), [(np.float64, "F"), (np.float32, "C")])
def test_input_is_not_copied(subject, dtype, order):
    X, y = overlapping_rows(*subject.large_shape)
    X = np.array(X, dtype, order=order)
    y = subject.target(y + np.random.default_rng(1).normal(size=len(y)))
    assert added_peak_memory(subject, X, y) < 0.75 * X.nbytes


@on_linux
@for_each(lambda subject: subject.takes_sparse)
def test_sparse_input_stays_sparse(subject):
    rows, features = subject.large_shape
    random = np.random.default_rng(0)
    X = sparse.random_array((rows, features), density=0.02, format="csr", rng=random)
    y = subject.target(X @ np.ones(features) + random.normal(size=rows))
    assert added_peak_memory(subject, X, y) < 4 * rows * features


@pytest.mark.parametrize("model", [th.LinearRegression(), th.Ridge(), th.RidgeCV(cv=3)], ids=repr)
def test_a_gram_matrix_too_large_for_memory_is_refused(model):
    X, y = overlapping_rows(2_000_000, 1_000_000)
    with pytest.raises(ValueError, match=r"needs .* GB of memory"):
        model.fit(X, y)


@pytest.mark.parametrize("shape", [(2_000_000, 1_000_000), (1_000_000, 2_000_000)])
def test_leave_one_out_too_large_for_memory_is_refused(shape):
    with pytest.raises(ValueError, match=r"needs .* GB of memory"):
        th.RidgeCV().fit(sparse.eye_array(*shape, format="csr"), np.arange(shape[0]))


@for_each(lambda subject: subject.takes_sparse)
def test_a_sparse_matrix_of_only_zeros_does_not_crash(subject):
    X, y = subject.data()
    X = sparse.csr_array(X.shape)
    predicted = in_fork(lambda: output(subject.new().fit(X, y), X))
    assert np.isfinite(predicted).all()


@for_each()
def test_a_model_holds_no_training_rows(subject):
    few, many = (pickle.dumps(subject.new().fit(*subject.data(rows))) for rows in (500, 5000))
    assert len(many) - len(few) < 4500


@for_each()
def test_a_model_does_not_depend_on_later_changes_to_its_input(subject):
    X, y = subject.data()
    model = subject.new().fit(X, y)
    before = pickle.dumps(model)
    X[:], y[:] = 0, 0
    assert pickle.dumps(model) == before


@for_each()
def test_a_thread_count_gives_the_same_bits_and_all_give_one_answer(subject):
    X, y = subject.data(*subject.threaded_shape)
    expected = output(subject.new().fit(X, y), X)
    for threads in (1, 3):
        with threadpool_limits(threads, user_api="thetahat"):
            first, second = (output(subject.new().fit(X, y), X) for _ in range(2))
        assert_array_equal(first, second)
        assert_close(first, expected, subject.tolerance)


@for_each()
def test_fits_from_several_python_threads_give_the_same_bits(subject):
    problems = [subject.data(*subject.threaded_shape, seed=seed) for seed in range(4)]

    def fit(problem):
        return output(subject.new().fit(*problem), problem[0])

    with threadpool_limits(2, user_api="thetahat"), ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, problems * 2)), list(map(fit, problems)) * 2)


@for_each()
def test_a_child_forked_after_a_fit_can_fit(subject):
    X, y = subject.data(*subject.threaded_shape)

    def fit():
        return output(subject.new().fit(X, y), X)

    with threadpool_limits(2, user_api="thetahat"):
        expected = fit()
        assert_array_equal(in_fork(fit), expected)


@for_each()
def test_ctrl_c_stops_a_fit_and_changes_nothing(subject):
    X, y = overlapping_rows(*subject.endless_shape)
    y = subject.target(y)
    small = subject.data(*subject.threaded_shape)

    def interrupt():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = subject.new().fit(*small)
        before, expected = pickle.dumps(model), output(model, small[0])
        # The timer's thread can only run if the fit has released the GIL.
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
        assert pickle.dumps(model) == before
        assert_array_equal(output(model.fit(*small), small[0]), expected)

    with threadpool_limits(2, user_api="thetahat"):
        in_fork(interrupt)
