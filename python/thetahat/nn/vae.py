"""Variational autoencoders (Kingma and Welling, 2014)."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from thetahat import _checks, _native
from thetahat._stopping import draw_seed
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import Labels, read_matrix, read_weights
from thetahat.nn.base import Batch, NetEstimator, validation_set
from thetahat.nn.layers import Dense, Spec, hidden_layers
from thetahat.nn.net import Net
from thetahat.nn.options import TrainingOptions
from thetahat.nn.scaling import Channels, Scaling

_LATENT = Spec("latent", (), "Sample")


@dataclass(repr=False, eq=False)
class _Autoencoder(TrainingOptions, NetEstimator):
    latent_dim: int = 8
    hidden_layer_sizes: Any = (128,)
    _: KW_ONLY
    activation: str = "relu"
    likelihood: str = "auto"

    def _conditions(self, y: Data, rows: int, fitted: dict[str, Any]) -> Integers | None:
        return None

    def _targets(self, batch: Batch, y: Data, fitted: dict[str, Any]) -> Batch:
        X = batch.X
        if fitted.setdefault("_row_shape", X.shape) != X.shape or X.lengths is not None:
            raise ValueError(
                f"X has rows of shape {X.shape}, but the net has {fitted['_row_shape']}."
            )
        if fitted.get("likelihood_") == "bernoulli":
            _require_within(Channels.of(X.matrix, "X", 1, batch.weights), fitted["_full_scale"])
        conditions = self._conditions(y, X.rows, fitted)
        return batch._replace(
            X=X._replace(shape=X.matrix.shape[1:]), conditions=conditions, strata=conditions
        )

    def _new_net(self, batch: Batch, fitted: dict[str, Any], seed: int, *, partial: bool) -> Net:
        (size,), latent = batch.X.shape, _checks.integer("latent_dim", self.latent_dim, 1, 10**6)
        likelihood = _checks.choice(
            "likelihood", self.likelihood, ("auto", "bernoulli", "gaussian")
        )
        channels = Channels.of(batch.X.matrix, "X", size, batch.weights)
        lowest, highest = channels.lowest.min(), channels.highest.max()
        if likelihood == "auto":
            likelihood = (
                "bernoulli" if lowest >= 0 and (highest <= 1 or highest == 255) else "gaussian"
            )
        as_bytes = highest == 255 or (
            highest > 1 and getattr(batch.X.matrix, "dtype", None) == np.uint8
        )
        fitted.update(likelihood_=likelihood, _full_scale=255.0 if as_bytes else 1.0)

        encoder = hidden_layers(self.hidden_layer_sizes, self.activation)
        decoder = hidden_layers(np.atleast_1d(self.hidden_layer_sizes)[::-1], self.activation)
        given = (
            [Spec("condition", (len(fitted["classes_"]),), "AppendClass")]
            if "classes_" in fitted
            else []
        )
        specs = [
            *given,
            *encoder,
            Dense(2 * latent).spec(),
            _LATENT,
            *given,
            *decoder,
            Dense(size).spec(),
        ]
        if likelihood == "gaussian":
            scaling = Scaling.standard(channels, ignore_constants=False)
            net = Net(
                [*specs, Spec("noise_level", (), "AppendNoise")],
                (size,),
                "gaussian",
                scaling,
                scaling,
                seed,
            )
            net.initialize(0.0)
        else:
            _require_within(channels, fitted["_full_scale"])
            inputs = Scaling(np.zeros(1), np.array([1 / fitted["_full_scale"]]))
            net = Net(specs, (size,), "logistic", inputs, Scaling.none(1), seed)
            net.initialize(logit((channels.mean / fitted["_full_scale"]).clip(1e-3, 1 - 1e-3)))
        return net

    def _rows_of(self, X: Data, y: Data, sample_weight: Data = None) -> Batch:
        self._require_fitted()
        tensor = self._read_tensor(X, None, known=True)
        return self._targets(
            Batch(tensor, read_weights(sample_weight, tensor.rows)), y, dict(vars(self))
        )

    def _encode(self, X: Data, y: Data) -> Floats:
        examples, net = self._rows_of(X, y).rows(self._net).examples, self._net
        both = net.kernel.run(net.weights, examples, 0, net.specs.index(_LATENT), None)
        return both[:, : both.shape[1] // 2].copy()

    def _decode(self, Z: Data, y: Data) -> Floats:
        self._require_fitted()
        net, codes = self._net, read_matrix(Z)
        if codes.shape[1] != self._n_features_out:
            raise ValueError(
                f"Z has {codes.shape[1]} columns, but latent_dim is {self._n_features_out}."
            )
        examples = _native.Examples(
            codes, conditions=self._conditions(y, codes.shape[0], dict(vars(self)))
        )
        outputs = net.kernel.run(
            net.weights, examples, net.specs.index(_LATENT) + 1, len(net.specs), None
        )
        means = expit(outputs) * self._full_scale if self.likelihood_ == "bernoulli" else outputs
        return np.reshape(means, (-1, *self._row_shape))

    def _draw(self, count: int, random_state: Any) -> Floats:
        self._require_fitted()
        random = np.random.default_rng(
            draw_seed(self.random_state if random_state is None else random_state)
        )
        return random.standard_normal((count, self._n_features_out))

    def _evidence(self, X: Data, y: Data, sample_weight: Data) -> float:
        rows, net = self._rows_of(X, y, sample_weight).rows(self._net), self._net
        # A density in the user's units is that of the scaled values times the scaling's Jacobian.
        jacobian = np.log(net.targets.factor).sum() if self.likelihood_ == "gaussian" else 0
        return float(
            jacobian
            - rows.kernel.total_loss(net.weights, rows.examples, None, net.seed) / rows.weight
        )

    @property
    def _n_features_out(self) -> int:
        return math.prod(self._net.kernel.layout[self._net.specs.index(_LATENT)][0])


def _require_within(channels: Channels, full_scale: float) -> None:
    lowest, highest = channels.lowest.min(), channels.highest.max()
    if lowest < 0 or highest > full_scale:
        raise ValueError(
            f"The Bernoulli likelihood needs X from 0 to {full_scale:g}, but it runs from {lowest:g} to "
            f'{highest:g}. Rescale it, or use likelihood="gaussian".'
        )


@dataclass(repr=False, eq=False)
class VAE(TransformerMixin, _Autoencoder):
    """A variational autoencoder: maximises ``E log p(x | z) − KL(q(z | x) ‖ N(0, I))``, the ELBO.

    Parameters
    ----------
    latent_dim : int, default=8
    hidden_layer_sizes : tuple of int, default=(128,)
        Of the encoder. The decoder mirrors it.
    activation : str, default="relu"
    likelihood : "auto", "bernoulli" or "gaussian", default="auto"
        "auto" is Bernoulli for values from 0 to 1, and for pixels from 0 to 255. The Gaussian
        learns a variance for each column.

    The other parameters and the attributes are those of `TrainingOptions`, and `likelihood_`.
    Rows may have any shape.
    """

    def fit(
        self, X: Data, y: Data = None, sample_weight: Data = None, *, X_val: Data = None
    ) -> Self:
        """Fit to the rows of X. `y` is ignored."""
        return self._train(
            X, None, sample_weight, None, validation_set(X_val, None, None, needs_y=False)
        )

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Take one epoch over these rows. The first call fixes the likelihood and the scaling."""
        return self._train(X, None, sample_weight, partial=True)

    def transform(self, X: Data) -> Floats:
        """The mean of each row's latent code."""
        return self._encode(X, None)

    def inverse_transform(self, X: Data) -> Floats:
        """The mean row that each latent code decodes to."""
        return self._decode(X, None)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Decode codes drawn from the prior."""
        return self._decode(self._draw(_checks.integer("n_samples", n_samples), random_state), None)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The mean ELBO of the rows, in nats, from one draw for each."""
        return self._evidence(X, None, sample_weight)


@dataclass(repr=False, eq=False)
class ConditionalVAE(_Autoencoder):
    """A `VAE` whose encoder and decoder also see each row's class, so that it can draw any class."""

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
    ) -> Self:
        """Fit to the rows of X and their classes."""
        return self._train(X, y, sample_weight, None, validation_set(X_val, y_val, None))

    def transform(self, X: Data, y: Data) -> Floats:
        """The mean of each row's latent code."""
        return self._encode(X, y)

    def inverse_transform(self, X: Data, y: Data) -> Floats:
        """The mean row that each latent code decodes to, as its class in `y`."""
        return self._decode(X, y)

    def sample(self, labels: Data, random_state: Any = None) -> Floats:
        """One new row of each of the classes in `labels`."""
        labels = np.atleast_1d(labels)
        return self._decode(self._draw(len(labels), random_state), labels)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The mean ELBO of the rows given their classes, in nats, from one draw for each."""
        return self._evidence(X, y, sample_weight)

    def _conditions(self, y: Data, rows: int, fitted: dict[str, Any]) -> Integers:
        labels = Labels.read(y, rows, fitted.get("classes_"))
        if labels.multilabel:
            raise ValueError("y must hold one class for each row.")
        fitted["classes_"] = labels.classes
        return labels.codes.astype(np.int64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
