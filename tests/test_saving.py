"""A saved model comes back whole: from this release, and from every earlier format."""

import json
from datetime import date
from decimal import Decimal
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import model_selection
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import thetahat as th
from tests.fixtures.make import BRIEFLY, FOLDER, examples, outputs
from thetahat import _native, nn
from thetahat.nn.layers import Layer
from thetahat.storage import classes, formats

PUBLIC = {getattr(module, name) for module in (th, nn) for name in module.__all__}
CLASSES = sorted((each for each in PUBLIC if isinstance(each, type)), key=lambda c: c.__name__)
ESTIMATORS = [each for each in CLASSES if issubclass(each, BaseEstimator)]
EXAMPLES = examples()
_, FRAME, Y = EXAMPLES["least_squares"]
_, X, _ = EXAMPLES["ridge"]


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        th.save(model, tmp_path / "model.npz")
        return th.load(tmp_path / "model.npz")

    return reload


def assert_same(a, b):
    """Equal in type and bits, all the way down."""
    assert type(a) is type(b)
    if isinstance(a, np.ndarray):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert_same(*(x.tolist() if x.dtype == object else x.tobytes() for x in (a, b)))
    elif isinstance(a, dict):
        assert a.keys() == b.keys()
        assert_same([a[key] for key in a], [b[key] for key in a])
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, _native.Moments):
        assert_same(a.state(), b.state())
    elif hasattr(a, "__dict__") or isinstance(a, np.random.RandomState):
        assert_same(a.__getstate__(), b.__getstate__())
    else:
        assert repr(a) == repr(b)


def quick(cls):
    parameters = signature(cls).parameters
    model = cls(**BRIEFLY) if "n_iter_no_change" in parameters else cls()
    if "warm_start" in parameters:
        model.set_params(warm_start=True)
    labelled = is_classifier(model) or cls is nn.ConditionalVAE
    return model, np.where(np.sin(9 * Y) > 0, "yes", "no").astype(object) if labelled else Y


@pytest.mark.parametrize("data", [X, FRAME], ids=["array", "frame"])
@pytest.mark.parametrize("cls", ESTIMATORS, ids=lambda cls: cls.__name__)
def test_every_public_estimator_comes_back_whole_and_goes_on_training(cls, data, reloaded):
    model, y = quick(cls)
    twin = reloaded(model.fit(data, y))
    assert_same(twin, model)
    assert_same(outputs(twin, data, y), outputs(model, data, y))
    if hasattr(model, "summary"):
        assert str(twin.summary()) == str(model.summary())
    for each in (model, twin):
        each.fit(data[:30], y[:30])
    assert_same(twin, model)


@pytest.mark.parametrize(
    "cls", [cls for cls in ESTIMATORS if hasattr(cls, "partial_fit")], ids=lambda cls: cls.__name__
)
def test_a_stream_goes_on_as_if_it_had_not_been_saved(cls, reloaded):
    model, y = quick(cls)
    known = {"classes": ["no", "yes"]} if "classes" in signature(cls.partial_fit).parameters else {}
    twin = reloaded(model.partial_fit(X[:20], y[:20], **known))
    for each in (model, twin):
        each.partial_fit(X[20:], y[20:])
    assert_same(twin, model)
    assert_same(outputs(twin, X, y), outputs(model, X, y))


@pytest.mark.parametrize("family", EXAMPLES)
def test_each_family_predicts_the_same_bits(family, reloaded):
    fit, X, y = EXAMPLES[family]
    model = fit(X, y)
    assert_same(reloaded(model), model)
    assert_same(outputs(reloaded(model), X, y), outputs(model, X, y))


WIDE = np.random.default_rng(0).normal(size=(40, 90))
TWO, THREE = np.c_[Y, Y**2], np.arange(40) % 3
VARIANTS = {
    "wide": lambda: th.LinearRegression().fit(WIDE, TWO),
    "sparse": lambda: th.LassoCV(alphas=4).fit(sparse.csr_array(WIDE.clip(1) - 1), Y),
    "no intercept": lambda: th.Ridge([1.0, 2.0], fit_intercept=False).fit(X, TWO, Y**2),
    "positive": lambda: th.LinearRegression(positive=True).fit(X, Y),
    "scored": lambda: th.RidgeCV(3, scoring="r2", store_cv_results=True).fit(X, TWO),
    "several ratios": lambda: th.ElasticNetCV(l1_ratio=[0.5, 1], alphas=4).fit(X, Y),
    "polynomial lasso": lambda: th.PolynomialRegression(2, 0.1, penalty="l1").fit(FRAME, TWO),
    "Firth": lambda: th.LogisticRegression(C=np.inf, firth=True, cov_type="HC0").fit(X, Y > 0),
    "softmax": lambda: th.LogisticRegression(C=np.inf).fit(X, THREE),
    "several labels": lambda: th.MLPClassifier(**BRIEFLY).fit(X, (X > 0).astype(int)),
    "averaged": lambda: th.SGDRegressor(average=True, **BRIEFLY).fit(X, TWO),
    "ridge path": lambda: th.ridge_path(X, TWO, alphas=3),
    "softmax path": lambda: th.logistic_path(X, THREE, alphas=3),
    "images": lambda: nn.VAE(**BRIEFLY).fit(EXAMPLES["convolutional"][1]),
    "frame output": lambda: nn.VAE(**BRIEFLY).set_output(transform="pandas").fit(X),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_state_of_other_options_comes_back_whole(variant, reloaded):
    model = VARIANTS[variant]()
    assert_same(reloaded(model), model)


@pytest.mark.parametrize("version", range(1, formats.CURRENT + 1))
@pytest.mark.parametrize("family", EXAMPLES)
def test_the_files_of_every_format_predict_what_they_did_and_are_whole(family, version):
    fit, X, y = EXAMPLES[family]
    model = th.load(FOLDER / f"format{version}" / f"{family}.npz")
    with np.load(FOLDER / f"format{version}" / "expected.npz") as expected:
        assert expected[family].size
        # Another CPU sums in another order, and nets do so in float32.
        tolerance = 1e-5 if hasattr(model, "loss_curve_") else 1e-12
        np.testing.assert_allclose(outputs(model, X, y), expected[family], tolerance, tolerance)
    assert vars(model).keys() == vars(fit(X, y)).keys()
    if hasattr(model, "summary"):
        assert str(model.summary())
    if hasattr(model, "loss_curve_"):
        model.set_params(warm_start=True).fit(X, y)
        assert len(model.loss_curve_) == 2 * BRIEFLY["max_iter"]


def test_every_public_layer_can_be_saved():
    layers = {cls for cls in CLASSES if issubclass(cls, Layer)} - {Layer}
    assert layers
    assert layers <= classes.NAMES.keys()


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 200], np.uint8),
        np.array(["né", '"\\\n']),
        np.array(["né", "\ud800"], object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, reloaded):
    model = th.LogisticRegression(class_weight={labels[0]: 2.0}).fit(X, np.resize(labels, len(X)))
    assert_same(reloaded(model), model)


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.KFold(3, shuffle=True, random_state=np.random.RandomState(1)),
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(2, test_size=0.3, random_state=0),
        model_selection.TimeSeriesSplit(2, gap=1),
        model_selection.PredefinedSplit(np.arange(40) % 2),
        list(model_selection.KFold(3).split(X)),
        [(range(20), range(20, 40)), (range(20, 40), range(20))],
        pd.Series(np.arange(40) % 3),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_loaded_model_draws_the_same_folds(cv, reloaded):
    model = th.LassoCV(alphas=4, cv=cv).fit(X, Y)
    twin = reloaded(model)
    assert_same(twin.fit(X, Y).mse_path_, model.fit(X, Y).mse_path_)


@pytest.mark.parametrize(
    "value",
    [-0.0, np.nan, 10**30, np.float32(0.1), b"\0", Decimal("1.10"), date(2020, 2, 29), {(1,): {}}],
    ids=repr,
)
def test_a_parameter_keeps_its_type_and_bits(value, reloaded):
    assert_same(reloaded(th.Ridge().fit(X, Y).set_params(alpha=value)).alpha, value)


@pytest.mark.parametrize("name", ["cv", "scoring"])
def test_a_parameter_that_is_code_is_dropped_with_a_warning(name, reloaded):
    code = {
        "cv": model_selection.KFold(3).split(X),
        "scoring": lambda model, X, y: -abs(model.predict(X) - y).mean(),
    }
    model = th.RidgeCV(4, **{name: code[name]}).fit(X, Y)
    with pytest.warns(UserWarning, match=f"RidgeCV.{name} can't be saved"):
        twin = reloaded(model)
    assert getattr(twin, name) is None
    assert_same(twin.predict(X), model.predict(X))


def test_what_cannot_be_saved_is_refused_and_writes_nothing(tmp_path):
    class Custom(th.Ridge):
        pass

    for other in (Custom().fit(X, Y), make_pipeline(th.Ridge()).fit(X, Y), "model.npz"):
        with pytest.raises(TypeError, match="thetahat's own models"):
            th.save(other, tmp_path / "model.npz")
    with pytest.raises(TypeError, match=r"Ridge\.alpha can't be saved"):
        th.save(th.Ridge().fit(X, Y).set_params(alpha=print), tmp_path / "model.npz")
    with pytest.raises(NotFittedError):
        th.save(th.Ridge(), tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def test_numpy_reads_the_file_without_pickle_and_it_names_no_module(tmp_path):
    th.save(th.Ridge().fit(FRAME, Y), tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz", allow_pickle=False) as file:
        arrays = dict(file)
    text = arrays["header"].tobytes().decode()
    assert json.loads(text)["model"]["object"]["class"] == "Ridge"
    assert "thetahat." not in text


def test_an_older_file_goes_through_the_migrations(tmp_path, monkeypatch):
    def double_alpha(model, arrays):
        model["object"]["arguments"]["alpha"] *= 2
        return model

    th.save(th.Ridge(3.0).fit(X, Y), tmp_path / "old.npz")
    monkeypatch.setattr(formats, "MIGRATIONS", [*formats.MIGRATIONS, double_alpha])
    monkeypatch.setattr(formats, "CURRENT", formats.CURRENT + 1)
    th.save(th.Ridge(3.0).fit(X, Y), tmp_path / "new.npz")
    assert [th.load(tmp_path / name).alpha for name in ("old.npz", "new.npz")] == [6.0, 3.0]


def test_intervals_as_classes_are_refused_with_a_remedy_and_spare_the_old_file(tmp_path):
    path, intervals = tmp_path / "model.npz", pd.qcut(X[:, 0], 2)
    th.save(th.LogisticRegression().fit(X, intervals.astype(str)), path)
    saved = path.read_bytes()
    with pytest.raises(TypeError, match=r"classes_ .* Interval .* Fit to y\.astype\(str\)"):
        th.save(th.LogisticRegression().fit(X, intervals), path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [saved]
