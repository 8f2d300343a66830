"""glum."""

from glum import GeneralizedLinearRegressor

from bench.adapters import Job, Options, fit_job
from bench.problem import Problem

DISTRIBUTION = "glum"


def logistic(problem: Problem, options: Options) -> Job:
    model = GeneralizedLinearRegressor(
        family="binomial",
        alpha=problem.alphas.item(),
        l1_ratio=0,
        **options.tuned(gradient_tol=options.tol),
    )
    return fit_job(model, problem.in_order("F"), problem)
