"""Coordinate descent, Newton's method and SGD, as the textbooks have them."""

import numpy as np
from scipy.special import expit, softmax

from tests.reference.optimality import penalties, shares


def coordinate_descent(gram, moment, l1, positive=False):
    """Minimise w·gram·w / 2 − moment·w + l1·|w|."""
    w = np.zeros(len(moment))
    for _ in range(100_000):
        before = w.copy()
        for j in np.flatnonzero(np.diag(gram)):
            pull = moment[j] - gram[j] @ w + gram[j, j] * w[j]
            w[j] = (max(pull - l1[j], 0) + (not positive) * min(pull + l1[j], 0)) / gram[j, j]
        if np.abs(w - before).max() <= 1e-13 * np.abs(w).max():
            return w
    raise AssertionError("The reference did not converge.")


def elastic_net(
    X, y, alpha, l1_ratio, sample_weight=None, fit_intercept=True, positive=False, **shape
):
    share = shares(sample_weight, len(y))
    l1, l2 = penalties(X, share, l1_ratio, **shape)
    centre, level = share @ X * fit_intercept, share @ y * fit_intercept
    weighted = (X - centre).T * share
    gram = weighted @ (X - centre) + alpha * np.diag(l2)
    coef = coordinate_descent(gram, weighted @ (y - level), alpha * l1, positive)
    return coef, level - centre @ coef


def newton(X, y, C=np.inf, weights=None, firth=False):
    """Logistic or softmax regression with an L2 penalty. Returns (coef, intercept)."""
    weights = np.ones(len(y)) if weights is None else weights
    centre, scale = X.mean(axis=0), X.std(axis=0)
    A = np.c_[np.ones(len(y)), (X - centre) / scale]
    classes = y.max() + 1
    observed = y[:, None] if classes == 2 else np.eye(classes)[y]
    theta = np.zeros((observed.shape[1], A.shape[1]))
    ridge = np.tile(np.r_[0, 1 / (C * scale**2)], len(theta))
    for _ in range(1000):
        p = expit(A @ theta.T) if classes == 2 else softmax(A @ theta.T, axis=1)
        outputs = list(enumerate(p.T))
        hessian = np.block(
            [[A.T * (weights * a * ((k == m) - b)) @ A for m, b in outputs] for k, a in outputs]
        )
        pulls = weights[:, None] * (observed - p)
        if firth:
            leverage = weights * (p * (1 - p))[:, 0] * (A @ np.linalg.inv(hessian) * A).sum(axis=1)
            pulls += leverage[:, None] * (0.5 - p)
        gradient = (pulls.T @ A).ravel() - ridge * theta.ravel()
        step = np.linalg.lstsq(hessian + np.diag(ridge), gradient, rcond=1e-13)[0]
        theta += step.reshape(theta.shape) / max(1, np.sqrt(abs(step @ gradient) / weights.sum()))
        if np.abs(step).max() < 1e-9:
            coef = theta[:, 1:] / scale
            return coef, theta[:, 0] - coef @ centre
    raise AssertionError("The reference did not converge.")


def sgd(X, y, rates, alpha=0.0, logistic=False):
    """One step for each rate, through the rows in order. Returns all iterates, intercept last."""
    coef, intercept, iterates = np.zeros(X.shape[1]), 0.0, []
    for step, rate in enumerate(rates):
        row, target = X[step % len(X)], y[step % len(X)]
        prediction = row @ coef + intercept
        residual = target - (expit(prediction) if logistic else prediction)
        coef = (1 - rate * alpha) * coef + rate * residual * row
        intercept += rate * residual
        iterates.append(np.r_[coef, intercept])
    return np.array(iterates)
