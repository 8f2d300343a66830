"""Fast, exact regression and small neural nets on CPUs."""

from thetahat import nn
from thetahat._config import VERSION, configure_threads, show_config
from thetahat.linear.bayesian import BayesianRidge
from thetahat.linear.elastic_net import ElasticNet, Lasso, enet_path, lasso_path
from thetahat.linear.elastic_net_cv import ElasticNetCV, LassoCV
from thetahat.linear.least_squares import LinearRegression
from thetahat.linear.logistic import LogisticRegression, SeparationWarning, logistic_path
from thetahat.linear.logistic_cv import LogisticRegressionCV
from thetahat.linear.path import Path
from thetahat.linear.polynomial import PolynomialRegression, PolynomialRegressionCV
from thetahat.linear.ridge import Ridge, ridge_path
from thetahat.linear.ridge_cv import RidgeCV
from thetahat.linear.sgd import SGDClassifier, SGDRegressor
from thetahat.linear.summary import Summary
from thetahat.nn.mlp import MLPClassifier, MLPRegressor
from thetahat.onnx_export import to_onnx
from thetahat.shift import ShiftDetector
from thetahat.storage import load, save

__version__ = VERSION
__all__ = [
    "BayesianRidge",
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MLPClassifier",
    "MLPRegressor",
    "Path",
    "PolynomialRegression",
    "PolynomialRegressionCV",
    "Ridge",
    "RidgeCV",
    "SGDClassifier",
    "SGDRegressor",
    "SeparationWarning",
    "ShiftDetector",
    "Summary",
    "enet_path",
    "lasso_path",
    "load",
    "logistic_path",
    "nn",
    "ridge_path",
    "save",
    "show_config",
    "to_onnx",
]

configure_threads()
