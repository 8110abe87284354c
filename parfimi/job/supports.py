"""The counts of subsets, wherever they were mined, or if they were not.

Work on subsets runs as *walks*: generators that search this rank's table, and yield the sets that
it lacks. All ranks' questions are answered together between rounds: by the rank that owns a set's
hash, or else from rows. Itemsets and rows are copied to every rank where that fits and pays: a
question costs several times as much as a look-up at home.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from parfimi.job.context import Job
from parfimi.model.ragged import Ragged
from parfimi.rules.moves import Asking
from parfimi.rules.table import SupportTable, distinct, partition, table_bytes

ROUND_SECONDS = 0.5
MEMORY_PARTS = 8
"""Copied itemsets, copied rows, bitmaps and remembered answers may each take one such part."""
_SETS_PER_QUESTION = 1.5
"""Copying this many itemsets to a rank takes about as long as asking for one."""
_SETS_PER_ROUND = 100_000
_WALKS_PER_THREAD = 8

Runner = Callable[[Callable[[], Any]], Any]
"""Calls a function that makes no collective call, on all ranks together."""


def call(work: Callable[[], Any]) -> Any:
    return work()


def fits_everywhere(own_bytes: int, job: Job) -> bool:
    """Whether every rank has room for all ranks' shares. Collective."""
    sizes, memories = zip(*job.team.allgather((own_bytes, job.memory)), strict=True)
    return job.team.size == 1 or sum(sizes) <= min(memories) // MEMORY_PARTS


class Supports:
    """Every method is collective."""

    def __init__(
        self,
        sets: Ragged,
        counts: np.ndarray,
        job: Job,
        recount: Callable[[Ragged], np.ndarray] | None = None,
        depth: int | None = 1,
    ) -> None:
        """`recount` answers, collectively, for sets that no rank has. Without it they count 0.

        Walks will look up subsets that lack up to `depth` items, if that is bounded.
        """
        self._job, self._recount, team = job, recount, job.team
        self._owned: SupportTable | None = None
        if _copying_pays(sets, depth, job):
            self.table = _joined(team.allgather((sets, counts)))
        else:
            parts = [(sets.take(part), counts[part]) for part in partition(sets, team.size)]
            self._owned = _joined(team.alltoall(parts))
            self.table = SupportTable(Ragged.concatenate([]), np.empty(0, np.uint32))

    def rounds(
        self, walks: Iterable[Asking[None]], run: Runner = call, settle: bool = False
    ) -> Iterator[bool]:
        """Run this rank's walks on its threads, and yield about twice a second and at the end.

        It yields whether no walk is half done on any rank. With `settle`, walks that have begun
        are finished first where that is soon, so that this is mostly so.
        """
        pool, began, settling = _Pool(walks, self._job), time.monotonic(), False
        while True:
            run(partial(pool.advance, began + ROUND_SECONDS, not settling))
            late = time.monotonic() >= began + ROUND_SECONDS
            state = [len(pool.waiting), len(pool.ready), not pool.exhausted, late]
            asking, paused, unstarted, late = self._job.team.sum(np.array(state, np.int64))
            if asking:
                pool.resume(self._answer(Ragged.concatenate([sets for _, sets in pool.waiting])))
            settled = not (asking or paused)
            if late or (settled and (settling or not unstarted)):
                yield settled
                if settled and not unstarted:
                    return
                began, settling = time.monotonic(), settle and not settled

    def _answer(self, asked: Ragged) -> np.ndarray:
        sets, positions = distinct(asked)
        counts = self._ask_owners(sets)
        if self._recount:
            unknown = np.flatnonzero(counts == 0)
            counts[unknown] = self._recount(sets.take(unknown))
            self.table.remember(sets, counts, self._job.memory // MEMORY_PARTS)
        return counts[positions]

    def _ask_owners(self, sets: Ragged) -> np.ndarray:
        counts, team, owned = np.zeros(len(sets), np.uint32), self._job.team, self._owned
        if owned:
            parts = partition(sets, team.size)
            questions = team.alltoall([sets.take(part) for part in parts])
            answers = self._job.threads.map(lambda _, asked: owned.counts_of(asked), questions)
            counts[np.concatenate(parts)] = np.concatenate(team.alltoall(answers))
        return counts


def _copying_pays(sets: Ragged, depth: int | None, job: Job) -> bool:
    """A rank's questions get fewer with more ranks, but the itemsets to copy do not."""
    count, items = job.team.sum(np.array([len(sets), len(sets.items)])).tolist()
    questions = items * (depth or math.inf) / job.team.size if items else 0
    fits = fits_everywhere(table_bytes(len(sets), len(sets.items)), job)
    return fits and count <= questions * _SETS_PER_QUESTION + _SETS_PER_ROUND


def _joined(shares: list[tuple[Ragged, np.ndarray]]) -> SupportTable:
    sets, counts = zip(*shares, strict=True)
    return SupportTable(Ragged.concatenate(sets), np.concatenate(counts))


class _Pool:
    """One rank's walks. Few are begun at a time, which bounds their memory."""

    def __init__(self, walks: Iterable[Asking[None]], job: Job) -> None:
        self.ready: list[tuple[Asking[None], Any]] = []
        self.waiting: list[tuple[Asking[None], Ragged]] = []
        self.exhausted = False
        self._unstarted, self._threads, self._lock = iter(walks), job.threads, threading.Lock()

    def advance(self, deadline: float, may_begin: bool) -> None:
        """Go on until the deadline, or until every walk waits for an answer."""

        def work(thread: int, cancelled: threading.Event) -> None:
            while not cancelled.is_set() and (task := self._draw(may_begin)):
                self._step(*task)
                if time.monotonic() >= deadline:
                    return

        self._threads.run(work)

    def resume(self, counts: np.ndarray) -> None:
        for walk, sets in self.waiting:
            self.ready.append((walk, counts[: len(sets)]))
            counts = counts[len(sets) :]
        self.waiting.clear()

    def _draw(self, may_begin: bool) -> tuple[Asking[None], Any] | None:
        with self._lock:
            if self.ready:
                return self.ready.pop()
            if not may_begin or len(self.waiting) >= _WALKS_PER_THREAD * self._threads.count:
                return None
            walk = next(self._unstarted, None)
            self.exhausted = walk is None
            return None if walk is None else (walk, None)

    def _step(self, walk: Asking[None], answer: Any) -> None:
        try:
            question = walk.send(answer)
        except StopIteration:
            return
        with self._lock:
            if question is None:
                self.ready.append((walk, None))
            else:
                self.waiting.append((walk, question))
