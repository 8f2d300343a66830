"""The one door: whatever a user passes becomes something that the kernels read."""

from thetahat.inputs.arrays import Matrix, as_design, read_matrix
from thetahat.inputs.features import Features
from thetahat.inputs.folds import Folds
from thetahat.inputs.labels import Labels
from thetahat.inputs.targets import read_targets, read_weights, require_same_order, target_moments

__all__ = [
    "Features",
    "Folds",
    "Labels",
    "Matrix",
    "as_design",
    "read_matrix",
    "read_targets",
    "read_weights",
    "require_same_order",
    "target_moments",
]
