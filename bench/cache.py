"""What is costly to find and can be kept between runs, outside version control."""

import zlib
from pathlib import Path

import numpy as np

from bench.problem import Problem
from bench.results import Run, read_json, runs_from_json, write_json


class Cache:
    """The best objectives, the peers' tolerances and their latest runs on one problem."""

    def __init__(self, folder: Path, row: str, problem: Problem, seed: int, threads: int) -> None:
        shape = "x".join(map(str, problem.X.shape))
        # The checksum retires an entry when a row's definition changes.
        definition = np.concatenate([problem.y, problem.alphas, [problem.l1_ratio]])
        checksum = zlib.crc32(definition.astype(np.float32).tobytes())
        self._file = folder / f"{row}-{shape}-seed{seed}-{checksum:08x}.json"
        self._stored = read_json(self._file)
        self._runs_key = f"runs on {threads} threads"
        self.best = np.array(self._stored.get("best", [np.nan] * len(problem.alphas)))
        self.has_reference: bool = self._stored.get("has_reference", False)
        self.tolerances: dict[str, float] = self._stored.get("tolerances", {})
        self.runs: dict[str, Run] = runs_from_json(self._stored.get(self._runs_key, {}))

    def save(self) -> None:
        current = {
            "best": self.best.tolist(),
            "has_reference": self.has_reference,
            "tolerances": self.tolerances,
            self._runs_key: self.runs,
        }
        write_json(self._file, self._stored | current)
