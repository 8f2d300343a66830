"""Fast, exact regression and small neural nets on CPUs."""

from thetahat import nn
from thetahat._config import VERSION, configure_threads, show_config
from thetahat.linear.elastic_net import ElasticNet, Lasso, enet_path, lasso_path
from thetahat.linear.elastic_net_cv import ElasticNetCV, LassoCV
from thetahat.linear.logistic import LogisticRegression, SeparationWarning, logistic_path
from thetahat.linear.logistic_cv import LogisticRegressionCV
from thetahat.linear.path import Path
from thetahat.linear.polynomial import PolynomialRegression, PolynomialRegressionCV
from thetahat.linear.ridge import LinearRegression, Ridge, ridge_path
from thetahat.linear.ridge_cv import RidgeCV
from thetahat.linear.sgd import SGDClassifier, SGDRegressor
from thetahat.nn.mlp import MLPClassifier, MLPRegressor

__version__ = VERSION
__all__ = [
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
    "enet_path",
    "lasso_path",
    "logistic_path",
    "nn",
    "ridge_path",
    "show_config",
]

configure_threads()
