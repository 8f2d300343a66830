"""Separation is named when there is some and only then, and Firth's estimate is finite."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import thetahat as th
from tests.problems import classification, options_for
from tests.reference.descent import newton
from tests.support import assert_close, assert_fit, uneven_weights

pytestmark = pytest.mark.kernel


def table_with_an_empty_cell():
    counts = [12, 8, 0, 6]
    return np.repeat([0.0, 0, 1, 1], counts)[:, None], np.repeat([0, 1, 0, 1], counts)


def separation_message(X, y, sample_weight=None, **parameters):
    with pytest.warns(th.SeparationWarning, match="finite C.*firth=True") as caught:
        model = th.LogisticRegression(**{"C": np.inf} | parameters).fit(X, y, sample_weight)
    assert len(caught) == 1
    assert np.isfinite(model.predict_log_proba(X)).all()
    return str(caught[0].message)


@pytest.mark.parametrize("shape", [(10, 1), (200, 3), (5000, 10), (30, 80), (60, 400)], ids=str)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_complete_separation_is_warned_of(shape, classes, seed):
    X, _ = classification(*shape, seed=seed)
    y = X[:, 0].argsort().argsort() * classes // len(X)
    assert "x0" in separation_message(X, y)


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
def test_quasi_separation_is_warned_of_in_any_units(unit):
    X, y = table_with_an_empty_cell()
    assert "x0" in separation_message(unit * (X + 100), y)


@pytest.mark.parametrize(
    ("shape", "classes"),
    [((300, 4), 2), ((300, 4), 3), ((120_000, 4), 2), ((6000, 200, 0.05), 2), ((3000, 70), 4)],
    ids=str,
)
@pytest.mark.parametrize("count", [1, 5])
def test_only_the_rare_dummy_that_separates_is_named(shape, classes, count):
    X, y = classification(*shape, classes=classes)
    dummy = np.isin(np.arange(len(y)), np.flatnonzero(y == 1)[:count])[:, None]
    X = sparse.hstack([X, dummy]) if sparse.issparse(X) else np.c_[X, dummy]
    message = separation_message(X, y)
    assert [j for j in range(X.shape[1]) if f"'x{j}'" in message] == [shape[1]]


def test_a_level_that_lacks_one_of_several_classes_is_named():
    X, y = classification(300, 2, classes=3)
    frame = pd.DataFrame({"age": X[:, 0], "ward": np.where((y != 2) & (X[:, 1] > 1), "b", "a")})
    message = separation_message(frame, y)
    assert "ward" in message
    assert "age" not in message


def test_rows_without_weight_do_not_hide_separation():
    X, y = table_with_an_empty_cell()
    assert "x0" in separation_message(np.r_[X, [[1]]], np.r_[y, 0], np.r_[np.ones(26), 0])


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_a_column_that_escapes_the_penalty_can_separate(l1_ratio):
    X, y = table_with_an_empty_cell()
    X = np.c_[np.sin(np.arange(26)), X]
    assert "x1" in separation_message(X, y, C=1.0, l1_ratio=l1_ratio, penalty_factor=[1, 0])


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_sparse_column_that_escapes_the_penalty_can_separate(l1_ratio, classes):
    X, y = classification(150, 600, 0.04, classes=classes)
    options = options_for("factors", *X.shape)
    assert "x4" in separation_message(X, y, C=3.0, l1_ratio=l1_ratio, **options)
    with pytest.warns(th.SeparationWarning):
        th.logistic_path(X, y, l1_ratio=l1_ratio, alphas=8, eps=0.01, **options)


@pytest.mark.parametrize("rows", [20, 2000, 100_000])
def test_one_overlapping_pair_gives_a_finite_estimate_and_no_warning(rows):
    X = np.linspace(-1, 1, rows)[:, None]
    y = 1 * (X[:, 0] > 0)
    y[[rows // 2 - 1, rows // 2]] = 1, 0
    # By symmetry the intercept is zero, so the optimum is the root of a falling function.
    slope = th.LogisticRegression(np.inf).fit(X, y).coef_[0, 0]
    below, above = (
        X[:, 0] @ (y - (1 + np.tanh(w * X[:, 0] / 2)) / 2) for w in slope * np.r_[0.9999, 1.0001]
    )
    assert below > 0 > above


@pytest.mark.parametrize("seed", range(5))
def test_heavy_tails_and_strong_effects_raise_no_false_alarm(seed):
    random = np.random.default_rng(seed)
    X = random.standard_cauchy((500, 3))
    y = 1 * (random.logistic(size=500) < X @ [4, -3, 1])
    assert_fit(th.LogisticRegression(np.inf).fit(X, y), newton(X, y), 1e-4)


@pytest.mark.parametrize("C", [1e4, 1e8])
def test_a_weak_penalty_has_a_finite_optimum_under_separation(C):
    X, y = table_with_an_empty_cell()
    assert_fit(th.LogisticRegression(C).fit(X, y), newton(X, y, C), 1e-4)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    model = th.LogisticRegression(firth=True).fit(*table_with_an_empty_cell())
    assert_fit(model, (np.log([[6.5 / 0.5 * 12.5 / 8.5]]), np.log([8.5 / 12.5])), 1e-5)


@pytest.mark.parametrize("shape", [(15, 2), (60, 8), (3000, 4)], ids=str)
@pytest.mark.parametrize("separated", [False, True])
def test_firth_equals_the_plain_modified_score_equations(shape, separated):
    X, y = classification(*shape)
    y = 1 * (X[:, 0] > np.median(X[:, 0])) if separated else y
    X, weights = X * np.geomspace(1e-3, 1e4, shape[1]) + 7, uneven_weights(len(y))
    coef, _ = newton(X, y, weights=weights, firth=True)
    for held in (X, sparse.csr_array(X)):
        model = th.LogisticRegression(firth=True).fit(held, y, weights)
        assert_close(model.coef_ * X.std(axis=0), coef * X.std(axis=0), 1e-4)


def test_firth_is_unmoved_by_duplicate_and_constant_columns():
    X, y = classification(40, 3)
    padded = np.c_[X, X[:, 0], np.ones(40)]
    fits = (th.LogisticRegression(firth=True).fit(A, y).decision_function(A) for A in (padded, X))
    assert_close(*fits, 1e-4)


def test_firth_refuses_more_classes_or_a_second_penalty():
    with pytest.raises(ValueError, match="for two classes, but y has 3"):
        th.LogisticRegression(firth=True).fit(*classification(60, 2, classes=3))
    with pytest.raises(ValueError, match="takes the place of the penalty"):
        th.LogisticRegression(0.1, firth=True).fit(*classification(60, 2))


@pytest.mark.parametrize("shape", [(3000, 4), (30, 28)], ids=str)
def test_firth_converges_where_its_objective_runs_out_of_digits(shape):
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=shape)
        model = th.LogisticRegression(firth=True)
        assert model.fit(X * np.geomspace(1e-3, 1e4, shape[1]) + 7, X[:, 0] > 0).n_iter_ < 100
