"""Multi-layer perceptrons."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from thetahat._types import Data
from thetahat.inputs.tensors import Tensor
from thetahat.nn.layers import Spec, hidden_layers
from thetahat.nn.options import TrainingOptions
from thetahat.nn.supervised import Supervised, SupervisedClassifier, SupervisedRegressor


@dataclass(repr=False, eq=False)
class _Perceptron(TrainingOptions, Supervised):
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    dropout: float = 0.0

    @property
    def n_layers_(self) -> int:
        """The hidden layers, the input and the output."""
        return len(self.coefs_) + 1

    def _hidden(self) -> list[Spec]:
        return hidden_layers(self.hidden_layer_sizes, self.activation, self.dropout)

    def _read_tensor(self, X: Data, lengths: Data, *, known: bool, partial: bool = False) -> Tensor:
        tensor = super()._read_tensor(X, lengths, known=known, partial=partial)
        if len(tensor.shape) > 1:
            raise ValueError(
                f"Found array with dim {len(tensor.shape) + 1}, but an MLP takes (rows, features). "
                "Reshape X, or use nn.NetRegressor or nn.NetClassifier."
            )
        return tensor


@dataclass(repr=False, eq=False)
class MLPRegressor(SupervisedRegressor, _Perceptron):
    """A `NetRegressor` of `Dense` layers. Inputs and targets may be in any units.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(100,)
    activation : "relu", "logistic", "tanh", "softplus" or "identity", default="relu"
    dropout : float, default=0.0
        The share of each hidden layer's values to drop in training.

    The other parameters and the attributes are those of `nn.TrainingOptions`.
    """


@dataclass(repr=False, eq=False)
class MLPClassifier(SupervisedClassifier, _Perceptron):
    """A `NetClassifier` of `Dense` layers.

    As `MLPRegressor`, with `class_weight` as in `LogisticRegression`.
    """

    _: KW_ONLY
    class_weight: Any = None
