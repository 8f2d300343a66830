"""skglm."""

import skglm

from bench.adapters import Job, Options, fit_job, stacked
from bench.problem import Problem

DISTRIBUTION = "skglm"
SLOW_TO_START = True  # Numba compiles for many seconds in every new process.


def _model(problem: Problem, options: Options) -> skglm.Lasso:
    return skglm.Lasso(problem.alphas[0], **options.tuned(tol=options.tol, max_iter=1_000))


def lasso(problem: Problem, options: Options) -> Job:
    return fit_job(_model(problem, options), problem.in_order("F"), problem)


def enet_path(problem: Problem, options: Options) -> Job:
    """Entered for the lasso only. The last row of its coefficients is the intercept."""
    model, X = _model(problem, options), problem.in_order("F")
    return Job(
        lambda: model.path(X, problem.y, problem.alphas)[1],
        lambda coefs: stacked(coefs[-1], coefs[:-1].T),
    )
