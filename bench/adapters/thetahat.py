"""thetahat, always on its default solver settings."""

from typing import Any

import numpy as np

import thetahat as th
from bench.adapters import Job, Options, cv_job, fit_job, prediction_job, stacked, training_job
from bench.problem import Problem

DISTRIBUTION = "thetahat"


def least_squares(problem: Problem, options: Options) -> Job:
    return fit_job(th.LinearRegression(), problem.in_order(options.order), problem)


def ridge(problem: Problem, options: Options) -> Job:
    model = th.Ridge(alpha=problem.ridge_alphas.item())
    return fit_job(model, problem.in_order(options.order), problem)


def ridge_cv(problem: Problem, options: Options) -> Job:
    model, X = th.RidgeCV(alphas=problem.ridge_alphas), problem.in_order(options.order)
    return cv_job(model, X, problem, lambda fitted: fitted.alpha_ / problem.n_rows)


def lasso(problem: Problem, options: Options) -> Job:
    model = th.Lasso(alpha=problem.alphas.item())
    return fit_job(model, problem.in_order(options.order), problem)


def _path_job(solve: Any, problem: Problem, options: Options, **settings: float) -> Job:
    X = problem.in_order(options.order)
    return Job(
        lambda: solve(X, problem.y, alphas=problem.alphas, **settings),
        lambda path: stacked(path.intercept, path.coef),
    )


def enet_path(problem: Problem, options: Options) -> Job:
    if problem.l1_ratio == 1:
        return _path_job(th.lasso_path, problem, options)
    return _path_job(th.enet_path, problem, options, l1_ratio=problem.l1_ratio)


def enet_cv(problem: Problem, options: Options) -> Job:
    grid = {"alphas": problem.alphas, "cv": problem.n_folds}
    if problem.l1_ratio == 1:
        model = th.LassoCV(**grid)
    else:
        model = th.ElasticNetCV(l1_ratio=problem.l1_ratio, **grid)
    return cv_job(model, problem.in_order(options.order), problem, lambda fitted: fitted.alpha_)


def logistic(problem: Problem, options: Options) -> Job:
    model = th.LogisticRegression(C=problem.inverse_penalties.item())
    return fit_job(model, problem.in_order(options.order), problem)


def logistic_path(problem: Problem, options: Options) -> Job:
    return _path_job(th.logistic_path, problem, options, l1_ratio=problem.l1_ratio)


def logistic_cv(problem: Problem, options: Options) -> Job:
    model = th.LogisticRegressionCV(
        Cs=problem.inverse_penalties, l1_ratios=(problem.l1_ratio,), cv=problem.n_folds
    )
    X = problem.in_order(options.order)
    return cv_job(model, X, problem, lambda fitted: 1 / (fitted.C_ * problem.n_rows))


def _summary_job(model: Any, problem: Problem, options: Options) -> Job:
    X = problem.in_order(options.order)
    return Job(lambda: model.fit(X, problem.y).summary(), lambda table: [table.coef, table.stderr])


def linear_summary(problem: Problem, options: Options) -> Job:
    return _summary_job(th.LinearRegression(), problem, options)


def logistic_summary(problem: Problem, options: Options) -> Job:
    return _summary_job(th.LogisticRegression(C=np.inf), problem, options)


def sgd(problem: Problem, options: Options) -> Job:
    model = th.SGDClassifier(max_iter=problem.epochs, tol=None, random_state=0)
    return training_job(model, problem.in_order(options.order), problem)


def _schedule(problem: Problem) -> dict[str, Any]:
    length = {"max_iter": problem.epochs, "tol": None}
    return {"batch_size": problem.batch_size, "random_state": 0, **length}


def _mlp(problem: Problem) -> Any:
    estimator = th.MLPClassifier if problem.is_classification else th.MLPRegressor
    return estimator(problem.hidden, **_schedule(problem))


def mlp(problem: Problem, options: Options) -> Job:
    return training_job(_mlp(problem), problem.in_order(options.order), problem)


def vgg(problem: Problem, options: Options) -> Job:
    from thetahat import nn

    layers = []
    for filters in problem.hidden:
        layers += [nn.Conv2D(filters, 3, padding="same"), nn.ReLU()]
        layers += [nn.Conv2D(filters, 3, padding="same"), nn.ReLU(), nn.MaxPool2D(2)]
    model = nn.NetClassifier([*layers, nn.Flatten()], **_schedule(problem))
    return training_job(model, problem.in_order(options.order), problem)


def lstm(problem: Problem, options: Options) -> Job:
    from thetahat import nn

    model = nn.NetRegressor([nn.LSTM(*problem.hidden)], **_schedule(problem))
    return training_job(model, problem.in_order(options.order), problem)


def vae(problem: Problem, options: Options) -> Job:
    from thetahat import nn

    hidden, latent = problem.hidden
    model = nn.VAE(latent_dim=latent, hidden_layer_sizes=(hidden,), **_schedule(problem))
    X = problem.in_order(options.order)
    return Job(lambda: model.fit(X), lambda fitted: fitted.score(problem.X_test))


def linear_predict(problem: Problem, options: Options) -> Job:
    return prediction_job(th.LinearRegression(), problem)


def mlp_predict(problem: Problem, options: Options) -> Job:
    return prediction_job(_mlp(problem), problem)
