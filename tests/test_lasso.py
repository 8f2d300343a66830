"""The lasso and the elastic net reach their optimum on every route."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import thetahat as th
from tests.problems import options_for, real_set, sparse_regression, with_awkward_columns
from tests.reference.descent import elastic_net
from tests.reference.optimality import squared_residuals, violation
from tests.support import assert_close, assert_fit, with_wide_indices

pytestmark = pytest.mark.kernel

# (rows, features, density), on both sides of the switch from moments to working sets.
SHAPES = [(200, 12, 1), (40, 40, 1), (40, 41, 1), (30, 400, 1), (300, 40, 0.1), (80, 600, 0.05)]
VARIANTS = [
    "plain",
    "weights",
    "standardize",
    "factors",
    "no-intercept",
    "positive",
    "awkward",
    "awkward standardize weights",
    "awkward factors positive",
    "weights standardize factors positive no-intercept",
]


def assert_optimal_path(X, y, l1_ratio, alphas=20, eps=1e-3, **options):
    path = th.enet_path(X, y, l1_ratio=l1_ratio, alphas=alphas, eps=eps, **options)
    models = path.coef, path.intercept, path.alphas
    assert violation(squared_residuals, X, y, *models, l1_ratio, **options) < 1e-6
    return path


def assert_optimal(model, X, y, **options):
    models = [model.coef_], [model.intercept_], [model.alpha]
    assert violation(squared_residuals, X, y, *models, model.l1_ratio, **options) < 1e-6


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_point_of_a_path_is_optimal(shape, variant):
    for seed, l1_ratio in enumerate([1.0, 1.0, 0.4]):
        X, y = sparse_regression(*shape, seed=seed)
        X = with_awkward_columns(X) if "awkward" in variant else X
        assert_optimal_path(X, y, l1_ratio, **options_for(variant, *X.shape))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_cold_fit_at_a_small_penalty_is_optimal(shape, variant):
    X, y = sparse_regression(*shape, seed=3)
    X = with_awkward_columns(X) if "awkward" in variant else X
    options = options_for(variant, *X.shape)
    parameters = {name: value for name, value in options.items() if name != "sample_weight"}
    for model in (th.Lasso(1e-4, **parameters), th.ElasticNet(1e-3, **parameters)):
        assert_optimal(model.fit(X, y, options.get("sample_weight")), X, y, **options)


@pytest.mark.parametrize("shape", [(620, 500), (620, 501), (900, 500, 0.03), (900, 501, 0.03)])
def test_broad_tall_data_is_optimal_on_either_route(shape):
    X, y = sparse_regression(*shape)
    assert_optimal(th.Lasso(1e-3).fit(X, y), X, y)
    assert_optimal_path(X, y, 1.0, alphas=8)


@pytest.mark.parametrize("features", [1500, 1501])
def test_a_broad_path_is_optimal_on_either_route(features):
    assert_optimal_path(*sparse_regression(1600, features), 0.9, alphas=6, eps=0.03)


@pytest.mark.parametrize("shape", [(80, 9), (25, 40)], ids=str)
@pytest.mark.parametrize("variant", VARIANTS[:6])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_coefficients_equal_plain_coordinate_descent(shape, variant, l1_ratio):
    X, y = sparse_regression(*shape)
    options = options_for(variant, *shape)
    expected = elastic_net(X, y, 0.2, l1_ratio, **options)
    weights = options.pop("sample_weight", None)
    for held in (X, sparse.csr_array(X), with_wide_indices(sparse.csc_array(X))):
        model = th.ElasticNet(0.2, l1_ratio=l1_ratio, **options).fit(held, y, weights)
        assert_fit(model, expected, 1e-5)


@pytest.mark.parametrize("density", [1, 0.2])
def test_the_support_can_be_as_large_as_the_rows(density):
    path = assert_optimal_path(*sparse_regression(50, 300, density), 1.0, eps=1e-6)
    assert np.count_nonzero(path.coef[-1]) == 49


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS[:6])
def test_the_default_grid_starts_where_the_first_feature_enters(shape, variant):
    X, y = sparse_regression(*shape)
    options = options_for(variant, *X.shape)
    path = th.lasso_path(X, y, alphas=2, eps=0.999, **options)
    penalised = path.coef[:, options.get("penalty_factor", np.ones(shape[1])) > 0]
    assert not penalised[0].any()
    assert penalised[1].any()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_several_targets_are_fitted_one_by_one(shape):
    X, Y = sparse_regression(*shape, targets=3)
    Y *= [1, 100, 0.5]
    path = assert_optimal_path(X, Y, 0.8)
    assert path.coef.shape == (20, 3, shape[1])
    assert_close(path.predict(X)[:, 7], X @ path.coef[7].T + path.intercept[7])
    singly = [th.ElasticNet(0.05).fit(X, y).coef_ for y in Y.T]
    assert_close(th.ElasticNet(0.05).fit(X, Y).coef_, singly, 1e-6)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_warm_start_from_any_fit_ends_at_the_optimum(shape):
    model = th.Lasso(warm_start=True)
    for seed, alpha, positive in [
        (0, 0.1, False),
        (0, 0.01, False),
        (1, 0.01, True),
        (2, 99, False),
    ]:
        X, y = sparse_regression(*shape, seed=seed)
        X = with_awkward_columns(X) if seed else X
        model.set_params(alpha=alpha, positive=positive).fit(X, y)
        assert_optimal(model, X, y, positive=positive)


@pytest.mark.parametrize("shape", [(200, 12), (40, 90)], ids=str)
@pytest.mark.parametrize("standardize", [False, True])
def test_mixed_units_and_offsets_are_optimal(shape, standardize):
    X, y = sparse_regression(*shape)
    X = (X + 1e4) * np.geomspace(1e-4, 1e5, shape[1])[::-1]
    assert_optimal_path(X, y, 1.0, eps=1e-7, standardize=standardize)


def test_no_penalty_gives_least_squares():
    X, y = sparse_regression(100, 8)
    assert_close(th.Lasso(0.0).fit(X, y).coef_, th.LinearRegression().fit(X, y).coef_, 1e-6)


@pytest.mark.parametrize("shape", [(80, 9), (25, 40)], ids=str)
@pytest.mark.parametrize("tol", [1e-1, 1e-6])
def test_the_gap_bounds_the_distance_to_the_optimum(shape, tol):
    X, y = sparse_regression(*shape)

    def objective(coef, intercept):
        return np.mean((y - X @ coef - intercept) ** 2) / 2 + 0.1 * np.abs(coef).sum()

    model = th.Lasso(0.1, tol=tol).fit(X, y)
    reached = objective(model.coef_, model.intercept_)
    assert reached - objective(*elastic_net(X, y, 0.1, 1.0)) - 1e-13 <= model.dual_gap_
    assert 0 <= model.dual_gap_ <= tol * reached


def test_stopping_short_warns_with_the_gap():
    with pytest.warns(ConvergenceWarning, match=r"may be \d\.\de.\d+ above"):
        th.Lasso(1e-4, max_iter=1).fit(*sparse_regression(200, 1000))


def test_factors_can_be_given_by_name():
    X, y = sparse_regression(60, 3)
    model = th.Lasso(99, penalty_factor={"b": 0}).fit(pd.DataFrame(X, columns=list("abc")), y)
    assert_close(model.coef_, [0, np.polyfit(X[:, 1], y, 1)[0], 0], 1e-6)


@pytest.mark.parametrize(("name", "offered"), [("g", r"'g\[v\]'"), ("A", r"'a', 'g\[v\]'")])
def test_a_factor_for_an_unknown_name_is_told_the_names_to_use(name, offered):
    X = pd.DataFrame({"a": [0.0, 1, 2, 4], "g": list("uvuv")})
    with pytest.raises(ValueError, match=f"Choose from {offered}"):
        th.Lasso(penalty_factor={name: 0}).fit(X, [1, 2, 3, 4])


@pytest.mark.parametrize("targets", [None, 1, 2])
def test_attributes_equal_those_of_scikit_learn(targets):
    X, y = sparse_regression(60, 5, targets=targets)
    ours, theirs = th.ElasticNet(0.1).fit(X, y), linear_model.ElasticNet(0.1, tol=1e-12).fit(X, y)
    assert_fit(ours, (theirs.coef_, theirs.intercept_), 1e-6)
    assert np.shape(ours.intercept_) == np.shape(theirs.intercept_)
    assert ours.predict(X).shape == theirs.predict(X).shape


def test_tiny_units_are_solved_exactly():
    random = np.random.default_rng(17)
    X = random.normal(0, 1e-3, (60, 4))
    y = X @ [2, -1, 0, 0] + random.normal(0, 1e-4, 60)
    assert_fit(th.Lasso(1e-7).fit(X, y), elastic_net(X, y, 1e-7, 1.0), 1e-6)


def test_a_wide_problem_with_a_tiny_penalty_finds_the_true_support():
    X = np.random.default_rng(18).normal(size=(40, 80))
    X -= X.mean(axis=0)
    signs, used = np.array([1.0, -1, 1]), X[:, :3]
    y = used @ (2 * signs)
    model = th.Lasso(1e-5).fit(X, y)
    assert_close(model.coef_[:3], np.linalg.solve(used.T @ used, used.T @ y - 40e-5 * signs), 1e-7)
    assert not model.coef_[3:].any()


@pytest.mark.parametrize(
    ("name", "eps"),
    [
        ("riboflavin.csv", 1e-3),
        ("golub_leukemia.csv", 1e-3),
        ("sms_spam.libsvm", 1e-2),
        ("news_basehock.libsvm", 1e-2),
    ],
)
def test_paths_on_real_data_are_optimal(name, eps):
    X, y = real_set(name)
    y = y.astype(np.float64) if name.startswith("ribo") else 1.0 * (y == y[0])
    assert_optimal_path(X, y, 1.0, eps=eps)
    assert_optimal_path(X, y, 0.5, eps=10 * eps, standardize=True)


@pytest.mark.parametrize("shape", [(200, 12, 1), (30, 400, 1), (80, 600, 0.05)], ids=str)
@pytest.mark.parametrize("units", [(1e-120, 1e-120), (1e-100, 1e100), (1e120, 1e120)], ids=str)
def test_extreme_units_give_the_same_lasso(shape, units):
    (X, y), (x_unit, y_unit) = sparse_regression(*shape), units
    model = th.Lasso(0.01 * x_unit * y_unit).fit(X * x_unit, y * y_unit)
    assert_close(model.coef_ * (x_unit / y_unit), th.Lasso(0.01).fit(X, y).coef_, 1e-6)
