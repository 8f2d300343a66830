"""Nets on images and sequences, as a user meets them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator

import thetahat as th
from tests.reference import nn as reference
from tests.support import assert_close
from thetahat import nn
from thetahat.inputs.tensors import Tensor

CONVOLUTIONAL = [nn.Conv2D(8, 3), nn.ReLU(), nn.MaxPool2D(), nn.Flatten()]


def briefly(epochs=3, **parameters):
    return {
        "max_iter": epochs,
        "tol": None,
        "random_state": 0,
        "learning_rate_init": 0.02,
    } | parameters


def digits():
    images, labels = load_digits(return_X_y=True)
    return (15 * images).astype(np.uint8).reshape(-1, 8, 8, 1), labels


def ragged(rows=120):
    random = np.random.default_rng(0)
    return [random.normal(size=(length, 2)) for length in random.integers(1, 7, rows)]


def padded(sequences, steps=6):
    array = np.full((len(sequences), steps, *sequences[0].shape[1:]), np.nan)
    for row, sequence in zip(array, sequences, strict=True):
        row[: len(sequence)] = sequence
    return array, [len(sequence) for sequence in sequences]


def test_bytes_floats_and_lists_of_images_give_one_net():
    images, labels = digits()
    model = nn.NetClassifier(CONVOLUTIONAL, **briefly()).fit(images, labels)
    assert model.score(images, labels) > 0.9
    for other in (images.astype(np.float32), list(images), np.asfortranarray(images.astype(int))):
        twin = nn.NetClassifier(CONVOLUTIONAL, **briefly()).fit(other, labels)
        assert_array_equal(twin.predict_proba(other), model.predict_proba(images))
    assert model.score(images, labels + 10) == 0


def test_augmentation_changes_training_but_not_prediction():
    images, labels = digits()
    random = [nn.RandomRotation(), nn.RandomStretch(), nn.RandomShift(1), nn.GaussianNoise()]
    model = nn.NetClassifier([*random, *CONVOLUTIONAL], **briefly()).fit(images, labels)
    assert model.loss_ > nn.NetClassifier(CONVOLUTIONAL, **briefly()).fit(images, labels).loss_
    probabilities = model.predict_proba(images[[0] * 9])
    assert_close(probabilities, probabilities[[0] * 9], 1e-6)


@pytest.mark.parametrize(
    ("shape", "layers"),
    [
        ((7, 6, 3), CONVOLUTIONAL),
        ((7, 6, 3), [nn.MaxPool2D(), nn.Flatten()]),
        ((5, 3), [nn.LSTM(4, return_sequences=True), nn.RNN(3)]),
    ],
)
def test_the_weights_of_any_stack_are_in_the_users_units(shape, layers):
    random = np.random.default_rng(0)
    X, y = random.normal(5, [1e-2, 1, 1e3], (40, *shape)), random.normal(1e3, 1e2, (40, 2))
    model = nn.NetRegressor(layers, **briefly()).fit(X, y)
    specs = [layer.spec() for layer in (*layers, nn.Dense(2))]
    weights = map(np.vstack, zip(model.coefs_, model.intercepts_, strict=True))
    weighted = ("dense", "conv", "lstm", "rnn")
    matrices = [next(weights) if spec.kind in weighted else None for spec in specs]
    expected = [reference.forward(row, specs, matrices) for row in X]
    assert_close(model.predict(X), expected, 1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_weights_behind_an_activation_have_no_form_in_the_users_units():
    model = nn.NetRegressor([nn.Tanh()], **briefly()).fit(np.eye(3), [1, 2, 3])
    with pytest.raises(AttributeError, match=r"Tanh\(\) acts on the scaled inputs"):
        _ = model.coefs_


@pytest.mark.parametrize(
    ("shape", "layers", "message"),
    [
        ((8,), [nn.Conv2D(2, 3)], r"Layer 0, Conv2D.*\(height, width, channels\), but got \(8,\)"),
        ((8, 8), [nn.MaxPool2D()], r"Layer 0, MaxPool2D.*channels\), but got \(8, 8\)"),
        ((4, 4, 1), [nn.Conv2D(2, 3)] * 2, r"Layer 1, Conv2D.*3.*but got \(2, 2, 2\)"),
        ((5, 2), [nn.LSTM(3), nn.RNN(3)], r"Layer 1, RNN.*\(steps, features\), but got \(3,\)"),
        ((8,), [nn.RandomFlip()], r"Layer 0, RandomFlip.*channels\), but got \(8,\)"),
        ((4, 4, 1), [nn.Conv2D(2, 3)], r"output layer.*got \(2, 2, 2\).*Flatten"),
        ((5, 2), [nn.RNN(3, True)], "all 5 steps.*return_sequences=False"),
        ((8,), [nn.Dense(0)], "'units'"),
        ((8,), [nn.ReLU], "'layers'"),
    ],
)
def test_a_stack_that_does_not_fit_is_refused(shape, layers, message):
    with pytest.raises(ValueError, match=message):
        nn.NetRegressor(layers).fit(np.ones((6, *shape)), np.arange(6))


def test_images_of_another_size_are_refused():
    images, labels = digits()
    model = nn.NetClassifier(CONVOLUTIONAL, **briefly(1)).fit(images, labels)
    with pytest.raises(ValueError, match=r"\(7, 8, 1\), but the net was fitted to \(8, 8, 1\)"):
        model.predict(images[:, 1:])
    with pytest.raises(ValueError, match="differ in height"):
        model.predict([images[0], images[1, 1:]])


def test_a_fitted_net_prints_its_layers():
    model = nn.NetClassifier(CONVOLUTIONAL, **briefly(1))
    assert str(model) == repr(model)
    table = [" ".join(line.split()) for line in str(model.fit(*digits())).splitlines()[-7:]]
    assert table == [
        "Input (8, 8, 1)",
        "Conv2D(filters=8, kernel_size=3, stride=1, padding='valid') (6, 6, 8) 80",
        "ReLU() (6, 6, 8) 0",
        "MaxPool2D(pool_size=2, stride=None) (3, 3, 8) 0",
        "Flatten() (72,) 0",
        "Dense(units=10) (10,) 730",
        "Total 810",
    ]


@pytest.mark.parametrize("cell", [nn.RNN, nn.LSTM])
def test_unequal_sequences_may_be_listed_or_padded(cell):
    sequences = ragged()
    y = [each[:, 0].sum() for each in sequences]
    model = nn.NetRegressor([cell(8)], **briefly(40)).fit(sequences, y)
    assert model.score(sequences, y) > 0.9
    X, lengths = padded(sequences, 9)
    twin = nn.NetRegressor([cell(8)], **briefly(40)).fit(X, y, lengths=lengths)
    assert_close(twin.predict(X, lengths=lengths), model.predict(sequences), 1e-4)
    alone = [model.predict(each[None])[0] for each in sequences[:9]]
    assert_close(alone, model.predict(sequences[:9]), 1e-5)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X)


def test_each_step_may_have_a_target():
    sequences = ragged()
    y = [100 + each[:, 0].cumsum() for each in sequences]
    (X, lengths), targets = padded(sequences), padded(y)[0]
    model = nn.NetRegressor([nn.LSTM(8, return_sequences=True)], **briefly(40))
    model.fit(X, targets, lengths=lengths, X_val=sequences, y_val=y)
    predicted = model.predict(sequences)
    assert predicted.shape == (120, 6)
    expected = 1 - np.nanmean((predicted - targets) ** 2) / np.nanvar(targets)
    assert expected > 0.95
    assert model.score(sequences, y) == pytest.approx(expected)
    assert model.validation_scores_[-1] == pytest.approx(expected)


def test_each_step_may_have_a_class():
    sequences = ragged()
    y = [np.where(each[:, 0] > 0, "up", "down") for each in sequences]
    model = nn.NetClassifier([nn.RNN(4, True)], **briefly(30, early_stopping=True))
    assert model.fit(sequences, y).score(sequences, y) > 0.95
    assert model.best_validation_score_ > 0.9
    assert model.predict_proba(sequences).shape == (120, 6, 2)
    assert_array_equal(model.predict(sequences[:1])[0], y[0])


def test_lengths_that_disagree_are_refused():
    sequences, model = [np.ones((3, 1)), np.ones((2, 1))], nn.NetRegressor([nn.RNN(2, True)])
    with pytest.raises(ValueError, match="y has 2 steps in row 0, but needs 3"):
        model.fit(sequences, [[1, 2], [1, 2, 3]])
    with pytest.raises(ValueError, match="X has 2 steps in row 1, but needs 3"):
        model.fit(sequences, np.ones((2, 3)), lengths=[3, 3])
    with pytest.raises(ValueError, match="lengths is 4 in row 1, but must be from 1 to 3"):
        model.fit(np.ones((2, 3, 1)), np.ones((2, 3)), lengths=[3, 4])


@pytest.mark.parametrize(
    "model",
    [
        nn.NetRegressor([nn.Dense(16), nn.Tanh()], **briefly(20)),
        nn.NetClassifier([nn.Dense(16), nn.Tanh()], **briefly(20)),
        nn.VAE(2, (8,), **briefly()),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_checks_pass(model):
    reason = "Weights match repeated rows in the objective, but not in the mini-batches."
    inapplicable = {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }
    results = check_estimator(model, expected_failed_checks=inapplicable, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def uneven():
    random = np.random.default_rng(0)
    return [random.normal(size=(length, 2)) * [1, 100] for length in random.integers(2, 7, 30)]


@pytest.mark.parametrize("library", [pd, pl])
def test_sequences_in_frames_are_matched_by_name(library, tmp_path):
    arrays, y = uneven(), np.arange(30.0)
    frames = [library.DataFrame({"a": each[:, 0], "b": each[:, 1]}) for each in arrays]
    swapped = [frame[["b", "a"]] for frame in frames]
    expected = nn.NetRegressor([nn.LSTM(3)], **briefly()).fit(arrays, y).predict(arrays)
    model = nn.NetRegressor([nn.LSTM(3)], **briefly()).fit(frames[:9] + swapped[9:], y)
    th.save(model, tmp_path / "net.npz")
    assert_array_equal(th.load(tmp_path / "net.npz").predict(swapped), expected)
    with pytest.raises(ValueError, match=r"X\[1\] has the columns 'b', but needs 'a'"):
        model.predict([frames[0], frames[1][["b"]]])


def test_masked_steps_and_flat_sequences_are_refused():
    model, X = nn.NetRegressor([nn.RNN(2, True)], **briefly()), np.ones((4, 3, 1))
    masked = np.ma.masked_equal(np.arange(12.0).reshape(4, 3, 1), 7)
    with pytest.raises(ValueError, match="y is masked in row 2"):
        model.fit(X, masked)
    with pytest.raises(ValueError, match=r"X\[2\] is masked in row 1"):
        model.fit(list(masked), X)
    with pytest.raises(ValueError, match=r"give each the shape \(steps, 1\)"):
        model.fit([[1, 2], [3]], [1, 2])


def test_residuals_are_drawn_for_the_valid_steps():
    X = uneven()
    y = [each[:, 0] for each in X]
    model = nn.NetRegressor([nn.RNN(2, True)], **briefly()).fit(X, y)
    predicted = np.concatenate([model.predict([each])[0] for each in X])
    (points,) = model.plot_residuals(X, y, Figure().subplots()).collections
    assert_close(points.get_offsets().data, np.c_[predicted, np.concatenate(y) - predicted], 1e-5)


@pytest.mark.parametrize("axes", [(0, 3, 1, 2), (3, 2, 1, 0), (0, 2, 1, 3)])
def test_images_stored_in_any_order_are_read_in_place(axes):
    random = np.random.default_rng(0)
    X, y = 5 + random.normal(size=(40, 6, 5, 3)), random.normal(size=40)
    stored = np.ascontiguousarray(X.transpose(axes)).transpose(np.argsort(axes))
    net = nn.NetRegressor(CONVOLUTIONAL, max_iter=2, tol=None, random_state=0)
    expected = net.fit(X, y).predict(X)
    assert_close(net.fit(stored, y).predict(stored), expected, 1e-5)

    matrix = Tensor.read(stored, None, None, net).matrix
    stored[0, 1, 2, 0] = 100
    assert_array_equal(matrix.read(), stored.reshape(40, -1))
