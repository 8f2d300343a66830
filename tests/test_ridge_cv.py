"""RidgeCV against refitting for every split."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn import model_selection as splitters

import thetahat as th
from tests.reference.ridge import left_out_residuals, ridge, scales, split_errors
from tests.support import assert_close, assert_fit, regression, uneven_weights

pytestmark = [
    pytest.mark.kernel,
    pytest.mark.filterwarnings("ignore:The validation error is still falling"),
]

ALPHAS = [300.0, 2.0, 0.01]
# Tall in double-double and in float64, and wide.
every_route = pytest.mark.parametrize("shape", [(41, 5), (1203, 17), (23, 37)], ids=str)
dense_and_sparse = pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])

SPLITTERS = {
    "shuffled": splitters.KFold(4, shuffle=True, random_state=0),
    "repeated": splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    "grouped": splitters.GroupKFold(3),
    "time series": splitters.TimeSeriesSplit(3, gap=2),
    "overlapping": splitters.ShuffleSplit(3, test_size=0.4, train_size=0.5, random_state=0),
    "hold-out": splitters.ShuffleSplit(1, test_size=0.3, random_state=0),
}


def assert_validated(model, X, y, splits, weights=None, **options):
    validation, training = split_errors(X, y, model.alphas_, splits, weights, **options)
    assert_allclose(model.mse_path_, validation, rtol=1e-7)
    assert_allclose(model.train_mse_path_, training, rtol=1e-7)
    assert model.alpha_ == model.alphas_[validation.mean(axis=1).argmin()]
    assert_fit(model, ridge(X, y, model.alpha_, weights, **options))


@pytest.mark.parametrize("shape", [(9, 1), (41, 5), (12, 12), (12, 11), (23, 37)], ids=str)
@pytest.mark.parametrize("fit_intercept", [True, False])
@dense_and_sparse
def test_leave_one_out_equals_refitting_without_each_row(shape, fit_intercept, hold):
    for targets, weights in ((None, None), (2, uneven_weights(shape[0]))):
        X, y = regression(*shape, targets, density=0.8)
        model = th.RidgeCV(ALPHAS, fit_intercept=fit_intercept).fit(hold(X), y, weights)
        for k, alpha in enumerate(ALPHAS):
            squares = left_out_residuals(X, y, alpha, weights, fit_intercept) ** 2
            expected = np.average(squares, axis=0, weights=weights).mean()
            assert_allclose(model.mse_path_[k], [expected], rtol=1e-8)
        assert model.alpha_ == ALPHAS[model.mse_path_.argmin()]
        assert_fit(model, ridge(X, y, model.alpha_, weights, fit_intercept))


@pytest.mark.parametrize("shape", [(1203, 17), (301, 67), (67, 201)], ids=str)
@pytest.mark.parametrize("standardize", [False, True])
@dense_and_sparse
def test_leave_one_out_is_exact_for_large_jobs(shape, standardize, hold):
    X, y = regression(*shape, density=0.3)
    weights, rows = uneven_weights(len(y)), [0, 3, 40, len(y) - 1]
    alphas = [1e-6, 1e8, 2.0]
    model = th.RidgeCV(alphas, standardize=standardize, store_cv_results=True)
    model.fit(hold(X), y, weights)
    scaled = X / scales(X, weights) if standardize else X
    for k, alpha in enumerate(alphas):
        residuals = left_out_residuals(scaled, y, alpha, weights, rows=rows)
        assert_close(model.cv_results_[rows, k], weights[rows] * residuals**2, 1e-8)


@pytest.mark.parametrize("rows", [40, 5000])
@pytest.mark.parametrize("unit", [1, 1e4, 1e8])
def test_leave_one_out_is_exact_for_a_row_with_a_column_of_its_own(rows, unit):
    X, y = regression(rows, 4)
    X[:, 0] = unit * (np.arange(rows) == 0)
    model = th.RidgeCV([0.1], store_cv_results=True).fit(X, y)
    expected = left_out_residuals(X[:, 1:], y, 0.1, rows=[0]) ** 2
    assert_allclose(model.cv_results_[0], expected, rtol=1e-6)


@pytest.mark.parametrize("alpha", [1e-4, 1e-8, 1e-12])
@pytest.mark.parametrize("features", [19, 20, 21])
def test_leave_one_out_is_exact_where_the_fit_nearly_interpolates(features, alpha):
    X, y = regression(20, features)
    expected = np.mean(left_out_residuals(X, y, alpha) ** 2)
    assert_allclose(th.RidgeCV([alpha]).fit(X, y).mse_path_, [[expected]], rtol=1e-6)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
@pytest.mark.parametrize("alpha_per_target", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_reports_what_scikit_learn_does(scoring, alpha_per_target, weighted):
    X, y = regression(40, 9, 3)
    y[:, 1] = np.random.default_rng(1).normal(size=40)
    weights = np.linspace(0.5, 3, 40) if weighted else None
    options = {"scoring": scoring, "alpha_per_target": alpha_per_target, "store_cv_results": True}
    ours, theirs = (
        library.RidgeCV([1.0, 1000.0, 0.01, 30.0], **options).fit(X, y, weights)
        for library in (th, linear_model)
    )
    for name in ("alpha_", "best_score_", "cv_results_", "coef_", "intercept_"):
        assert_close(getattr(ours, name), getattr(theirs, name), label=name)


@every_route
@dense_and_sparse
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("standardize", [False, True])
def test_k_fold_equals_refitting_each_fold(shape, hold, fit_intercept, standardize):
    options = {"fit_intercept": fit_intercept, "standardize": standardize}
    for targets, weights in ((None, None), (2, uneven_weights(shape[0]))):
        X, y = regression(*shape, targets, density=0.8)
        model = th.RidgeCV(ALPHAS, cv=4, **options).fit(hold(X), y, weights)
        assert_validated(model, X, y, list(splitters.KFold(4).split(X)), weights, **options)


@every_route
@pytest.mark.parametrize("kind", SPLITTERS)
def test_any_splitter_gives_its_own_splits(shape, kind):
    X, y = regression(*shape)
    groups = np.arange(len(y)) % 5 if kind == "grouped" else None
    weights, cv = uneven_weights(len(y)), SPLITTERS[kind]
    model = th.RidgeCV(ALPHAS, cv=cv).fit(X, y, weights, groups=groups)
    assert_validated(model, X, y, list(cv.split(X, y, groups)), weights)


@every_route
def test_splits_can_be_given_as_rows_masks_or_fold_numbers(shape):
    X, y = regression(*shape)
    rows = np.arange(len(y))
    masks = [(rows % 3 != k, rows % 3 == k) for k in range(3)]
    pairs = [(rows[train].tolist(), rows[test] - len(y)) for train, test in masks]
    for cv in (masks, pairs, iter(pairs), rows % 3, list(rows % 3)):
        assert_validated(th.RidgeCV(ALPHAS, cv=cv).fit(X, y), X, y, masks)
    bootstrap = [(np.random.default_rng(0).choice(rows, len(y)), np.r_[rows[:5], 0])]
    assert_validated(th.RidgeCV(ALPHAS, cv=bootstrap).fit(X, y), X, y, bootstrap)


def test_a_split_for_each_row_equals_leave_one_out():
    X, y = regression(70, 5)
    by_folds = th.RidgeCV(ALPHAS, cv=splitters.LeaveOneOut()).fit(X, y)
    exact = th.RidgeCV(ALPHAS).fit(X, y)
    assert_allclose(by_folds.mse_path_.mean(axis=1), exact.mse_path_[:, 0], rtol=1e-10)
    assert by_folds.alpha_1se_ == exact.alpha_1se_


def test_a_tiny_validation_error_does_not_cancel():
    X, _ = regression(3000, 12)
    y = X @ np.arange(12) + 1e-6 * np.random.default_rng(1).normal(size=3000)
    model = th.RidgeCV([1e-3, 0], cv=3).fit(X, y)
    assert_validated(model, X, y, list(splitters.KFold(3).split(X)))


@every_route
def test_a_column_that_is_constant_in_a_training_fold_is_not_scaled_up(shape):
    X, y = regression(*shape)
    X[3:, 0] = 0.1
    model = th.RidgeCV(ALPHAS, cv=3, standardize=True).fit(X, y)
    assert_validated(model, X, y, list(splitters.KFold(3).split(X)), standardize=True)


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error"])
def test_k_fold_with_a_scorer_agrees_with_scikit_learn(scoring):
    X, y = regression(50, 12)
    ours, theirs = (
        library.RidgeCV(ALPHAS, cv=4, scoring=scoring).fit(X, y) for library in (th, linear_model)
    )
    assert ours.alpha_ == theirs.alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-10)


@pytest.mark.parametrize("cv", [5, None])
def test_a_scorer_can_be_a_function(cv):
    X, y = regression(50, 12)

    def scorer(model, X, y):
        return model.score(X, y)

    by_callable, by_name = (th.RidgeCV(ALPHAS, cv=cv, scoring=s).fit(X, y) for s in (scorer, "r2"))
    assert_allclose(by_callable.mse_path_, by_name.mse_path_, rtol=1e-10)


def test_a_k_fold_scorer_is_given_a_fitted_model_and_rows_of_x():
    X, y = regression(50, 12)

    def scorer(model, X, y):
        return -np.mean((y - X @ model.coef_ - model.intercept_) ** 2)

    scored, plain = (th.RidgeCV(ALPHAS, cv=5, scoring=each).fit(X, y) for each in (scorer, None))
    assert_allclose(scored.mse_path_, plain.mse_path_, rtol=1e-10)


def test_the_1se_rule_takes_the_largest_penalty_within_one_standard_error():
    X, y = regression(60, 20)
    model = th.RidgeCV(cv=5, rule="1se").fit(X, y)
    mean = model.mse_path_.mean(axis=1)
    limit = mean.min() + model.mse_path_[mean.argmin()].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alpha_1se_ == model.alphas_[mean <= limit].max()
    assert model.alpha_1se_ > model.alpha_min_ == model.alphas_[mean.argmin()]
    assert_fit(model, ridge(X, y, model.alpha_1se_))


@pytest.mark.parametrize("cv", [None, 5])
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_default_grid_follows_the_units_of_the_data(cv, unit):
    X, y = regression(60, 20)
    plain, rescaled = (th.RidgeCV(cv=cv).fit(X * each, y) for each in (1, unit))
    assert_allclose(rescaled.alphas_, plain.alphas_ * unit**2, rtol=1e-10)
    assert_allclose(rescaled.mse_path_, plain.mse_path_, rtol=1e-8)


@pytest.mark.parametrize("cv", [None, 4])
def test_the_default_grid_grows_while_the_error_falls(cv):
    X, noise = regression(80, 3)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    y = 1e3 * (X[:, 1] - X[:, 0]) + 0.01 * noise
    model = th.RidgeCV(cv=cv).fit(X, y)
    assert len(model.alphas_) > 100
    assert (np.diff(model.alphas_) < 0).all()
    best = th.RidgeCV(np.geomspace(1e-14, 1, 200), cv=cv).fit(X, y).best_score_
    assert model.best_score_ == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize(("alphas", "side"), [([1e3, 1e4], "weakest"), ([0.01, 0.1], "strongest")])
def test_a_given_grid_that_misses_the_best_penalty_warns(alphas, side):
    X, y = regression(30, 20)
    y += np.random.default_rng(1).normal(0, 5, 30)
    with pytest.warns(UserWarning, match=f"still falling at the {side}") as caught:
        model = th.RidgeCV(alphas).fit(X, y)
    assert len(model.alphas_) == 2
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"cv": 21}, {}, "21 folds"),
        ({"alphas": 1}, {}, "alphas"),
        ({"cv": np.zeros(20, dtype=int)}, {}, "no training rows"),
        ({"cv": []}, {}, "no splits"),
        ({"cv": [([0, 1], [20])]}, {}, "X has 20 rows"),
        ({"cv": [([0.5], [2])]}, {}, "row numbers"),
        ({"cv": [([0, 1], [])]}, {}, "no validation rows"),
        ({"cv": [([], [0, 1])]}, {}, "no training rows"),
        ({"cv": [([], range(20))]}, {}, "no training rows"),
        ({"cv": 2}, {"sample_weight": np.arange(20) < 10}, "Split 0 has no training rows"),
        ({"cv": 2}, {"groups": np.arange(20)}, "GroupKFold"),
        ({}, {"groups": np.arange(20)}, "GroupKFold"),
        ({}, {"sample_weight": np.arange(20) == 0}, "two rows"),
        ({"cv": 2, "store_cv_results": True}, {}, "incompatible"),
        ({"rule": "1se", "alpha_per_target": True}, {}, "one penalty"),
    ],
)
def test_splits_and_options_that_cannot_work_are_refused(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        th.RidgeCV(**options).fit(*regression(20, 3), **arguments)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-120, 1e100), (1e120, 1e-100)])
def test_wide_leave_one_out_is_free_of_opposite_extreme_units(x_unit, y_unit):
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 1)) + random.normal(size=(40, 200))
    y = X[:, :20].sum(axis=1)
    expected = th.RidgeCV().fit(X, y).predict(X)
    found = th.RidgeCV().fit(X * x_unit, y * y_unit).predict(X * x_unit)
    np.testing.assert_allclose(found / y_unit, expected, rtol=1e-8)
