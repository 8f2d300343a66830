"""The moments kernel against its definition."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.reference.moments import moments, rational
from tests.support import ALL_LAYOUTS, assert_close, regression, uneven_weights
from thetahat import _native
from thetahat.inputs import read_matrix

pytestmark = pytest.mark.kernel
either_precision = pytest.mark.parametrize("extended", [False, True], ids=["float64", "extended"])


def dataset(X, y, weights=None):
    return _native.Dataset(read_matrix(X), y, weights, True)


def assert_moments(found, X, y, weights=None, tolerance=1e-13):
    weights = np.ones(len(X)) if weights is None else weights
    mean, cross = moments(np.c_[X, y], weights)
    assert found.count == np.count_nonzero(weights)
    assert found.weight == pytest.approx(weights.sum(), rel=tolerance)
    assert_close(found.mean, mean, tolerance)
    assert_close(found.cross(), cross[: found.features], tolerance)
    assert_close(found.variance, np.diag(cross) / weights.sum(), tolerance)


@either_precision
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
def test_every_vector_tail_is_summed(dtype, order, extended):
    for features in (*range(1, 35), 63, 64, 65, 131):
        X, y = regression(250 + features, features, 1 + features % 3)
        X = np.abs(10 * X).astype(dtype, order=order)
        weights = uneven_weights(len(X)) if features % 2 else None
        assert_moments(dataset(X, y, weights).moments(None, extended), X, y, weights)


@either_precision
@pytest.mark.parametrize("rows", [2, 7, 129, 2049, 70_001])
def test_every_block_of_rows_is_summed(rows, extended):
    X, y = regression(rows, 5)
    weights = uneven_weights(rows)
    assert_moments(dataset(X, y, weights).moments(None, extended), X, y, weights)


@either_precision
@pytest.mark.parametrize("density", [0.02, 0.7])
@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_every_layout_and_choice_of_rows_agrees(layout, density, extended):
    X, y = regression(613, 43, 2, density=density)
    X[:, 5], X[:, 6] = 0, X[:, 6] + 20
    shuffled_with_repeats = np.random.default_rng(0).integers(0, len(X), 300)
    for weights in (None, uneven_weights(len(X))):
        data = dataset(ALL_LAYOUTS[layout](X), y, weights)
        for rows in (range(len(X)), range(101, 400), shuffled_with_repeats):
            own = None if weights is None else weights[rows]
            assert_moments(data.moments(rows, extended), X[rows], y[rows], own)


@either_precision
def test_merged_moments_are_those_of_all_the_rows(extended):
    X, y = regression(500, 11, 2)
    X[200:] += 50
    weights = uneven_weights(500)
    merged = dataset(X, y, weights).moments(range(3, 4), extended)
    assert merged.count == 0
    for rows in (slice(0, 1), slice(1, 200), slice(200, 500)):
        merged = merged.merged(dataset(X[rows], y[rows], weights[rows]).moments(None, extended))
    assert_moments(merged, X, y, weights)


def test_moments_of_other_columns_do_not_merge():
    narrow, broad = (dataset(*regression(20, p)).moments(None, False) for p in (2, 3))
    with pytest.raises(ValueError, match="3 features"):
        narrow.merged(broad)


@either_precision
@pytest.mark.parametrize("layout", ["C", "Fortran", "CSR", "CSC"])
@pytest.mark.parametrize("offset", [1e6, 1e12])
def test_a_large_offset_costs_no_digits(offset, layout, extended):
    X, y = regression(150, 3)
    X, y, weights = X + offset, y - offset, uneven_weights(150)
    mean, cross = moments(rational(np.c_[X, y]), rational(weights))
    data = dataset(ALL_LAYOUTS[layout](X), y, weights)
    halves = data.moments(range(70), extended).merged(data.moments(range(70, 150), extended))
    for found in (data.moments(None, extended), halves):
        assert_close(found.mean, mean.astype(float), 2e-16)
        assert_close(found.cross(), cross[: found.features].astype(float), 1e-14)


@pytest.mark.parametrize("layout", ["C", "Fortran", "CSR"])
def test_extended_moments_are_correctly_rounded(layout):
    X, y = regression(301, 4, density=0.8)
    X *= [1e-8, 1, 1e3, 1e8]
    weights = uneven_weights(301)
    mean, cross = moments(rational(np.c_[X, y]), rational(weights))
    found = dataset(ALL_LAYOUTS[layout](X), y, weights).moments(None, True)
    assert_array_equal(found.mean, mean.astype(float))
    assert_array_equal(found.cross(), cross[: found.features].astype(float))


@either_precision
def test_a_constant_column_has_no_variance(extended):
    X, y = regression(1001, 3)
    X[:, 1] = 0.1
    assert dataset(X, y, uneven_weights(1001)).moments(None, extended).variance[1] == 0


def test_the_state_restores_the_moments():
    X, y = regression(90, 6, 2)
    assert_moments(_native.Moments(dataset(X, y).moments(None, True).state()), X, y)


def test_leading_features_keep_their_moments():
    X, y = regression(90, 6, 2)
    assert_moments(dataset(X, y).moments(None, False).leading_features(4), X[:, :4], y)


@pytest.mark.parametrize("rows", [range(5, 21), np.array([0, 20]), np.array([-1])])
def test_rows_outside_the_data_are_refused(rows):
    with pytest.raises(ValueError, match=r"(?i)row"):
        dataset(*regression(20, 2)).moments(rows, False)


@either_precision
def test_many_targets_are_measured_in_groups(extended):
    X, _ = regression(90, 5)
    y = np.random.default_rng(0).normal(3, 1, size=(90, 200))
    data = dataset(X, y)
    assert_moments(
        data.moments(range(40), extended).merged(data.moments(range(40, 90), extended)), X, y
    )
