"""Small neural nets: layers, and the estimators that train stacks of them."""

from thetahat.nn.classifier import NetClassifier
from thetahat.nn.layers import (
    LSTM,
    RNN,
    AvgPool2D,
    Conv2D,
    Dense,
    Dropout,
    Flatten,
    GaussianNoise,
    Layer,
    MaxPool2D,
    RandomFlip,
    RandomRotation,
    RandomShift,
    RandomStretch,
    ReLU,
    Sigmoid,
    Softplus,
    Tanh,
)
from thetahat.nn.options import TrainingOptions
from thetahat.nn.regressor import NetRegressor
from thetahat.nn.vae import VAE, ConditionalVAE

__all__ = [
    "LSTM",
    "RNN",
    "VAE",
    "AvgPool2D",
    "ConditionalVAE",
    "Conv2D",
    "Dense",
    "Dropout",
    "Flatten",
    "GaussianNoise",
    "Layer",
    "MaxPool2D",
    "NetClassifier",
    "NetRegressor",
    "RandomFlip",
    "RandomRotation",
    "RandomShift",
    "RandomStretch",
    "ReLU",
    "Sigmoid",
    "Softplus",
    "Tanh",
    "TrainingOptions",
]
