"""Variational autoencoders (Kingma and Welling, 2014)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from thetahat import _checks, _dask
from thetahat._types import Data, Floats, Integers
from thetahat.inputs import Labels
from thetahat.inputs.tensors import Tensor
from thetahat.nn.autoencoder import Autoencoder
from thetahat.nn.base import Given, validation_set
from thetahat.nn.layers import Spec


@dataclass(repr=False, eq=False)
class VAE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Autoencoder):
    """A variational autoencoder: maximises ``E log p(x | z) − KL(q(z | x) ‖ N(0, I))``, the ELBO.

    Parameters
    ----------
    latent_dim : int, default=8
    hidden_layer_sizes : tuple of int, default=(128,)
        Of the encoder. The decoder mirrors it.
    activation : str, default="relu"
    likelihood : "auto", "bernoulli" or "gaussian", default="auto"
        "auto" is Bernoulli for values from 0 to 1, or pixels from 0 to 255, if most columns that
        vary cover half of that range. The Gaussian learns a variance for each column.

    The other parameters and the attributes are those of `TrainingOptions`, and `likelihood_`.
    Rows may have any shape.
    """

    def fit(
        self, X: Data, y: Data = None, sample_weight: Data = None, *, X_val: Data = None
    ) -> Self:
        """Fit to the rows of X. `y` is ignored."""
        return self._train(Given(X, None, sample_weight), None if X_val is None else Given(X_val))

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Take one epoch over these rows. The first call fixes the likelihood and the scaling."""
        return self._train(Given(X, None, sample_weight), partial=True)

    def transform(self, X: Data) -> Floats:
        """The mean of each row's latent code."""
        return self._encode(X, None)

    def inverse_transform(self, X: Data) -> Floats:
        """The mean row that each latent code decodes to."""
        return self._decode(X, None)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Decode codes drawn from the prior."""
        codes = self._draw_codes(_checks.integer("n_samples", n_samples), random_state)
        return self._decode(codes, None)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The mean ELBO of the rows, in nats, from one draw for each."""
        return self._elbo(Given(X, None, sample_weight))


@dataclass(repr=False, eq=False)
class ConditionalVAE(Autoencoder):
    """A `VAE` whose encoder and decoder also see each row's class, so it can draw any class."""

    _has_classes = True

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
        return self._train(Given(X, y, sample_weight), validation_set(X_val, y_val))

    def transform(self, X: Data, y: Data) -> Floats:
        """The mean of each row's latent code."""
        return self._encode(X, y)

    def inverse_transform(self, X: Data, y: Data) -> Floats:
        """The mean row that each latent code decodes to, as its class in `y`."""
        return self._decode(X, y)

    def sample(self, labels: Data, random_state: Any = None) -> Floats:
        """One new row of each of the classes in `labels`."""
        _dask.refuse("sample", labels)
        labels = np.atleast_1d(labels)
        return self._decode(self._draw_codes(len(labels), random_state), labels)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The mean ELBO of the rows given their classes, in nats, from one draw for each."""
        return self._elbo(Given(X, y, sample_weight))

    def _learn_targets(self, X: Tensor, y: Data, classes: Data) -> None:
        self.classes_ = Labels.read(y, X.rows).classes

    def _conditions(self, y: Data, rows: int) -> Integers:
        labels = Labels.read(y, rows, self.classes_)
        if labels.multilabel:
            raise ValueError("y must hold one class for each row.")
        return labels.codes.astype(np.int64)

    def _conditioning(self) -> list[Spec]:
        return [Spec("condition", (len(self.classes_),), "AppendClass")]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
