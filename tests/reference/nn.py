"""The layers, losses and optimisers in plain NumPy. Each matrix has its bias as its last row."""

import itertools

import numpy as np
from scipy.special import expit, log_softmax

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": expit,
    "tanh": np.tanh,
    "softplus": lambda x: np.logaddexp(0, x),
}
TRAINING_ONLY = ("dropout", "noise", "rotation", "stretch", "shift", "flip")


def dense(x, matrix):
    return x @ matrix[:-1] + matrix[-1]


def windows(image, size, stride):
    """Shape (down, across, *size, channels)."""
    starts = (range(0, image.shape[k] - size[k] + 1, stride[k]) for k in (0, 1))
    tops, lefts = starts
    return np.array([[image[i : i + size[0], j : j + size[1]] for j in lefts] for i in tops])


def convolution(image, matrix, size, stride, same):
    if same:
        extents = zip(image.shape, size, stride, strict=False)
        missing = [max((n - 1) // s * s + k - n, 0) for n, k, s in extents]
        image = np.pad(image, [(m // 2, m - m // 2) for m in missing] + [(0, 0)])
    patches = windows(image, size, stride)
    return dense(patches.reshape(*patches.shape[:2], -1), matrix)


def recurrence(sequence, matrix, units, lstm):
    """The hidden state after each step."""
    hidden, memory, states = np.zeros(units), np.zeros(units), []
    for x in sequence:
        gates = dense(np.r_[x, hidden], matrix)
        if lstm:
            i, f, g, o = np.split(gates, 4)
            memory = expit(f) * memory + expit(i) * np.tanh(g)
            hidden = expit(o) * np.tanh(memory)
        else:
            hidden = np.tanh(gates)
        states.append(hidden)
    return np.array(states)


def layer(x, kind, settings, matrix):
    """One row through one layer, outside training."""
    if kind in ACTIVATIONS:
        return ACTIVATIONS[kind](x)
    if kind in TRAINING_ONLY:
        return x
    match kind:
        case "dense":
            return dense(x, matrix)
        case "flatten":
            return x.ravel()
        case "conv":
            return convolution(x, matrix, settings[1:3], settings[3:5], settings[5])
        case "max_pool":
            return windows(x, settings[:2], settings[2:]).max(axis=(2, 3))
        case "mean_pool":
            return windows(x, settings[:2], settings[2:]).mean(axis=(2, 3))
    states = recurrence(x, matrix, settings[0], {"rnn": False, "lstm": True}[kind])
    return states if settings[1] else states[-1]


def forward(x, specs, matrices):
    """`matrices` has an entry for each layer, which is empty if it has no weights."""
    for (kind, settings, _), matrix in zip(specs, matrices, strict=True):
        x = layer(x, kind, settings, matrix)
    return x


def loss(name, output, target):
    """Of one row. Sequences take the mean over their steps."""
    if output.ndim == 2:
        return np.mean([loss(name, *step) for step in zip(output, target, strict=False)])
    if name == "squared":
        return np.sum((output - target) ** 2) / 2
    if name == "logistic":
        return np.sum(np.logaddexp(0, output) - output * target)
    return -log_softmax(output)[int(target[0])]


def negative_elbo(x, encoded, noise, decode, raw_noise_level=None):
    """Of one row. The likelihood is Bernoulli unless there is a noise level."""
    mean, raw = np.split(encoded, 2)
    log_variance = 20 * np.tanh(raw / 20)
    divergence = np.sum(mean**2 + np.exp(log_variance) - log_variance - 1) / 2
    decoded = decode(mean + np.exp(log_variance / 2) * noise)
    if raw_noise_level is None:
        return divergence + loss("logistic", decoded, x)
    variance = np.exp(8 * np.tanh(10 * raw_noise_level / 8))
    return divergence + np.sum((x - decoded) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


def perceptron_gradient(first, last, X, y, weights):
    """Of the weighted mean squared loss of one hidden layer of tanh, by backpropagation."""
    hidden, ones = np.tanh(dense(X, first)), np.ones(len(X))
    error = (dense(hidden, last) - y) * weights[:, None] / len(X)
    before = error @ last[:-1].T * (1 - hidden**2)
    return [np.c_[X, ones].T @ before, np.c_[hidden, ones].T @ error]


def adam(rate, beta_1=0.9, beta_2=0.999, epsilon=1e-8):
    """Gives a function from each gradient in turn to the step."""
    steps, mean, square = itertools.count(1), 0, 0

    def step(gradient):
        nonlocal mean, square
        t = next(steps)
        mean = beta_1 * mean + (1 - beta_1) * gradient
        square = beta_2 * square + (1 - beta_2) * gradient**2
        return -rate * np.sqrt(1 - beta_2**t) / (1 - beta_1**t) * mean / (np.sqrt(square) + epsilon)

    return step


def momentum(rate, beta, nesterov):
    velocity = 0

    def step(gradient):
        nonlocal velocity
        velocity = beta * velocity - rate * gradient
        return beta * velocity - rate * gradient if nesterov else velocity

    return step


def descend(matrices, batches, new_optimizer, l1=0.0, l2=0.0, clip_norm=np.inf):
    """The two matrices of that perceptron, after a step for each (X, y, weights)."""
    matrices, optimizers = [m.astype(float) for m in matrices], [new_optimizer(), new_optimizer()]
    for X, y, weights in batches:
        gradients = perceptron_gradient(*matrices, X, y, weights)
        scale = min(1, clip_norm / np.sqrt(sum(np.sum(g**2) for g in gradients)))
        for matrix, gradient, step in zip(matrices, gradients, optimizers, strict=True):
            gradient *= scale
            gradient[:-1] += (l1 * np.sign(matrix[:-1]) + l2 * matrix[:-1]) / len(X)
            matrix += step(gradient)
    return matrices
