"""JAX with optax. An epoch is one `lax.scan`, compiled before the clock starts."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import numpy as np
import optax
from jax import Array, lax
from jax import numpy as jnp

from bench.adapters import LEARNING_RATE, Job, Options
from bench.problem import Problem

DISTRIBUTION = "jax"
NEEDS_WARM_UP = False  # It compiles for each shape, so a slice would be of no use.

Layers = list[tuple[Array, Array]]  # Weights and bias.
Loss = Callable[[Layers, Array, Array, Array], Array]  # Of layers, X, y and a random key.


def _glorot(*shapes: tuple[int, int]) -> Layers:
    rng = np.random.default_rng(0)
    layers = []
    for shape in shapes:
        bound = np.sqrt(6 / sum(shape))
        weights = rng.uniform(-bound, bound, shape).astype(np.float32)
        layers.append((jnp.asarray(weights), jnp.zeros(shape[-1])))
    return layers


def _dense(layers: Layers, X: Array) -> Array:
    for weights, bias in layers[:-1]:
        X = jax.nn.relu(X @ weights + bias)
    weights, bias = layers[-1]
    return X @ weights + bias


def _trainer(initial: Layers, loss: Loss, problem: Problem) -> Callable[[], Layers]:
    X, y = jnp.asarray(problem.X), jnp.asarray(problem.y)
    optimiser = optax.adam(LEARNING_RATE)
    steps = max(1, problem.n_rows // problem.batch_size)  # A scan has no room for a short batch.

    def epoch(state: Any, X: Array, y: Array, batches: Array, keys: Array) -> Any:
        def step(state: Any, batch: tuple[Array, Array]) -> tuple[Any, None]:
            (layers, moments), (rows, key) = state, batch
            gradient = jax.grad(loss)(layers, X[rows], y[rows], key)
            updates, moments = optimiser.update(gradient, moments)
            return (optax.apply_updates(layers, updates), moments), None

        return lax.scan(step, state, (batches, keys))[0]

    def shuffled(seed: int) -> np.ndarray:
        rows = np.random.default_rng(seed).permutation(problem.n_rows).astype(np.int32)
        return rows[: steps * problem.batch_size].reshape(steps, -1)

    start = (initial, optimiser.init(initial))
    keys = list(jax.random.split(jax.random.key(0), (problem.epochs, steps)))
    compiled = jax.jit(epoch).lower(start, X, y, shuffled(0), keys[0]).compile()

    def train() -> Layers:
        state = start
        for seed, epoch_keys in enumerate(keys):
            state = compiled(state, X, y, shuffled(seed), epoch_keys)
        return jax.block_until_ready(state[0])

    return train


def _supervised_job(initial: Layers, forward: Callable, problem: Problem) -> Job:
    def loss(layers: Layers, X: Array, y: Array, key: Array) -> Array:
        outputs = forward(layers, X)
        if problem.is_classification:
            return optax.softmax_cross_entropy_with_integer_labels(outputs, y).mean()
        return jnp.mean((outputs[:, 0] - y) ** 2)

    def predict(layers: Layers) -> np.ndarray:
        outputs = np.asarray(jax.jit(forward)(layers, problem.X_test))
        return outputs.argmax(axis=1) if problem.is_classification else outputs

    return Job(_trainer(initial, loss, problem), predict)


def mlp(problem: Problem, options: Options) -> Job:
    widths = (problem.X.shape[1], *problem.hidden, problem.n_outputs)
    return _supervised_job(_glorot(*pairwise(widths)), _dense, problem)


def lstm(problem: Problem, options: Options) -> Job:
    features, (units,) = problem.X.shape[2], problem.hidden

    def forward(layers: Layers, X: Array) -> Array:
        def step(state: tuple[Array, Array], inputs: Array) -> tuple[Any, None]:
            output, cell = state
            gates = _dense(layers[:1], jnp.hstack([inputs, output]))
            admit, keep, emit, candidate = jnp.split(gates, 4, axis=1)
            cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
            return (jax.nn.sigmoid(emit) * jnp.tanh(cell), cell), None

        zeros = jnp.zeros((len(X), units))
        (output, _), _ = lax.scan(step, (zeros, zeros), X.swapaxes(0, 1))
        return _dense(layers[1:], output)

    return _supervised_job(_glorot((features + units, 4 * units), (units, 1)), forward, problem)


def _negative_elbo(layers: Layers, X: Array, _: Array | None, key: Array) -> Array:
    mean, log_variance = jnp.split(_dense(layers[:2], X), 2, axis=1)
    codes = mean + jax.random.normal(key, mean.shape) * jnp.exp(log_variance / 2)
    logits = _dense(layers[2:], codes)
    reconstruction = jnp.sum(jax.nn.softplus(logits) - X * logits)
    divergence = jnp.sum(mean**2 + jnp.exp(log_variance) - log_variance - 1) / 2
    return (reconstruction + divergence) / len(X)


def vae(problem: Problem, options: Options) -> Job:
    pixels, (hidden, latent) = problem.X.shape[1], problem.hidden
    initial = _glorot((pixels, hidden), (hidden, 2 * latent), (latent, hidden), (hidden, pixels))
    return Job(
        _trainer(initial, _negative_elbo, problem),
        lambda layers: -jax.jit(_negative_elbo)(layers, problem.X_test, None, jax.random.key(1)),
    )
