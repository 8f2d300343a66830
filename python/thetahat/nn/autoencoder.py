"""What the variational autoencoders share: one stack from the rows, through a code, to the rows."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from thetahat import _checks, _dask, _native
from thetahat._stopping import draw_seed
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import read_matrix
from thetahat.nn.base import Given, NetEstimator
from thetahat.nn.batch import Batch
from thetahat.nn.layers import Dense, Spec, hidden_layers, hidden_parameters
from thetahat.nn.net import Net
from thetahat.nn.options import TrainingOptions
from thetahat.nn.scaling import Channels, Scaling

_LATENT = Spec("latent", (), "Sample")
_NOISE = Spec("noise_level", (), "AppendNoise")
_FULL_BYTE = 255.0
# Values that were scaled to run from 0 to 1 may overshoot by this much.
_ROUNDING = 1e-6


@dataclass(repr=False, eq=False)
class Autoencoder(TrainingOptions, NetEstimator):
    latent_dim: int = 8
    hidden_layer_sizes: Any = (128,)
    _: KW_ONLY
    activation: str = "relu"
    likelihood: str = "auto"

    def _conditions(self, y: Data, rows: int) -> Integers | None:
        """The number of each row's class, if the net is told it."""
        return None

    def _conditioning(self) -> list[Spec]:
        """The layers that tell it, before both the encoder and the decoder."""
        return []

    def _with_targets(self, batch: Batch, y: Data) -> Batch:
        X = batch.X
        if X.lengths is not None:
            raise ValueError("An autoencoder needs rows of one shape, but those of X differ.")
        if X.shape != self._row_shape:
            raise ValueError(
                f"X has rows of shape {X.shape}, but the net was fitted to {self._row_shape}."
            )
        flat, conditions = X._replace(shape=X.matrix.shape[1:]), self._conditions(y, X.rows)
        return batch._replace(X=flat, conditions=conditions, strata=conditions)

    def _read_batch(self, given: Given) -> Batch:
        batch = super()._read_batch(given)
        if self.likelihood_ == "bernoulli":
            _require_within(Channels.of(batch.X.matrix, "X", 1, batch.weights), self._full_scale)
        return batch

    def _specs(self) -> list[Spec]:
        latent = _checks.integer("latent_dim", self.latent_dim, 1, 10**6)
        sizes = self.hidden_layer_sizes
        encoder = hidden_layers(sizes, self.activation)
        decoder = hidden_layers(np.atleast_1d(sizes)[::-1], self.activation)
        return [
            *(*self._conditioning(), *encoder, Dense(2 * latent).spec()),
            _LATENT,
            *(*self._conditioning(), *decoder, Dense(math.prod(self._row_shape)).spec()),
            *([_NOISE] if self.likelihood_ == "gaussian" else []),
        ]

    def _parameters_of(self, specs: list[Spec]) -> dict[str, Any]:
        *encoder, code = specs[len(self._conditioning()) : specs.index(_LATENT)]
        return {"latent_dim": code.settings[0] // 2, **hidden_parameters(encoder)}

    def _new_net(self, batch: Batch, seed: int, *, more_to_come: bool) -> Net:
        X = batch.X
        channels = batch.channels("X", X.shape[0])
        self._learn_likelihood(channels, is_bytes=getattr(X.matrix, "dtype", None) == np.uint8)
        if self.likelihood_ == "gaussian":
            scaling = Scaling.standard(channels, ignore_constants=False)
            net = Net(self._specs(), X.shape, "gaussian", scaling, scaling, seed)
            net.initialize(0.0)
            net.pin_outputs(channels.variance == 0)
            return net
        _require_within(channels, self._full_scale)
        to_shares = Scaling(np.zeros(1), np.array([1 / self._full_scale]))
        net = Net(self._specs(), X.shape, "logistic", to_shares, Scaling.none(1), seed)
        # The decoder starts at the mean row, short of certainty.
        net.initialize(logit((channels.mean / self._full_scale).clip(1e-3, 1 - 1e-3)))
        return net

    def _read_likelihood(self) -> str:
        return _checks.choice("likelihood", self.likelihood, ("auto", "bernoulli", "gaussian"))

    def _changes(self) -> list[str]:
        changes, asked = super()._changes(), self._read_likelihood()
        if asked not in ("auto", self.likelihood_):
            changes.append(f"likelihood has changed from {self.likelihood_!r} to {asked!r}")
        return changes

    def _learn_likelihood(self, channels: Channels, *, is_bytes: bool) -> None:
        chosen, highest = self._read_likelihood(), channels.highest.max()
        if chosen == "auto":
            filled = _fills(channels, _FULL_BYTE if highest == _FULL_BYTE else 1)
            chosen = "bernoulli" if filled else "gaussian"
        self.likelihood_ = chosen
        self._full_scale = (
            _FULL_BYTE if highest == _FULL_BYTE or (is_bytes and highest > 1) else 1.0
        )

    @property
    def _code_layer(self) -> int:
        return self._net.specs.index(_LATENT)

    @property
    def _n_features_out(self) -> int:
        return self._net.kernel.layout[self._code_layer][0][0]

    def _encode(self, X: Data, y: Data) -> Floats:
        batch, net = self._batch_of(self._read_tensor(X), Given(X, y)), self._net
        means_and_spreads = net.kernel.run(
            net.weights, batch.rows(net).examples, 0, self._code_layer, None
        )
        return means_and_spreads[:, : self._n_features_out].copy()

    def _decode(self, Z: Data, y: Data) -> Floats:
        self._require_fitted()
        _dask.refuse("Decoding", Z, y)
        net, codes = self._net, read_matrix(Z)
        rows, columns = codes.shape
        if columns != self._n_features_out:
            raise ValueError(f"X has {columns} columns, but latent_dim is {self._n_features_out}.")
        examples = _native.Examples(codes, conditions=self._conditions(y, rows))
        outputs = net.kernel.run(net.weights, examples, self._code_layer + 1, len(net.specs), None)
        means = expit(outputs) * self._full_scale if self.likelihood_ == "bernoulli" else outputs
        return np.reshape(means, (rows, *self._row_shape))

    def _draw_codes(self, count: int, random_state: Any) -> Floats:
        self._require_fitted()
        seed = draw_seed(self.random_state if random_state is None else random_state)
        return np.random.default_rng(seed).standard_normal((count, self._n_features_out))

    def _elbo(self, given: Given) -> float:
        batch, net = self._read_batch(given), self._net
        loss = batch.rows(net).mean_loss(net.weights, net.seed)
        # A density in the user's units is that of the scaled values times the scaling's Jacobian.
        return float(np.log(net.targets.factor).sum() - loss)


def _is_within(channels: Channels, full_scale: float) -> bool:
    lowest, highest = channels.lowest.min(), channels.highest.max()
    return bool(lowest >= -_ROUNDING and highest <= full_scale + _ROUNDING)


def _fills(channels: Channels, full_scale: float) -> bool:
    """Whether the values are shares of `full_scale`, and not merely small beside it."""
    widths = (channels.highest - channels.lowest)[channels.variance > 0]
    wide = not widths.size or np.median(widths) >= full_scale / 2
    return bool(wide and _is_within(channels, full_scale))


def _require_within(channels: Channels, full_scale: float) -> None:
    if not _is_within(channels, full_scale):
        raise ValueError(
            f"The Bernoulli likelihood needs X from 0 to {full_scale:g}, but it runs from "
            f"{channels.lowest.min():g} to {channels.highest.max():g}. Rescale it, or use "
            'likelihood="gaussian".'
        )
