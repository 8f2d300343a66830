"""One module per library, with a function `task(problem, options) -> Job` for each of its tasks.

Whatever the function does before it returns is not timed. That is where a peer gets X in the
memory order that it prefers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.problem import Matrix, Problem

MANY_ITERATIONS = 100_000  # So that the tolerance alone ends a fit.
LEARNING_RATE = 1e-3  # Adam's, the default of scikit-learn and thetahat.


@dataclass(frozen=True)
class Job:
    run: Callable[[], Any]  # Timed.
    answer: Callable[[Any], Any]  # Turns what `run` returned into the form that bench.tasks scores.


@dataclass(frozen=True)
class Options:
    solver: str  # Empty for the library's default.
    tol: float | None  # None for the library's default.
    order: str  # Applies to thetahat only.
    threads: int

    def tuned(self, **settings: Any) -> dict[str, Any]:
        """The settings, or none of them in a run on the library's defaults."""
        return {} if self.tol is None else settings


def stacked(intercepts: Any, coefs: Any) -> np.ndarray:
    """One row [intercept, *coef] per model."""
    return np.column_stack([np.ravel(intercepts), np.atleast_2d(coefs)])


def weights(model: Any) -> np.ndarray:
    return stacked(model.intercept_, model.coef_)


# The jobs below suit any estimator with scikit-learn's interface.


def fit_job(model: Any, X: Matrix, problem: Problem) -> Job:
    y = problem.y
    return Job(lambda: model.fit(X, y), weights)


def cv_job(model: Any, X: Matrix, problem: Problem, chosen_alpha: Callable[[Any], float]) -> Job:
    fit = fit_job(model, X, problem).run
    return Job(fit, lambda fitted: np.append(chosen_alpha(fitted), weights(fitted)))


def training_job(model: Any, X: Matrix, problem: Problem) -> Job:
    fit = fit_job(model, X, problem).run
    return Job(fit, lambda fitted: fitted.predict(problem.X_test))


def prediction_job(model: Any, problem: Problem) -> Job:
    model.fit(problem.X, problem.y)
    X = problem.X_test
    return Job(lambda: model.predict(X), np.ravel)


def centred_path_job(solve: Callable[..., np.ndarray], problem: Problem) -> Job:
    """Adds an intercept to `solve(X, y, **offsets)`, which gives coefficients of shape (p, k).

    Centring is part of the job, so it is timed. Sparse X is centred by the solver.
    """
    X, y = problem.in_order("F"), problem.y

    def run() -> tuple[np.ndarray, np.ndarray]:
        means = np.asarray(X.mean(axis=0)).ravel()
        if isinstance(X, np.ndarray):
            coefs = solve(X - means, y - y.mean())
        else:
            coefs = solve(X, y - y.mean(), X_offset=means, X_scale=np.ones_like(means))
        return y.mean() - means @ coefs, coefs.T

    return Job(run, lambda path: stacked(*path))
