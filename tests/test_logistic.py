"""Logistic regression reaches its optimum on every route."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, logit
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

import thetahat as th
from tests.problems import classification, design, options_for, real_set, with_awkward_columns
from tests.reference.descent import newton
from tests.reference.optimality import logistic_residuals, violation
from tests.support import assert_close, assert_fit, public_data, uneven_weights

pytestmark = pytest.mark.kernel

# (rows, features, density), on both sides of the switches to screening and to conjugate gradients.
SHAPES = [
    (300, 12, 1),
    (200, 150, 1),
    (200, 151, 1),
    (40, 500, 1),
    (400, 30, 0.2),
    (150, 600, 0.04),
]
VARIANTS = ["plain", "weights standardize", "factors", "no-intercept", "awkward standardize"]


def assert_optimal_path(X, y, l1_ratio, alphas=8, eps=1e-2, **options):
    path = th.logistic_path(X, y, l1_ratio=l1_ratio, alphas=alphas, eps=eps, **options)
    models = path.coef, path.intercept, path.alphas
    assert violation(logistic_residuals, X, y, *models, l1_ratio, **options) < 1e-5
    return path


def assert_optimal(model, X, y, sample_weight=None):
    total = len(y) if sample_weight is None else sample_weight.sum()
    models = [model.coef_], [model.intercept_], [1 / (model.C * total)]
    options = {k: getattr(model, k) for k in ("standardize", "penalty_factor", "fit_intercept")}
    options["sample_weight"] = sample_weight
    assert violation(logistic_residuals, X, y, *models, model.l1_ratio, **options) < 1e-5


def assert_four_digits(model, expected):
    np.testing.assert_allclose(model.coef_, expected[0], rtol=1e-4)
    np.testing.assert_allclose(model.intercept_, expected[1], rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_a_path_and_a_cold_fit_are_optimal(shape, variant, classes, l1_ratio):
    X, y = classification(*shape, classes=classes)
    X = with_awkward_columns(X) if "awkward" in variant else X
    options = options_for(variant, *X.shape)
    if variant == "factors" and sparse.issparse(X):
        # Unpenalised columns must not be so rare that they separate the classes.
        X = sparse.hstack([design(len(y), 5, 0.5, seed=9), X[:, 5:]], format="csr")
    assert_optimal_path(X, y, l1_ratio, **options)
    weights = options.pop("sample_weight", None)
    model = th.LogisticRegression(3.0, l1_ratio, **options).fit(X, y, weights)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("shape", [(400, 6), (300, 60), (50, 170)], ids=str)
@pytest.mark.parametrize("classes", [2, 4])
def test_coefficients_equal_plain_newton(shape, classes):
    X, y = classification(*shape, classes=classes)
    weights = uneven_weights(len(y))
    expected = newton(X, y, 2.0, weights)
    for held in (X, sparse.csr_array(X)):
        assert_fit(th.LogisticRegression(2.0).fit(held, y, weights), expected, 1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_mixed_units_and_large_offsets_give_four_digits(classes, C, hold):
    X, y = classification(600, 5, classes=classes)
    X = X * [1e5, 1e-5, 1, 1e3, 1] + [5e5, 0, 2020, 1.7e9, 0]
    assert_four_digits(th.LogisticRegression(C).fit(hold(X), y), newton(X, y, C))


def test_income_age_and_a_flag_need_no_scaling():
    random = np.random.default_rng(10)
    X = np.c_[
        random.normal(5e5, 1.5e5, 400), random.normal(45, 12, 400), random.integers(0, 2, 400)
    ]
    y = 1 * (random.logistic(size=400) < (X - [5e5, 45, 0.5]) @ [5e-6, 0.05, 2])
    assert_four_digits(th.LogisticRegression().fit(X, y), newton(X, y, 1.0))


def test_a_rare_group_gets_its_log_odds_ratio():
    counts = [9890, 10, 99, 1]
    X, y = np.repeat([0.0, 0, 1, 1], counts)[:, None], np.repeat([0, 1, 0, 1], counts)
    expected = np.log([[9890 / 990]]), np.log([10 / 9890])
    assert_four_digits(th.LogisticRegression(np.inf).fit(X, y), expected)


def test_a_strong_l1_penalty_leaves_the_intercept_free():
    X, y = np.random.default_rng(14).normal(size=(200, 3)), np.repeat([1, 0], [20, 180])
    model = th.LogisticRegression(0.01, 1.0).fit(X, y)
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx([np.log(1 / 9)], rel=1e-9)


@pytest.mark.parametrize("case", ["sorted", "1 in 10,000", "rare feature", "rare weights"])
@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("seed", range(2))
def test_what_a_sample_of_the_rows_misses_is_still_fitted(case, C, seed):
    random, rows = np.random.default_rng(seed), 120_000
    X, weights = random.normal(size=(rows, 4)), None
    scores = X @ [1, -0.5, 0.3, 0.7] + random.logistic(size=rows)
    y = 1 * (scores > (np.sort(scores)[-13] if case == "1 in 10,000" else 0))
    if case == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    elif case == "rare feature":
        rare = random.choice(rows, 5, replace=False)
        X[:, 3] = 0
        X[rare, 3], y[rare] = 1, [1, 1, 1, 1, 0]
    elif case == "rare weights":
        weights = np.where(random.random(rows) < 5e-4, 1e4, 1e-2)
    expected = newton(X, y, C, weights)
    for held in (X, sparse.csr_array(X)):
        assert_four_digits(th.LogisticRegression(C).fit(held, y, weights), expected)


def test_a_rare_feature_of_a_broad_sparse_matrix_gets_four_digits():
    X, y = classification(4000, 300, 0.03)
    X = X.toarray()
    X[:, -1] = 0
    X[:5, -1], y[:5] = 1, [1, 1, 1, 1, 0]
    model, (coef, _) = th.LogisticRegression(100.0).fit(sparse.csr_array(X), y), newton(X, y, 100.0)
    assert model.coef_[0, -1] == pytest.approx(coef[0, -1], rel=1e-4)
    assert_close(model.coef_, coef, 1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_duplicate_columns_share_an_unpenalised_coefficient(classes):
    X, y = classification(400, 3, classes=classes)
    coef, intercept = newton(X, y)
    model = th.LogisticRegression(np.inf).fit(np.c_[X, X, np.ones(400)], y)
    assert_fit(model, (np.c_[coef, coef, 0 * intercept] / 2, intercept), 1e-5)


@pytest.mark.parametrize("shape", [(300, 12), (100, 200)], ids=str)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_warm_start_from_any_fit_ends_at_the_optimum(shape, classes):
    model = th.LogisticRegression(warm_start=True)
    for seed, C, l1_ratio, unit in [
        (0, 1, 0, 1),
        (0, 10, 1, 1),
        (1, 0.1, 0.5, 1),
        (2, 0.01, 0, 50),
    ]:
        X, y = classification(*shape, classes=classes, seed=seed)
        assert_optimal(model.set_params(C=C, l1_ratio=l1_ratio).fit(X * unit, y), X * unit, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_default_grid_starts_where_the_first_feature_enters(classes):
    path = th.logistic_path(*classification(200, 9, classes=classes), alphas=2, eps=0.999)
    assert [coef.any() for coef in path.coef] == [False, True]


def test_the_decrement_is_within_the_tolerance_or_is_warned_of():
    X, y = classification(300, 12)
    model = th.LogisticRegression().fit(X, y)
    assert 0 <= model.newton_decrement_ < 1e-6 * log_loss(y, model.predict_proba(X))
    with pytest.warns(ConvergenceWarning, match=r"may be \d\.\de.\d+ above"):
        th.LogisticRegression(max_iter=1).fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}], ids=str)
def test_attributes_equal_those_of_scikit_learn(classes, class_weight):
    X, y = classification(200, 5, classes=classes)
    weights = uneven_weights(200)
    theirs = linear_model.LogisticRegression(
        class_weight=class_weight, solver="newton-cholesky", tol=1e-12
    ).fit(X, y, weights)
    ours = th.LogisticRegression(class_weight=class_weight).fit(X, y, weights)
    assert_fit(ours, (theirs.coef_, theirs.intercept_), 1e-5)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        assert_close(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-5, method)


LABELS = {
    "bool": np.array([False, True]),
    "signs": np.array([-1.0, 1.0]),
    "large integers": np.array([2**62, 2**62 + 1, 2**62 + 2]),
    "text": np.array(["a", "b", "c"]),
    "objects": np.array(["no", "yes"], dtype=object),
    "dates": np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[s]"),
}


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(
    "model",
    [th.LogisticRegression(), th.LogisticRegressionCV(Cs=3), th.SGDClassifier(random_state=0)],
    ids=repr,
)
def test_labels_of_any_type_are_given_back(kind, model):
    names = LABELS[kind]
    X, codes = classification(100, 3, classes=len(names))
    predicted = model.fit(X, codes).predict(X)
    for hold in (np.asarray, list, pd.Series, pd.Categorical):
        model.fit(X, hold(names[codes]))
        assert (model.classes_ == names).all()
        assert (model.predict(X) == names[predicted]).all()
        assert model.score(X, hold(names[codes])) == np.mean(predicted == codes)


@pytest.mark.parametrize(
    "model",
    [th.LogisticRegression(), th.MLPClassifier(4, max_iter=2, tol=None, random_state=0)],
    ids=repr,
)
def test_score_takes_the_labels_that_fit_takes(model):
    X, codes = classification(100, 3, classes=3)
    expected = model.fit(X, codes).score(X, codes)
    for y in (codes.astype(object), pd.cut(codes, 3)):
        assert model.fit(X, y).score(X, y) == expected
    with pytest.raises(ValueError, match="labels such as '0', but the model"):
        model.fit(X, codes).score(X, codes.astype(str))
    with pytest.raises(ValueError, match="NaN in row 0"):
        model.score(X, np.r_[np.nan, codes[1:]])


def test_a_stream_takes_its_classes_as_a_set():
    X, codes = classification(100, 3, classes=3)
    model = th.SGDClassifier().partial_fit(X, codes, classes={0, 1, 2})
    assert model.partial_fit(X, codes, classes={2, 1, 0}).classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", None, "a"], "None in row 2"),
        (["a", "b", np.nan, "a"], "nan in row 2"),
        (pd.Series([True, False, None, True], dtype="boolean"), "in row 2"),
        (pd.Categorical(["a", "b", None, "a"]), "in row 2"),
        (np.array(["2020", "2021", "NaT", "2020"], dtype="datetime64[Y]"), "in row 2"),
        (["a", 1, "a", 1], "mixes int and str"),
        ([0.5, 1, 0.5, 1], "continuous"),
        ([1, 1, 1, 1], "only one class"),
        ([[0, 2]] * 4, "only 0 and 1"),
        ([[0, 1], [1, 1]] * 2, "Column 1 of y has only one class"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        th.LogisticRegression().fit(np.eye(4), y)


def test_several_labels_are_fitted_one_by_one():
    X, y = classification(200, 4, classes=3)
    Y = np.c_[y == 0, y != 1]
    singly = np.transpose([th.LogisticRegression().fit(X, c).predict_proba(X)[:, 1] for c in Y.T])
    for hold in (np.asarray, sparse.csr_array, pd.DataFrame):
        model = th.LogisticRegression().fit(X, hold(Y))
        assert_close(model.predict_proba(X), singly)
        assert (model.predict(X) == (singly > 0.5)).all()


def test_a_class_without_weight_is_never_predicted():
    X, y = classification(200, 4, classes=3)
    probabilities = th.LogisticRegression().fit(X, y, 1.0 * (y != 1)).predict_proba(X)
    assert not probabilities[:, 1].round(100).any()
    expected = th.LogisticRegression().fit(X[y != 1], y[y != 1]).predict_proba(X)
    assert_close(probabilities[:, [0, 2]], expected, 1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model", [th.LogisticRegression(), th.SGDClassifier(random_state=0)], ids=repr
)
def test_probabilities_of_extreme_rows_do_not_overflow(classes, model):
    X, y = classification(100, 3, classes=classes)
    far = np.r_[X * 1e3, X * 1e30]
    model.fit(X, y)
    assert np.isfinite(model.predict_log_proba(far)).all()
    assert_close(model.predict_proba(far).sum(axis=1), np.ones(200), 1e-12)
    assert_close(np.exp(model.predict_log_proba(far)), model.predict_proba(far), 1e-12)


def test_small_probabilities_keep_their_digits():
    X, y = classification(100, 3)
    model = th.LogisticRegression().fit(X, y)
    logits = model.decision_function(30 * X)
    np.testing.assert_allclose(model.predict_proba(30 * X), expit(np.c_[-logits, logits]), 1e-12)
    assert_close(logit(model.predict_proba(X)[:, 1]), model.decision_function(X))


@pytest.mark.parametrize(("name", "target"), [("ESL_4.2", "chd"), ("ISLR_4.3", "default")])
def test_published_coefficients_are_reproduced(name, target):
    table = json.loads(public_data("books/published.json").read_text())[name]
    frame, printed = pd.read_csv(public_data(f"books/{table['file']}")), table["published"]["coef"]
    if "income" in frame:
        frame["income"] /= 1000
    model = th.LogisticRegression(np.inf).fit(frame[table["terms"][1:]], frame[target])
    decimals = len(printed[0].split(".")[1])
    assert [f"{c:.{decimals}f}" for c in np.r_[model.intercept_, model.coef_[0]]] == printed


@pytest.mark.parametrize(
    "name",
    [
        "golub_leukemia.csv",
        "khan_srbct.csv",
        "spambase.csv",
        "a9a.libsvm",
        "sms_spam.libsvm",
        "news_basehock.libsvm",
    ],
)
def test_fits_to_real_data_are_optimal(name):
    X, labels = real_set(name)
    y = np.unique(labels, return_inverse=True)[1]
    assert_optimal_path(X, y, 1.0)
    for l1_ratio in (0.0, 1.0):
        assert_optimal(th.LogisticRegression(1.0, l1_ratio).fit(X, y), X, y)


def test_a_coefficient_that_overshoots_into_saturation_is_pulled_back():
    random = np.random.default_rng(146)
    X = random.normal(size=(17, 2)).round()
    y, weights = np.argsort(np.argsort(X.sum(axis=1))) * 3 // 17, 10 ** random.uniform(-8, 8, 17)
    model = th.LogisticRegression(10, 1.0).fit(X, y, weights)
    # Its rows are certain to 18 digits by then, so more would only add to the penalty.
    assert np.abs(model.coef_).max() < 50


@pytest.mark.parametrize("classes", [2, 3])
def test_a_tall_path_stays_optimal_when_it_outgrows_its_working_set(classes):
    random = np.random.default_rng(0)
    X = random.normal(5, 1, size=(8000, 160))
    y = np.digitize(X[:, 150:155].sum(axis=1) + random.logistic(size=8000), [25, 27][: classes - 1])
    assert_optimal_path(X, y, 1.0, penalty_factor=1.0 * (np.arange(160) != 3))
    model = th.LogisticRegression(l1_ratio=1, warm_start=True)
    for C, few in [(0.003, True), (1.0, False), (0.003, True)]:
        assert_optimal(model.set_params(C=C).fit(X, y), X, y, None)
        assert (model.coef_.any(axis=0).sum() < 20) == few
