"""Looks for slow cases away from the benchmark's rows: `python -m bench.sweep [WORD...]`.

Each case runs the same call through thetahat, scikit-learn and scikit-learn-intelex, each in a
process of its own. The peers keep their default tolerances, which favours them.
"""

import argparse
import importlib
import multiprocessing
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

LIBRARIES = ("thetahat", "sklearn", "sklearnex")
INTELEX_HAS = ("LinearRegression", "Ridge", "LogisticRegression")
REPEAT_SECONDS = 0.3


@dataclass(frozen=True)
class Case:
    model: str
    rows: int
    features: int
    traits: str = ""  # Words such as "fortran" or "sparse=0.01"; see `make_data`.
    parameters: dict[str, Any] = field(default_factory=dict)
    method: str = "fit"
    peer_solver: str | None = None

    def __str__(self) -> str:
        words = [f"{name}={value}" for name, value in self.parameters.items()]
        shape = f"{self.rows:,} x {self.features:,}"
        return " ".join(filter(None, [f"{self.model}.{self.method}", shape, self.traits, *words]))

    def trait(self, name: str, default: float = 0) -> float:
        given = dict((*word.split("="), "1")[:2] for word in self.traits.split())
        return float(given.get(name, default))


EPOCHS = {"max_iter": 3, "batch_size": 100}
ALL_EPOCHS = {"max_iter": 3, "tol": None}
CASES = [
    *(Case("LinearRegression", *shape) for shape in [(50, 1), (5_000_000, 1), (5_000_000, 5)]),
    *(Case("LinearRegression", *shape) for shape in [(1000, 999), (100, 100_000), (8000, 1500)]),
    *(
        Case("LinearRegression", 200_000, 60, traits)
        for traits in ["fortran", "float32", "frame", "weights", "targets=50", "dependent"]
    ),
    Case("LinearRegression", 50_000, 300, "correlation=0.99"),
    Case("LinearRegression", 50_000, 3000, "sparse=0.002"),
    Case("LinearRegression", 1_000_000, 20, "float32", method="predict"),
    Case("LinearRegression", 100_000, 100, "targets=50", method="predict"),
    *(Case("Ridge", *shape) for shape in [(1500, 1500), (500, 50_000), (50, 5)]),
    Case("Ridge", 2000, 100, "targets=5000"),
    Case("Ridge", 30_000, 600, "float32 fortran"),
    Case("Ridge", 100_000, 100_000, "sparse=0.0001"),
    Case("Ridge", 20_000, 1000, "sparse=0.1"),
    *(Case("RidgeCV", *shape) for shape in [(100, 5), (1200, 1200), (1000, 10_000)]),
    Case("RidgeCV", 10_000, 100, "targets=50"),
    Case("RidgeCV", 300, 5000, parameters={"cv": 5}),
    Case("BayesianRidge", 50_000, 100),
    Case("BayesianRidge", 300, 2000),
    *(Case("Lasso", *shape, "", {"alpha": 0.05}) for shape in [(50, 5), (2_000_000, 10)]),
    *(Case("Lasso", *shape, "fortran", {"alpha": 0.1}) for shape in [(200, 100_000), (5000, 3000)]),
    Case("Lasso", 20_000, 400, "float32 fortran", {"alpha": 0.1}),
    Case("Lasso", 2000, 2000, "", {"alpha": 0.002}),
    Case("Lasso", 1000, 2000, "correlation=0.9", {"alpha": 0.02}),
    Case("Lasso", 500, 3000, "targets=50", {"alpha": 0.2}),
    Case("Lasso", 50_000, 100_000, "sparse=0.0001", {"alpha": 2e-6}),
    Case("Lasso", 5000, 2000, "sparse=0.1 weights", {"alpha": 0.002}),
    Case("ElasticNet", 200, 20_000, "", {"alpha": 0.1, "l1_ratio": 0.05}),
    *(Case("LassoCV", *shape) for shape in [(60, 8), (1000, 1000), (1_000_000, 5)]),
    Case("LassoCV", 2000, 5000, "sparse=0.01"),
    *(Case("LogisticRegression", *shape) for shape in [(50, 2), (5_000_000, 2), (200, 50_000)]),
    *(Case("LogisticRegression", *shape) for shape in [(2000, 2000), (30_000, 1000)]),
    *(
        Case("LogisticRegression", 200_000, 40, traits)
        for traits in ["fortran", "float32", "frame weights", "correlation=0.9"]
    ),
    Case("LogisticRegression", 20_000, 50, "classes=100"),
    Case("LogisticRegression", 10_000, 500, "classes=10"),
    Case("LogisticRegression", 150, 4, "classes=3"),
    Case("LogisticRegression", 10_000, 20_000, "sparse=0.002 classes=20"),
    Case("LogisticRegression", 200_000, 100_000, "sparse=0.0001"),
    Case("LogisticRegression", 20_000, 500, "sparse=0.1"),
    Case("LogisticRegression", 20_000, 20_000, "sparse=0.002", {"l1_ratio": 1}, "fit", "liblinear"),
    Case("LogisticRegression", 500, 10_000, "", {"l1_ratio": 1}, "fit", "liblinear"),
    Case("LogisticRegression", 1_000_000, 20, method="predict_proba"),
    Case("LogisticRegression", 50_000, 20, "classes=100", method="predict_proba"),
    Case("LogisticRegressionCV", 300, 10, "classes=3"),
    Case("SGDClassifier", 200_000, 50_000, "sparse=0.0005", {"loss": "log_loss", **ALL_EPOCHS}),
    Case("SGDClassifier", 20_000, 50, "classes=100", {"loss": "log_loss", **ALL_EPOCHS}),
    Case("SGDRegressor", 1_000_000, 5, "", ALL_EPOCHS),
    Case("SGDRegressor", 100_000, 100, "fortran", ALL_EPOCHS),
    Case("SGDRegressor", 32, 20, method="partial_fit"),
    Case("MLPRegressor", 20_000, 13, "", {"hidden_layer_sizes": (37, 11), **EPOCHS}),
    Case("MLPRegressor", 10_000, 300, "fortran targets=50", EPOCHS),
    Case("MLPClassifier", 2000, 20_000, "sparse=0.002", EPOCHS),
    Case("MLPClassifier", 10_000, 50, "classes=100", EPOCHS),
    Case("MLPRegressor", 32, 20, method="partial_fit"),
    Case("MLPClassifier", 200_000, 20, "classes=10", {"max_iter": 1}, "predict_proba"),
]


def make_data(case: Case) -> tuple[Any, np.ndarray, dict[str, Any]]:
    random, shape = np.random.default_rng(0), (case.rows, case.features)
    if case.trait("sparse"):
        X = sparse.random_array(shape, density=case.trait("sparse"), rng=random, format="csr")
    else:
        shared = case.trait("correlation")
        X = random.standard_normal(shape)
        X += np.sqrt(shared / (1 - shared)) * random.standard_normal((case.rows, 1))
    if case.trait("dependent"):
        X[:, -1] = X[:, 0] + X[:, 1]
    outputs = int(case.trait("classes") or case.trait("targets", 1))
    true = random.standard_normal((case.features, outputs))
    true[(case.features // 20 if case.trait("sparse") else 40) :] = 0
    y = X @ true
    y = y / y.std() + 0.6 * random.standard_normal(y.shape)
    if case.trait("classes"):
        y = y.argmax(axis=1)
    elif outputs == 1:
        y = (
            1 * (y[:, 0] > y.mean())
            if "Logistic" in case.model or "Classifier" in case.model
            else y[:, 0]
        )
    X = X.astype(np.float32) if case.trait("float32") else X
    X = np.asfortranarray(X) if case.trait("fortran") else X
    if case.trait("frame"):
        X = importlib.import_module("pandas").DataFrame(X).add_prefix("x")
    return X, y, {"sample_weight": random.random(case.rows)} if case.trait("weights") else {}


def make_call(case: Case, library: str) -> Callable[[], Any]:
    module = "neural_network" if case.model.startswith("MLP") else "linear_model"
    home = importlib.import_module(library if library == "thetahat" else f"{library}.{module}")
    model = getattr(home, case.model)(**case.parameters)
    if case.model == "RidgeCV":
        model.set_params(alphas=np.geomspace(0.1, 1e5, 20))
    if case.peer_solver and library != "thetahat":
        model.set_params(solver=case.peer_solver)
    X, y, options = make_data(case)
    if "fit" in case.method:
        return lambda: getattr(model, case.method)(X, y, **options)
    model.fit(X[:5000], y[:5000])
    return lambda: getattr(model, case.method)(X)


def measure(case: Case, library: str, threads: int | None, best: Any) -> None:
    warnings.simplefilter("ignore")
    call = make_call(case, library)
    with threadpool_limits(threads):
        deadline, runs = time.perf_counter() + REPEAT_SECONDS, 0
        while time.perf_counter() < deadline or (runs < 2 and best.value < 0.7):
            start = time.perf_counter()
            call()
            best.value, runs = min(best.value, time.perf_counter() - start), runs + 1


def seconds(case: Case, library: str, threads: int | None, limit: float) -> float:
    """The best time, or infinity if no run ended within `limit`."""
    context = multiprocessing.get_context("fork")
    best = context.Value("d", np.inf, lock=False)
    process = context.Process(target=measure, args=(case, library, threads, best))
    process.start()
    process.join(limit)
    process.kill()
    return float(best.value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases that hold any of these")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--limit", type=float, default=4, help="seconds for each library and case")
    arguments = parser.parse_args()
    for module in ("thetahat", "pandas", "sklearn.neural_network", "sklearnex.linear_model"):
        importlib.import_module(module)

    print("| Case | thetahat | scikit-learn | intelex | Ratio |\n|---|--:|--:|--:|--:|")
    for case in CASES:
        if arguments.words and not any(word in str(case) for word in arguments.words):
            continue
        unfit = case.trait("sparse") or case.peer_solver or case.features > 20_000
        intelex = case.model in INTELEX_HAS and not unfit
        ours, *peers = (
            seconds(case, name, arguments.threads, arguments.limit)
            for name in LIBRARIES[: 2 + intelex]
        )
        times = [f"{1000 * each:.3g} ms" if each < np.inf else "over" for each in (ours, *peers)]
        print(
            "|",
            " | ".join([str(case), *times, *["-"] * (not intelex), f"{min(peers) / ours:.2g}"]),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
