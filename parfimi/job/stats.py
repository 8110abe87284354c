"""What `--stats` records."""

import resource
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from parfimi.cluster.team import Team


def peak_memory() -> int:
    """Bytes that this process has held at most."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


class Stats:
    def __init__(self, team: Team) -> None:
        self.job: dict[str, Any] = dict.fromkeys(("counter", "sampler", "scheduler"))
        """Facts about the whole job, as rank 0 knows them."""
        self.job.update(db_sample=0, itemset_sample=0, classes=0, replication=1.0)
        self.own: dict[str, Any] = {"estimated_share": 1 / team.size, "itemsets": 0}
        """Facts about this rank."""
        self._team = team
        self._steps: dict[str, Counter[str]] = {}
        self._began = time.perf_counter()

    @contextmanager
    def measure(self, step: str) -> Iterator[None]:
        """Add the body's costs to a step's. Steps do not nest."""
        before = self._meters()
        costs = self._steps.setdefault(step, Counter({"start": before["wall"]}))
        yield
        costs.update({meter: value - before[meter] for meter, value in self._meters().items()})

    def gather(self) -> dict[str, Any]:
        """The whole record, on rank 0. Collective."""
        steps = {step: dict(costs) for step, costs in self._steps.items()}
        ranks = self._team.gather({**self.own, "peak_memory": peak_memory(), "steps": steps})
        return {**self.job, "ranks": ranks}

    def _meters(self) -> dict[str, Any]:
        return {
            "wall": time.perf_counter() - self._began,
            "cpu": time.process_time(),
            "bytes_sent": self._team.bytes_sent,
            "bytes_received": self._team.bytes_received,
        }
