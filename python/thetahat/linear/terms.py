"""The monomials of a polynomial in several inputs."""

import math
from collections import Counter, defaultdict
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import sparse

from thetahat import _checks, _native
from thetahat._types import Floats
from thetahat.inputs import Matrix

MAX_DEGREE = 50
MAX_TERMS = 10_000


def term_count(inputs: int, degree: int) -> int:
    return math.comb(inputs + degree, degree) - 1


class Terms(NamedTuple):
    """All products of up to `degree` standardised inputs, by rising degree."""

    degree: int
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, data: _native.Dataset, degree: int) -> "Terms":
        count = term_count(data.features, _checks.integer("degree", degree, 1, MAX_DEGREE))
        if count > MAX_TERMS:
            raise ValueError(
                f"Degree {degree} in {data.features} inputs has {count:,} terms, and the limit is "
                f"{MAX_TERMS:,}. Use a lower degree or fewer inputs."
            )
        mean, variance = data.mean_and_variance()
        # An infinite scale makes a constant input exactly zero.
        return cls(int(degree), mean, np.where(variance > 0, np.sqrt(variance), np.inf))

    def factors(self) -> list[tuple[int, ...]]:
        """The inputs that each term multiplies."""
        inputs, degrees = range(len(self.centre)), range(1, self.degree + 1)
        return [term for d in degrees for term in combinations_with_replacement(inputs, d)]

    def design(self, inputs: Matrix) -> _native.Design:
        return _native.polynomial_design(inputs, self.centre, self.scale, self.degree)

    def names(self, inputs: list[str]) -> list[str]:
        """Such as "age^2 height"."""
        return [
            " ".join(inputs[j] + f"^{power}" * (power > 1) for j, power in Counter(term).items())
            for term in self.factors()
        ]

    def to_raw_units(self) -> sparse.csr_array:
        """The matrix from an intercept and coefficients to those of the raw inputs' powers."""
        slopes, offsets = (1 / self.scale).tolist(), (-self.centre / self.scale).tolist()
        expansions: dict[tuple[int, ...], dict[tuple[int, ...], float]] = {(): {(): 1.0}}
        for term in self.factors():
            last = term[-1]
            expansion = expansions[term] = defaultdict(float)
            for monomial, value in expansions[term[:-1]].items():
                expansion[monomial] += value * offsets[last]
                expansion[(*monomial, last)] += value * slopes[last]
        position = {term: k for k, term in enumerate(expansions)}
        entries = [
            (value, position[monomial], position[term])
            for term, expansion in expansions.items()
            for monomial, value in expansion.items()
        ]
        values, rows, columns = zip(*entries, strict=True)
        return sparse.csr_array((values, (rows, columns)), shape=(len(position), len(position)))
