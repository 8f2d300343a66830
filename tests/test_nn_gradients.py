"""The engine's layers, losses and optimisers, against NumPy and finite differences."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from threadpoolctl import threadpool_limits

from tests.reference import nn as reference
from tests.reference.nn_random import normals, uniforms
from tests.support import assert_close
from thetahat import _native, nn
from thetahat.nn.layers import Spec

pytestmark = pytest.mark.kernel
SEED = 7


@pytest.fixture(params=[1, 2], ids="{} threads".format)
def threads(request):
    with threadpool_limits(request.param):
        yield


class Engine:
    """A stack with random weights."""

    def __init__(self, shape, layers, loss="squared", dtype=np.float64):
        self.specs = [each if isinstance(each, Spec) else each.spec() for each in layers]
        network, self.trainer = (_native.Network, _native.Trainer)
        if dtype == np.float64:
            network, self.trainer = _native.Network64, _native.Trainer64
        self.net = network(shape, [spec[:2] for spec in self.specs], getattr(_native.Loss, loss))
        self.state = np.zeros((3, self.net.weight_count), dtype)
        self.weights = self.state[0]
        self.matrices = self.split(self.weights)
        random = np.random.default_rng(0)
        for matrix in self.matrices:
            matrix[:] = random.normal(size=matrix.shape) / np.sqrt(max(len(matrix), 4))

    def split(self, flat):
        return [flat[at : at + m * n].reshape(m, n) for _, at, m, n in self.net.layout]

    def gradient(self, examples, rows):
        return self.trainer(self.net, self.state, rows).gradient(examples, SEED)

    def assert_gradient(self, examples, rows):
        """Along a random direction in each layer's weights, and another in its biases."""
        gradient, random = self.gradient(examples, rows)[1], np.random.default_rng(1)
        for matrix, slopes in zip(self.matrices, self.split(gradient), strict=True):
            for part in (np.s_[:-1], np.s_[-1:]):
                if matrix[part].size == 0:
                    continue
                start, step = matrix[part].copy(), 1e-8 * random.normal(size=matrix[part].shape)
                losses = []
                for moved in (start + step, start - step, start):
                    matrix[part] = moved
                    losses.append(self.gradient(examples, rows)[0])
                expected = pytest.approx(np.vdot(slopes[part], step), 1e-6, 4e-15 * losses[2])
                assert (losses[0] - losses[1]) / 2 == expected


def check(shape, layers, loss="squared", *, outputs=3, rows=5, ragged=False, random_layers=False):
    """Outputs and loss match the reference, and the gradient matches finite differences."""
    layers, random = [*layers, nn.Dense(outputs)], np.random.default_rng(2)
    engine = Engine(shape, layers, loss)
    X, weights = random.normal(size=(rows, *shape)), random.uniform(0.2, 2, rows)
    steps = engine.net.layout[-1][0][:-1]
    levels = outputs if loss == "softmax" else 2
    y = random.integers(levels, size=(rows, *steps, 1 if loss == "softmax" else outputs)) * 1.0
    lengths = random.integers(1, shape[0] + 1, rows) if ragged else None
    valid = [row[:length] for row, length in zip(X, lengths, strict=True)] if ragged else X
    expected = [reference.forward(row, engine.specs, engine.matrices) for row in valid]
    if ragged:
        padding = np.arange(shape[0]) >= lengths[:, None]
        X[padding] = np.nan
        if steps:
            y[padding] = np.nan
    examples = _native.Examples(X.reshape(rows, -1), y.reshape(rows, -1), weights, 1.0, lengths)

    found = engine.net.run(engine.weights, examples, 0, len(layers), None)
    for row, wanted in zip(found, expected, strict=True):
        assert_close(row[: wanted.size], wanted.ravel(), 1e-10)
    total = weights @ [reference.loss(loss, *pair) for pair in zip(expected, y, strict=True)]
    assert engine.net.total_loss(engine.weights, examples, None, 0) == pytest.approx(total, 1e-11)
    mean, gradient = engine.gradient(examples, rows)
    assert (mean == pytest.approx(total / rows, 1e-11)) != random_layers
    engine.assert_gradient(examples, rows)
    if not random_layers:
        single = Engine(shape, layers, loss, np.float32)
        assert_close(single.gradient(examples, rows)[1], gradient, 1e-4)


@pytest.mark.parametrize("activation", [nn.ReLU(), nn.Sigmoid(), nn.Tanh(), nn.Softplus()], ids=str)
@pytest.mark.parametrize(("width", "rows"), [(1, 1), (7, 5), (67, 411)])
def test_dense_layers_and_activations(activation, width, rows, threads):
    check((13,), [nn.Dense(width), activation, nn.Dense(width + 2), activation], rows=rows)


@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
@pytest.mark.parametrize("outputs", [1, 3, 19])
def test_losses(loss, outputs):
    check((3,), [nn.Tanh(), nn.Dense(5)], loss, outputs=outputs + (loss == "softmax"), rows=21)


def pairs(highest):
    return st.tuples(st.integers(1, highest), st.integers(1, highest))


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize("channels", [1, 3, 17])
@given(size=pairs(5), stride=pairs(3), extra=pairs(6), filters=st.sampled_from([1, 5, 16, 35]))
def test_convolutions(padding, channels, size, stride, extra, filters):
    shape = np.add(extra, size) - 1 if padding == "valid" else extra
    # The layer in front needs the gradient of the convolution's input.
    layers = [nn.Dense(channels), nn.Conv2D(filters, size, stride, padding), nn.Flatten()]
    check((*map(int, shape), 2), layers, rows=3)


@pytest.mark.parametrize("pooling", [nn.MaxPool2D, nn.AvgPool2D])
@given(size=pairs(3), stride=st.none() | pairs(3), channels=st.sampled_from([1, 3, 19]))
def test_pooling(pooling, size, stride, channels):
    check((7, 5, 2), [nn.Dense(channels), pooling(size, stride), nn.Flatten()])


def test_a_small_vgg(threads):
    block = [nn.Conv2D(16, 3, padding="same"), nn.ReLU()]
    layers = [*block, *block, nn.MaxPool2D(), nn.Conv2D(32, 3), nn.ReLU(), nn.Flatten()]
    check((15, 13, 1), layers, "softmax", rows=9)


@pytest.mark.parametrize("cell", [nn.RNN, nn.LSTM])
@pytest.mark.parametrize("ragged", [False, True], ids=["equal", "ragged"])
@pytest.mark.parametrize("sequences", [False, True], ids=["last", "each step"])
@pytest.mark.parametrize(("units", "rows", "loss"), [(1, 2, "squared"), (19, 37, "softmax")])
def test_stacked_recurrent_layers(cell, ragged, sequences, units, rows, loss, threads):
    layers = [cell(units, True), nn.Dense(3), cell(units + 2, sequences)]
    check((7, 3), layers, loss, rows=rows, ragged=ragged)


def test_a_long_batch_of_one_step():
    check((1, 1), [nn.LSTM(5)], "logistic", outputs=1, rows=403)


WARPS = [nn.RandomRotation(40), nn.RandomStretch(0.4), nn.RandomShift(2), nn.RandomFlip("both")]


@pytest.mark.parametrize("layer", [nn.Dropout(0.3), nn.GaussianNoise(0.5), *WARPS], ids=str)
def test_random_layers_act_only_in_training(layer, threads):
    layers = [nn.Conv2D(3, 2), nn.Tanh(), layer, nn.Flatten()]
    check((8, 7, 2), layers, rows=41, random_layers=True)


def in_training(layer, X):
    """What a first layer makes of X in training, read off the gradient of a linear layer."""
    rows = len(X)
    engine = Engine(X.shape[1:], [layer, nn.Flatten(), nn.Dense(rows)])
    engine.weights[:] = 0
    gradient = engine.gradient(_native.Examples(X.reshape(rows, -1), -rows * np.eye(rows)), rows)[1]
    return engine.split(gradient)[-1][:-1].T.reshape(X.shape)


def affine_map(layer, source):
    """From an output pixel to its source, around the centre: a matrix and a shift."""
    first, second = 2 * next(source) - 1, 2 * next(source) - 1
    match layer:
        case nn.RandomRotation(degrees):
            cos, sin = np.cos(np.radians(degrees * first)), np.sin(np.radians(degrees * first))
            return np.array([[cos, sin], [-sin, cos]]), 0
        case nn.RandomStretch(amount):
            return np.diag((1 + amount) ** np.array([first, second])), 0
        case nn.RandomShift(pixels):
            return np.eye(2), pixels * np.array([first, second])
    return np.diag(np.sign([first, second])), 0


@pytest.mark.parametrize("layer", WARPS, ids=str)
def test_warps_are_bilinear_affine_maps(layer):
    X, centre = np.random.default_rng(0).normal(size=(9, 7, 6, 2)), np.array([3, 2.5])
    for row, found in enumerate(in_training(layer, X)):
        matrix, shift = affine_map(layer, uniforms(SEED, row, 0))
        offset = centre - matrix @ centre + shift
        for channel in range(2):
            image = X[row, ..., channel]
            expected = ndimage.affine_transform(image, matrix, offset, order=1, mode="nearest")
            assert_close(found[..., channel], expected)


@pytest.mark.parametrize(("mode", "axis"), [("horizontal", 1), ("vertical", 0)])
def test_a_flip_mirrors_about_half_of_the_images_along_one_axis(mode, axis):
    image = np.arange(12.0).reshape(3, 4, 1)
    found = in_training(nn.RandomFlip(mode), np.array([image] * 200))
    mirrored = sum(np.allclose(each, np.flip(image, axis)) for each in found)
    assert 70 < mirrored < 130
    assert mirrored + sum(np.allclose(each, image) for each in found) == 200


def test_dropout_drops_its_share_and_keeps_the_mean():
    found = in_training(nn.Dropout(0.25), np.ones((100, 401)))
    assert_close(np.unique(found.round(12)), [0, 4 / 3])
    assert found.mean() == pytest.approx(1, abs=0.01)
    assert len(np.unique(found, axis=0)) == 100


def test_gaussian_noise_has_its_deviation():
    noise = [normals(uniforms(SEED, row, 0), 7) for row in range(4)]
    assert_close(in_training(nn.GaussianNoise(0.3), np.ones((4, 7))), 1 + 0.3 * np.array(noise))


@pytest.mark.parametrize("gaussian", [False, True], ids=["bernoulli", "gaussian"])
@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize(("size", "latent", "rows"), [(1, 1, 2), (37, 9, 101)])
def test_the_elbo(gaussian, classes, size, latent, rows, threads):
    told = [Spec("condition", (classes,), "")] * bool(classes)
    encoder = [*told, nn.Dense(21), nn.Tanh(), nn.Dense(2 * latent)]
    decoder = [*told, nn.Dense(21), nn.Tanh(), nn.Dense(size)]
    layers = [*encoder, Spec("latent", (), ""), *decoder, *[Spec("noise_level", (), "")] * gaussian]
    engine = Engine((size,), layers, "gaussian" if gaussian else "logistic")
    matrices = [matrix for matrix in engine.matrices if matrix.size]
    level = None
    if gaussian:
        matrices[4] /= 10
        level = matrices[4][0]
    random = np.random.default_rng(3)
    X, weights = random.random((rows, size)), random.uniform(0.2, 2, rows)
    labels = random.integers(3, size=rows)

    def half(first, last, label, x):
        hidden = np.tanh(reference.dense(np.r_[x, np.arange(classes) == label], first))
        return reference.dense(hidden, last)

    losses = []
    for row, (x, label) in enumerate(zip(X, labels, strict=True)):
        noise = normals(uniforms(SEED, row, len(encoder)), latent)
        encoded, decode = half(*matrices[:2], label, x), partial(half, *matrices[2:4], label)
        losses.append(reference.negative_elbo(x, encoded, noise, decode, level))
    examples = _native.Examples(X, None, weights, conditions=labels if classes else None)
    total = pytest.approx(weights @ losses, 1e-11)
    assert engine.net.total_loss(engine.weights, examples, None, SEED) == total
    assert engine.gradient(examples, rows)[0] * rows == total
    engine.assert_gradient(examples, rows)


def test_a_huge_log_variance_does_not_overflow():
    layers = [nn.Dense(2), Spec("latent", (), ""), nn.Dense(1), Spec("noise_level", (), "")]
    for sign in (1, -1):
        engine = Engine((1,), layers, "gaussian", np.float32)
        engine.matrices[0][-1, 1], engine.matrices[-1][:] = sign * 1e30, -sign * 1e30
        loss, gradient = engine.gradient(_native.Examples(np.ones((3, 1))), 3)
        assert np.isfinite([loss, *gradient]).all()


OPTIMIZERS = {
    "adam": lambda: reference.adam(0.01, 0.8, 0.95, 1e-6),
    "momentum": lambda: reference.momentum(0.01, 0.8, nesterov=False),
    "nesterov": lambda: reference.momentum(0.01, 0.8, nesterov=True),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize(
    ("l1", "l2", "clip_norm"), [(0, 0, np.inf), (2, 0, np.inf), (0, 3, np.inf), (2, 3, 0.3)]
)
def test_ten_steps_follow_the_reference(name, l1, l2, clip_norm, threads):
    engine = Engine((61,), [nn.Dense(131), nn.Tanh(), nn.Dense(3)])
    random = np.random.default_rng(4)
    X, y = random.normal(size=(150, 61)), random.normal(size=(150, 3))
    weights = random.uniform(0, 2, 150)
    batches = [(X[i : i + 33], y[i : i + 33], weights[i : i + 33]) for i in range(0, 150, 33)]
    expected = reference.descend(
        engine.matrices[::2], batches * 2, OPTIMIZERS[name], l1, l2, clip_norm
    )

    settings = _native.OptimizerSettings(
        name == "adam", 0.01, 0.8, name == "nesterov", 0.95, 1e-6, l1, l2, clip_norm
    )
    trainer, steps = engine.trainer(engine.net, engine.state, 33), 0
    for _ in range(2):
        steps = trainer.epoch(_native.Examples(X, y, weights), None, False, 0, settings, steps)[1]
    assert steps == 10
    for found, wanted in zip(engine.matrices[::2], expected, strict=True):
        assert_close(found, wanted, 1e-10)
