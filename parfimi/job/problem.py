"""The counting steps, and what they leave for the four phases."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parfimi.eclat.goal import Goal
from parfimi.job.context import Job
from parfimi.job.count import count_levels
from parfimi.job.recode import Recoded, recode
from parfimi.model.database import Database
from parfimi.model.families import Catalog, Families
from parfimi.model.query import Query


class Problem(NamedTuple):
    query: Query
    catalog: Catalog
    recoded: Recoded
    settled: list[Families]
    """This rank's share of the results that need no search."""
    goal: Goal | None
    """What Eclat is to find, if anything is left."""


def pose(database: Database, query: Query, job: Job, purpose: str) -> Problem:
    """Collective. The purpose is "count", "itemsets" or "rules ...", for a checkpoint to match."""
    recoded = recode(database, query, job)
    if job.checkpoint:
        job.checkpoint.identify(database, recoded, query, purpose)
    # Generators are judged by their subsets, so their constraints wait until those are known.
    pushed = query if query.target != "generators" else replace(query, include=(), min_length=1)
    included = recoded.included if pushed.include else recoded.included[:0]
    ids = np.concatenate([recoded.ids, included])
    names = np.argsort(np.argsort(ids)).astype(np.uint32)
    catalog = Catalog(
        database.vocabulary.take(np.sort(ids)), database.transactions, recoded.min_count
    )
    if recoded.transactions < recoded.min_count or len(included) > query.longest:
        return Problem(query, catalog, recoded, [], None)
    codes, always = len(recoded.ids), names[len(recoded.ids) :]
    levels, next_length = _count(recoded, pushed, len(always), job)
    settled = []
    for sets, counts in levels:
        if sets.shape[1] + len(always) >= pushed.min_length:
            own = slice(job.team.rank, None, job.team.size)
            whole = np.hstack([names[sets[own]], np.tile(always, (len(counts[own]), 1))])
            settled.append(Families.from_sets(whole, counts[own]))
    goal = None
    if next_length and codes:
        own_width = max((int(block.lengths.max()) for block in recoded.blocks()), default=1)
        shortest = max(pushed.min_length, next_length + len(always))
        width = max(job.team.allgather(own_width))
        goal = Goal(query.target, recoded.min_count, names, width, shortest, query.longest)
    return Problem(query, catalog, recoded, settled, goal)


def _count(
    recoded: Recoded, query: Query, included: int, job: Job
) -> tuple[list[tuple[np.ndarray, np.ndarray]], int]:
    """Apriori's levels for the items beside the included ones, which are themselves level 0."""
    levels = []
    if included and _is_target_alone(recoded, query.target):
        levels.append((np.empty((1, 0), np.int64), np.array([recoded.transactions])))
    if included == query.longest:
        return levels, 0
    reduced = replace(
        query,
        min_length=max(query.min_length - included, 1),
        max_length=query.max_length and query.max_length - included,
    )
    stop_at = job.checkpoint.state.get("next_length") if job.checkpoint else None
    counted = count_levels(recoded, reduced, job, stop_at)
    if job.checkpoint:
        job.checkpoint.state["next_length"] = counted.next_length
    return levels + counted.sets, counted.next_length


def _is_target_alone(recoded: Recoded, target: str) -> bool:
    if target == "closed":
        return recoded.highest_support < recoded.transactions
    return target == "frequent" or not len(recoded.ids)
