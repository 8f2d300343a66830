"""Least squares, ridge and their cross-validation, by the definitions."""

import numpy as np

from tests.reference.moments import moments, rational


def scales(X, weights):
    """Each column's weighted standard deviation, or 1 if it is constant."""
    mean = np.average(X, axis=0, weights=weights)
    spread = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))
    return np.where(spread > 1e-14 * np.abs(mean), spread, 1)


def ridge(X, y, alpha=0.0, weights=None, fit_intercept=True, standardize=False):
    """(coef, intercept) by the SVD. Where the fit is not unique, the one of minimum norm."""
    weights = np.ones(len(X)) if weights is None else weights
    x_mean = np.average(X, axis=0, weights=weights) * fit_intercept
    y_mean = np.average(y, axis=0, weights=weights) * fit_intercept
    scale = scales(X, weights) if standardize else 1
    roots = np.sqrt(weights)
    U, s, Vt = np.linalg.svd(roots[:, None] * (X - x_mean) / scale, full_matrices=False)
    kept = s > 1e-11 * s[0]
    shrunk = U[:, kept] * s[kept] / (s[kept] ** 2 + alpha)
    coef = (roots * (y - y_mean).T) @ shrunk @ Vt[kept] / scale
    return coef, y_mean - coef @ x_mean


def exact_ridge(X, y, alpha=0.0):
    """(coef, intercept) in rational arithmetic, rounded once at the end."""
    p = X.shape[1]
    mean, cross = moments(rational(np.c_[X, y]), rational(np.ones(len(y))))
    system = cross[:p] + rational(alpha * np.eye(p, p + 1))
    for j in range(p):
        pivot = system[j] / system[j, j]
        system = system - np.outer(system[:, j], pivot)
        system[j] = pivot
    coef = system[:, p]
    return coef.astype(float), float(mean[p] - mean[:p] @ coef)


def split_errors(X, y, alphas, splits, weights=None, **options):
    """The validation and the training mean squared error, each of shape (alphas, splits)."""
    weights = np.ones(len(X)) if weights is None else weights
    errors = np.empty((2, len(alphas), len(splits)))
    for k, (train, test) in enumerate(splits):
        for i, alpha in enumerate(alphas):
            coef, intercept = ridge(X[train], y[train], alpha, weights[train], **options)
            squares = ((y - X @ coef.T - intercept) ** 2).reshape(len(X), -1).mean(axis=1)
            errors[:, i, k] = [np.average(squares[r], weights=weights[r]) for r in (test, train)]
    return errors


def left_out_residuals(X, y, alpha, weights=None, fit_intercept=True, rows=None):
    """Each row's residual under the model that is fitted without it."""
    weights = np.ones(len(X)) if weights is None else weights
    residuals = []
    for row in range(len(X)) if rows is None else rows:
        others = weights * (np.arange(len(X)) != row)
        coef, intercept = ridge(X, y, alpha, others, fit_intercept)
        residuals.append(y[row] - coef @ X[row] - intercept)
    return np.array(residuals)
