"""Fast, exact regression and small neural nets on CPUs."""

from thetahat._config import VERSION, configure_threads, show_config
from thetahat.linear.path import Path
from thetahat.linear.ridge import LinearRegression, Ridge, ridge_path
from thetahat.linear.ridge_cv import RidgeCV

__version__ = VERSION
__all__ = [
    "LinearRegression",
    "Path",
    "Ridge",
    "RidgeCV",
    "ridge_path",
    "show_config",
]

configure_threads()
