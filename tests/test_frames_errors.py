"""A frame that can't be read safely gets an error that names the column and the cause."""

import re
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GroupKFold

import thetahat as th
from thetahat.inputs.targets import require_same_order

each_library = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])


def fit(X):
    return th.LinearRegression().fit(X, np.arange(len(X)) % 3)


def refused(*parts, error=ValueError):
    return pytest.raises(error, match=".*".join(map(re.escape, parts)))


DOUBTFUL_TEXT = [
    (["1,5", "2,25"], "numbers as text"),
    (["12 ", "13"], "numbers as text"),
    (["$3", "$1,200.50", "-$4"], "numbers as text"),
    (["5%", "7.5 %"], "numbers as text"),
    (["1e-3", "-.5", "1 000"], "numbers as text"),
    (["130", "?", "150"], "but also '?' in row 1"),
    (["1", "n/a", "?"], "numbers as text"),
    (["1", "2", "three"], "but also 'three' in row 2"),
    (["2024-01-05", "2024-02-11T10:00:00Z"], "dates"),
    (["1/5/2024", "31.12.23"], "dates"),
    (["Jan 5, 2024", "5 March 2024", "05-Feb-24"], "dates"),
    (["09:30", "17:45:10"], "dates or times"),
    ([f"user{i}" for i in range(10)], "identifiers"),
    ([f"user{i % 30}" for i in range(40)], "identifiers"),
    ([f"user{i % 1001}" for i in range(2100)], "identifiers"),
    (["Yes", "No", "yes"], "case or spaces"),
    (["New York", "New  York "], "case or spaces"),
    (["Yes", "", "No"], "blank value '' in row 1"),
]


@each_library
@pytest.mark.parametrize(("values", "cause"), DOUBTFUL_TEXT)
def test_doubtful_text_is_refused_until_declared_categorical(make, values, cause):
    X = make({"c": values})
    with refused("Column 'c'", cause, "declare it categorical"):
        fit(X)
    declared = X.astype("category") if make is pd.DataFrame else X.cast({"c": pl.Categorical})
    assert th.inputs.Features.learn(declared)[1].shape[1] == len(set(values)) - 1


@pytest.mark.parametrize(
    "values",
    [
        ["1. Never Married", "2. Married"],
        ["18-24", "25-34", "65+"],
        ["Jan", "May", "December"],
        ["Decile 1", "Market 2"],
        ["None", "Some"],
        ["SI1", "VS2", "IF"],
        ["0", "few", "many"],
    ],
)
def test_ordinary_categories_are_accepted(values):
    assert len(fit(pd.DataFrame({"c": values * 2})).coef_) == len(values) - 1


@each_library
@pytest.mark.parametrize("value", [date(2024, 1, 5), datetime(2024, 1, 5), time(9), timedelta(2)])
def test_dates_are_refused(make, value):
    with refused("Column 'when' holds dates or times"):
        fit(make({"when": [value] * 3}))


@each_library
@pytest.mark.parametrize("values", [[1.5, 2.5, 4.0], [1, 2, 4], [True, False, True], list("aba")])
def test_a_missing_value_is_located_in_fitting_and_prediction(make, values):
    model = fit(make({"x": [1.0, 5.0, 2.0], "c": values}))
    damaged = make({"x": [1.0, 5.0, 2.0], "c": [*values[:2], None]})
    for use in (fit, model.predict):
        with pytest.raises(ValueError, match=r"(?=.*'c')(?=.*row 2)"):
            use(damaged)


@pytest.mark.parametrize(
    "dtype", ["Int64", "boolean", "double[pyarrow]", "category", "object", "string"]
)
def test_a_missing_value_is_located_in_any_pandas_dtype(dtype):
    with pytest.raises(ValueError, match=r"(?=.*'c')(?=.*row 2)"):
        fit(pd.DataFrame({"c": pd.Series([1, 0, None], dtype=dtype)}))


@pytest.mark.parametrize(
    ("values", "cause", "error"),
    [
        ([1, "?", 2.5], "mixes numbers", ValueError),
        ([[1], [2], [3]], "lists", TypeError),
        ([1j, 2j, 3j], "complex", TypeError),
        (pd.period_range("2024-01", periods=3, freq="M"), "dates", ValueError),
        (pd.arrays.SparseArray([1.0, np.nan, 2.0]), "fillna(0)", ValueError),
    ],
)
def test_other_contents_are_refused(values, cause, error):
    with refused("Column 'c'", cause, error=error):
        fit(pd.DataFrame({"c": values}))


@each_library
def test_later_data_must_have_the_columns_and_levels_of_fitting(make):
    model = fit(make({"student": ["Yes", "No", "No"], "income": [1.0, 5.0, 2.0]}))
    with refused("'student' has 'yes' in row 1", "Did you mean 'Yes'?"):
        model.predict(make({"student": ["No", "yes"], "income": [1.0, 2.0]}))
    with refused("lacks column 'income'", "'Income '?"):
        model.predict(make({"student": ["No"], "Income ": [1.0]}))
    with refused("'income' held numbers", "'12' in row 0"):
        model.predict(make({"student": ["No"], "income": ["12"]}))
    with refused("must encode column 'student'"):
        model.predict(np.ones((1, 2)))


def test_a_declared_category_without_training_rows_is_unseen():
    model = fit(pd.DataFrame({"c": pd.Categorical(list("aba"), list("abc"))}))
    with refused("'c' in row 0, a level not seen"):
        model.predict(pd.DataFrame({"c": ["c"]}))


def test_repeated_names_are_refused():
    X = pd.DataFrame(np.eye(3), columns=["a", "b", "a"])
    for use in (fit, fit(X.iloc[:, :2]).predict):
        with refused("column 'a' more than once"):
            use(X)


@each_library
def test_frames_without_content_are_refused(make):
    with refused("at least one row"):
        fit(make({"c": []}))
    with refused("only one level in column 'c'"):
        fit(make({"c": ["a", "a"]}))


def test_a_lazy_frame_is_told_to_collect():
    with refused("X.collect()", error=TypeError):
        th.LinearRegression().fit(pl.LazyFrame({"x": [1.0, 2.0]}), [1, 2])


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_a_text_target_is_pointed_to_classifiers(series):
    with refused("y must hold numbers", "'No' in row 0", "classifier"):
        th.LinearRegression().fit(np.eye(2), series(["No", "Yes"]))


@pytest.mark.parametrize("index", [[0, 1, 2], ["a", 1, "a"], pd.MultiIndex.from_arrays(np.eye(3))])
def test_only_a_reordered_index_is_refused(index):
    X = pd.DataFrame({"x": [1.0, 2.0, 4.0]}, index=index)
    require_same_order(X, y=X["x"], weights=pd.Series([1, 2, 3], [9, 8, 7]), groups=None)
    with refused("index of y", "another order"):
        require_same_order(X, y=X["x"].iloc[[1, 0, 2]])


@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_fit_refuses_a_reordered_index(name):
    X = pd.DataFrame({"x": [1.0, 2.0, 4.0]})
    with refused(f"{name}.loc[X.index]"):
        th.LinearRegression().fit(X, **{"y": X["x"], name: X["x"][::-1]})


def test_folds_and_intervals_refuse_a_reordered_index():
    X = pd.DataFrame({"x": [1.0, 2.0, 4.0, 8.0]})
    reordered = pd.Series([1, 1, 2, 2]).iloc[[0, 2, 1, 3]]
    with refused("groups.loc[X.index]"):
        th.LassoCV(cv=GroupKFold(2)).fit(X, X["x"], groups=reordered)
    with refused("cv.loc[X.index]"):
        th.RidgeCV(cv=reordered).fit(X, X["x"])
    with refused("sample_weight.loc[X.index]"):
        fit(X).predict_interval(X, sample_weight=reordered)


@each_library
@pytest.mark.parametrize("values", [[1.0, 2.0, 4.0], ["a", "b", "a"]], ids=str)
def test_a_series_is_told_to_become_a_frame(make, values):
    with refused("X.to_frame()"):
        fit(make({"x": values})["x"])
