"""How good the static schedule is. Each experiment yields the rows of a table."""

import re
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import parfimi
from apps.parallel_fimi.runs import BYTES_PER_SECOND, measure, quest
from apps.parallel_fimi.speedup import AS_IN_THE_PAPER, SHORT_JOBS
from parfimi.balance.lpt import lpt_schedule
from parfimi.eclat.costs import Prices
from parfimi.eclat.miner import Miner
from parfimi.eclat.task import Task
from parfimi.job.context import Job
from parfimi.job.problem import pose
from parfimi.job.sample import database_sample_for, sample_database, sample_itemsets
from parfimi.job.schedule import make_classes
from parfimi.job.share import Share
from parfimi.model.query import Query
from parfimi.model.tuning import Tuning

_SEEDS = 4


def load_error(work: Path, only: str) -> Iterator[dict]:
    """Figures 2 to 4: how far each rank's part of the itemsets lies from 1/P."""
    sizes = list(product((14450, 42856), (26492, 1001268)))
    for (name, count), ranks in product(SHORT_JOBS.items(), (5, 10)):
        if not re.search(only, name):
            continue
        job = [quest(name, work), "--min-count", 2 * count, *AS_IN_THE_PAPER]
        jobs = [
            [*job, "--db-sample", rows, "--itemset-sample", sets, "--seed", seed]
            for (rows, sets), seed in product(sizes, range(_SEEDS))
        ]
        found = np.array([run.itemsets for run in measure(ranks, jobs)], float)
        errors = abs(found / found.sum(axis=1, keepdims=True) - 1 / ranks).reshape(len(sizes), -1)
        for (rows, sets), own in zip(sizes, errors, strict=True):
            row = {"data": name, "ranks": ranks, "database sample": rows, "itemset sample": sets}
            yield row | {"mean error, %": 100 * own.mean(), "errors": sorted(own.tolist())}


def replication(work: Path, only: str) -> Iterator[dict]:
    """Table 14. It reads `mushroom.dat`, from the FIMI repository, in the work folder."""
    paper = {4: (4, 3.557), 6: (6, 5.123), 10: (9.970, 7.697), 14: (13.877, 9.862)}
    job = [work / "mushroom.dat", "--min-support", "0.001", "--static", "--scheduler"]
    for ranks, theirs in paper.items():
        lpt, qkp = (
            run.stats["replication"] for run in measure(ranks, [[*job, "lpt"], [*job, "qkp"]])
        )
        yield {
            "ranks": ranks,
            "LPT": lpt,
            "QKP": qkp,
            "paper, LPT": theirs[0],
            "paper, QKP": theirs[1],
        }


class _Lab:
    """One job's steps, run by hand on one core so that each class can be timed."""

    def __init__(self, path: Path, count: int) -> None:
        self.job, self.seconds = Job(Tuning(threads=1, algorithm="eclat")), {}
        parfimi.count(path, min_support=0.3, threads=1)  # Loads the kernels.
        database = self.timed("spread", lambda: parfimi.read(path, threads=1))
        problem = self.timed(
            "spread", lambda: pose(database, Query(min_count=count), self.job, "count")
        )
        self.recoded, self.goal = problem.recoded, problem.goal._replace(listing=False)
        counts = self.recoded.supports, self.recoded.transactions, count
        share = self.timed(
            "spread", lambda: Share.of(self.recoded.blocks(), counts, "frequent", self.job.threads)
        )
        parts = self.timed("spread", lambda: [share.encode(block) for block in share.blocks])
        root = self.timed("root", lambda: share.root(parts, self.job.threads))
        self.seconds["root"] += root.arrays[0].nbytes / BYTES_PER_SECOND
        self.miner = Miner(root, self.goal, Prices.of_this_cpu())
        size = database_sample_for(self.recoded, self.job)
        self.sample = sample_database(self.recoded, size, "frequent", self.job)
        sample_itemsets(self.sample, self.goal, self.job)
        self.reservoir = self.timed(
            "sample", lambda: sample_itemsets(self.sample, self.goal, self.job)
        )

    def timed(self, step: str, work):
        began = time.process_time()
        result = work()
        self.seconds[step] = self.seconds.get(step, 0) + time.process_time() - began
        return result

    def cost(self, task: Task) -> float:
        began = time.process_time()
        self.miner.start(task)
        while not self.miner.advance(10**9):
            pass
        return time.process_time() - began

    def classes(self, ranks: int) -> list[Task]:
        limit = self.job.tuning.alpha / ranks
        return make_classes(self.sample, self.reservoir, self.recoded, self.goal, limit)


def _makespan(estimates, costs, ranks: int) -> float:
    return np.bincount(lpt_schedule(list(estimates), ranks), costs).max()


def simulation(work: Path, only: str) -> Iterator[dict]:
    """Speed-ups up to 1,024 ranks from measured costs of classes, beside bitonic scheduling.

    `dynamic` spreads the classes' costs evenly. Reading divides by the ranks; sampling, scheduling
    and receiving the root do not.
    """
    for name, count in SHORT_JOBS.items():
        if not re.search(only, name):
            continue
        lab = _Lab(quest(name, work), count)
        codes = range(len(lab.recoded.supports))
        by_item = [lab.cost(Task.of_root(code, code + 1)) for code in codes]
        pairs = [np.count_nonzero(lab.miner.supports_with((c,), np.arange(c))) for c in codes]
        alone = lab.seconds["spread"] + sum(by_item)
        for ranks in (20, 64, 256, 1024):
            tasks = lab.timed(f"schedule {ranks}", partial(lab.classes, ranks))
            costs = [lab.cost(task) for task in tasks]
            common = lab.seconds["spread"] / ranks + lab.seconds["root"]
            serial = common + lab.seconds["sample"] + lab.seconds[f"schedule {ranks}"]
            bitonic = _makespan([n * (n - 1) / 2 for n in pairs], by_item, ranks)
            yield {
                "data": name,
                "ranks": ranks,
                "one rank, s": alone,
                "fixed, s": serial,
                "bitonic": alone / (common + bitonic),
                "static": alone
                / (serial + _makespan([task.share for task in tasks], costs, ranks)),
                "dynamic": alone / (serial + sum(costs) / ranks),
            }


def characteristics(work: Path, only: str) -> Iterator[dict]:
    """Appendix A: the lengths of frequent and maximal sets, and of maximal sets' intersections."""
    for name, count in SHORT_JOBS.items():
        if not re.search(only, name):
            continue
        data, rng = parfimi.read(quest(name, work)), np.random.default_rng(0)
        maximal = [
            set(items) for items, _ in parfimi.mine(data, min_count=3 * count, target="maximal")
        ]
        shared = [
            len(maximal[a] & maximal[b]) for a, b in rng.integers(len(maximal), size=(10**5, 2))
        ]
        frequent = parfimi.count(data, min_count=3 * count)
        for kind, histogram in {
            "frequent sets": np.bincount(list(frequent), list(frequent.values())),
            "maximal sets": np.bincount([len(items) for items in maximal]),
            "intersections of maximal sets": np.bincount(shared),
        }.items():
            shares = histogram / histogram.sum()
            mean = float(shares @ np.arange(len(shares)))
            yield {"data": name, "of": kind, "mean length": mean, "shares": shares.tolist()}
