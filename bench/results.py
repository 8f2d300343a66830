"""What a race yields, the verdict on it, and its form as JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from bench.libraries import THETAHAT

OBJECTIVE_MARGIN = 1e-6
QUALITY_MARGIN = 0.03  # Relative. About what another seed does to a net after five epochs.


@dataclass
class Run:
    """One contestant on one setting."""

    status: str  # "ok", "overtime", "missing" or "failed"
    seconds: float | None = None  # For "overtime", the limit.
    memory: int | None = None  # Peak bytes beyond the input.
    tolerance: float | None = None
    error: float | None = None  # Worst relative excess over the best objective.
    quality: float | None = None
    choice: int | None = None  # The penalty that cross-validation chose, counted from 1.

    @property
    def counts(self) -> bool:
        """Whether it finished and, where there is an optimum, got close enough to it."""
        return self.status == "ok" and (self.error is None or self.error <= OBJECTIVE_MARGIN)


def fastest_peer(runs: dict[str, Run]) -> str | None:
    peers = [name for name, run in runs.items() if name != THETAHAT and run.counts]
    return min(peers, key=lambda name: runs[name].seconds or 0, default=None)


@dataclass
class Result:
    """One row's race. No runs means that its data is missing."""

    shape: tuple[int, ...] = ()
    runs: dict[str, Run] = field(default_factory=dict)  # By contestant.
    defaults: dict[str, Run] = field(default_factory=dict)  # By library.
    share_of_peak: float | None = None
    machine: str = ""
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def ours(self) -> Run:
        return self.runs.get(THETAHAT, Run("missing"))

    @property
    def ratio(self) -> float | None:
        peer = fastest_peer(self.runs)
        if peer is None or self.ours.status != "ok":
            return None
        return self.runs[peer].seconds / self.ours.seconds

    @property
    def is_accurate(self) -> bool:
        if self.ours.quality is None:
            return self.ours.counts
        best = max(run.quality for run in self.runs.values() if run.quality is not None)
        return self.ours.quality >= best - QUALITY_MARGIN * abs(best)

    def meets(self, target: float) -> bool:
        return self.is_accurate and (self.ratio or 0) >= target

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        runs = {key: runs_from_json(fields[key]) for key in ("runs", "defaults")}
        return cls(**fields | runs | {"shape": tuple(fields["shape"])})


def runs_from_json(runs: dict[str, Any]) -> dict[str, Run]:
    return {name: Run(**fields) for name, fields in runs.items()}


def read_json(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text()) if file.exists() else {}


def write_json(file: Path, content: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content, indent=1, default=asdict) + "\n")


def load_results(file: Path) -> dict[str, Result]:
    return {name: Result.from_json(fields) for name, fields in read_json(file).items()}
