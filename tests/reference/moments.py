"""Means and centred cross-products."""

from fractions import Fraction

import numpy as np


def rational(values):
    """The stored floats as exact fractions, on which NumPy's arithmetic does not round."""
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(values, dtype=np.float64))


def moments(columns, weights):
    """The weighted means and centred cross-products, in the arithmetic of the arguments."""
    mean = weights @ columns / weights.sum()
    centred = columns - mean
    return mean, centred.T @ (weights[:, None] * centred)
