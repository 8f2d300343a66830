"""The rows of the benchmark: job, data, peers and target."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench import flops, tasks
from bench.datasets import Dataset, curved_surface, fashion_mnist, real, sequences, simulated
from bench.problem import Problem
from bench.recipes import in_folds, predicting, ridge_penalty, sparse_penalty, trained


@dataclass(frozen=True)
class Row:
    """One race.

    `peers` lists "library" or "library/solver", separated by spaces. The likely winner comes
    first: it supplies the reference solution, and its time sets the limit for the others.
    """

    name: str
    title: str
    task: tasks.Task
    dataset: Dataset
    peers: str
    target: float
    flops: Callable[[Problem], int] | None = None


TALL = simulated(100_000, 200)
WIDE = simulated(500, 20_000)
INFERENCE = (200_000, 100)
FASHION = fashion_mnist(20_000)

NORMAL_EQUATIONS = "intelex sklearn/cholesky"
WIDE_PATH = "adelie glmnet sklearn celer"
TALL_PATH = "sklearn/gram glmnet"
SPARSE_PATH = "glmnet adelie sklearn celer"
WIDE_CV = "glmnet adelie sklearn"
NARROW_LOGISTIC = "sklearn/newton-cholesky glum"
BROAD_LOGISTIC = "sklearn/newton-cg-serial sklearn/lbfgs-serial sklearn/liblinear"

# One row to three lines reads as a table; the formatter would spread each over nine.
# fmt: off
ROWS = (
    Row("ols-tiny", "Least squares", tasks.LEAST_SQUARES,
        simulated(100, 10), NORMAL_EQUATIONS + " sklearn", 10),
    Row("ols-tall", "Least squares", tasks.LEAST_SQUARES,
        simulated(1_000_000, 20), NORMAL_EQUATIONS, 2.5),
    Row("ols-medium", "Least squares", tasks.LEAST_SQUARES,
        simulated(200_000, 100), NORMAL_EQUATIONS, 2),
    Row("ridge-medium", "Ridge", tasks.RIDGE,
        ridge_penalty(simulated(200_000, 100), 1), "intelex sklearn", 2),
    Row("ridge-broad", "Ridge", tasks.RIDGE,
        ridge_penalty(simulated(20_000, 1_000), 1), "intelex sklearn", 1.3),
    Row("ridge-cv", "RidgeCV, leave-one-out, 50 penalties", tasks.RIDGE_CV,
        ridge_penalty(simulated(50_000, 200), *np.geomspace(1e5, 1e-2, 50)), "sklearn", 20),

    Row("lasso-single", "Lasso, one penalty", tasks.LASSO,
        sparse_penalty(WIDE, 0.03, count=1), "skglm celer adelie glmnet sklearn", 4),
    Row("lasso-path-tall", "Lasso path to 1e-3", tasks.ENET_PATH,
        sparse_penalty(TALL, 1e-3), TALL_PATH, 2.5),
    Row("lasso-path-wide", "Lasso path to 1e-2", tasks.ENET_PATH,
        sparse_penalty(WIDE, 1e-2), WIDE_PATH + " adelie/threaded skglm", 5),
    Row("lasso-path-correlated", "Lasso path to 1e-3, correlation 0.95", tasks.ENET_PATH,
        sparse_penalty(simulated(2_000, 1_000, correlation=0.95), 1e-3),
        "sklearn/gram glmnet/covariance adelie", 5),
    Row("lasso-path-sparse", "Lasso path to 0.05, sparse 0.1%", tasks.ENET_PATH,
        sparse_penalty(simulated(20_000, 50_000, density=1e-3), 0.05), SPARSE_PATH + " skglm", 3),
    Row("lasso-cv-tall", "LassoCV, 10 folds", tasks.ENET_CV,
        in_folds(sparse_penalty(TALL, 1e-3)), TALL_PATH, 30),
    Row("lasso-cv-wide", "LassoCV, 10 folds", tasks.ENET_CV,
        in_folds(sparse_penalty(simulated(300, 10_000), 1e-2)), WIDE_CV + " adelie/threaded", 6),
    Row("lasso-riboflavin", "LassoCV, 10 folds, riboflavin", tasks.ENET_CV,
        in_folds(sparse_penalty(real("riboflavin.csv.gz"), 1e-2)), WIDE_CV, 2),
    Row("lasso-golub", "Lasso path to 1e-2, Golub leukemia", tasks.ENET_PATH,
        sparse_penalty(real("golub_leukemia.csv.gz"), 1e-2), WIDE_PATH, 2),
    Row("lasso-sms", "Lasso path to 1e-2, SMS spam", tasks.ENET_PATH,
        sparse_penalty(real("sms_spam.libsvm.gz"), 1e-2), SPARSE_PATH, 2),
    Row("lasso-news", "Lasso path to 1e-2, newsgroups", tasks.ENET_PATH,
        sparse_penalty(real("news_basehock.libsvm.gz"), 1e-2), SPARSE_PATH, 2),

    Row("enet-path-tall", "Elastic net path to 1e-3", tasks.ENET_PATH,
        sparse_penalty(TALL, 1e-3, l1_ratio=0.5), TALL_PATH, 2),
    Row("enet-path-wide", "Elastic net path to 1e-2", tasks.ENET_PATH,
        sparse_penalty(WIDE, 1e-2, l1_ratio=0.5), WIDE_PATH + " adelie/threaded", 2),
    Row("enet-cv", "ElasticNetCV, 10 folds", tasks.ENET_CV,
        in_folds(sparse_penalty(simulated(200, 5_000), 1e-2, l1_ratio=0.5)), WIDE_CV, 2),

    Row("logistic-tiny", "Logistic", tasks.LOGISTIC,
        ridge_penalty(simulated(500, 10, classes=2), 1),
        "sklearn/newton-cholesky sklearn/lbfgs-serial sklearn/liblinear intelex", 10),
    Row("logistic-tall", "Logistic, correlation 0.9", tasks.LOGISTIC,
        ridge_penalty(simulated(500_000, 50, correlation=0.9, classes=2), 1),
        NARROW_LOGISTIC + " intelex", 15),
    Row("logistic-sparse", "Logistic, sparse 0.1%", tasks.LOGISTIC,
        ridge_penalty(simulated(100_000, 50_000, density=1e-3, classes=2), 1), BROAD_LOGISTIC, 4),
    Row("logistic-softmax", "Softmax, 10 classes, correlation 0.9", tasks.LOGISTIC,
        ridge_penalty(simulated(50_000, 100, correlation=0.9, classes=10), 1),
        "sklearn/newton-cg sklearn/lbfgs-serial intelex", 5),
    Row("logistic-path", "L1 logistic path to 0.02", tasks.LOGISTIC_PATH,
        sparse_penalty(simulated(5_000, 1_000, classes=2), 0.02),
        "glmnet adelie adelie/threaded sklearn/liblinear", 3),
    Row("logistic-cv-l2", "LogisticRegressionCV, L2, 5 folds, 10 penalties", tasks.LOGISTIC_CV,
        in_folds(ridge_penalty(simulated(20_000, 100, classes=2), *np.logspace(4, -4, 10)), 5),
        "sklearn/newton-cholesky-serial sklearn/lbfgs-serial glmnet", 4),
    Row("logistic-cv-l1", "LogisticRegressionCV, L1, 5 folds, 50 penalties", tasks.LOGISTIC_CV,
        in_folds(sparse_penalty(simulated(2_000, 500, classes=2), 0.02, count=50), 5),
        "glmnet sklearn/liblinear", 4),
    Row("logistic-a9a", "Logistic, a9a", tasks.LOGISTIC,
        ridge_penalty(real("a9a.libsvm.gz", classify=True), 1),
        NARROW_LOGISTIC + " sklearn/newton-cg-serial sklearn/liblinear", 2),
    Row("logistic-spambase", "Logistic, spambase", tasks.LOGISTIC,
        ridge_penalty(real("spambase.csv.gz", target="spam", classify=True), 1),
        NARROW_LOGISTIC + " sklearn/liblinear", 2),
    Row("logistic-sms", "Logistic, SMS spam", tasks.LOGISTIC,
        ridge_penalty(real("sms_spam.libsvm.gz", classify=True), 1), BROAD_LOGISTIC, 2),
    Row("logistic-news", "Logistic, newsgroups", tasks.LOGISTIC,
        ridge_penalty(real("news_basehock.libsvm.gz", classify=True), 1), BROAD_LOGISTIC, 2),
    Row("sgd", "Logistic SGD", tasks.SGD,
        trained(simulated(500_000, 50, classes=2, held_out=20_000)), "sklearn", 3),

    Row("summary-linear", "Least squares with summary", tasks.LINEAR_SUMMARY,
        simulated(*INFERENCE), "statsmodels/pinv statsmodels/qr", 10),
    Row("summary-logistic", "Logistic with summary", tasks.LOGISTIC_SUMMARY,
        simulated(*INFERENCE, classes=2), "statsmodels/newton statsmodels/lbfgs-serial", 10),

    Row("net-mlp-small", "MLP 64-64, batch 32", tasks.MLP_REGRESSOR,
        trained(curved_surface(20_000, 20), 64, 64, batch_size=32),
        "jax sklearn torch", 2, flops.mlp),
    Row("net-mlp-large", "MLP 256-128, batch 128", tasks.MLP_CLASSIFIER,
        trained(FASHION, 256, 128, batch_size=128), "jax torch sklearn", 1.5, flops.mlp),
    Row("net-vgg", "VGG 16-16-pool-32-32-pool, batch 64", tasks.VGG,
        trained(fashion_mnist(2_000, (28, 28, 1)), 16, 32, batch_size=64),
        "torch", 1.5, flops.vgg),
    Row("net-lstm", "LSTM 64, batch 32", tasks.LSTM,
        trained(sequences(4_000, 50, 8), 64, batch_size=32), "jax torch", 2.5, flops.lstm),
    Row("net-vae", "VAE 256-16, batch 128", tasks.VAE,
        trained(FASHION, 256, 16, batch_size=128), "jax torch", 2, flops.vae),

    Row("predict-linear", "Linear predict, one row", tasks.LINEAR_PREDICT,
        predicting(simulated(1_000, 20), 1), "sklearn", 20),
    Row("predict-mlp", "MLP 64-64 predict, one row", tasks.MLP_PREDICT,
        predicting(trained(curved_surface(1_000, 20), 64, 64, batch_size=32, epochs=1), 1),
        "sklearn torch", 20),
    Row("predict-batch", "MLP 256-128 predict", tasks.MLP_PREDICT,
        predicting(trained(fashion_mnist(2_000), 256, 128, batch_size=128, epochs=1), 20_000),
        "torch sklearn", 2, flops.mlp_prediction),
)
# fmt: on


def select(prefixes: list[str]) -> list[Row]:
    """The rows whose names start with any of the prefixes; all of them if none is given."""
    for prefix in prefixes:
        if not any(row.name.startswith(prefix) for row in ROWS):
            raise ValueError(f"no row starts with {prefix!r}; see --list")
    return [row for row in ROWS if row.name.startswith(tuple(prefixes) or "")]
