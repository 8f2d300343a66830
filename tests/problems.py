"""Seeded problems and public data sets for the penalised models."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from tests.support import public_data, uneven_weights


def design(rows, features, density=1.0, seed=0):
    """Correlated columns of unequal spread. They are sparse if `density` is under 1."""
    random = np.random.default_rng(seed)
    X = random.normal(0.5, 1, (rows, features)) + 0.7 * random.normal(size=(rows, 1))
    X *= random.uniform(0.3, 3, features) * (random.random(X.shape) < density)
    return X if density == 1 else sparse.csr_array(X)


def signal(X, outputs, seed):
    """Noisy scores that depend on the first few columns."""
    random = np.random.default_rng(seed + 1)
    used = X[:, :12]
    scores = used @ random.normal(size=(used.shape[1], outputs))
    return 1.5 * (scores - scores.mean(axis=0)) / scores.std(axis=0) + random.gumbel(
        size=scores.shape
    )


def sparse_regression(rows, features, density=1.0, *, targets=None, seed=0):
    X = design(rows, features, density, seed)
    y = 3 + signal(X, targets or 1, seed)
    return X, y if targets else y[:, 0]


def classification(rows, features, density=1.0, *, classes=2, seed=0):
    X = design(rows, features, density, seed)
    return X, signal(X, classes, seed).argmax(axis=1)


def with_awkward_columns(X):
    """A duplicate, a negated duplicate, a sum, a constant and zeros replace the last columns."""
    dense = X.toarray() if sparse.issparse(X) else X.copy()
    first, second = dense[:, 0], dense[:, 1]
    dense[:, -5:] = np.c_[first, -second, first + second, np.full(len(dense), 0.5), 0 * first]
    return sparse.csr_array(dense) if sparse.issparse(X) else dense


def options_for(variant, rows, features):
    """The keyword arguments of a path function that a test's variant names."""
    factors = np.random.default_rng(0).uniform(0.5, 2, features)
    factors[[1, 4]] = 0
    options = {
        "weights": {"sample_weight": uneven_weights(rows)},
        "standardize": {"standardize": True},
        "factors": {"penalty_factor": factors},
        "no-intercept": {"fit_intercept": False},
        "positive": {"positive": True},
    }
    return {key: value for word in variant.split() for key, value in options.get(word, {}).items()}


def real_set(name):
    if name.endswith(".libsvm"):
        X, y = load_svmlight_file(public_data(f"real/{name}.gz"))
        return sparse.csr_array(X), y
    frame = pd.read_csv(public_data(f"real/{name}.gz"))
    target = "spam" if "spam" in frame else "y"
    X = frame.drop(columns=[target, "train", "test"], errors="ignore")
    return X.to_numpy(np.float64), frame[target].to_numpy()
