"""The libraries that take part. A contestant is "library" or "library/solver"."""

from dataclasses import dataclass

THETAHAT = "thetahat"

# After a solver's name, this gives it one BLAS thread. That is faster where the products are small
# or sparse, above all for L-BFGS, which alternates between NumPy's and SciPy's thread pools.
SERIAL = "-serial"


@dataclass(frozen=True)
class Library:
    title: str
    tolerances: tuple[float, ...] = ()  # From loosest to tightest.


def _decades(loosest: int, tightest: int) -> tuple[float, ...]:
    return tuple(float(f"1e{power}") for power in range(loosest, tightest - 1, -1))


LIBRARIES = {
    THETAHAT: Library("thetahat"),
    "sklearn": Library("scikit-learn", _decades(-1, -9)),
    "intelex": Library("scikit-learn-intelex", _decades(-2, -8)),
    "skglm": Library("skglm", _decades(-2, -8)),
    "celer": Library("celer", _decades(-2, -8)),
    "glum": Library("glum", _decades(-1, -7)),
    "glmnet": Library("glmnet", _decades(-6, -14)),
    "adelie": Library("adelie", _decades(-6, -14)),
    "statsmodels": Library("statsmodels", _decades(0, -6)),
    "torch": Library("torch"),
    "jax": Library("JAX"),
}


def library_of(contestant: str) -> str:
    return contestant.partition("/")[0]


def solver_of(contestant: str) -> str:
    return contestant.partition("/")[2]


def title_of(contestant: str) -> str:
    return f"{LIBRARIES[library_of(contestant)].title} {solver_of(contestant)}".strip()
