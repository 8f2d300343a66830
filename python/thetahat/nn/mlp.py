"""Multi-layer perceptrons."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from thetahat.nn.classifier import SupervisedClassifier
from thetahat.nn.layers import Spec, hidden_layers, hidden_parameters
from thetahat.nn.net import Shape
from thetahat.nn.options import TrainingOptions
from thetahat.nn.regressor import SupervisedRegressor
from thetahat.nn.supervised import Supervised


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

    def _parameters_of(self, specs: list[Spec]) -> dict[str, Any]:
        return hidden_parameters(specs[:-1])

    def _check_row_shape(self, shape: Shape) -> None:
        if len(shape) > 1:
            raise ValueError(
                f"Found array with dim {len(shape) + 1}, but an MLP takes (rows, features). "
                "Reshape X, or use nn.NetRegressor or nn.NetClassifier."
            )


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

    As `MLPRegressor`, with `class_weight` as in `LogisticRegression`. `alpha` defaults to 0.02,
    since the log loss goes on falling as the weights grow, long after the classes are learned.
    """

    _: KW_ONLY
    alpha: float = 0.02
    class_weight: Any = None
