"""Running a process under a time cap. A child's peak memory starts at its parent's, so the
benchmark's own process imports nothing large."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import NamedTuple

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Process(NamedTuple):
    seconds: float
    peak_memory: int
    status: int
    printed: str

    @property
    def capped(self) -> bool:
        return self.status == -signal.SIGALRM


def enough_runs(times: list[float]) -> bool:
    """Every miner's time is its best of up to five runs, begun within a second."""
    return len(times) >= 5 or sum(times) > 1


def run(command: list[str], cores: set[int], cap: float | None, given: bytes = b"") -> Process:
    settings = {**os.environ, **dict.fromkeys(_THREAD_SETTINGS, str(len(cores)))}
    own_cores = os.sched_getaffinity(0)
    with (
        tempfile.TemporaryFile("w+", errors="replace") as printed,
        tempfile.TemporaryFile() as task,
    ):
        task.write(given)
        task.seek(0)
        os.sched_setaffinity(0, cores)
        began = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=task, stdout=printed, stderr=printed, env=settings, process_group=0
        )
        alarm = threading.Timer(cap or threading.TIMEOUT_MAX, os.kill, (child.pid, signal.SIGALRM))
        alarm.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
        finally:
            alarm.cancel()
            os.sched_setaffinity(0, own_cores)
            with suppress(ProcessLookupError):  # Spark's JVM outlives a worker that was stopped.
                os.killpg(child.pid, signal.SIGKILL)
        child.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        return Process(seconds, 1024 * usage.ru_maxrss, child.returncode, printed.read())
