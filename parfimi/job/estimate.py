"""`estimate`: what a job would give and cost, at its threshold and those around it."""

import math
import time
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from parfimi.cluster.team import Team
from parfimi.eclat.costs import Prices
from parfimi.eclat.goal import Goal, Roulette
from parfimi.eclat.miner import Miner
from parfimi.eclat.records import HUGE
from parfimi.eclat.root import Root
from parfimi.eclat.task import Task
from parfimi.job.context import Job
from parfimi.job.extrapolate import Guess, guess, refine
from parfimi.job.guard import totals
from parfimi.job.mine import Found
from parfimi.job.problem import Problem, pose
from parfimi.job.sample import draw_rows
from parfimi.job.share import Share, scan_costs
from parfimi.model.database import Database
from parfimi.model.errors import InputError
from parfimi.model.estimate import Estimate
from parfimi.model.query import Query
from parfimi.model.tuning import Tuning
from parfimi.writers.text import itemset_bytes

_AROUND = (2, 1.4, 1, 0.7, 0.5)
_SAMPLED_ITEMS = 1 << 23
_SCALED_COUNTS = 20, 1500
"""In a sample. Higher ones add little precision, and leave less of the budget for the search."""
_CHOSEN_BUDGET, _OTHER_BUDGET = 800_000_000, 100_000_000
"""Cycles, for trying to count exactly; sampling may then take as many again."""
_REPEATS = 4
_STRATA = 256
_ENOUGH = 1e12
"""Itemsets at which a table of thresholds ends."""
_WRITING_SECONDS = 4e-9
"""Per itemset."""


class _Size(NamedTuple):
    itemsets: float
    items: float
    seconds: float
    spread: float = 1.0
    """The factor by which sampling subtrees may have missed; 1 if none was sampled."""


def estimate_thresholds(database: Database, query: Query | None, job: Job) -> list[Estimate]:
    """Collective. Thresholds descend. Without a query, they span the useful range."""
    if query and query.top_k:
        raise InputError("--top-k fixes the number of itemsets: estimate without it")
    with job.step("estimate"):
        chosen = query.threshold(database.transactions) if query else None
        sample, chance = _sample(database, chosen, job)
        estimator = _Estimator(sample, chance, query or Query(min_count=1), job)
        return job.team.broadcast(None if job.team.rank else estimator.table(chosen))


def _sample(database: Database, chosen: int | None, job: Job) -> tuple[Database, float]:
    """On rank 0, some of the transactions, and the chance that each had."""
    items = sum(job.team.allgather(sum(len(block.items) for block in database.blocks)))
    chance = min(_SAMPLED_ITEMS / max(items, 1), 1)
    if chosen and chance < 1:
        least, most = _SCALED_COUNTS
        chance = min(max(chance, least / chosen), most / chosen, 1)
    rng = np.random.default_rng([job.tuning.seed, job.team.rank])
    own = database.blocks if chance == 1 else [draw_rows(rng, b, chance) for b in database.blocks]
    blocks = [block for share in job.team.gather(own) for block in share]
    return Database(blocks, database.vocabulary, round(database.transactions * chance)), chance


class _Estimator:
    def __init__(self, sample: Database, chance: float, query: Query, job: Job) -> None:
        self._sample, self._chance, self._query = sample, chance, query
        self._transactions, self._seed = round(sample.transactions / chance), job.tuning.seed
        self._job = Job(Tuning(threads=job.threads.count, algorithm="eclat"), Team())

    def table(self, chosen: int | None) -> list[Estimate]:
        if chosen:
            counts = sorted({max(round(chosen * factor), 1) for factor in _AROUND}, reverse=True)
        else:
            counts = _round_thresholds(self._transactions)
        counts = [count for count in counts if count == chosen or count <= self._transactions]
        rows: list[Estimate] = []
        for count in counts:
            if count != chosen and self._chance < 1 and count * self._chance < 2:
                break  # The sample cannot tell what is so rare.
            rows.append(self._at(count, count == chosen))
            if not chosen and rows[-1].itemsets > _ENOUGH:
                break
        rows = [row for row in rows if chosen or row.itemsets]
        rows = [self._widen(row, rows) for row in rows]
        return rows if self._query.target == "maximal" else list(accumulate(rows, _no_fewer))

    def _at(self, min_count: int, is_chosen: bool) -> Estimate:
        scaled = max(round(min_count * self._chance), 1)
        query = replace(self._query, min_support=None, min_count=scaled)
        problem = pose(self._sample, query, self._job, "count")
        settled = Found(problem).totals().tolist()
        size = self._measure(problem, _CHOSEN_BUDGET if is_chosen else _OTHER_BUDGET)
        sets, items = size.itemsets + settled[0], size.items + settled[1]
        set_bytes, item_bytes = itemset_bytes("text", problem.catalog)
        output = sets * set_bytes + items * (float(item_bytes.mean()) if len(item_bytes) else 0)
        hours = (size.seconds + sets * _WRITING_SECONDS) / 3600
        # For generators the search finds candidates, of which some are none.
        exact = self._chance == size.spread == 1 and sets < HUGE and query.target != "generators"
        low = sets / size.spread / (2 if query.target == "generators" else 1)
        support, high = min_count / max(self._transactions, 1), sets * size.spread
        return Estimate(min_count, support, sets, low, high, output, hours, exact, is_chosen)

    def _measure(self, problem: Problem, budget: int) -> _Size:
        recoded, goal, threads = problem.recoded, problem.goal, self._job.threads
        if not goal:
            return _Size(0, 0, 0)
        counts = recoded.supports, recoded.transactions, recoded.min_count
        share = Share.of(recoded.blocks(), counts, goal.target, threads)
        root, began = share.whole_root(threads), time.thread_time()
        miner = Miner(root, goal._replace(listing=False), Prices.of_this_cpu())
        miner.start(Task.of_root(0, len(recoded.supports)))
        is_complete, seconds = miner.advance(budget), time.thread_time() - began
        counted = totals(miner.tally(), goal.shortest, goal.longest).tolist()
        if is_complete:
            return _Size(counted[0], counted[1], seconds / self._chance)
        sets, items, cycles, spread = self._sample_subtrees(root, goal, share, budget)
        seconds *= max(cycles / miner.work, 1)
        return _Size(max(sets, counted[0]), max(items, counted[1]), seconds, spread)

    def _sample_subtrees(self, root: Root, goal: Goal, share: Share, budget: int) -> _Size:
        """The mean of a few independent searches. Its seconds are cycles."""
        rng, each = np.random.default_rng(self._seed), budget // _REPEATS

        def search(cutoff: float, limit: int) -> Guess:
            roulette = Roulette(cutoff, limit, int(rng.integers(2**62)), scale=1 / self._chance)
            return guess(root, goal._replace(roulette=roulette), _some_classes(share, each, rng))

        first, again = refine(search, lambda: each)
        runs = np.array([first[2:], *(again()[2:] for _ in range(_REPEATS - 1))])
        sets, items, cycles = runs.mean(axis=0).tolist()
        # Rare large subtrees make sampling fall short more often than so few runs can show.
        error = (runs[:, 0] / max(sets, 1)).std(ddof=1) / math.sqrt(_REPEATS)
        return _Size(sets, items, cycles, 1.2 * math.exp(4 * error))

    def _widen(self, row: Estimate, rows: list[Estimate]) -> Estimate:
        """Sampling transactions blurs the threshold, which matters as steeply as counts grow."""
        others = [other for other in rows if other.itemsets and other is not row]
        if self._chance == 1 or not others or not row.itemsets:
            return row
        near = min(others, key=lambda other: abs(math.log(other.min_count / row.min_count)))
        slope = math.log(near.itemsets / row.itemsets) / math.log(row.min_count / near.min_count)
        blur = math.sqrt((1 - self._chance) / (row.min_count * self._chance))
        factor = math.exp(min(2 * abs(slope) * blur, 50))
        return row._replace(low=row.low / factor, high=row.high * factor)


def _no_fewer(higher: Estimate, row: Estimate) -> Estimate:
    """A lower threshold keeps every itemset, so a sample that found fewer has missed some."""
    if row.exact or row.chosen or row.itemsets >= higher.itemsets:
        return row
    sizes = ("itemsets", "low", "high", "output_bytes", "core_hours")
    return row._replace(**{name: max(getattr(row, name), getattr(higher, name)) for name in sizes})


def _some_classes(share: Share, budget: int, rng: np.random.Generator) -> list[Task]:
    """The items' classes; or, where even a look at each would pass the budget, every n-th run."""
    costs = np.cumsum(scan_costs(share.supports, share.transactions))
    stride = 1 if share.is_dense else min(math.ceil(costs[-1] / budget), _STRATA // 16)
    if stride <= 1:
        return [Task.of_root(0, len(costs))]
    bounds = [0, *np.searchsorted(costs, np.linspace(0, costs[-1], _STRATA + 1)[1:-1]), len(costs)]
    runs = range(rng.integers(stride), _STRATA, stride)
    return [Task.of_root(bounds[run], bounds[run + 1])._replace(weight=stride) for run in runs]


def _round_thresholds(transactions: int) -> list[int]:
    """The counts for 90%, 80% ... 20%, and then 10%, 5%, 2%, 1%, 0.5% and so on."""
    steps = [*range(9, 1, -1), *(10.0**-power * n for power in range(10) for n in (1, 0.5, 0.2))]
    return sorted({max(math.ceil(transactions * step / 10), 1) for step in steps}, reverse=True)
