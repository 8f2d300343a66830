"""The one door: whatever a user passes becomes something that the kernels read."""

from thetahat.inputs.arrays import Matrix, as_design, read_matrix
from thetahat.inputs.features import Features
from thetahat.inputs.folds import Folds
from thetahat.inputs.targets import read_targets, read_weights

__all__ = [
    "Features",
    "Folds",
    "Matrix",
    "as_design",
    "read_matrix",
    "read_targets",
    "read_weights",
]
