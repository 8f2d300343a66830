"""The data and settings of one race, and their passage between processes as .npy files."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

Matrix = Any  # A NumPy array or a SciPy sparse matrix.

CSC_PARTS = ("data", "indices", "indptr")


def _empty() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True)
class Problem:
    """What every contestant of a row is given.

    A linear model minimises mean loss + alpha * (r |w|_1 + (1 - r) |w|^2 / 2), where the loss is
    half the squared error or the log loss and r is `l1_ratio`. Adapters convert from this form.
    """

    X: Matrix
    y: np.ndarray
    alphas: np.ndarray = field(default_factory=lambda: np.zeros(1))
    l1_ratio: float = 0.0
    folds: np.ndarray = field(default_factory=_empty)  # The fold that holds out each row, from 0.
    X_test: np.ndarray = field(default_factory=_empty)
    y_test: np.ndarray = field(default_factory=_empty)
    widths: np.ndarray = field(default_factory=_empty)  # Units or filters of a net's layers.
    batch_size: int = 0
    epochs: int = 0

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def is_classification(self) -> bool:
        return self.y.dtype.kind == "i"

    @property
    def n_outputs(self) -> int:
        """Width of a net's last layer."""
        return int(self.y.max()) + 1 if self.is_classification else 1

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(self.widths.tolist())

    @property
    def ridge_alphas(self) -> np.ndarray:
        """The penalties on the scale of a summed loss."""
        return self.alphas * self.n_rows

    @property
    def inverse_penalties(self) -> np.ndarray:
        """The penalties as logistic regression's C."""
        with np.errstate(divide="ignore"):
            return 1 / self.ridge_alphas

    def in_order(self, order: str) -> Matrix:
        """X stored by rows ("C", or CSR) or by columns ("F", or CSC)."""
        if sparse.issparse(self.X):
            return self.X.tocsr() if order == "C" else self.X.tocsc()
        return np.asarray(self.X, order=order)

    def miniature(self) -> Self:
        """A slice that takes the same code paths in next to no time, for warming up."""
        rows = slice(None, None, max(1, self.n_rows // 500))
        X = self.X[rows]
        if sparse.issparse(X):
            X = X[:, np.argsort(X.getnnz(axis=0))[-30:]].sorted_indices()
        elif not self.epochs:
            X = X[:, :30]
        return replace(
            self,
            X=X,
            y=self.y[rows].copy(),
            alphas=self.alphas[:: max(1, len(self.alphas) // 3)].copy(),
            folds=self.folds[rows],
            epochs=min(self.epochs, 1),
        )

    def save(self, folder: Path) -> None:
        arrays = dict(vars(self))
        if sparse.issparse(self.X):
            X = arrays.pop("X").tocsc()
            arrays |= {part: getattr(X, part) for part in CSC_PARTS}
            arrays["shape"] = np.array(X.shape, dtype=np.int32)
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = {file.stem: np.load(file) for file in folder.glob("*.npy")}
        if "X" not in arrays:
            parts = tuple(arrays.pop(part) for part in CSC_PARTS)
            arrays["X"] = sparse.csc_matrix(parts, shape=tuple(arrays.pop("shape")))
        return cls(**{name: a.item() if a.ndim == 0 else a for name, a in arrays.items()})
