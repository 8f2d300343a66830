"""How the perceptrons scale their data, train and stop."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import thetahat as th
from tests.reference import nn as reference
from tests.support import assert_close, regression, uneven_weights
from thetahat import nn


def regressor(epochs=5, sizes=(16,), **parameters):
    return th.MLPRegressor(
        sizes, **{"max_iter": epochs, "tol": None, "random_state": 0} | parameters
    )


def classifier(epochs=5, sizes=(16,), **parameters):
    return th.MLPClassifier(**regressor(epochs, sizes, **parameters).get_params())


def noise(rows, seed):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, 10)), random.normal(size=rows)


def test_a_small_target_is_learned_on_default_settings():
    X = np.random.default_rng(25).normal(size=(500, 3))
    y = X @ [1e-3, -2e-3, 1e-3]
    assert th.MLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.99


def test_units_do_not_matter():
    X, y = regression(200, 3)
    moved = X * [1e-9, 1, 1e9] + [0, 1e6, -1e10]
    predicted = regressor().fit(moved, 1e-7 * y + 5).predict(moved)
    assert_close((predicted - 5) / 1e-7, regressor().fit(X, y).predict(X), 1e-4)


@pytest.mark.parametrize("seen", [0, 1e-6, 1 / 255])
def test_a_nearly_constant_pixel_does_not_blow_up(seen):
    X, y = load_digits(return_X_y=True)
    X = X / 16
    X[0, 0] = seen
    model = classifier(15, (64,)).fit(X, y)
    lit = X.copy()
    lit[:, 0] = 1
    assert model.score(lit, y) > 0.9


@pytest.mark.parametrize("others", ["amounts", "indicators"])
@pytest.mark.parametrize("kind", ["skewed", "rare"])
def test_a_spiky_column_in_small_units_is_not_taken_for_a_pixel(others, kind):
    random = np.random.default_rng(0)
    wide = random.uniform(0, 1e5, (1500, 20))
    y = random.lognormal(0, 1.2, 1500) if kind == "skewed" else 1.0 * (random.random(1500) < 0.01)
    X = np.c_[wide, y] if others == "amounts" else np.c_[wide > 5e4, 1e-6 * y]
    assert regressor(30, learning_rate_init=0.01).fit(X, y).score(X, y) > 0.95


def test_values_too_small_to_square_are_not_taken_for_constants():
    X, y = regression(60, 3)
    with pytest.raises(ValueError, match="X in column 1 are too small"):
        regressor().fit(X * [1, 1e-200, 1], y)
    with pytest.raises(ValueError, match="y in column 0 are too small"):
        regressor().fit(X, 1e-200 * y)


def test_a_constant_target_is_predicted_exactly():
    X, y = regression(60, 3)
    predicted = regressor().fit(X, np.c_[y, np.full(60, 0.1)]).predict(X)
    assert_array_equal(predicted[:, 1], 0.1)


@pytest.mark.parametrize("sizes", [(), (7,), (7, 5)])
def test_the_weights_are_in_the_users_units(sizes):
    X, y = regression(100, 3, 2)
    X, y = X * [1e-3, 1, 1e4] + 50, y * [1e3, 1e-3]
    model = regressor(sizes=sizes).fit(X, y)
    outputs = X
    for k, (coef, intercept) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        outputs = (np.maximum(outputs, 0) if k else outputs) @ coef + intercept
    assert_close(outputs / y.std(axis=0), model.predict(X) / y.std(axis=0), 1e-5)
    assert model.n_layers_ == len(sizes) + 2


def test_a_classifiers_weights_give_its_probabilities():
    X, y = load_digits(return_X_y=True)
    model = classifier(2, activation="tanh").fit(X, y)
    hidden = np.tanh(X @ model.coefs_[0] + model.intercepts_[0])
    expected = softmax(hidden @ model.coefs_[1] + model.intercepts_[1], axis=1)
    assert_close(model.predict_proba(X), expected, 1e-5)
    assert_close(model.predict_log_proba(X), np.log(expected), 1e-5)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_the_parameters_mean_what_the_reference_does(solver):
    X, y = regression(50, 4, 2)
    weights = np.random.default_rng(0).uniform(1, 9, 50)
    mean, deviation = {}, {}
    for name, values in {"X": X, "y": y}.items():
        mean[name] = np.average(values, axis=0, weights=weights)
        deviation[name] = np.sqrt(np.average((values - mean[name]) ** 2, axis=0, weights=weights))
    rows = (
        (X - mean["X"]) / deviation["X"],
        (y - mean["y"]) / deviation["y"],
        weights / weights.mean(),
    )
    model = regressor(1, activation="tanh", solver=solver, batch_size=50, warm_start=True)
    model.set_params(learning_rate_init=1e-30, beta_1=0.7, beta_2=0.9, momentum=0.6)
    model.fit(X, y, weights)._net.state[1:] = model._net.steps = 0
    start = [matrix for _, matrix in model._net.matrices()]

    model.set_params(max_iter=10, learning_rate_init=0.02, alpha=2, l1_ratio=0.25, clip_norm=0.5)
    optimizers = {
        "adam": lambda: reference.adam(0.02, 0.7, 0.9),
        "sgd": lambda: reference.momentum(0.02, 0.6, nesterov=True),
    }
    expected = reference.descend(start, [rows] * 10, optimizers[solver], 0.5, 1.5, 0.5)
    for (_, found), wanted in zip(model.fit(X, y, weights)._net.matrices(), expected, strict=True):
        assert_close(found, wanted, 1e-4)


@pytest.mark.parametrize("schedule", ["constant", "adaptive", "cosine"])
def test_without_tol_exactly_max_iter_epochs_run(schedule):
    model = regressor(90, learning_rate=schedule, n_iter_no_change=1).fit(np.ones((9, 1)), [2] * 9)
    assert (model.n_iter_, len(model.loss_curve_), model.t_) == (90, 90, 810)
    assert model.validation_loss_curve_ is None


@pytest.mark.parametrize("schedule", ["adaptive", "cosine"])
def test_a_falling_rate_settles_at_the_optimum(schedule):
    X, y = regression(200, 4)
    best = th.LinearRegression().fit(X, y).predict(X)
    errors = {}
    for name in ("constant", schedule):
        model = regressor(150, (), learning_rate=name, learning_rate_init=0.1, batch_size=50)
        errors[name] = np.std(model.fit(X, y).predict(X) - best)
    assert errors[schedule] < errors["constant"] / 10


def test_a_fit_that_ends_on_a_plateau_averages_its_jitter_away():
    X, y = regression(200, 4)
    best = th.LinearRegression().fit(X, y).predict(X)
    model = regressor(500, (), tol=1e-4, n_iter_no_change=50, learning_rate_init=0.1, batch_size=50)
    averaged = model.fit(X, y).predict(X)
    last = model.set_params(tol=None, max_iter=model.n_iter_).fit(X, y).predict(X)
    assert np.std(averaged - best) < np.std(last - best) / 2


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        regressor(2, tol=1e-4).fit(*regression(100, 3))


def test_early_stopping_restores_the_best_weights():
    (X, y), (X_val, y_val) = noise(60, 0), noise(60, 1)
    fast = {"learning_rate": "constant", "learning_rate_init": 0.01}
    model = regressor(300, early_stopping=True, **fast).fit(X, y, X_val=X_val, y_val=y_val)
    best = int(np.argmin(model.validation_loss_curve_)) + 1
    assert model.n_iter_ == best + model.n_iter_no_change == len(model.validation_scores_)
    assert_array_equal(model.predict(X), regressor(best, **fast).fit(X, y).predict(X))
    assert model.best_validation_score_ == pytest.approx(model.score(X_val, y_val))
    loss = np.mean((model.predict(X_val) - y_val) ** 2) / y.var() / 2
    assert min(model.validation_loss_curve_) == pytest.approx(loss, 1e-5)


def test_early_stopping_holds_rows_out_and_watches_their_loss():
    X, y = regression(200, 2)
    X[:, 0] += 100 * (y > 3)
    model = classifier(40, early_stopping=True, validation_fraction=0.25, n_iter_no_change=3)
    model.set_params(learning_rate_init=0.01).fit(X, y > 3)
    assert model.t_ == 150 * model.n_iter_
    assert model.validation_scores_[10] == 1
    assert model.n_iter_ == 40


def test_a_validation_set_alone_is_only_watched():
    X, y = noise(60, 0)
    model = regressor().fit(X, y, X_val=X[:9], y_val=y[:9])
    assert len(model.validation_loss_curve_) == 5
    assert_array_equal(model.predict(X), regressor().fit(X, y).predict(X))
    assert model.fit(X, y).validation_loss_curve_ is None


def test_partial_fits_and_warm_starts_continue_exactly():
    X, y = regression(100, 3)
    streamed, warm = regressor(dropout=0.2), regressor(2, dropout=0.2, warm_start=True)
    for _ in range(4):
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(X, y)))
    whole = regressor(4, dropout=0.2).fit(X, y)
    for model in (streamed, warm.fit(X, y).fit(X, y)):
        assert_array_equal(model.predict(X), whole.predict(X))
        assert model.loss_curve_ == whole.loss_curve_


def test_the_first_partial_fit_fixes_the_scaling():
    X, y = regression(100, 3)
    model = regressor(learning_rate_init=1e-20).partial_fit(X, y)
    before = model.predict(X)
    assert_close(model.partial_fit(10 * X + 7, 5 * y).predict(X), before)


def test_a_stream_learns_classes_and_columns_that_its_first_rows_lack():
    X = np.c_[np.repeat([0, 0, 1], 20), np.repeat([0, 1, 0], 20)]
    y = np.repeat(["a", "b", "c"], 20)
    model = classifier(learning_rate_init=0.02).partial_fit(X[:20], y[:20], ["c", "b", "a"])
    for _ in range(30):
        model.partial_fit(X, y)
    assert_array_equal(model.predict(X), y)
    with pytest.raises(ValueError, match="the class 'd'"):
        model.partial_fit(X[:1], ["d"])


def test_a_warm_start_refuses_other_layers():
    X, y = regression(50, 3)
    model = regressor(warm_start=True).fit(X, y).set_params(hidden_layer_sizes=(3,))
    with pytest.raises(ValueError, match=r"hidden_layer_sizes has changed from \(16,\) to \(3,\)"):
        model.fit(X, y)
    assert model.set_params(warm_start=False).fit(X, y).coefs_[0].shape == (3, 3)


OTHER_STRUCTURE = {
    "layers": [nn.Dense(2)],
    "hidden_layer_sizes": (3,),
    "activation": "tanh",
    "dropout": 0.1,
    "latent_dim": 2,
    "likelihood": "bernoulli",
}


@pytest.mark.parametrize(
    "kind",
    [
        th.MLPRegressor,
        th.MLPClassifier,
        nn.NetRegressor,
        nn.NetClassifier,
        nn.VAE,
        nn.ConditionalVAE,
    ],
)
def test_a_warm_start_names_any_change_of_structure(kind):
    X, y = regression(50, 3)
    model = kind(max_iter=1, tol=None, warm_start=True).fit(X, y > 0)
    fitted = model.get_params()
    for name in fitted.keys() - vars(nn.TrainingOptions()).keys() - {"class_weight"}:
        with pytest.raises(ValueError, match=f"as {name} has changed from"):
            model.set_params(**fitted | {name: OTHER_STRUCTURE[name]}).fit(X, y > 0)
    assert len(model.set_params(**fitted).fit(X, y > 0).loss_curve_) == 2


@pytest.mark.parametrize("warm_start", [False, True])
def test_divergence_names_its_cause_and_changes_nothing(warm_start):
    X, y = regression(100, 3)
    model = regressor(warm_start=warm_start).fit(X, y)
    before, curve = model.predict(X), list(model.loss_curve_)
    with pytest.raises(ValueError, match=r"NaN.*learning_rate_init"):
        model.set_params(solver="sgd", learning_rate_init=1e4).fit(X, y)
    assert_array_equal(model.predict(X), before)
    assert model.loss_curve_ == curve


def test_prediction_applies_no_dropout():
    X, y = regression(100, 3)
    model = regressor(dropout=0.5).fit(X, y)
    hidden = np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0)
    assert_close(model.predict(X), (hidden @ model.coefs_[1] + model.intercepts_[1])[:, 0], 1e-5)
    assert model.loss_ > regressor().fit(X, y).loss_


def test_rows_without_weight_have_no_effect():
    X, y = regression(100, 3)
    weights = uneven_weights(100)
    kept = weights > 0
    expected = regressor().fit(X[kept], y[kept], weights[kept]).predict(X)
    spoilt = np.where(kept, y, 1e6)
    assert_close(regressor().fit(X, spoilt, 1e6 * weights).predict(X), expected, 1e-5)


def test_class_weights_are_sample_weights():
    X, y = regression(100, 3)
    weighted = classifier().set_params(class_weight={True: 5}).fit(X, y > 4)
    expected = classifier().fit(X, y > 4, np.where(y > 4, 5, 1))
    assert_array_equal(weighted.predict_proba(X), expected.predict_proba(X))


def test_several_labels_are_learned():
    X = regression(300, 3)[0]
    model = classifier(40, learning_rate_init=0.02).fit(X, X > 0)
    assert model.predict_proba(X).shape == (300, 3)
    assert model.score(X, X > 0) > 0.9
    with pytest.raises(ValueError, match="3 labels for each row"):
        model.partial_fit(X, X[:, :2] > 0)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_array])
def test_sparse_rows_give_the_same_net(container):
    X, y = regression(100, 9, density=0.3)
    expected = regressor().fit(X, y).predict(X)
    assert_close(regressor().fit(container(X), y).predict(container(X)), expected, 1e-5)


def test_the_loss_plot_shows_both_curves():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    with pytest.raises(NotFittedError):
        regressor().plot_loss(axes)
    model = regressor(early_stopping=True).fit(*regression(100, 3))
    drawn = [list(line.get_ydata()) for line in model.plot_loss(axes).lines]
    assert model.loss_curve_ in drawn
    assert model.validation_loss_curve_ in drawn


def test_validation_curves_keep_step_with_the_epochs():
    X, y = regression(60, 3)
    model = regressor(2, warm_start=True).fit(X, y).fit(X, y, X_val=X, y_val=y)
    best = model.best_validation_score_
    model.partial_fit(X, y)
    for curve in (model.validation_loss_curve_, model.validation_scores_):
        assert_array_equal(np.isnan(curve), [True, True, False, False, True])
    assert model.best_validation_score_ == best == np.nanmax(model.validation_scores_)


def test_errors_in_the_validation_set_say_so():
    X, y = regression(60, 3)
    for X_val, y_val in [(X * np.nan, y), (X, y * np.nan), (X, y[1:]), (X[:, 1:], y)]:
        with pytest.raises(ValueError, match="In the validation set: "):
            regressor().fit(X, y, X_val=X_val, y_val=y_val)
