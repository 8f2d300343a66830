"""How well the nets do on held-out data: `python -m bench.quality [name ...]`.

Each measurement yields its figures, and whether they meet its target.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, stats
from sklearn import neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import thetahat as th
from bench.adapters import Options
from bench.datasets import Source, fashion_mnist, real
from bench.problem import Problem
from thetahat import nn

Findings = Iterator[tuple[str, bool]]

SEEDS = range(10)
FASHION_ROWS = 55_000
LEVEL = 0.02  # Two scores are level if they differ by less than this share.


def annealed(epochs: int, batch_size: int, rate: float = 1e-3) -> dict:
    schedule = {"learning_rate": "cosine", "learning_rate_init": rate, "max_iter": epochs}
    return schedule | {"batch_size": batch_size, "tol": None, "random_state": 0}


def accuracy(model, problem: Problem) -> float:
    return model.fit(problem.X, problem.y).score(problem.X_test, problem.y_test)


def conv_block(filters: int) -> list[nn.Layer]:
    return [*[nn.Conv2D(filters, 3, padding="same"), nn.ReLU()] * 2, nn.MaxPool2D(2)]


def ours_and_torchs(task: str, problem: Problem) -> Iterator:
    """The answers of the two nets that the speed races train."""
    options = Options(solver="", tol=None, order="C", threads=1)
    for library in ("thetahat", "torch"):
        job = getattr(import_module(f"bench.adapters.{library}"), task)(problem, options)
        yield job.answer(job.run())


def mlp(source: Source) -> Findings:
    model = th.MLPClassifier((256, 128), batch_size=128, max_iter=10, tol=None, random_state=0)
    score = accuracy(model, fashion_mnist(FASHION_ROWS)(source))
    yield f"accuracy {score:.4f}", score >= 0.88


def vgg(source: Source) -> Findings:
    layers = [*conv_block(16), *conv_block(32), nn.Flatten()]
    model = nn.NetClassifier(layers, **annealed(4, 64, 3e-3))
    score = accuracy(model, fashion_mnist(FASHION_ROWS, (28, 28, 1))(source))
    yield f"accuracy {score:.4f}", score >= 0.91


def against_scikit_learn(problem: Problem, ours, theirs) -> Findings:
    """Default settings. Each seed draws both the held-out fifth and the initial weights."""
    scores = []
    for seed in SEEDS:
        X, X_test, y, y_test = train_test_split(
            problem.X, problem.y, test_size=0.2, random_state=seed
        )
        peer = make_pipeline(StandardScaler(), theirs(random_state=seed))
        if not problem.is_classification:
            peer = TransformedTargetRegressor(peer, transformer=StandardScaler())
        models = ours(random_state=seed), peer
        scores.append([model.fit(X, y).score(X_test, y_test) for model in models])
    for_us, for_them = np.transpose(scores)
    lead = for_us - for_them
    figures = (
        f"{for_us.mean():.4f}, scikit-learn {for_them.mean():.4f}, lead {lead.mean():.4f} "
        f"± {stats.sem(lead):.4f}, no worse on {np.sum(lead >= 0)} of {len(lead)} seeds"
    )
    yield figures, lead.mean() >= 0


def california(source: Source) -> Findings:
    problem = real("california_housing.csv.gz", target="medianHouseValue")(source)
    return against_scikit_learn(problem, th.MLPRegressor, neural_network.MLPRegressor)


def spambase(source: Source) -> Findings:
    problem = real("spambase.csv.gz", target="spam", classify=True)(source)
    return against_scikit_learn(problem, th.MLPClassifier, neural_network.MLPClassifier)


def forecast(file: Path, columns: tuple[int, ...], steps: int) -> Findings:
    """Predicts the first of `columns` one step ahead, over the last 30% of the series."""
    series = np.loadtxt(file, np.float32, delimiter=",", skiprows=1, usecols=columns, ndmin=2)
    split = int(0.7 * len(series))
    series = StandardScaler().fit(series[:split]).transform(series)  # For torch's sake.
    X = sliding_window_view(series[:-1], steps, axis=0).transpose(0, 2, 1).copy()
    y, rows = series[steps:, 0].copy(), split - steps
    problem = Problem(X[:rows], y[:rows], X_test=X[rows:], y_test=y[rows:])
    problem = replace(problem, widths=np.array([32]), batch_size=32, epochs=20)
    ours, torchs = (r2_score(y[rows:], answer) for answer in ours_and_torchs("lstm", problem))
    last = r2_score(y[rows:], X[rows:, -1, 0])
    figures = f"R² {ours:.4f}, torch {torchs:.4f}, last value {last:.4f}"
    yield figures, ours > max(last, (1 - LEVEL) * torchs)


def sunspots(source: Source) -> Findings:
    return forecast(source.real_data / "real" / "sunspots_monthly.csv.gz", (1,), steps=24)


def nyse(source: Source) -> Findings:
    return forecast(source.real_data / "real" / "nyse.csv.gz", (3, 2, 4), steps=5)


def vae(source: Source) -> Findings:
    problem = fashion_mnist(20_000)(source)
    problem = replace(problem, widths=np.array([256, 16]), batch_size=128, epochs=5)
    ours, torchs = ours_and_torchs("vae", problem)
    yield f"ELBO {ours:.1f}, torch {torchs:.1f}", ours >= torchs - LEVEL * abs(torchs)


def conditional_vae(source: Source) -> Findings:
    """The judge learns from other images than the generator does."""
    digits, fashion = load_digits(), fashion_mnist(40_000)(source)
    for name, X, y, epochs, batch_size in [
        ("digits", digits.data / 16, digits.target, 100, 32),
        ("Fashion-MNIST", fashion.X, fashion.y, 10, 128),
    ]:
        X, X_judge, y, y_judge = train_test_split(X, y, test_size=0.5, random_state=0)
        generator = nn.ConditionalVAE(8, (256,), **annealed(epochs, batch_size)).fit(X, y)
        judge = th.MLPClassifier((256,), **annealed(epochs, batch_size)).fit(X_judge, y_judge)
        asked = np.arange(2000) % 10
        drawn, genuine = judge.score(generator.sample(asked), asked), judge.score(X, y)
        yield f"{name}: recognised {drawn:.4f}, real images {genuine:.4f}", drawn >= 0.85


def augmentation(source: Source) -> Findings:
    """Trains on upright digits, and tests on digits turned by up to 40 degrees."""
    digits = load_digits()
    images = ndimage.zoom(digits.images, (1, 2, 2), order=1)[..., None]
    X, X_test, y, y_test = train_test_split(images, digits.target, random_state=0)
    angles = source.generator().uniform(-40, 40, len(X_test))
    turned = [
        ndimage.rotate(image, angle, reshape=False, order=1)
        for image, angle in zip(X_test, angles, strict=True)
    ]
    problem = Problem(X, y, X_test=np.array(turned), y_test=y_test)
    layers = [*conv_block(16), nn.Flatten()]
    plain, augmented = (
        accuracy(nn.NetClassifier(first + layers, **annealed(15, 32, 3e-3)), problem)
        for first in ([], [nn.RandomRotation(40)])
    )
    yield f"accuracy {augmented:.4f}, without augmentation {plain:.4f}", augmented > plain + LEVEL


MEASUREMENTS: dict[str, Callable[[Source], Findings]] = {
    measure.__name__: measure
    for measure in (
        *(mlp, california, spambase),
        *(vgg, sunspots, nyse, vae, conditional_vae, augmentation),
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.quality", description=__doc__)
    add, root = parser.add_argument, Path(__file__).resolve().parents[2]
    add("names", nargs="*", help=f"any of {', '.join(MEASUREMENTS)} (default: all)")
    add("--data", type=Path, default=root / "shared" / "data", help="holds real/")
    add("--fashion-mnist", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    args = parser.parse_args()
    if unknown := set(args.names) - set(MEASUREMENTS):
        parser.error(f"unknown measurements: {', '.join(sorted(unknown))}")

    warnings.simplefilter("ignore", ConvergenceWarning)
    source, missed = Source(0, 1.0, args.data, args.fashion_mnist), False
    for name in args.names or MEASUREMENTS:
        for figures, met in MEASUREMENTS[name](source):
            print(f"{name:16}{'met' if met else 'MISSED':8}{figures}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
