"""Units don't matter, and one data set has one answer however it is held."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.model_selection import PredefinedSplit

from tests.estimators import for_each, output
from tests.support import ALL_LAYOUTS, LAYOUTS, assert_close

seeds = st.integers(0, 2**16)
# Jobs on both sides of the switch from double-double to float64.
shapes = st.sampled_from([(41, 1), (60, 3), (97, 9), (1203, 17)])


def on_a_grid(X):
    """Values with few enough bits that a large shift, or float32, keeps them exactly."""
    return np.round(X * 64) / 64


def assert_same_output(subject, model, X, expected, label=""):
    assert_close(output(model, X), expected, subject.tolerance, label)


def assert_same_as_dense(subject, held, X, y, label=""):
    parameters = subject.sparse_as_dense if sparse.issparse(held) else {}
    expected = output(subject.new(**parameters).fit(X, y), X)
    assert_same_output(subject, subject.new(**parameters).fit(held, y), held, expected, label)


@for_each(lambda subject: subject.unit_free is not None)
@given(shape=shapes, seed=seeds, decades=st.sampled_from([2, 9, 40]))
def test_the_units_of_each_column_do_not_matter(subject, shape, seed, decades):
    X, y = subject.data(*shape, seed=seed)
    rescaled = X * 10 ** np.random.default_rng(seed).uniform(-decades, decades, shape[1])
    expected = output(subject.new(**subject.unit_free).fit(X, y), X)
    model = subject.new(**subject.unit_free).fit(rescaled, y)
    assert_same_output(subject, model, rescaled, expected)


@for_each(lambda subject: is_regressor(subject.model) and subject.target_unit_free is not None)
@given(shape=shapes, seed=seeds, exponent=st.integers(-60, 60))
def test_the_units_of_the_target_do_not_matter(subject, shape, seed, exponent):
    X, y = subject.data(*shape, seed=seed)
    expected = subject.new(**subject.target_unit_free).fit(X, y).predict(X)
    model = subject.new(**subject.target_unit_free).fit(X, y * 10.0**exponent)
    assert_same_output(subject, model, X, expected * 10.0**exponent)


@for_each()
@given(shape=shapes, seed=seeds)
def test_the_origin_of_each_column_does_not_matter(subject, shape, seed):
    X, y = subject.data(*shape, seed=seed)
    X = on_a_grid(X)
    shifted = X + np.random.default_rng(seed).integers(-(10**6), 10**6, shape[1])
    expected = output(subject.new().fit(X, y), X)
    assert_same_output(subject, subject.new().fit(shifted, y), shifted, expected)


@for_each(lambda subject: is_regressor(subject.model))
@given(shape=shapes, seed=seeds, shift=st.sampled_from([-1e3, 1e7]))
def test_the_origin_of_the_target_does_not_matter(subject, shape, seed, shift):
    X, y = subject.data(*shape, seed=seed)
    y = on_a_grid(y)
    shifted = subject.new().fit(X, y + shift).predict(X)
    assert_close(shifted - shift, subject.new().fit(X, y).predict(X), subject.tolerance)


@for_each(lambda subject: subject.ignores_row_order)
@given(shape=shapes, seed=seeds)
def test_the_order_of_the_rows_does_not_matter(subject, shape, seed):
    X, y = subject.data(*shape, seed=seed)
    order = np.random.default_rng(seed).permutation(len(X))
    expected = output(subject.new().fit(X, y), X)
    assert_same_output(subject, subject.new().fit(X[order], y[order]), X, expected)


@for_each(lambda subject: subject.ignores_column_order)
@given(shape=shapes, seed=seeds)
def test_the_order_of_the_columns_does_not_matter(subject, shape, seed):
    X, y = subject.data(*shape, seed=seed)
    reordered = X[:, np.random.default_rng(seed).permutation(shape[1])]
    expected = output(subject.new().fit(X, y), X)
    assert_same_output(subject, subject.new().fit(reordered, y), reordered, expected)


@for_each()
@given(shape=shapes, seed=seeds, data=st.data())
def test_the_layout_does_not_matter(subject, shape, seed, data):
    X, y = subject.data(*shape, density=0.6, seed=seed)
    layouts = ALL_LAYOUTS if subject.takes_sparse else LAYOUTS
    held = layouts[data.draw(st.sampled_from(list(layouts)))](X)
    assert_same_as_dense(subject, held, X, y)


@for_each()
def test_every_layout_gives_one_answer(subject, tmp_path):
    X, y = subject.data(67, 5, density=0.6)
    np.save(tmp_path / "X.npy", X)
    layouts = ALL_LAYOUTS if subject.takes_sparse else LAYOUTS
    mapped = {"memory-mapped": lambda _: np.load(tmp_path / "X.npy", mmap_mode="r")}
    for name, hold in (layouts | mapped).items():
        assert_same_as_dense(subject, hold(X), X, y, name)


@for_each()
def test_every_dtype_gives_one_answer(subject):
    X, y = subject.data(67, 5)
    X = (X > 0.5).astype(np.float64)
    expected = output(subject.new().fit(X, y), X)
    for dtype in (bool, np.uint8, np.int8, np.int64, np.float16, np.float32, np.longdouble):
        held = X.astype(dtype)
        assert_same_output(subject, subject.new().fit(held, y), held, expected, str(dtype))


@for_each()
@given(shape=shapes, seed=seeds)
def test_float32_gives_the_answer_of_the_same_values_in_float64(subject, shape, seed):
    X, y = subject.data(*shape, seed=seed)
    narrow = X.astype(np.float32)
    expected = output(subject.new().fit(narrow.astype(np.float64), y), X)
    assert_same_output(subject, subject.new().fit(narrow, y), X, expected)


@for_each(lambda subject: subject.weights_repeat_rows)
@given(shape=shapes, seed=seeds)
def test_integer_weights_equal_repeated_rows(subject, shape, seed):
    X, y = subject.data(*shape, seed=seed)
    counts = np.random.default_rng(seed).integers(0, 4, len(X))
    every_row = np.arange(len(X))

    def fit(rows, weights):
        splits = {"cv": PredefinedSplit(rows % 3)} if "cv" in subject.model.get_params() else {}
        return subject.new(**splits).fit(X[rows], y[rows], sample_weight=weights)

    expected = output(fit(np.repeat(every_row, counts), None), X)
    assert_same_output(subject, fit(every_row, counts), X, expected)
