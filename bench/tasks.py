"""The kinds of job, and how an answer to each is scored.

An answer is a flat float64 vector. Its scores are computed here, alike for every contestant, and
lower is better: objectives for convex fits, negated held-out quality for SGD and nets.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from bench.problem import Problem


@dataclass(frozen=True)
class Task:
    """`name` is the function that each adapter provides."""

    name: str
    score: Callable[[Problem, np.ndarray], np.ndarray]
    quality: str | None = None  # The held-out measure, for a job that has no optimum to reach.
    iterative: bool = False  # Whether the peers have a tolerance to tune.
    tuned_on: "Task | None" = None  # Cross-validation hides its fits, so its path stands in.


def _penalty(coef: np.ndarray, l1_ratio: float) -> np.ndarray:
    return l1_ratio * np.abs(coef).sum(axis=1) + (1 - l1_ratio) * (coef**2).sum(axis=1) / 2


def _objectives(problem: Problem, answer: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """The answer holds [intercept, *coef] for each penalty, or for each class of a softmax."""
    models = answer.reshape(-1, problem.X.shape[1] + 1)
    margins = problem.X @ models[:, 1:].T + models[:, 0]
    penalties = _penalty(models[:, 1:], problem.l1_ratio)
    y = problem.y[:, None]
    if problem.n_outputs > 2:
        losses = logsumexp(margins, axis=1, keepdims=True) - np.take_along_axis(margins, y, 1)
        return losses.mean() + alphas * penalties.sum()
    if len(models) != len(alphas):
        raise ValueError(f"expected {len(alphas)} models, got {len(models)}")
    if problem.is_classification:
        losses = np.logaddexp(0, margins) - y * margins
    else:
        losses = (y - margins) ** 2 / 2
    return losses.mean(axis=0) + alphas * penalties


def _fit(problem: Problem, answer: np.ndarray) -> np.ndarray:
    return _objectives(problem, answer, problem.alphas)


def _refit(problem: Problem, answer: np.ndarray) -> np.ndarray:
    """The answer holds the chosen penalty, then its model. Other penalties score NaN."""
    chosen = np.abs(np.log(problem.alphas / answer[0])).argmin(keepdims=True)
    scores = np.full(len(problem.alphas), np.nan)
    scores[chosen] = _objectives(problem, answer[1:], problem.alphas[chosen])
    return scores


def _fit_with_errors(problem: Problem, answer: np.ndarray) -> np.ndarray:
    """The answer holds a model, then its standard errors, which must be the textbook ones."""
    model, stderr = answer.reshape(2, -1)
    design = np.column_stack([np.ones(problem.n_rows), problem.X])
    margin = design @ model
    if problem.is_classification:
        design *= np.sqrt(expit(margin) * expit(-margin))[:, None]
    else:
        design /= np.sqrt(((problem.y - margin) ** 2).sum() / (problem.n_rows - len(model)))
    if not np.allclose(stderr**2, np.linalg.inv(design.T @ design).diagonal(), 1e-3, 0):
        raise ValueError("wrong standard errors")
    return _fit(problem, model)


def _accuracy(problem: Problem, labels: np.ndarray) -> np.ndarray:
    return -np.mean(labels == problem.y_test, keepdims=True)


def _r_squared(problem: Problem, predictions: np.ndarray) -> np.ndarray:
    return np.mean((predictions - problem.y_test) ** 2, keepdims=True) / problem.y_test.var() - 1


def _elbo(problem: Problem, mean_elbo: np.ndarray) -> np.ndarray:
    return -mean_elbo


def _unscored(problem: Problem, predictions: np.ndarray) -> np.ndarray:
    if len(predictions) != len(problem.X_test):
        raise ValueError(f"expected {len(problem.X_test)} predictions, got {len(predictions)}")
    return np.empty(0)


LEAST_SQUARES = Task("least_squares", _fit)
RIDGE = Task("ridge", _fit)
RIDGE_CV = Task("ridge_cv", _refit)
LASSO = Task("lasso", _fit, iterative=True)
ENET_PATH = Task("enet_path", _fit, iterative=True)
ENET_CV = Task("enet_cv", _refit, iterative=True, tuned_on=ENET_PATH)
LOGISTIC = Task("logistic", _fit, iterative=True)
LOGISTIC_PATH = Task("logistic_path", _fit, iterative=True)
LOGISTIC_CV = Task("logistic_cv", _refit, iterative=True, tuned_on=LOGISTIC_PATH)
LINEAR_SUMMARY = Task("linear_summary", _fit_with_errors)
LOGISTIC_SUMMARY = Task("logistic_summary", _fit_with_errors, iterative=True)
SGD = Task("sgd", _accuracy, quality="accuracy")
MLP_REGRESSOR = Task("mlp", _r_squared, quality="R²")
MLP_CLASSIFIER = Task("mlp", _accuracy, quality="accuracy")
VGG = Task("vgg", _accuracy, quality="accuracy")
LSTM = Task("lstm", _r_squared, quality="R²")
VAE = Task("vae", _elbo, quality="ELBO")
LINEAR_PREDICT = Task("linear_predict", _unscored)
MLP_PREDICT = Task("mlp_predict", _unscored)
