"""Apriori's levels, by Count Distribution, up to the one where Eclat takes over."""

from typing import NamedTuple

import numpy as np

from parfimi.apriori.counters import most_cells
from parfimi.apriori.direct import pair_slices
from parfimi.apriori.handover import FEW_ITEMS, FIRST_SURVIVAL, Workload, measure, prefers_eclat
from parfimi.apriori.level import Level
from parfimi.apriori.pages import schedule
from parfimi.apriori.trie import Trie
from parfimi.apriori.trim import Trimming, bundles
from parfimi.job.context import Job
from parfimi.job.count_tables import Passes
from parfimi.job.recode import Recoded
from parfimi.model.errors import LimitError
from parfimi.model.query import Query

_JUDGES = {"closed": Level.closed, "maximal": Level.maximal}
"""The targets whose sets are known to be results only once the next level is counted."""
_CANDIDATE_BYTES, _CANDIDATE_ITEM_BYTES = 64, 16
"""The most that a candidate takes while its trie is built, and while it is judged."""
_MAX_CANDIDATE_ITEMS = 2**26
"""The trie's node numbers and slot offsets then fit 32 bits."""


class Levels(NamedTuple):
    sets: list[tuple[np.ndarray, np.ndarray]]
    """Finished results, the same on every rank: for each length, rows of codes and their counts."""
    next_length: int
    """Eclat reports the sets of at least this length. 0 if nothing is left."""


def count_levels(recoded: Recoded, query: Query, job: Job, stop_at: int | None = None) -> Levels:
    """Collective. It trims `recoded`'s rows to what sets of `next_length` and more need.

    `stop_at` forces `next_length`, to repeat the choice of an earlier run.
    """
    if stop_at is None:
        stop_at = _foregone_stop(recoded, query, job.tuning.algorithm)
    if stop_at == 1:
        return Levels([], 1)
    with job.step("count"):
        return _Apriori(recoded, query, job, stop_at).run()


def _foregone_stop(recoded: Recoded, query: Query, algorithm: str) -> int | None:
    """1 for no Apriori, 0 for nothing else, and None where each level decides."""
    if algorithm == "eclat" or query.top_k:
        return 1
    if algorithm == "apriori":
        return 0
    is_small = recoded.supports.sum() < FEW_ITEMS and query.longest > 2
    return 1 if is_small or query.target == "generators" else None


class _Apriori:
    def __init__(self, recoded: Recoded, query: Query, job: Job, stop_at: int | None) -> None:
        self.recoded, self.query, self.job, self.stop_at = recoded, query, job, stop_at
        self.passes = Passes(job)
        self.results: list[tuple[np.ndarray, np.ndarray]] = []
        self.items_left = float("inf")

    def run(self) -> Levels:
        judge, level = _JUDGES.get(self.query.target), self._items()
        while len(level) and level.length <= self.query.longest:
            next_length = level.length if judge else level.length + 1
            if not judge:
                self._report(level)
            if next_length > self.query.longest:
                break
            # Eclat, if it may yet take over, needs the rows of all sets that are not reported.
            self._trim(level, level.length + 1 if self.stop_at == 0 else next_length)
            longer = None if self._hands_over(level, next_length) else self._next_level(level)
            if longer is None:
                # Items alone are not worth reporting apart, unless an earlier run did so.
                is_untouched = level.length == 1 and self.stop_at is None
                return Levels([], 1) if is_untouched else Levels(self.results, next_length)
            if judge:
                self._report(judge(level, longer))
            level = longer.generators(level) if self.query.target == "generators" else longer
        self.recoded.release()
        return Levels(self.results, 0)

    def _items(self) -> Level:
        supports = self.recoded.supports
        codes = np.arange(len(supports), dtype=np.uint32)
        items = Level(codes[:, None], supports.astype(np.uint32))
        is_generator = supports < self.recoded.transactions
        return items.where(is_generator) if self.query.target == "generators" else items

    def _report(self, level: Level) -> None:
        if len(level):
            self.results.append((level.sets, level.counts))

    def _hands_over(self, level: Level, next_length: int) -> bool:
        if self.stop_at is not None:
            return next_length == self.stop_at
        work = Workload(*self.job.team.sum(measure(self.recoded.sheaves, level)).tolist())
        survival = max(FIRST_SURVIVAL, work.items / max(self.items_left, 1))
        self.items_left = work.items
        if next_length == self.query.longest and next_length > level.length:
            survival = 0  # The next level is the last.
        return prefers_eclat(level, work, survival, self.passes.node, self.job.team.size)

    def _trim(self, level: Level, shortest: int) -> None:
        if level.length == 1:
            return
        trimming = Trimming(level.sets, shortest)
        waiting = dict(enumerate(bundles(self.recoded.sheaves)))
        self.recoded.release()  # So that each bundle is freed once it is trimmed.
        self.recoded.sheaves = self.passes.each(
            lambda thread, index: trimming.trim(waiting.pop(index), self.passes.arenas[thread]),
            list(waiting),
        )

    def _next_level(self, level: Level) -> Level | None:
        """None if the candidates do not fit in memory, and Eclat may take over."""
        if level.length == 1:
            return self._count_pairs(level)
        candidates = self._candidates(level)
        if candidates is None:
            if self.stop_at is None:
                return None
            raise LimitError(
                f"Apriori's candidates of {level.length + 1} items do not fit in memory: "
                "use --algorithm auto, or raise the threshold"
            )
        if not len(candidates):
            return Level(candidates, level.counts[:0])
        tasks = schedule(self.recoded.sheaves, level.length + 1, len(candidates))
        count_trie, least = Trie.of(candidates), self.recoded.min_count
        frequent, counts = self.passes.count(
            tasks, count_trie.count_subsets, len(candidates), least
        )
        return Level(candidates[frequent], counts)

    def _count_pairs(self, items: Level) -> Level:
        codes = len(self.recoded.ids)
        tasks = schedule(self.recoded.sheaves, 2, codes**2)
        found = [Level(np.empty((0, 2), np.uint32), items.counts[:0])]
        for table in pair_slices(codes, most_cells(self.job.tuning.counter, self.passes.node)):
            cells, counts = self.passes.count(
                tasks, table.count, table.cells, self.recoded.min_count
            )
            found.append(Level(table.pairs(cells), counts))
        sets = np.concatenate([part.sets for part in found])
        pairs = Level(sets, np.concatenate([part.counts for part in found]))
        # Of the items, those in every row are no generators; their codes are the lowest.
        kept = np.flatnonzero(sets[:, 1] >= items.sets[0, 0])
        return pairs.where(kept[np.argsort(sets[kept, 0].astype(np.int64) * codes + sets[kept, 1])])

    def _candidates(self, level: Level) -> np.ndarray | None:
        """Each rank generates a share. None if there are too many."""
        team, length = self.job.team, level.length + 1
        room = self.passes.node.room - sum(sets.nbytes + c.nbytes for sets, c in self.results)
        most = room // (_CANDIDATE_BYTES + _CANDIDATE_ITEM_BYTES * length)
        most = min(most, _MAX_CANDIDATE_ITEMS // length)
        own: dict[range, np.ndarray] = {}

        def generate(thread: int, share: range) -> None:
            if sum(map(len, list(own.values()))) <= most:
                own[share] = level.generate_candidates(share)

        shares = level.shares(team.rank, team.size, self.job.threads.count)
        self.passes.each(generate, shares)
        if sum(team.allgather(sum(map(len, own.values())))) > most:
            return None
        extensions = np.concatenate([own[share] for share in shares])
        return level.extended(np.concatenate(team.allgather(extensions)))
