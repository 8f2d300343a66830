"""One Python library's process: `python -m bench.worker LIBRARY THREADS`.

It answers tab-separated requests on stdin; adapters/glmnet.R answers the same ones.

    version
    prepare FOLDER TASK SOLVER TOLERANCE ORDER    load, convert and warm up
    run REPEATS LIMIT                             reply with the best time in seconds
    save FILE                                     write the last answer as raw float64

A reply is a line "@ok VALUE" or "@STATUS REASON". Whatever else a library prints is not a reply.
"""

import ctypes
import gc
import importlib
import signal
import sys
import time
import traceback
import warnings
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.adapters import Job, Options
from bench.libraries import SERIAL
from bench.problem import Problem


class Overtime(BaseException):
    """Not an Exception, so that no library swallows it."""


class Contestant:
    def __init__(self, library: str, threads: int) -> None:
        self.adapter = importlib.import_module(f"bench.adapters.{library}")
        self.threads = threads

    def version(self) -> str:
        try:
            return metadata.version(self.adapter.DISTRIBUTION)
        except metadata.PackageNotFoundError:
            return "from source"

    def prepare(self, folder: str, task: str, solver: str, tolerance: str, order: str) -> None:
        threadpool_limits(1 if solver.endswith(SERIAL) else self.threads, user_api="blas")
        solver = solver.removesuffix(SERIAL)
        options = Options(solver, float(tolerance) if tolerance else None, order, self.threads)
        problem = Problem.load(Path(folder))
        make_job = getattr(self.adapter, task)
        if getattr(self.adapter, "NEEDS_WARM_UP", True):
            make_job(problem.miniature(), options).run()
        self.job: Job = make_job(problem, options)
        self.outcome = None
        del problem
        release_free_memory()

    def run(self, repeats: str, limit: str) -> float:
        return min(self._time_once(float(limit)) for _ in range(int(repeats)))

    def save(self, file: str) -> None:
        np.asarray(self.job.answer(self.outcome), dtype=np.float64).tofile(file)

    def _time_once(self, limit: float) -> float:
        # A late process is normally killed, but one that has compiled code is worth keeping.
        interrupt = getattr(self.adapter, "SLOW_TO_START", False)
        run, self.outcome = self.job.run, None
        try:
            if interrupt:
                signal.setitimer(signal.ITIMER_REAL, limit)
            start = time.perf_counter()
            self.outcome = run()
            return time.perf_counter() - start
        except SystemError as error:  # Numba wraps what a signal handler raises.
            raise (Overtime if time.perf_counter() - start >= limit else error) from None
        finally:
            if interrupt:
                signal.setitimer(signal.ITIMER_REAL, 0)


def release_free_memory() -> None:
    """Pages that the allocator kept would hide the next run's peak."""
    gc.collect()
    with suppress(AttributeError):  # Only glibc has it.
        ctypes.CDLL(None).malloc_trim(0)


def raise_overtime(*_: object) -> None:
    raise Overtime


def serve(library: str, threads: int) -> None:
    warnings.simplefilter("ignore")  # Loose tolerances and short training are deliberate.
    signal.signal(signal.SIGALRM, raise_overtime)
    try:
        contestant = Contestant(library, threads)
    except ModuleNotFoundError as error:
        print(f"@missing {error}", flush=True)
        return
    for line in sys.stdin:
        request, *arguments = line.rstrip("\n").split("\t")
        try:
            reply = f"@ok {getattr(contestant, request)(*arguments)}"
        except Overtime:
            reply = "@overtime"
        except Exception as error:
            traceback.print_exc()
            reply = f"@failed {type(error).__name__}"
        print(f"\n{reply}", flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
