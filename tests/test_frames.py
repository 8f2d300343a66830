"""A frame gives the model that its array gives, however its columns are stored."""

import json
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import thetahat as th
from thetahat.inputs import Features, as_design

COUNTS = [3, 0, 1, 4, 0, 9]
SIZES = ["small", "large", "medium", "small", "large", "small"]
ORDER = ["small", "medium", "large"]
Y = np.array([1.0, 4.0, 2.0, 0.5, 5.0, 3.0])
each_library = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])


def encoded(X):
    features, matrix = Features.learn(X)
    values = as_design(matrix).read()
    assert_array_equal(as_design(features.read(X, None)).read(), values)
    return features, values


def indicators(values, levels):
    return np.equal.outer(np.array(values), np.array(levels))


@pytest.mark.parametrize(
    "dtype",
    [
        *("int8", "uint64", "float16", "float32", ">f8", "object", "Int64", "Float32", "Float64"),
        *("int32[pyarrow]", "double[pyarrow]", "Sparse[int]", "Sparse[float]"),
        *(pd.SparseDtype(float, 0), pd.SparseDtype(int, 4)),
    ],
)
def test_pandas_numbers_of_any_dtype_keep_their_values(dtype):
    X = pd.DataFrame({"n": pd.Series(COUNTS).astype(dtype)})
    assert_array_equal(encoded(X)[1], np.c_[COUNTS])
    assert_array_equal(encoded(X.assign(y=Y))[1], np.c_[COUNTS, Y])


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(9, 2)])
def test_polars_numbers_of_any_dtype_keep_their_values(dtype):
    assert_array_equal(encoded(pl.DataFrame({"n": COUNTS}).cast(dtype))[1], np.c_[COUNTS])


@pytest.mark.parametrize("dtype", ["bool", "boolean", "bool[pyarrow]", "object", "Sparse[bool]"])
def test_booleans_are_zeros_and_ones(dtype):
    features, values = encoded(pd.DataFrame({"b": pd.Series(Y > 2).astype(dtype)}))
    assert features.encoded_names() == ["b"]
    assert_array_equal(values, np.c_[Y > 2])


@each_library
def test_decimals_and_booleans_are_numbers(make):
    X = make({"price": [Decimal("1.25"), Decimal("2.50")], "sold": [True, False]})
    assert_array_equal(encoded(X)[1], [[1.25, 1], [2.5, 0]])


@each_library
def test_text_is_encoded_against_its_first_sorted_level(make):
    X = make({"size": SIZES, "n": COUNTS})
    array = np.c_[indicators(SIZES, ["medium", "small"]), COUNTS]
    model, expected = th.LinearRegression().fit(X, Y), th.LinearRegression().fit(array, Y)
    assert list(model.coef_names_) == ["size[medium]", "size[small]", "n"]
    assert list(model.feature_names_in_) == ["size", "n"]
    assert model.n_features_in_ == 2
    assert_allclose(model.coef_, expected.coef_, rtol=1e-12)
    assert_allclose(model.predict(X), expected.predict(array), rtol=1e-12)


SIZE_FRAMES = {
    "large": [
        *(pd.DataFrame({"size": SIZES}, dtype=t) for t in (object, "string", "category")),
        pd.DataFrame({"size": SIZES}, dtype=pd.ArrowDtype(pa.string())),
        pl.DataFrame({"size": SIZES}).cast(pl.Categorical),
    ],
    "small": [
        pd.DataFrame({"size": pd.Categorical(SIZES, ORDER, ordered=True)}),
        pd.DataFrame({"size": pd.Categorical(SIZES, ["tiny", *ORDER, "huge"])}),
        pl.DataFrame({"size": SIZES}).cast(pl.Enum(["tiny", *ORDER])),
        pa.table({"size": pa.array(pd.Categorical(SIZES, ORDER))}).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
    ],
}


@pytest.mark.parametrize(("baseline", "X"), [(b, X) for b, Xs in SIZE_FRAMES.items() for X in Xs])
def test_levels_are_matched_by_value_whatever_their_storage(baseline, X):
    features, values = encoded(X)
    assert features.baselines() == {"size": baseline}
    assert sorted(features.levels[0]) == sorted(ORDER)
    assert_array_equal(values, indicators(SIZES, features.levels[0][1:]))
    for later in (*SIZE_FRAMES["large"], *SIZE_FRAMES["small"]):
        assert_array_equal(features.read(later, None).read(), values)
        assert_array_equal(features.read(later[2:3], None).read(), values[2:3])


def test_unused_categories_can_be_kept_for_later_rows():
    X = pd.DataFrame({"size": pd.Categorical(SIZES, ORDER)})
    features, _ = Features.learn(X[:1], keep_unused=True)
    assert_array_equal(features.read(X, None).read(), indicators(SIZES, ORDER[1:]))


@each_library
@pytest.mark.parametrize("kind", [int, float])
def test_categorical_integers_may_come_back_as_plain_numbers(make, kind):
    features, values = encoded(pd.DataFrame({"n": pd.Categorical(COUNTS)}))
    assert features.encoded_names() == ["n[1]", "n[3]", "n[4]", "n[9]"]
    assert_array_equal(features.read(make({"n": list(map(kind, COUNTS))}), None).read(), values)


def test_numbers_may_come_back_as_a_categorical():
    features, values = encoded(pd.DataFrame({"n": COUNTS}))
    later = pd.DataFrame({"n": pd.Categorical(COUNTS, [9, 4, "unused", 3, 1, 0])})
    assert_array_equal(features.read(later, None).read(), values)


@each_library
def test_a_column_of_one_level_gets_no_coefficient(make):
    features, values = encoded(make({"region": ["east"] * 6, "n": COUNTS}))
    assert features.encoded_names() == ["n"]
    assert_array_equal(values, np.c_[COUNTS])


def test_features_survive_json():
    X = pd.DataFrame({"size": SIZES, "band": pd.cut(Y, 2), "n": pd.Categorical(COUNTS), "y": Y})
    features, values = encoded(X)
    restored = Features(*json.loads(json.dumps(features, allow_nan=False)))
    assert restored.encoded_names() == features.encoded_names()
    assert_array_equal(restored.read(X, None).read(), values)


@each_library
def test_columns_are_matched_by_name_and_extra_ones_ignored(make):
    model = th.LinearRegression().fit(make({"a": Y, "b": Y**2}), Y + 10 * Y**2)
    assert_allclose(model.predict(make({"b": [1.0], "a": [0.0]})), [10])
    assert_allclose(model.predict(make({"note": [None], "b": [1.0], "a": [0.0]})), [10])


def test_integer_labels_are_names_unless_they_only_count_the_columns():
    X = pd.DataFrame(np.c_[Y, COUNTS])
    assert Features.learn(X)[0] == Features(2)
    features, values = encoded(X[[1, 0]])
    assert_array_equal(features.read(X, None).read(), values)


@each_library
def test_mixing_arrays_and_frames_warns_and_goes_by_position(make):
    X, array = make({"y": Y, "n": COUNTS}), np.c_[Y, COUNTS]
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_allclose(th.LinearRegression().fit(X, Y).predict(array), Y)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        assert_allclose(th.LinearRegression().fit(array, Y).predict(X), Y)


def test_mostly_sparse_frames_stay_sparse():
    matrix = sparse.random_array((6, 8), density=0.3, rng=0)
    X = pd.DataFrame.sparse.from_spmatrix(matrix).fillna(0).assign(y=Y, size=SIZES)
    assert Features.learn(X)[1].sparse
    expected = np.c_[matrix.toarray(), Y, indicators(SIZES, ["medium", "small"])]
    assert_array_equal(encoded(X)[1], expected)


@pytest.mark.parametrize(
    "store",
    [
        lambda X: X,
        lambda X: X.astype("float32"),
        lambda X: X.astype("Float64"),
        lambda X: X.astype("double[pyarrow]"),
        lambda X: X.iloc[::2, ::-1],
        lambda X: X.assign(group=pd.Categorical(np.arange(len(X)) % 100)),
        pl.from_pandas,
    ],
)
def test_float_columns_are_not_copied_nor_indicators_written_out(store):
    values = np.random.default_rng(0).normal(size=(20_000, 40))
    X = store(pd.DataFrame(values).add_prefix("c"))
    tracemalloc.start()
    Features.learn(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 10


@pytest.mark.parametrize(
    "store",
    [
        pl.Series,
        lambda values: pl.DataFrame({"v": values}),
        lambda values: pd.DataFrame({"v": values}, dtype="Int64"),
        lambda values: pd.Series(values, dtype="double[pyarrow]"),
        lambda values: pd.Series(map(Decimal, values)),
    ],
)
def test_targets_and_weights_may_be_series_or_frames_of_one_column(store):
    X, weights = pd.DataFrame({"y": Y}), [1, 2, 3, 1, 2, 3]
    model = th.LinearRegression().fit(X, store(COUNTS), store(weights))
    assert_allclose(model.coef_.ravel(), th.LinearRegression().fit(X, COUNTS, weights).coef_)
