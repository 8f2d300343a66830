"""celer."""

from typing import Any

import celer
import numpy as np

from bench.adapters import Job, Options, centred_path_job, fit_job
from bench.problem import Matrix, Problem

DISTRIBUTION = "celer"


def _settings(options: Options) -> dict[str, Any]:
    return options.tuned(tol=options.tol, max_iter=1_000, prune=True)


def lasso(problem: Problem, options: Options) -> Job:
    model = celer.Lasso(problem.alphas.item(), **_settings(options))
    return fit_job(model, problem.in_order("F"), problem)


def enet_path(problem: Problem, options: Options) -> Job:
    settings = {"alphas": problem.alphas, "l1_ratio": problem.l1_ratio, **_settings(options)}

    def solve(X: Matrix, y: np.ndarray, **offsets: np.ndarray) -> np.ndarray:
        return celer.celer_path(X, y, "lasso", **settings, **offsets)[1]

    return centred_path_job(solve, problem)
