"""statsmodels. It is handed its column of ones ready made."""

from collections.abc import Callable
from typing import Any

import numpy as np
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS

from bench.adapters import Job, Options
from bench.problem import Problem

DISTRIBUTION = "statsmodels"


def _summary_job(fit: Callable[[np.ndarray], Any], problem: Problem) -> Job:
    design = np.asfortranarray(np.column_stack([np.ones(problem.n_rows), problem.X]))

    def run() -> Any:
        results = fit(design)
        results.summary()
        return results

    return Job(run, lambda results: [results.params, results.bse])


def linear_summary(problem: Problem, options: Options) -> Job:
    method = options.solver or "pinv"
    return _summary_job(lambda design: OLS(problem.y, design).fit(method), problem)


def logistic_summary(problem: Problem, options: Options) -> Job:
    tolerance = {"pgtol" if options.solver == "lbfgs" else "tol": options.tol}
    settings = options.tuned(method=options.solver, maxiter=1_000, **tolerance)
    checks = options.tuned(check_rank=False)
    return _summary_job(
        lambda design: Logit(problem.y, design, **checks).fit(disp=False, **settings), problem
    )
