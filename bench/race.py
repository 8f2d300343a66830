"""Runs one row: tunes each peer, times every contestant and scores the answers."""

import sys
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cache import Cache
from bench.libraries import LIBRARIES, THETAHAT, library_of, solver_of
from bench.problem import Problem
from bench.processes import DidNotFinish, Worker, Workers
from bench.results import Result, Run, fastest_peer
from bench.rows import Row
from bench.tasks import Task

HOPELESS_SLOWDOWN = 3.0
SHORTEST_LIMIT = 1.0  # Stopping a peer sooner saves less than restarting it costs.
GRACE_SECONDS = 0.3  # For a process to report on its own before it is killed.


@dataclass(frozen=True)
class Rules:
    order: str
    limit: float
    only: list[str]  # Libraries or contestants; empty for all.
    with_defaults: bool

    def admits(self, contestant: str) -> bool:
        return not self.only or contestant in self.only or library_of(contestant) in self.only


def repeats_after(seconds: float) -> int:
    """Four more runs, or a tenth of a second's worth if that is more, within about a second."""
    return min(int(1 / seconds), max(4, int(0.1 / seconds)))


class Race:
    def __init__(
        self, row: Row, problem: Problem, folder: Path, workers: Workers, cache: Cache, rules: Rules
    ) -> None:
        self.row = row
        self.problem = problem
        self.folder = folder
        self.workers = workers
        self.cache = cache
        self.rules = rules
        self.runs: dict[str, Run] = {}
        self._objectives: list[tuple[Run, np.ndarray]] = []
        self._tuning_task = row.task.tuned_on or row.task

    def run(self) -> Result:
        self.problem.save(self.folder)
        peers = self.row.peers.split()
        entrants = [peer for peer in peers if self.rules.admits(peer)]
        self.runs = {
            peer: run
            for peer, run in self.cache.runs.items()
            if peer in peers and peer not in entrants
        }
        if self.row.task.iterative and not self.cache.has_reference:
            self._find_reference(peers)
        if self.rules.admits(THETAHAT):
            self.runs[THETAHAT] = self._attempt(THETAHAT, limit=self.rules.limit)
        for peer in entrants:
            tuned = self._tuned(peer) if self.row.task.iterative else self._attempt(peer)
            self.runs[peer] = self.cache.runs[peer] = tuned
        defaults = self._on_defaults(entrants) if self.rules.with_defaults else {}
        self.cache.save()
        shown = self.problem.X_test if "predict" in self.row.task.name else self.problem.X
        return Result(shown.shape, self.runs, defaults)

    def _find_reference(self, peers: list[str]) -> None:
        """A peer at its tightest tolerance, so that thetahat is never its own judge."""
        for peer in peers:
            tightest = LIBRARIES[library_of(peer)].tolerances[-1]
            run = self._attempt(peer, tightest, self._tuning_task, self.rules.limit, repeat=False)
            if run.status == "ok":
                self.cache.has_reference = True
                return

    def _tuned(self, peer: str) -> Run:
        """The peer's run at the loosest tolerance that is accurate enough."""
        if peer in self.cache.tolerances:
            run = self._attempt(peer, self.cache.tolerances[peer])
            if run.counts or run.status != "ok" or run.tolerance == self._ladder(peer)[-1]:
                return run
        run = self._search_tolerance(peer)
        if run.status in ("missing", "failed"):
            return run
        self.cache.tolerances[peer] = run.tolerance
        needs_timing = self.row.task.tuned_on or (run.counts and repeats_after(run.seconds))
        return self._attempt(peer, run.tolerance) if needs_timing and run.status == "ok" else run

    def _search_tolerance(self, peer: str) -> Run:
        trials: dict[float, Run] = {}

        def is_tight_enough(tolerance: float) -> bool:
            run = trials[tolerance] = self._attempt(
                peer, tolerance, self._tuning_task, repeat=False
            )
            return run.counts or run.status != "ok"  # Tightening never cures a late run.

        ladder = self._ladder(peer)
        rung = bisect_left(ladder, True, key=is_tight_enough)
        return trials[ladder[min(rung, len(ladder) - 1)]]

    @staticmethod
    def _ladder(peer: str) -> tuple[float, ...]:
        return LIBRARIES[library_of(peer)].tolerances

    def _on_defaults(self, peers: list[str]) -> dict[str, Run]:
        """Each library with no solver or tolerance given, where that differs from its entry."""
        tuned = [peer for peer in peers if self.row.task.iterative or solver_of(peer)]
        libraries = dict.fromkeys(map(library_of, tuned))
        return {library: self._attempt(library) for library in libraries}

    def _peer_limit(self) -> float:
        leader = fastest_peer(self.runs)
        if leader is None:
            return self.rules.limit
        hopeless = max(SHORTEST_LIMIT, HOPELESS_SLOWDOWN * self.runs[leader].seconds)
        return min(self.rules.limit, hopeless)

    def _attempt(
        self,
        contestant: str,
        tolerance: float | None = None,
        task: Task | None = None,
        limit: float | None = None,
        *,
        repeat: bool = True,
    ) -> Run:
        task, limit = task or self.row.task, limit or self._peer_limit()
        run = Run("ok", tolerance=tolerance)
        answer_file = self.folder / "answer.bin"
        settings = (task.name, solver_of(contestant), tolerance or "", self.rules.order)
        try:
            with self.workers.turn(library_of(contestant)) as worker:
                worker.ask("prepare", self.folder, *settings)
                run.seconds, run.memory = _first_run(worker, limit)
                worker.ask("save", answer_file)
                if repeat and (repeats := repeats_after(run.seconds)):
                    run.seconds = min(run.seconds, float(worker.ask("run", repeats, limit * 10)))
            self._score(run, task, np.fromfile(answer_file))
        except (DidNotFinish, ValueError) as error:
            status = error.status if isinstance(error, DidNotFinish) else "failed"
            if status == "failed":
                print(f"{contestant} failed on {self.row.name}:\n{error}", file=sys.stderr)
            return Run(status, limit if status == "overtime" else None, tolerance=tolerance)
        return run

    def _score(self, run: Run, task: Task, answer: np.ndarray) -> None:
        if not np.isfinite(answer).all():
            raise ValueError("the answer is not finite")
        scores = task.score(self.problem, answer)
        if task.quality:
            run.quality = -scores.item()
        elif scores.size:
            if np.isnan(scores).any():
                run.choice = int(np.nanargmin(scores)) + 1
            self._objectives.append((run, scores))
            self.cache.best = np.fmin(self.cache.best, scores)
            # A better objective changes the error of the earlier runs too.
            for scored, objectives in self._objectives:
                scored.error = float(np.nanmax(objectives / self.cache.best - 1))


def _first_run(worker: Worker, limit: float) -> tuple[float, int | None]:
    """Seconds, and the peak bytes beyond what the process held with its input loaded."""
    worker.reset_peak_memory()
    before = worker.peak_memory()
    seconds = float(worker.ask("run", 1, limit, seconds=limit + GRACE_SECONDS))
    after = worker.peak_memory()
    return seconds, max(0, after - before) if before and after else None
