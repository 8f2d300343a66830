"""Starts, pauses and stops the contestants' processes, and reads their peak memory."""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BENCH = Path(__file__).parent
THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
SETUP_SECONDS = 180.0  # For imports, loading and compilation.


class DidNotFinish(Exception):
    """`status` is "missing", "failed" or "overtime"."""

    def __init__(self, status: str, reason: str = "") -> None:
        super().__init__(reason)
        self.status = status


class Worker:
    """A process that speaks the protocol of bench.worker."""

    def __init__(self, command: list[str], threads: int) -> None:
        limits = {f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES}
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                cwd=BENCH.parent,
                env=os.environ | limits,
                process_group=0,  # Signals then reach its own children too.
            )
        except FileNotFoundError as error:
            raise DidNotFinish("missing", str(error)) from None
        self._proc = Path("/proc", str(self._process.pid))
        self._replies: queue.Queue[str] = queue.Queue()
        self._chatter: deque[str] = deque(maxlen=20)
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, *request: object, seconds: float = SETUP_SECONDS) -> str:
        with suppress(BrokenPipeError):  # The listener reports the death.
            print(*request, sep="\t", file=self._process.stdin, flush=True)
        try:
            status, _, value = self._replies.get(timeout=seconds).partition(" ")
        except queue.Empty:
            self.kill()
            raise DidNotFinish("overtime" if request[0] == "run" else "failed", "hung") from None
        if status == "ok":
            return value
        if status != "overtime":
            self.kill()
        raise DidNotFinish(status, "".join(self._chatter) + value)

    def reset_peak_memory(self) -> None:
        with suppress(OSError):
            (self._proc / "clear_refs").write_text("5")

    def peak_memory(self) -> int | None:
        """Peak resident bytes since the last reset, where the system tells (Linux)."""
        with suppress(OSError, IndexError):
            return 1024 * int((self._proc / "status").read_text().split("VmHWM:")[1].split()[0])
        return None

    def signal(self, number: int) -> None:
        if self.is_alive:
            os.killpg(self._process.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self._process.wait()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            if line.startswith("@"):
                self._replies.put(line[1:].strip())
            elif line.strip():
                self._chatter.append(line)
        self._replies.put("failed the process ended")


class Workers:
    """One process per library, kept between rows so that imports and JIT are paid for once."""

    def __init__(self, threads: int, adelie_python: str) -> None:
        self.threads = threads
        self.versions: dict[str, str] = {}
        self._adelie_python = adelie_python
        self._workers: dict[str, Worker] = {}

    @contextmanager
    def turn(self, library: str) -> Iterator[Worker]:
        """Outside its turn a process is suspended, so that its idle threads cannot spin."""
        worker = self._workers.get(library)
        if worker is None or not worker.is_alive:
            worker = self._workers[library] = Worker(self._command(library), self.threads)
            self.versions[library] = worker.ask("version")
        worker.signal(signal.SIGCONT)
        try:
            yield worker
        finally:
            worker.signal(signal.SIGSTOP)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.kill()

    def _command(self, library: str) -> list[str]:
        if library == "glmnet":
            return ["Rscript", str(BENCH / "adapters" / "glmnet.R"), str(self.threads)]
        python = self._adelie_python if library == "adelie" else sys.executable
        return [python, "-m", "bench.worker", library, str(self.threads)]
