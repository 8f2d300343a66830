"""SGD follows a user's schedule exactly, and on its own comes close to the optimum in any units."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import thetahat as th
from tests.problems import classification, real_set, sparse_regression
from tests.reference.descent import sgd
from tests.support import assert_close, assert_fit, uneven_weights

pytestmark = pytest.mark.kernel

IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 3}
both = pytest.mark.parametrize("kind", [th.SGDRegressor, th.SGDClassifier])


def problem(kind, *shape):
    return (sparse_regression if kind is th.SGDRegressor else classification)(*shape)


def excess(model, X, y, weights=None):
    """How far the objective is above its optimum, relative to it."""
    ratio = {"l2": 0.0, "l1": 1.0, "elasticnet": model.l1_ratio}[model.penalty]
    total = len(y) if weights is None else weights.sum()
    squared = isinstance(model, th.SGDRegressor)
    exact = (
        th.ElasticNet(model.alpha, l1_ratio=ratio)
        if squared
        else th.LogisticRegression(1 / (model.alpha * total), ratio)
    )

    def objective(fit):
        coef = fit.coef_.ravel()
        z = X @ coef + fit.intercept_
        losses = (y - z) ** 2 / 2 if squared else np.logaddexp(0, z) - y * z
        penalty = ratio * np.abs(coef).sum() + (1 - ratio) * coef @ coef / 2
        return np.average(losses, weights=weights) + model.alpha * penalty

    exact.set_params(fit_intercept=model.fit_intercept).fit(X, y, weights)
    return objective(model) / objective(exact) - 1


@both
@pytest.mark.parametrize(("average", "density"), [(False, 1), (True, 1), (100, 1), (False, 0.3)])
def test_a_schedule_equals_the_plain_loop(kind, average, density):
    X, y = problem(kind, 70, 11, density)
    rates = 0.005 / np.arange(1, 211) ** 0.3
    iterates = sgd(sparse.csr_array(X).toarray(), y, rates, 0.1, kind is th.SGDClassifier)
    expected = iterates[average - 1 :].mean(axis=0)
    model = kind(alpha=0.1, eta0=0.005, power_t=0.3, average=average, **IN_ORDER).fit(X, y)
    assert_close(np.r_[model.coef_.ravel(), model.intercept_], expected)


def test_a_sparse_average_takes_evenly_spaced_iterates():
    X, y = sparse_regression(72, 11, 0.3)
    spacing = 72 * 11 // X.nnz
    iterates = sgd(X.toarray(), y, np.full(216, 0.005), 0.1)
    model = th.SGDRegressor(alpha=0.1, eta0=0.005, power_t=0, average=True, **IN_ORDER).fit(X, y)
    assert_close(
        np.r_[model.coef_, model.intercept_], iterates[spacing - 1 :: spacing].mean(axis=0)
    )


@both
@pytest.mark.parametrize("schedule", ["constant", "invscaling", "optimal", "adaptive"])
@pytest.mark.parametrize("penalty", [None, "l2", "l1", "elasticnet"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_schedule_equals_that_of_scikit_learn(kind, schedule, penalty, weighted):
    X, y = problem(kind, 600, 5)
    X, weights = X / 5, uneven_weights(600) if weighted else None
    shared = {
        "learning_rate": schedule,
        "eta0": 0.02,
        "penalty": penalty,
        "alpha": 0.02,
        **IN_ORDER,
    }
    ours = kind(**shared).fit(X, y, weights)
    theirs = getattr(linear_model, kind.__name__)(ours.loss, **shared)
    theirs.fit(X, y, sample_weight=weights / weights.mean() if weighted else None)
    assert_fit(ours, (theirs.coef_, theirs.intercept_), 1e-8)
    assert (ours.t_, ours.n_iter_) == (theirs.t_, theirs.n_iter_)


def test_several_classes_equal_those_of_scikit_learn():
    X, y = classification(200, 5, classes=4)
    shared = {"learning_rate": "constant", "eta0": 0.01, **IN_ORDER}
    ours = th.SGDClassifier(**shared).fit(X, y)
    theirs = linear_model.SGDClassifier("log_loss", **shared).fit(X, y)
    assert_fit(ours, (theirs.coef_, theirs.intercept_))
    assert_close(ours.predict_proba(X), theirs.predict_proba(X))


@both
@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
@pytest.mark.parametrize("case", ["raw", "sparse", "sorted", "weights", "no intercept", "tails"])
def test_default_steps_come_close_to_the_optimum(kind, penalty, case):
    X, y = problem(kind, 4000, 12, 0.15 if case == "sparse" else 1)
    weights = 100 * uneven_weights(4000) if case == "weights" else None
    if case == "raw":
        X = (X + 50) * np.geomspace(1e-3, 1e6, 12)
    elif case == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    elif case == "tails":
        X[:, -1] = np.exp(3 * X[:, -1] / X[:, -1].std())
    model = kind(penalty=penalty, alpha=0.01, fit_intercept=case != "no intercept", random_state=0)
    assert excess(model.fit(X, y, weights), X, y, weights) < 0.01


def test_floor_area_in_square_metres_converges():
    random = np.random.default_rng(24)
    X = random.uniform(40, 200, (200, 1))
    y = 50 + 3 * X[:, 0] + random.normal(0, 5, 200)
    assert excess(th.SGDRegressor(random_state=0).fit(X, y), X, y) < 0.01


@pytest.mark.parametrize(
    "name", ["spambase.csv", "a9a.libsvm", "sms_spam.libsvm", "news_basehock.libsvm"]
)
def test_default_steps_come_close_on_real_data(name):
    X, labels = real_set(name)
    y = 1 * (labels == labels[0])
    assert excess(th.SGDClassifier(random_state=0).fit(X, y), X, y) < 0.05


@both
@pytest.mark.parametrize("density", [1, 0.3])
def test_an_l1_penalty_gives_exact_zeros(kind, density):
    X, y = problem(kind, 4000, 60, density)
    coef = kind(penalty="l1", alpha=0.05, random_state=0).fit(X, y).coef_.ravel()
    assert coef[:12].any()
    assert np.mean(coef[12:] == 0) > 0.5


@both
@pytest.mark.parametrize("average", [False, True])
def test_batches_under_a_schedule_equal_one_epoch(kind, average):
    X, y = problem(kind, 300, 5)
    parameters = IN_ORDER | {
        "eta0": 0.01,
        "penalty": "elasticnet",
        "average": average,
        "max_iter": 1,
    }
    model, whole = kind(**parameters), kind(**parameters).fit(X, y)
    classes = {"classes": [0, 1]} if kind is th.SGDClassifier else {}
    for rows in np.split(np.arange(300), [1, 2, 100]):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[rows], y[rows], **classes)))
    assert_fit(model, (whole.coef_, whole.intercept_))


@both
@pytest.mark.parametrize("batch", [1, 200])
def test_a_stream_of_raw_columns_comes_close_to_the_optimum(kind, batch):
    X, y = problem(kind, 4000 if batch > 1 else 1000, 4)
    X = (X + 50) * [1e-2, 1, 1e3, 1e6]
    model, classes = kind(random_state=0), {"classes": [0, 1]} if kind is th.SGDClassifier else {}
    for start in range(0, len(y), batch):
        model.partial_fit(X[start : start + batch], y[start : start + batch], **classes)
    assert excess(model, X, y) < 0.1


def test_a_stream_refuses_what_it_cannot_learn_and_is_unchanged():
    X, y = classification(60, 3)
    with pytest.raises(ValueError, match="classes"):
        th.SGDClassifier().partial_fit(X, y)
    model = th.SGDClassifier().partial_fit(X, y, classes=[0, 1])
    before = pickle.dumps(model)
    for arguments, message in [((X, y + 1), "the class 2"), ((X * np.nan, y), "NaN in row 0")]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
    assert pickle.dumps(model) == before


def test_balancing_each_batch_of_a_stream_is_refused():
    with pytest.raises(ValueError, match="balanced"):
        th.SGDClassifier(class_weight="balanced").partial_fit(*classification(60, 3), [0, 1])


@pytest.mark.parametrize("schedule", ["constant", "invscaling", "optimal", "adaptive"])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_divergence_under_a_users_step_is_an_error(schedule, method):
    X, y = sparse_regression(200, 3)
    with pytest.raises(ValueError, match=r"diverged.*eta0"):
        getattr(th.SGDRegressor(learning_rate=schedule, eta0=0.01), method)(100 * X, y)


@both
def test_the_seed_decides_the_shuffle(kind):
    X, y = problem(kind, 300, 4)
    first, again, other = (kind(random_state=seed).fit(X, y).coef_ for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).all()


@both
def test_running_out_of_epochs_warns(kind):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        kind(max_iter=2).fit(*problem(kind, 100, 4))


@both
def test_early_stopping_ends_near_the_optimum(kind):
    X, y = problem(kind, 3000, 5)
    model = kind(early_stopping=True, random_state=0).fit(X, y)
    assert model.t_ - 1 == 2700 * model.n_iter_
    assert excess(model, X, y) < 0.01


@both
def test_a_warm_start_goes_on_from_the_last_fit(kind):
    X, y = problem(kind, 100, 4)
    parameters = IN_ORDER | {"learning_rate": "constant", "eta0": 1e-3}
    whole = kind(**parameters).set_params(max_iter=6).fit(X, y)
    assert_fit(
        kind(warm_start=True, **parameters).fit(X, y).fit(X, y), (whole.coef_, whole.intercept_)
    )


def test_rows_of_great_leverage_get_their_full_say():
    random = np.random.default_rng(0)
    X = np.exp(2 * random.normal(size=(20_000, 3)))
    y = np.sqrt(X[:, 0]) + random.normal(size=20_000)
    assert excess(th.SGDRegressor(random_state=0).fit(X, y), X, y) < 0.02


def test_rows_of_great_weight_get_their_full_say():
    X, scores = sparse_regression(20_000, 5)
    y = 1 * (scores > np.sort(scores)[-20])
    model = th.SGDClassifier(class_weight={1: 1000}, random_state=0).fit(X, y)
    assert excess(model, X, y, 1.0 + 999 * y) < 0.02


def test_sorted_rows_converge_without_shuffling():
    X, y = sparse_regression(2000, 5)
    X, y = X[np.argsort(y)], np.sort(y)
    assert excess(th.SGDRegressor(shuffle=False).fit(X, y), X, y) < 0.02


def test_a_stream_cannot_change_from_classes_to_labels():
    X, y = classification(60, 3, classes=3)
    model = th.SGDClassifier().partial_fit(X, y, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="as many columns"):
        model.partial_fit(X, np.eye(3)[y])


def test_a_signal_between_nearly_collinear_columns_is_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 1)) + 0.02 * random.normal(size=(2000, 5))
    y = 25 * (X[:, 0] - X[:, 1]) + random.normal(size=2000)
    assert excess(th.SGDRegressor(random_state=0).fit(X, y), X, y) < 0.02
