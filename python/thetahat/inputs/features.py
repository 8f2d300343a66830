"""What a model remembers of its training columns, to read later data in the same way."""

from typing import NamedTuple

from thetahat._types import Data
from thetahat.inputs.arrays import Matrix, read_matrix


class Features(NamedTuple):
    """The columns of X. `names` is None unless they came from a data frame."""

    columns: int
    names: tuple[str, ...] | None = None

    @classmethod
    def learn(cls, X: Data) -> tuple["Features", Matrix]:
        matrix = read_matrix(X)
        return cls(matrix.shape[1]), matrix

    def read(self, X: Data, reader: object) -> Matrix:
        """New data with these columns, for the estimator `reader`."""
        matrix = read_matrix(X)
        if matrix.shape[1] != self.columns:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but {type(reader).__name__} is expecting "
                f"{self.columns} features as input."
            )
        return matrix

    def encoded_names(self) -> list[str]:
        """A name for each column of the matrix that the kernels see."""
        return list(self.names or (f"x{j}" for j in range(self.columns)))
