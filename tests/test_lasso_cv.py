"""Cross-validating the lasso equals a plain loop that refits each fold."""

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import thetahat as th
from tests.problems import options_for, sparse_regression, with_awkward_columns
from tests.reference.descent import elastic_net
from tests.support import assert_close, assert_fit

SHAPES = [(120, 9, 1), (36, 30, 1), (40, 90, 1), (150, 20, 0.3), (60, 200, 0.1)]


def refit_errors(X, y, splits, alphas, sample_weight=None, **parameters):
    """Validation and training errors, each of shape (penalties, folds)."""
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    errors = np.empty((2, len(alphas), len(splits)))
    for fold, (train, test) in enumerate(splits):
        for k, alpha in enumerate(alphas):
            model = th.ElasticNet(alpha, **parameters).fit(X[train], y[train], weights[train])
            squares = ((y - model.predict(X)) ** 2).reshape(len(y), -1).mean(axis=1)
            errors[:, k, fold] = [np.average(squares[r], weights=weights[r]) for r in (test, train)]
    return errors


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    "variant",
    ["plain", "weights standardize", "factors positive", "no-intercept", "awkward standardize"],
)
def test_errors_and_the_final_model_equal_refits(shape, variant):
    X, y = sparse_regression(*shape)
    X = with_awkward_columns(X) if "awkward" in variant else X
    options = options_for(variant, *X.shape)
    weights = options.pop("sample_weight", None)
    model = th.ElasticNetCV(l1_ratio=0.9, alphas=7, cv=3, **options).fit(X, y, weights)
    splits = list(KFold(3).split(y))
    expected = refit_errors(X, y, splits, model.alphas_, weights, l1_ratio=0.9, **options)
    assert_close([model.mse_path_, model.train_mse_path_], expected, 1e-5)
    assert model.alpha_ == model.alphas_[model.mse_path_.mean(axis=1).argmin()]
    final = th.ElasticNet(model.alpha_, l1_ratio=0.9, **options).fit(X, y, weights)
    assert_close(model.predict(X), final.predict(X), 1e-5)


@pytest.mark.parametrize("shape", [(120, 9), (40, 90)], ids=str)
@pytest.mark.parametrize(
    "cv",
    [ShuffleSplit(3, test_size=0.3, random_state=0), TimeSeriesSplit(3), GroupKFold(3)],
    ids=repr,
)
def test_any_splitter_with_several_ratios_and_targets_equals_refits(shape, cv):
    X, Y = sparse_regression(*shape, targets=2)
    groups = np.arange(len(Y)) % 7 if isinstance(cv, GroupKFold) else None
    ratios, splits = [0.3, 1.0], list(cv.split(X, Y, groups))
    model = th.ElasticNetCV(l1_ratio=ratios, alphas=5, cv=cv).fit(X, Y, groups=groups)
    pairs = zip(ratios, model.alphas_, strict=True)
    expected = np.array([refit_errors(X, Y, splits, grid, l1_ratio=r)[0] for r, grid in pairs])
    assert_close(model.mse_path_, expected, 1e-5)
    best = np.unravel_index(expected.mean(axis=2).argmin(), model.alphas_.shape)
    assert (model.l1_ratio_, model.alpha_) == (ratios[best[0]], model.alphas_[best])
    final = th.ElasticNet(model.alpha_, l1_ratio=model.l1_ratio_).fit(X, Y)
    assert_fit(model, (final.coef_, final.intercept_), 1e-5)


@pytest.mark.parametrize("features", [9, 90])
def test_a_column_that_is_constant_in_a_training_fold_is_left_out_of_it(features):
    X, y = sparse_regression(45, features)
    X[:, 0], X[3, 0] = 0.1, 5
    model = th.LassoCV(alphas=6, cv=3, standardize=True).fit(X, y)
    splits = list(KFold(3).split(y))
    expected = refit_errors(X, y, splits, model.alphas_, l1_ratio=1, standardize=True)[0]
    assert_close(model.mse_path_, expected, 1e-5)


def test_scaling_is_learned_inside_each_fold():
    random = np.random.default_rng(16)
    X = random.normal(size=(40, 3))
    y = X @ [2, 1, 0] + random.normal(0, 0.5, 40)
    X[0, 0] = 10
    fold, alphas = np.arange(40) % 4, np.geomspace(3, 0.01, 8)

    def error(alpha, held):
        coef, intercept = elastic_net(X[~held], y[~held], alpha, 1.0, standardize=True)
        return np.mean((y - X @ coef - intercept)[held] ** 2)

    model = th.LassoCV(alphas=alphas, cv=fold, standardize=True).fit(X, y)
    assert_close(model.mse_path_, [[error(a, fold == k) for k in range(4)] for a in alphas], 1e-6)


def test_the_one_standard_error_rule_takes_the_largest_penalty_within_reach():
    X, y = sparse_regression(80, 30)
    model = th.LassoCV(rule="1se").fit(X, y)
    mean = model.mse_path_.mean(axis=1)
    reach = mean.min() + model.mse_path_[mean.argmin()].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alpha_1se_ == model.alphas_[mean <= reach].max() > model.alpha_min_
    assert_fit(model, elastic_net(X, y, model.alpha_, 1.0), 1e-5)


@pytest.mark.parametrize("shape", [(200, 8), (60, 70)], ids=str)
def test_the_default_grid_grows_while_the_error_falls(shape):
    X, noise = sparse_regression(*shape)
    y = X[:, :3] @ [1, -2, 3] + 1e-5 * noise
    model = th.LassoCV(alphas=10).fit(X, y)
    assert model.alphas_[-1] < model.alpha_ < model.alphas_[9]
    assert_close(np.diff(np.log10(model.alphas_)), np.full(len(model.alphas_) - 1, -1 / 3))
    assert_close(model.coef_, th.Lasso(model.alpha_).fit(X, y).coef_, 1e-6)
    splits = list(KFold(5).split(y))
    expected = refit_errors(X, y, splits, model.alphas_, l1_ratio=1)[0]
    np.testing.assert_allclose(model.mse_path_, expected, rtol=1e-3)


def test_a_users_grid_is_kept_and_its_end_is_warned_of():
    with pytest.warns(UserWarning, match="still falling at the weakest penalty in alphas"):
        model = th.LassoCV(alphas=[0.5, 1.0]).fit(*sparse_regression(200, 8))
    assert model.alphas_.tolist() == [1.0, 0.5]


def test_the_choice_equals_that_of_scikit_learn():
    X, y = sparse_regression(80, 30)
    ours, theirs = th.LassoCV().fit(X, y), linear_model.LassoCV(tol=1e-12, max_iter=10**5).fit(X, y)
    assert_close(ours.alphas_, theirs.alphas_)
    assert_close(ours.mse_path_, theirs.mse_path_, 1e-5)
    assert ours.alpha_ == pytest.approx(theirs.alpha_)


@pytest.mark.parametrize("unit", [1e6, 1e20])
def test_a_noise_column_in_large_units_does_not_hide_the_rest(unit):
    X = np.random.default_rng(0).normal(size=(300, 4))
    y = X[:, 1] + 0.1 * X[:, 3]
    X = X[:, :3] * [unit, 1, 1]
    assert th.LassoCV().fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_fold_label_is_refused(missing):
    with pytest.raises(ValueError, match="none missing"):
        th.LassoCV(cv=["a", "b", missing] * 10).fit(*sparse_regression(30, 2))


@pytest.mark.parametrize("unit", [1e9, 1e12])
@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"l1_ratio": [0.1, 0.9]}], ids=str)
def test_the_elastic_nets_grid_reaches_a_target_in_large_units(unit, options):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    y = unit * (X @ [3, -2, 1] + random.normal(size=200))
    best = th.LinearRegression().fit(X, y).score(X, y)
    assert th.ElasticNetCV(**options).fit(X, y).score(X, y) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("shape", [(200, 5), (60, 200)], ids=str)
@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"l1_ratio": [0.1, 0.9]}], ids=str)
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-9, 1e9), (1e-12, 1e12), (1, 1e30)])
def test_the_elastic_nets_grid_reaches_any_ratio_of_units(shape, options, x_unit, y_unit):
    random = np.random.default_rng(0)
    X = random.normal(size=shape)
    X, y = x_unit * X, y_unit * (X[:, :3] @ [3, -2, 1] + 0.3 * random.normal(size=len(X)))
    assert th.ElasticNetCV(**options).fit(X, y).score(X, y) > 0.99


def test_the_grids_of_all_ratios_grow_alike():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 200))
    X, y = 1e-9 * X, 1e9 * (X[:, :3] @ [3, -2, 1] + 0.3 * random.normal(size=60))
    model = th.ElasticNetCV(l1_ratio=[0.1, 0.5, 1]).fit(X, y)
    shares = model.alphas_ / model.alphas_[:, :1]
    np.testing.assert_allclose(shares, shares[[0, 0, 0]], rtol=1e-9)
