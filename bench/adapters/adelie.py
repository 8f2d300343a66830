"""adelie. This module runs under NumPy 1, in an environment of its own."""

from typing import Any

import adelie
import numpy as np

from bench.adapters import MANY_ITERATIONS, Job, Options, stacked
from bench.problem import Matrix, Problem

DISTRIBUTION = "adelie"

LEAD_IN = 2.0 ** np.arange(5, -1, -1)  # Its screening needs a path to reach a single penalty.


def _solve(X: Matrix, problem: Problem, options: Options, alphas: np.ndarray, **glm: Any) -> Any:
    family = adelie.glm.binomial if problem.is_classification else adelie.glm.gaussian
    view = adelie.matrix.dense if isinstance(X, np.ndarray) else adelie.matrix.sparse
    threads = options.threads if options.solver == "threaded" else 1
    return adelie.grpnet(
        view(X, method="naive", n_threads=threads),
        family(problem.y.astype(np.float64), **glm),
        alpha=problem.l1_ratio,
        lmda_path=alphas,
        early_exit=False,
        progress_bar=False,
        n_threads=threads,
        **options.tuned(tol=options.tol, irls_tol=options.tol, max_iters=100 * MANY_ITERATIONS),
    )


def _models(state: Any) -> np.ndarray:
    return stacked(state.intercepts, state.betas.toarray())


def lasso(problem: Problem, options: Options) -> Job:
    X, alphas = problem.in_order("F"), problem.alphas * LEAD_IN
    return Job(lambda: _solve(X, problem, options, alphas), lambda state: _models(state)[-1])


def enet_path(problem: Problem, options: Options) -> Job:
    X = problem.in_order("F")
    return Job(lambda: _solve(X, problem, options, problem.alphas), _models)


logistic_path = enet_path


def enet_cv(problem: Problem, options: Options) -> Job:
    """Its own cross-validation takes neither folds nor penalties, so this loops over the folds."""
    X = problem.in_order("F")

    def validation_error(fold: int) -> np.ndarray:
        held_out = problem.folds == fold
        training_weights = ~held_out / np.sum(~held_out)
        state = _solve(X, problem, options, problem.alphas, weights=training_weights)
        predictions = state.betas @ X[held_out].T + state.intercepts[:, None]
        return np.mean((predictions - problem.y[held_out]) ** 2, axis=1)

    def run() -> np.ndarray:
        alphas = problem.alphas[: np.argmin(sum(map(validation_error, range(problem.n_folds)))) + 1]
        return np.append(alphas[-1], _models(_solve(X, problem, options, alphas))[-1])

    return Job(run, np.ravel)
