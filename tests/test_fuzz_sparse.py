"""Untidy sparse matrices give the dense answer, and damaged ones are refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import thetahat as th
from tests.estimators import for_each, output
from tests.support import assert_close, regression

pytestmark = pytest.mark.kernel

ROWS, COLUMNS = 30, 4
INDEX_ARRAYS = [
    ("coo", "row"),
    ("coo", "col"),
    *((form, part) for form in ("csr", "csc", "bsr") for part in ("indices", "indptr")),
]


def untidy(X, form, index_type, seed):
    """X with each entry split in two, in any order, and with some zeros stored."""
    random = np.random.default_rng(seed)
    cells = np.argwhere((X != 0) | (random.random(X.shape) < 0.2))
    rows, columns = random.permutation(np.r_[cells, cells]).T.astype(index_type)
    halves = X[rows, columns] / 2
    if form == "coo":
        return sparse.coo_array((halves, (rows, columns)), shape=X.shape)
    lines, positions = (rows, columns) if form == "csr" else (columns, rows)
    order = np.argsort(lines, kind="stable")
    starts = np.searchsorted(lines[order], np.arange(X.shape[form == "csc"] + 1))
    parts = halves[order], positions[order], starts.astype(index_type)
    return getattr(sparse, f"{form}_array")(parts, shape=X.shape)


@for_each(lambda subject: subject.takes_sparse)
@settings(max_examples=6)
@given(st.sampled_from(["coo", "csr", "csc"]), st.sampled_from(["i4", "i8"]), st.integers(0, 999))
def test_unsorted_and_repeated_entries_give_the_dense_fit(subject, form, index_type, seed):
    X, y = subject.data(ROWS, COLUMNS, density=0.6, seed=seed)
    matrix = untidy(X, form, index_type, seed)
    stored = matrix.data.copy()
    expected = output(subject.new(**subject.sparse_as_dense).fit(X, y), X)
    model = subject.new(**subject.sparse_as_dense).fit(matrix, y)
    assert_close(output(model, matrix), expected, subject.tolerance)
    np.testing.assert_array_equal(matrix.data, stored)


@st.composite
def damaged(draw):
    form, part = draw(st.sampled_from(INDEX_ARRAYS))
    matrix = sparse.csr_array(regression(ROWS, COLUMNS)[0]).asformat(form)
    indices = getattr(matrix, part)
    wrong = draw(st.sampled_from([-(2**31), -1, ROWS * COLUMNS + 1, 10**9, 2**31 - 1]))
    indices[draw(st.integers(0, len(indices) - 1))] = wrong
    return matrix


@for_each(lambda subject: subject.takes_sparse)
@given(damaged())
def test_estimators_refuse_an_index_out_of_range(subject, matrix):
    X, y = subject.data(ROWS, COLUMNS)
    model = subject.new().fit(X, y)
    for call in (lambda: model.fit(matrix, y), lambda: model.predict(matrix)):
        with pytest.raises(ValueError, match="sparse matrix is damaged"):
            call()


@settings(max_examples=300)
@given(damaged())
def test_other_entry_points_refuse_an_index_out_of_range(matrix):
    X, y = regression(ROWS, COLUMNS)
    for call in (
        lambda: th.ridge_path(matrix, y),
        lambda: th.lasso_path(matrix, y),
        lambda: th.logistic_path(matrix, y > y.mean()),
        lambda: th.ridge_path(X, y).predict(matrix),
        lambda: th.Ridge().partial_fit(matrix, y),
        lambda: th.LinearRegression().fit(X, y).predict_interval(matrix),
        lambda: th.ShiftDetector().fit(X).check(matrix),
        lambda: th.nn.VAE().fit(matrix),
    ):
        with pytest.raises(ValueError, match="sparse matrix is damaged"):
            call()


@pytest.mark.parametrize("form", ["coo", "csr", "csc"])
def test_sparse_labels_with_an_index_out_of_range_are_refused(form):
    X, y = regression(ROWS, COLUMNS, 3)
    labels = sparse.csr_array(y > y.mean(axis=0)).asformat(form)
    (labels.col if form == "coo" else labels.indices)[1] = 10**9
    with pytest.raises(ValueError, match="sparse matrix is damaged"):
        th.LogisticRegression().fit(X, labels)
