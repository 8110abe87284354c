"""One pass over the data into one table: on threads, on a node's ranks, and between nodes."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from parfimi.apriori.counters import Counter, Node, Plan, plan_counter
from parfimi.apriori.rows import Arena, Rows, Transactions
from parfimi.apriori.tally import KINDS, PARTITIONED, REPLICATED, Tally, claim, finish
from parfimi.cluster.node import shared_zeros
from parfimi.job.context import Job
from parfimi.job.stats import peak_memory
from parfimi.native.caches import caches
from parfimi.native.threads import Threads

PIECE = 1 << 21
"""Cells that a rank sends, and receives, in one round of summing."""


class Passes:
    """Runs a job's passes over its rows. Constructing it and counting are collective."""

    def __init__(self, job: Job) -> None:
        self.job, team, threads = job, job.team, job.threads.count
        self.arenas = [Arena() for _ in range(threads)]
        self._neighbours: dict[int, int] = dict(team.node.allgather((team.rank, threads)))
        """The threads of each rank on this node."""
        room = max(job.memory - peak_memory(), job.memory // 8)
        nodes = team.allgather(Node(sum(self._neighbours.values()), threads, caches(), room))
        workers, most_threads, all_caches, rooms = zip(*nodes, strict=True)
        self.node = Node(max(workers), max(most_threads), min(all_caches), min(rooms))
        """The tightest of all nodes, so that every rank plans alike."""
        self._node_has_ranks = any(node.workers > node.threads for node in nodes)
        self._largest = -1

    def each[Task, Result](
        self, work: Callable[[int, Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """`work(thread, task)` for each task, with progress."""
        finished = itertools.count(1)

        def run(thread: int, task: Task) -> Result:
            result = work(thread, task)
            self.job.progress.advance(next(finished) / len(tasks))
            return result

        return Threads(max(1, min(self.job.threads.count, len(tasks)))).map(run, tasks)

    def count(
        self,
        blocks: Sequence[Transactions],
        produce: Callable[[Rows, Tally], Any],
        cells: int,
        least: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells that `produce` names at least `least` times over all ranks, and how often."""
        plan = plan_counter(self.job.tuning.counter, cells, self.node)
        if cells > self._largest:
            self._largest, self.job.stats.job["counter"] = cells, KINDS[plan.kind]
        counter, sharers = self._counter(plan)
        first = sum(threads for rank, threads in sharers.items() if rank < self.job.team.rank)
        tallies = {0: counter.enlist(first)}
        if plan.kind == PARTITIONED:
            tallies.update((t, counter.enlist(first + t)) for t in range(1, len(self.arenas)))
            self.job.threads.run(lambda thread, _: claim(tallies[thread]))

        def count_block(thread: int, block: Transactions) -> None:
            if thread not in tallies:
                tallies[thread] = counter.enlist(first + thread)
            produce(Rows.of(block, self.arenas[thread]), tallies[thread])

        self.each(count_block, blocks)
        finishers = self.job.threads if plan.kind == PARTITIONED else Threads(1)
        finishers.map(lambda _, tally: finish(tally), tallies.values())
        self.job.team.barrier()
        return self._count_distribution(counter, list(sharers), least)

    def _counter(self, plan: Plan) -> tuple[Counter, dict[int, int]]:
        """A counter, and the threads of each rank that works on it."""
        team = self.job.team
        if plan.kind != REPLICATED and self._node_has_ranks:
            workers = sum(self._neighbours.values())
            common = shared_zeros(team, sum(plan.regions(workers).values()))
            if common is not None:
                return Counter(plan, workers, common), self._neighbours
        return Counter(plan, len(self.arenas)), {team.rank: len(self.arenas)}

    def _count_distribution(
        self, counter: Counter, sharers: list[int], least: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each rank sums and scans a share of the cells, piece by piece; all learn the outcome."""
        team, cells = self.job.team, counter.plan.cells
        share, step = -(-cells // team.size), max(1, PIECE // team.size)
        found = [(np.empty(0, np.int64), np.empty(0, np.uint32))]
        for offset in range(0, share, step):
            size = min(step, share - offset)
            pieces = [
                counter.counts(rank * share + offset, rank * share + offset + size)
                if team.rank == (rank if rank in sharers else sharers[rank % len(sharers)])
                else None
                for rank in range(team.size)
            ]
            if len(sharers) < team.size:
                pieces = team.alltoall(pieces)
            own, *others = (piece for piece in pieces if piece is not None)
            counts = sum(others, own)
            frequent = np.flatnonzero(counts >= least)
            found.append((frequent + (team.rank * share + offset), counts[frequent]))
        return _joined(team.allgather(_joined(found)))


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    cells, counts = zip(*parts, strict=True)
    return np.concatenate(cells), np.concatenate(counts)
