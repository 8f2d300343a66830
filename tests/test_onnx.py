"""Exported models predict in onnxruntime what they predict here."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import thetahat as th
from thetahat import nn

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = X @ [1.0, -2.0, 0.5] + RANDOM.normal(size=60)
LABELS = {
    "binary": Y > 0,
    "text": np.array(["ash", "élm", "oak"], object)[np.digitize(Y, [-1, 1])],
    "numbers": 10 * np.digitize(Y, [-1, 1]),
}
BRIEFLY = {"max_iter": 3, "tol": None, "random_state": 0}
EAGERLY = BRIEFLY | {"learning_rate_init": 0.03}
REGRESSORS = [
    th.LinearRegression(),
    th.RidgeCV(),
    th.Lasso(0.1),
    th.ElasticNetCV(alphas=5),
    th.SGDRegressor(**BRIEFLY),
    th.PolynomialRegression(3),
    th.PolynomialRegressionCV(),
    th.MLPRegressor((5, 4), "softplus", dropout=0.2, **EAGERLY),
]
CLASSIFIERS = [
    th.LogisticRegression(),
    th.LogisticRegressionCV(Cs=3),
    th.SGDClassifier(**BRIEFLY),
    th.MLPClassifier((5,), "logistic", **EAGERLY),
]


def name(value):
    return type(value).__name__


@pytest.fixture
def export(tmp_path):
    def session(model, **options):
        th.to_onnx(model, tmp_path / "model.onnx", **options)
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        return onnxruntime.InferenceSession(tmp_path / "model.onnx")

    return session


def assert_agrees(session, model, X, inputs=None, **options):
    results = session.run(None, inputs or {"X": X, **options})
    expected = model.predict(X, **options)
    if is_classifier(model):
        np.testing.assert_array_equal(results[0], expected)
        expected = model.predict_proba(X, **options)
    assert results[-1].shape == expected.shape
    # Relative to the spread, so that an offset can't hide an error. Nets compute in float32.
    tolerance = (1e-5 if hasattr(model, "loss_curve_") else 1e-9) * np.ptp(expected)
    np.testing.assert_allclose(results[-1], expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("y", [Y, Y[:, None], np.c_[Y, 5 - Y]], ids=["flat", "column", "two"])
@pytest.mark.parametrize("model", REGRESSORS, ids=name)
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_regressors_agree(model, y, export):
    if y.shape[1:] == (2,) and not model.__sklearn_tags__().target_tags.multi_output:
        y = y[:, 0]
    model = clone(model).fit(X, y)
    assert_agrees(export(model), model, X)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=name)
def test_classifiers_agree_in_labels_and_probabilities(model, labels, export):
    model = clone(model).fit(X, LABELS[labels])
    assert_agrees(export(model), model, X)
    assert_agrees(export(model), model, 1e4 * X)


@pytest.mark.parametrize("model", CLASSIFIERS[2:], ids=name)
def test_several_labels_for_a_row_agree(model, export):
    model = clone(model).fit(X, (X > 0).astype(int))
    assert_agrees(export(model), model, X)


@pytest.mark.parametrize("model", REGRESSORS[-3:], ids=name)
def test_offsets_and_constant_columns_cost_no_accuracy(model, export):
    raw = np.c_[X * [1, 1e-6, 1e6] + [1.7e9, 1, 0], np.full(len(X), 7.0)]
    model = clone(model).fit(raw, Y + 1e6)
    assert_agrees(export(model), model, raw)


def test_a_linear_model_of_timestamps_loses_only_the_rounding_of_float64(export):
    model = th.LinearRegression().fit(X + 1.7e9, Y)
    (predicted,) = export(model).run(None, {"X": X + 1.7e9})
    np.testing.assert_allclose(predicted, model.predict(X + 1.7e9), rtol=0, atol=1e-15 * 6e9)


def test_the_input_can_be_float32(export):
    model = th.Ridge().fit(X, Y)
    assert_agrees(export(model, dtype=np.float32), model, X.astype(np.float32))


@pytest.mark.parametrize("model", [REGRESSORS[0], REGRESSORS[-1]], ids=name)
def test_categorical_columns_are_encoded_in_the_graph(model, export):
    frame = pd.DataFrame({"age": X[:, 0], "tree": LABELS["text"], "same": "one"})
    model = clone(model).fit(frame, Y)
    session, inputs = export(model), {name: frame[name].to_numpy() for name in frame}
    assert_agrees(session, model, frame, inputs)
    with pytest.raises(Exception, match="out of data bounds"):
        session.run(None, inputs | {"tree": np.full(len(X), "fir", object)})


@pytest.mark.parametrize(
    "layers",
    [
        [nn.Conv2D(3, 3), nn.ReLU(), nn.MaxPool2D(2)],
        [nn.Conv2D(3, (2, 4), padding="same"), nn.Tanh(), nn.AvgPool2D((3, 2), (1, 2))],
        [nn.Conv2D(2, 3, (2, 3), "same"), nn.Dense(3), nn.Sigmoid(), nn.Conv2D(2, 2, 2)],
        [nn.Conv2D(2, 1, 4, "same")],
        [nn.Conv2D(2, (2, 11), 5, "same")],
        [nn.RandomRotation(), nn.RandomStretch(), nn.RandomShift(), nn.RandomFlip()],
        [nn.GaussianNoise(), nn.Dropout()],
    ],
    ids=lambda layers: "-".join(map(name, layers)),
)
def test_convolutional_nets_agree(layers, export):
    images = np.random.default_rng(1).normal([1e8, 0], [1, 50], size=(60, 9, 8, 2))
    model = nn.NetClassifier([*layers, nn.Flatten()], **EAGERLY).fit(images, LABELS["text"])
    assert_agrees(export(model), model, images)


SEQUENCES = np.random.default_rng(2).normal(1e6, 3, size=(60, 7, 2))


@pytest.mark.parametrize("cell", [nn.RNN, nn.LSTM])
@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("net", [nn.NetRegressor, nn.NetClassifier])
def test_recurrent_nets_agree_for_any_steps_and_lengths(net, cell, per_step, export):
    y = SEQUENCES[:, :, 0] if per_step else SEQUENCES[:, -1, 0]
    layers = [cell(4, return_sequences=True), nn.Dense(3), cell(5, return_sequences=per_step)]
    model = net(layers, **EAGERLY).fit(SEQUENCES, y > 1e6 if net is nn.NetClassifier else y)
    assert_agrees(export(model), model, SEQUENCES)
    assert_agrees(export(model), model, SEQUENCES[:, :4].copy())
    assert_agrees(export(model, lengths=True), model, SEQUENCES, lengths=np.arange(60) % 7 + 1)


def test_a_flattened_sequence_has_fixed_steps_and_ignores_its_padding(export):
    model = nn.NetRegressor([nn.Dense(2), nn.Flatten()], **EAGERLY).fit(SEQUENCES, Y)
    session = export(model, lengths=True)
    assert session.get_inputs()[0].shape == ["rows", 7, 2]
    assert_agrees(session, model, SEQUENCES, lengths=np.arange(60) % 7 + 1)


def test_what_cannot_be_exported_says_so(tmp_path):
    path = tmp_path / "model.onnx"
    for model in (nn.VAE(**BRIEFLY).fit(X), th.ridge_path(X, Y), th.ShiftDetector().fit(X)):
        with pytest.raises(TypeError, match=f"can't export a {name(model)}"):
            th.to_onnx(model, path)
    with pytest.raises(NotFittedError):
        th.to_onnx(th.Ridge(), path)
    with pytest.raises(ValueError, match="sequences"):
        th.to_onnx(th.Ridge().fit(X, Y), path, lengths=True)
    with pytest.raises(ValueError, match="float64 or float32"):
        th.to_onnx(th.Ridge().fit(X, Y), path, dtype=int)
    assert not list(tmp_path.iterdir())


def test_onnx_is_imported_only_on_use():
    code = "import sys, thetahat; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
