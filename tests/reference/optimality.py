"""The optimality conditions of an elastic-net penalty, checked without a solver."""

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax


def shares(weights, rows):
    return np.full(rows, 1 / rows) if weights is None else weights / weights.sum()


def spreads(X, share):
    """The weighted standard deviation of each column."""
    if sparse.issparse(X):
        return np.sqrt((share @ X.power(2) - (share @ X) ** 2).clip(0))
    return np.sqrt(share @ (X - share @ X) ** 2) * (np.ptp(X[share > 0], axis=0) > 0)


def penalties(X, share, l1_ratio, standardize=False, penalty_factor=None):
    """What multiplies alpha |w| and alpha w² / 2 for each coefficient."""
    factor = np.ones(X.shape[1]) if penalty_factor is None else np.asarray(penalty_factor)
    scale = spreads(X, share) if standardize else 1.0
    return l1_ratio * factor * scale, (1 - l1_ratio) * factor * scale**2


def squared_residuals(y, predictions):
    return y.reshape(predictions.shape) - predictions


def logistic_residuals(y, logits):
    if logits.shape[1] == 1:
        return y[:, None] - expit(logits)
    return np.eye(logits.shape[1])[y] - softmax(logits, axis=1)


def violation(
    residuals_of,
    X,
    y,
    coefs,
    intercepts,
    alphas,
    l1_ratio,
    *,
    sample_weight=None,
    fit_intercept=True,
    positive=False,
    **shape,
):
    """The worst slope that no subgradient cancels, over the models of a path.

    Each is relative to the spreads of its column and of y, so it has no units.
    """
    share = shares(sample_weight, len(y))
    l1, l2 = penalties(X, share, l1_ratio, **shape)
    mean, size = share @ X, spreads(X, share)
    size = np.hypot(size, mean * ((size == 0) | (not fit_intercept)))
    worst = 0.0
    for coef, intercept, alpha in zip(coefs, intercepts, alphas, strict=True):
        coef = np.atleast_2d(coef)
        assert fit_intercept or not np.any(intercept)
        assert not positive or (coef >= 0).all()
        pulls = share[:, None] * residuals_of(y, X @ coef.T + intercept)
        total = pulls.sum(axis=0)[:, None] * fit_intercept
        slope = (X.T @ pulls).T - total * mean - alpha * l2 * coef
        at_zero = ((slope if positive else np.abs(slope)) - alpha * l1).clip(0)
        excess = np.where(coef == 0, at_zero, np.abs(slope - alpha * l1 * np.sign(coef)))
        worst = np.max([worst, np.abs(total).max(), (excess / np.where(size, size, 1)).max()])
    return worst / np.std(y, axis=0).max()
