"""scikit-learn."""

from typing import Any

import numpy as np
from sklearn import linear_model, neural_network

from bench.adapters import (
    MANY_ITERATIONS,
    Job,
    Options,
    centred_path_job,
    cv_job,
    fit_job,
    prediction_job,
    training_job,
    weights,
)
from bench.problem import Matrix, Problem

DISTRIBUTION = "scikit-learn"

# liblinear penalises the intercept. A large constant column makes that negligible.
INTERCEPT_SCALING = 300.0


def _stopping(options: Options) -> dict[str, Any]:
    return options.tuned(tol=options.tol, max_iter=MANY_ITERATIONS)


def least_squares(problem: Problem, options: Options) -> Job:
    if options.solver == "cholesky":  # Unpenalised ridge is its way to the normal equations.
        return ridge(problem, options)
    return fit_job(linear_model.LinearRegression(), problem.in_order("F"), problem)


def ridge(problem: Problem, options: Options) -> Job:
    model = linear_model.Ridge(problem.ridge_alphas.item(), solver="cholesky")
    return fit_job(model, problem.in_order("F"), problem)


def ridge_cv(problem: Problem, options: Options) -> Job:
    model, X = linear_model.RidgeCV(problem.ridge_alphas), problem.in_order("C")
    return cv_job(model, X, problem, lambda fitted: fitted.alpha_ / problem.n_rows)


def lasso(problem: Problem, options: Options) -> Job:
    model = linear_model.Lasso(problem.alphas.item(), **_stopping(options))
    return fit_job(model, problem.in_order("F"), problem)


def enet_path(problem: Problem, options: Options) -> Job:
    def solve(X: Matrix, y: np.ndarray, **settings: Any) -> np.ndarray:
        settings |= _stopping(options) | options.tuned(precompute=False, check_input=False)
        if options.solver == "gram":
            settings |= {"precompute": X.T @ X, "Xy": X.T @ y}
        return linear_model.enet_path(
            X, y, alphas=problem.alphas, l1_ratio=problem.l1_ratio, copy_X=False, **settings
        )[1]

    return centred_path_job(solve, problem)


def enet_cv(problem: Problem, options: Options) -> Job:
    model = linear_model.ElasticNetCV(
        alphas=problem.alphas,
        l1_ratio=problem.l1_ratio,
        cv=problem.n_folds,
        **_stopping(options),
        **options.tuned(precompute=options.solver == "gram", n_jobs=options.threads),
    )
    return cv_job(model, problem.in_order("F"), problem, lambda fitted: fitted.alpha_)


def _logistic_settings(problem: Problem, options: Options) -> dict[str, Any]:
    # Its default solver refuses an L1 penalty; saga is the one that takes it as it stands.
    solver = options.solver or ("saga" if problem.l1_ratio else "lbfgs")
    scaling = {"intercept_scaling": INTERCEPT_SCALING} if solver == "liblinear" else {}
    return {"solver": solver, "random_state": 0, **scaling, **_stopping(options)}


def logistic(problem: Problem, options: Options) -> Job:
    settings = _logistic_settings(problem, options)
    model = linear_model.LogisticRegression(C=problem.inverse_penalties.item(), **settings)
    return fit_job(model, problem.in_order("C"), problem)


def logistic_path(problem: Problem, options: Options) -> Job:
    X, settings = problem.in_order("C"), _logistic_settings(problem, options)

    def run() -> list[np.ndarray]:
        model = linear_model.LogisticRegression(
            l1_ratio=problem.l1_ratio, warm_start=True, **settings
        )
        return [weights(model.set_params(C=C).fit(X, problem.y)) for C in problem.inverse_penalties]

    return Job(run, np.vstack)


def logistic_cv(problem: Problem, options: Options) -> Job:
    model = linear_model.LogisticRegressionCV(
        Cs=problem.inverse_penalties,
        l1_ratios=(problem.l1_ratio,),
        cv=problem.n_folds,
        scoring="neg_log_loss",
        use_legacy_attributes=False,
        **_logistic_settings(problem, options),
        **options.tuned(n_jobs=options.threads),
    )
    X = problem.in_order("C")
    return cv_job(model, X, problem, lambda fitted: 1 / (fitted.C_ * problem.n_rows))


def sgd(problem: Problem, options: Options) -> Job:
    # A small constant step costs the same as the default schedule and ends nearer the optimum.
    model = linear_model.SGDClassifier(
        "log_loss",
        learning_rate="constant",
        eta0=1e-3,
        max_iter=problem.epochs,
        tol=None,
        random_state=0,
    )
    return training_job(model, problem.in_order("C"), problem)


def _mlp(problem: Problem) -> Any:
    classify = problem.is_classification
    return (neural_network.MLPClassifier if classify else neural_network.MLPRegressor)(
        hidden_layer_sizes=problem.hidden,
        batch_size=problem.batch_size,
        max_iter=problem.epochs,
        random_state=0,
    )


def mlp(problem: Problem, options: Options) -> Job:
    return training_job(_mlp(problem), problem.in_order("C"), problem)


def linear_predict(problem: Problem, options: Options) -> Job:
    return prediction_job(linear_model.LinearRegression(), problem)


def mlp_predict(problem: Problem, options: Options) -> Job:
    return prediction_job(_mlp(problem), problem)
