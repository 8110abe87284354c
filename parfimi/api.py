"""The Python functions. Their keywords are the command's options: `min_count=` for `--min-count`.

Data is a path, a list of paths, an iterable of transactions, a pandas, Polars or Arrow table, a
NumPy or SciPy matrix, or what `read` returned. With `comm`, an mpi4py communicator, all of its
ranks make the same call: each names the same files, or passes its own share of data in memory.
"""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from parfimi.cluster.launch import open_team
from parfimi.job import pipeline
from parfimi.job.context import Job, Progress
from parfimi.job.read import as_paths
from parfimi.job.session import announcing_compiles, database_of
from parfimi.job.signals import listening
from parfimi.model.database import Database
from parfimi.model.estimate import Estimate
from parfimi.model.options import MineOptions, ReadOptions, RuleOptions, check_names, given
from parfimi.model.query import Query
from parfimi.model.tuning import Tuning
lazy from parfimi.job.estimate import estimate_thresholds
lazy from parfimi.job.generate import write_baskets
lazy from parfimi.job.recommend import supporting
lazy from parfimi.job.rules import needs_data
lazy from parfimi.model.rules import RuleQuery
lazy from parfimi.results import Itemsets, Rules
lazy from parfimi.synthetic.shape import parse_shape

_log = logging.getLogger("parfimi")


@dataclass(repr=False, eq=False)
class Transactions(Database):
    """Data that has been read once, to be mined many times."""

    paths: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.transactions

    def __repr__(self) -> str:
        return f"<parfimi.Transactions: {self.description}>"

    def supporting(self, items: Any) -> np.ndarray:
        """The positions, among this rank's transactions, of those that hold all these items."""
        return supporting(self, items, Job())


def read(data: Any, *, comm: Any = None, **options: Unpack[ReadOptions]) -> Transactions:
    """Read data once: `read(frame, transaction="order", item="sku")`."""
    with _job(options, ReadOptions, comm) as job:
        return Transactions(**{**vars(_database(data, options, job)), "paths": _paths(data)})


def mine(data: Any, *, comm: Any = None, **options: Unpack[MineOptions]) -> Itemsets:
    """The itemsets that reach `min_support=`, `min_count=` or `top_k=`: this rank's share."""
    with _job(options, MineOptions, comm) as job:
        query = Query(**given(Query, options))
        kept = needs_data(query)  # By `Itemsets.rules`, for the counts of subsets.
        database = _database(data, options, job, once=not kept)
        found = pipeline.collect_itemsets(database, query, job)
    return Itemsets(found, comm, job.tuning, _paths(data), database if kept else None)


def count(data: Any, *, comm: Any = None, **options: Unpack[MineOptions]) -> dict[int, int]:
    """The exact number of itemsets of each length, which are never listed."""
    with _job(options, MineOptions, comm) as job:
        query = Query(**given(Query, options))
        return pipeline.count_itemsets(_database(data, options, job, once=True), query, job)


def rules(data: Any, *, comm: Any = None, **options: Unpack[RuleOptions]) -> Rules:
    """The association rules that reach a threshold and `min_confidence=`: this rank's share."""
    with _job(options, RuleOptions, comm) as job:
        queries = Query(**given(Query, options)), RuleQuery(**given(RuleQuery, options))
        found = pipeline.collect_rules(_database(data, options, job, once=True), *queries, job)
    return Rules(found, comm, job.tuning, _paths(data))


def estimate(data: Any, *, comm: Any = None, **options: Unpack[MineOptions]) -> list[Estimate]:
    """The likely size and cost of a job at thresholds around the given one, or at a range."""
    with _job(options, MineOptions, comm) as job:
        query = Query(**chosen) if (chosen := given(Query, options)) else None
        return estimate_thresholds(_database(data, options, job), query, job)


def generate(
    name: str,
    path: str | os.PathLike[str],
    *,
    transactions: int | None = None,
    blend: str | os.PathLike[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> None:
    """Write IBM Quest data, such as "T500I0.1P100PL20TL50" or "quest-retail"."""
    with _job({"seed": seed, "threads": threads}, MineOptions, None) as job:
        write_baskets(parse_shape(name, transactions), path, blend, job)


class _Logged(Progress):
    def note(self, message: str) -> None:
        _log.warning("parfimi: %s", message)


@contextmanager
def _job(options: Mapping[str, Any], known: type, comm: Any) -> Iterator[Job]:
    with open_team(comm) as team:
        check_names(options, known)
        job = Job(Tuning(**given(Tuning, options)), team, _Logged())
        with announcing_compiles(job.progress.note), listening(job):
            yield job


def _database(data: Any, options: Mapping[str, Any], job: Job, once: bool = False) -> Database:
    database = database_of(data, options, job)
    if database is not data:
        database.disposable = once
        _log.info("parfimi: %s", database.description)
    return database


def _paths(data: Any) -> tuple[str, ...]:
    return data.paths if isinstance(data, Transactions) else tuple(as_paths(data))
