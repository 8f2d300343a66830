"""Cross-validating a logistic model equals a plain loop that refits each fold."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score

import thetahat as th
from tests.problems import classification, options_for
from tests.support import assert_close, assert_fit

pytestmark = pytest.mark.filterwarnings("ignore:The validation error is still falling")
CS = [0.01, 0.1, 1.0, 10.0]


@pytest.mark.parametrize("shape", [(150, 8, 1), (60, 160, 1), (120, 200, 0.1)], ids=str)
@pytest.mark.parametrize("variant", ["plain", "weights standardize", "factors no-intercept"])
@pytest.mark.parametrize("classes", [2, 3])
def test_scores_and_the_final_model_equal_refits(shape, variant, classes):
    X, y = classification(*shape, classes=classes)
    options, ratios = options_for(variant, *X.shape), [0.0, 0.9]
    weights = options.pop("sample_weight", np.ones(len(y)))
    model = th.LogisticRegressionCV(Cs=CS, l1_ratios=ratios, cv=3, **options).fit(X, y, weights)
    losses = np.empty((2, 3, 2, 4))
    for fold, (train, test) in enumerate(StratifiedKFold(3).split(X, y)):
        for r, c in np.ndindex(2, 4):
            fit = th.LogisticRegression(CS[c], ratios[r], **options)
            logs = fit.fit(X[train], y[train], weights[train]).predict_log_proba(X)
            for part, rows in enumerate((test, train)):
                losses[part, fold, r, c] = -np.average(logs[rows, y[rows]], weights=weights[rows])
    assert_close([-model.scores_, model.train_log_loss_], losses, 1e-4)
    r, c = np.unravel_index(model.scores_.mean(axis=0).argmax(), (2, 4))
    assert (model.l1_ratio_, model.C_) == (ratios[r], CS[c])
    final = th.LogisticRegression(CS[c], ratios[r], **options).fit(X, y, weights)
    assert_close(model.predict_proba(X), final.predict_proba(X), 1e-4)


@pytest.mark.parametrize(
    "scoring", ["accuracy", "roc_auc", "neg_brier_score", get_scorer("f1_macro")], ids=str
)
def test_other_scorers_see_the_users_frame_and_groups(scoring):
    X, y = classification(150, 4)
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(150)[::-1])
    frame["kind"] = np.where(np.arange(150) % 3, "u", "v")
    folds = {"cv": GroupKFold(3), "scoring": scoring}
    groups = np.arange(150) % 11
    model = th.LogisticRegressionCV(Cs=CS, **folds).fit(frame, y + 1, groups=groups)
    expected = [
        cross_val_score(th.LogisticRegression(C), frame, y + 1, groups=groups, **folds) for C in CS
    ]
    assert_close(model.scores_[:, 0].T, expected, 1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"refit": False}, {"class_weight": {0: 3.0}}], ids=str)
def test_attributes_equal_those_of_scikit_learn(classes, options):
    X, y = classification(120, 5, classes=classes)
    shared = {
        "Cs": [1.0, 0.01, 100.0, 0.1],
        "l1_ratios": (0.0,),
        "scoring": "neg_log_loss",
    } | options
    ours = th.LogisticRegressionCV(**shared).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(
        **shared, use_legacy_attributes=False, solver="newton-cholesky", tol=1e-12
    ).fit(X, y)
    for name in ("Cs_", "C_", "scores_", "coefs_paths_", "coef_", "intercept_"):
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-4, name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape


def test_the_one_standard_error_rule_takes_the_smallest_c_within_reach():
    X, y = classification(150, 20)
    model = th.LogisticRegressionCV(Cs=40, rule="1se").fit(X, y)
    scores = model.scores_[:, 0]
    mean = scores.mean(axis=0)
    reach = mean.max() - scores[:, mean.argmax()].std(ddof=1) / np.sqrt(5)
    assert model.C_ == model.C_1se_ == model.Cs_[mean >= reach].min() < model.C_min_
    final = th.LogisticRegression(model.C_).fit(X, y)
    assert_fit(model, (final.coef_, final.intercept_), 1e-5)


@pytest.mark.parametrize("unit", [1e-3, 1e-8, 1e6])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_the_default_grid_finds_a_good_penalty_in_any_units(unit, l1_ratio):
    X, y = classification(120, 30)
    model = th.LogisticRegressionCV(l1_ratios=[l1_ratio])
    best, rescaled = (model.fit(A, y).scores_.mean(axis=0).max() for A in (X, X * unit))
    assert rescaled > 1.1 * best


def test_the_end_of_a_users_grid_is_warned_of():
    with pytest.warns(UserWarning, match="still falling at the weakest penalty in Cs"):
        th.LogisticRegressionCV(Cs=[1e-4, 1e-3]).fit(*classification(100, 3))


def test_a_class_missing_from_a_validation_fold_does_no_harm():
    y, fold = np.repeat([0, 1, 2], [20, 20, 3]), np.arange(43) % 5
    frequencies = [np.bincount(y[fold != k]) / (fold != k).sum() for k in range(5)]
    expected = [np.log(frequencies[k])[y[fold == k]].mean() for k in range(5)]
    model = th.LogisticRegressionCV(cv=fold).fit(np.zeros((43, 1)), y)
    assert_close(model.scores_[:, 0, 0], expected)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("refit", [True, False])
def test_a_class_missing_from_a_training_fold_does_no_harm(classes, refit):
    X, y = classification(90, 4, classes=classes)
    y[0], fold = -1, np.arange(90) % 3
    model = th.LogisticRegressionCV(Cs=CS, cv=fold, refit=refit).fit(X, y)
    fits = [th.LogisticRegression(C).fit(X[fold > 0], y[fold > 0]) for C in CS]
    expected = [-log_loss(y[3::3], fit.predict_proba(X[3::3])) for fit in fits]
    assert_close(model.scores_[0, 0], expected, 1e-5)
    assert model.predict_proba(X).shape == (90, classes + 1)


def test_several_labels_share_one_penalty():
    X, y = classification(150, 4, classes=3)
    Y, fold = np.c_[y == 0, y != 1], np.arange(150) % 3
    singly = [th.LogisticRegressionCV(Cs=CS, cv=fold).fit(X, column).scores_ for column in Y.T]
    model = th.LogisticRegressionCV(Cs=CS, cv=fold).fit(X, Y)
    assert_close(model.scores_, np.mean(singly, axis=0))
    assert_close(model.coef_, th.LogisticRegression(model.C_).fit(X, Y).coef_, 1e-5)
    assert th.LogisticRegressionCV().fit(X, Y).predict(X).shape == Y.shape


@pytest.mark.filterwarnings("ignore:The least populated class", "ignore:Only one class")
def test_a_fold_that_cannot_be_scored_does_not_decide():
    X, _ = classification(300, 4)
    y = X[:, 0].argsort().argsort() < 3
    model = th.LogisticRegressionCV(Cs=CS, scoring="roc_auc").fit(X, y)
    assert model.C_ == CS[np.nanmean(model.scores_[:, 0], axis=0).argmax()] > CS[0]


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_default_settings_converge_on_classic_sets(load, l1_ratio):
    X, y = load(return_X_y=True)
    model = th.LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X, y)
    final = th.LogisticRegression(model.C_, l1_ratio).fit(X, y)
    assert_close(model.predict_proba(X), final.predict_proba(X), 1e-4)


@pytest.mark.parametrize("scoring", ["precision", "f1", "average_precision", "neg_brier_score"])
@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2]], ids=str)
def test_a_scorer_takes_the_second_class_as_positive(scoring, classes):
    X, y = classification(150, 4)
    labels = np.take(classes, y)
    model = th.LogisticRegressionCV(Cs=CS, scoring=scoring).fit(X, labels)
    expected = [cross_val_score(th.LogisticRegression(C), X, y, scoring=scoring) for C in CS]
    assert_close(model.scores_[:, 0].T, expected, 1e-5)
    final = th.LogisticRegression(model.C_).fit(X, y)
    assert_close(model.score(X, labels), get_scorer(scoring)(final, X, y), 1e-5)


@pytest.mark.parametrize(
    ("scoring", "classes"),
    [("f1", 2), ("roc_auc", 2), ("accuracy", 3), ("roc_auc_ovr", 3), ("neg_brier_score", 3)],
)
def test_a_named_scorer_takes_intervals_as_labels(scoring, classes):
    X, y = classification(150, 4, classes=classes)
    intervals, weights = pd.Series(pd.cut(y, classes)), 1 + np.arange(150) % 3
    model, expected = (
        th.LogisticRegressionCV(Cs=CS, scoring=scoring).fit(X, each) for each in (intervals, y)
    )
    assert_close(model.scores_, expected.scores_)
    assert model.score(X, intervals, weights) == expected.score(X, y, weights)
    assert model.classes_.tolist() == intervals.cat.categories.tolist()


def test_a_named_scorer_takes_numbers_that_are_held_as_objects():
    X, y = classification(150, 4)
    model = th.LogisticRegressionCV(Cs=CS, scoring="f1").fit(X, y.astype(object))
    assert model.score(X, y.astype(object)) == model.score(X, y)


def test_a_scorer_copes_with_a_class_that_is_not_held_out():
    X, y = classification(150, 4, classes=3)
    train, test = np.arange(100), 100 + np.flatnonzero(y[100:] < 2)
    model = th.LogisticRegressionCV(Cs=[1.0], cv=[(train, test)], scoring="neg_brier_score")
    predicted = th.LogisticRegression().fit(X[train], y[train]).predict_proba(X[test])
    brier = ((predicted - np.eye(3)[y[test]]) ** 2).sum(axis=1).mean()
    assert_close(model.fit(X, y).scores_.item(), -brier, 1e-5)


def test_a_fold_of_unseen_classes_has_no_say():
    X, y = classification(150, 4, classes=3)
    fold = np.where(y == 2, 3, np.arange(150) % 3)
    model = th.LogisticRegressionCV(rule="1se", cv=fold).fit(X, y)
    others = th.LogisticRegressionCV(rule="1se", cv=np.where(y == 2, -1, fold)).fit(X, y)
    assert np.isnan(model.scores_[3]).all()
    assert model.C_ == others.C_
    with pytest.raises(ValueError, match="none can be scored"):
        th.LogisticRegressionCV(cv=y).fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": ["accuracy", "f1"]}, "one scorer"),
        ({"class_weight": [1, 2]}, "a dict by class"),
        ({"cv": StratifiedKFold}, r"StratifiedKFold\(\)"),
        ({"cv": (np.arange(40), np.arange(40, 60))}, r"\[\(train, test\)\]"),
    ],
)
def test_an_option_in_the_wrong_form_is_told_the_right_one(options, message):
    with pytest.raises(ValueError, match=message):
        th.LogisticRegressionCV(**options).fit(*classification(60, 3))


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("unit", [1e-5, 1e-8, 1e-20])
def test_the_default_grid_reaches_one_column_in_tiny_units(l1_ratio, unit):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 5))
    y = 3 * X[:, 0] + X[:, 1] > random.logistic(size=300)
    X[:, 0] *= unit
    model = th.LogisticRegressionCV(l1_ratios=[l1_ratio]).fit(X, y)
    best = th.LogisticRegression(C=np.inf).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 1.02 * log_loss(y, best.predict_proba(X))
