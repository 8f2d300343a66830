"""The only classes that a file can name. A name is part of the format: it outlives any renaming."""

from sklearn import model_selection

from thetahat import nn
from thetahat.inputs import Features
from thetahat.linear.bayesian import BayesianRidge
from thetahat.linear.covariance import Covariance
from thetahat.linear.descent import Descent
from thetahat.linear.digest import Digest
from thetahat.linear.elastic_net import ElasticNet, Lasso
from thetahat.linear.elastic_net_cv import ElasticNetCV, LassoCV
from thetahat.linear.inference import Errors
from thetahat.linear.least_squares import LinearRegression
from thetahat.linear.logistic import LogisticRegression
from thetahat.linear.logistic_cv import LogisticRegressionCV
from thetahat.linear.logistic_inference import Information
from thetahat.linear.path import Path, Trace
from thetahat.linear.polynomial import PolynomialRegression, PolynomialRegressionCV
from thetahat.linear.report import Penalty
from thetahat.linear.ridge import Ridge
from thetahat.linear.ridge_cv import RidgeCV
from thetahat.linear.selection import Curve
from thetahat.linear.sgd import SGDClassifier, SGDRegressor
from thetahat.linear.terms import Terms
from thetahat.linear.validated import Validation
from thetahat.nn.layers import Spec
from thetahat.nn.mlp import MLPClassifier, MLPRegressor
from thetahat.nn.net import Net
from thetahat.nn.scaling import Scaling
from thetahat.nn.training import History
from thetahat.shift import Profile, ShiftDetector

MODELS: dict[str, type] = {
    "BayesianRidge": BayesianRidge,
    "ConditionalVAE": nn.ConditionalVAE,
    "ElasticNet": ElasticNet,
    "ElasticNetCV": ElasticNetCV,
    "Lasso": Lasso,
    "LassoCV": LassoCV,
    "LinearRegression": LinearRegression,
    "LogisticRegression": LogisticRegression,
    "LogisticRegressionCV": LogisticRegressionCV,
    "MLPClassifier": MLPClassifier,
    "MLPRegressor": MLPRegressor,
    "NetClassifier": nn.NetClassifier,
    "NetRegressor": nn.NetRegressor,
    "Path": Path,
    "PolynomialRegression": PolynomialRegression,
    "PolynomialRegressionCV": PolynomialRegressionCV,
    "Ridge": Ridge,
    "RidgeCV": RidgeCV,
    "SGDClassifier": SGDClassifier,
    "SGDRegressor": SGDRegressor,
    "ShiftDetector": ShiftDetector,
    "VAE": nn.VAE,
}

# Named tuples and dataclasses in the models' fitted state.
_PARTS: dict[str, type] = {
    "Covariance": Covariance,
    "Curve": Curve,
    "Descent": Descent,
    "Digest": Digest,
    "Errors": Errors,
    "Features": Features,
    "History": History,
    "Information": Information,
    "LayerSpec": Spec,
    "Net": Net,
    "Penalty": Penalty,
    "Scaling": Scaling,
    "ShiftProfile": Profile,
    "Terms": Terms,
    "Trace": Trace,
    "Validation": Validation,
}

_LAYERS: dict[str, type] = {
    "AvgPool2D": nn.AvgPool2D,
    "Conv2D": nn.Conv2D,
    "Dense": nn.Dense,
    "Dropout": nn.Dropout,
    "Flatten": nn.Flatten,
    "GaussianNoise": nn.GaussianNoise,
    "LSTM": nn.LSTM,
    "MaxPool2D": nn.MaxPool2D,
    "RNN": nn.RNN,
    "RandomFlip": nn.RandomFlip,
    "RandomRotation": nn.RandomRotation,
    "RandomShift": nn.RandomShift,
    "RandomStretch": nn.RandomStretch,
    "ReLU": nn.ReLU,
    "Sigmoid": nn.Sigmoid,
    "Softplus": nn.Softplus,
    "Tanh": nn.Tanh,
}

_SPLITTERS: dict[str, type] = {
    name: getattr(model_selection, name)
    for name in (
        "GroupKFold",
        "GroupShuffleSplit",
        "KFold",
        "LeaveOneGroupOut",
        "LeaveOneOut",
        "LeavePGroupsOut",
        "LeavePOut",
        "PredefinedSplit",
        "RepeatedKFold",
        "RepeatedStratifiedKFold",
        "ShuffleSplit",
        "StratifiedGroupKFold",
        "StratifiedKFold",
        "StratifiedShuffleSplit",
        "TimeSeriesSplit",
    )
}

CLASSES = MODELS | _PARTS | _LAYERS | _SPLITTERS
NAMES = {cls: name for name, cls in CLASSES.items()}
