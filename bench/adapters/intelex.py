"""scikit-learn-intelex, the oneDAL versions of scikit-learn's estimators."""

from sklearnex import linear_model

from bench.adapters import MANY_ITERATIONS, Job, Options, fit_job
from bench.problem import Problem

DISTRIBUTION = "scikit-learn-intelex"


def least_squares(problem: Problem, options: Options) -> Job:
    return fit_job(linear_model.LinearRegression(), problem.in_order("C"), problem)


def ridge(problem: Problem, options: Options) -> Job:
    model = linear_model.Ridge(alpha=problem.ridge_alphas.item())
    return fit_job(model, problem.in_order("C"), problem)


def logistic(problem: Problem, options: Options) -> Job:
    model = linear_model.LogisticRegression(
        C=problem.inverse_penalties.item(),
        solver=options.solver or "lbfgs",
        **options.tuned(tol=options.tol, max_iter=MANY_ITERATIONS),
    )
    return fit_job(model, problem.in_order("C"), problem)
