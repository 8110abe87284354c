"""Phases 1 and 2 together: which rank starts with which classes."""

from itertools import pairwise

import numpy as np

from parfimi.balance.classes import partition
from parfimi.balance.lpt import lpt_schedule
from parfimi.balance.qkp import qkp_schedule
from parfimi.balance.reservoir import Reservoir
from parfimi.eclat.costs import Prices
from parfimi.eclat.goal import Goal
from parfimi.eclat.miner import Miner
from parfimi.eclat.task import Task
from parfimi.eclat.weighted import concatenate
from parfimi.job.context import Job
from parfimi.job.recode import Recoded
from parfimi.job.sample import DatabaseSample, database_sample_for, sample_database, sample_itemsets
from parfimi.job.share import scan_costs

Plan = list[list[Task]]
"""Each rank's tasks, in the order in which to start them."""

_UNSAMPLED = 0.02
"""The part of the work that is assumed to lie where the sample did not look."""
_QKP_ROWS = 1 << 14


def plan_classes(recoded: Recoded, goal: Goal, job: Job) -> Plan:
    """Collective. A lone rank has nothing to balance: its threads split work as they go."""
    if job.team.size == 1:
        job.stats.job["classes"] = len(recoded.supports)
        return [[Task.of_root(0, len(recoded.supports), 1.0)]]
    with job.step("sample"):
        sample = sample_database(recoded, database_sample_for(recoded, job), goal.target, job)
        reservoir = sample_itemsets(sample, goal, job)
    with job.step("schedule"):
        job.stats.job.update(sampler=job.tuning.sampler, scheduler=job.tuning.scheduler)
        job.stats.job.update(
            db_sample=sample.share.transactions, itemset_sample=len(reservoir.sets)
        )
        own = [] if job.team.rank else _schedule(sample, reservoir, recoded, goal, job)
        return _announce(own, job)


def plan_without_sample(recoded: Recoded, job: Job) -> Plan:
    """For top-k, whose threshold is not known yet. The commonest items, first, soon raise it."""
    codes, ranks = len(recoded.supports), job.team.size
    bounds = np.unique(np.geomspace(1, codes + 1, 16 * ranks if ranks > 1 else 2).round() - 1)
    spans = list(pairwise(bounds.astype(int).tolist()))
    tasks = [Task.of_root(first, end, 1 / len(spans)) for first, end in spans]
    job.stats.job["classes"] = codes
    return [tasks[rank::ranks] for rank in range(ranks)]


def plan_remaining(tasks: list[Task], job: Job) -> Plan:
    """Deal out what a checkpoint left, in pieces small enough for today's number of ranks."""
    total, pieces = sum(task.share for task in tasks), []
    tasks = [task._replace(share=task.share or total / len(tasks) / 8) for task in tasks]
    while tasks:
        task = tasks.pop()
        if task.share > total * job.tuning.alpha / job.team.size and len(task.leads) > 1:
            tasks += task.cut(task.first + len(task.leads) // 2)
        else:
            pieces.append(task)
    return _group(pieces, lpt_schedule([task.share for task in pieces], job.team.size), job)


def make_classes(
    sample: DatabaseSample, reservoir: Reservoir, recoded: Recoded, goal: Goal, limit: float
) -> list[Task]:
    scans = scan_costs(recoded.supports, recoded.transactions)
    background = scans / scans.sum() * (_UNSAMPLED if reservoir.sets.lengths.any() else 1)
    counting = Goal("frequent", sample.min_count, np.arange(len(scans)), goal.width, listing=False)
    miner = Miner(sample.root, counting, Prices.of_this_cpu())
    return partition(reservoir.sets, background, limit, miner.supports_with)


def _schedule(
    sample: DatabaseSample, reservoir: Reservoir, recoded: Recoded, goal: Goal, job: Job
) -> Plan:
    tasks = make_classes(sample, reservoir, recoded, goal, job.tuning.alpha / job.team.size)
    job.stats.job["classes"] = sum(len(task.leads) + task.with_prefix for task in tasks)
    shares = [task.share for task in tasks]
    if job.tuning.scheduler == "qkp":
        return _group(
            tasks, qkp_schedule(np.array(shares), _covers(sample, tasks), job.team.size), job
        )
    return _group(tasks, lpt_schedule(shares, job.team.size), job)


def _covers(sample: DatabaseSample, tasks: list[Task]) -> np.ndarray:
    """For each task, a bitmap of the sampled transactions that it needs."""
    needs = sample.share.needs([[task] for task in tasks])
    stride = -(-sample.share.transactions // _QKP_ROWS) or 1
    parts = [np.zeros((len(tasks), 8), np.uint8)]
    for piece, reach in needs.reaches(concatenate(sample.share.blocks)):
        copies = np.repeat(np.arange(len(piece.weights)), piece.weights)[::stride]
        parts.append(np.packbits(reach[:, copies] > 0, axis=1))
    covers = np.hstack(parts[::-1])
    return np.ascontiguousarray(covers[:, : covers.shape[1] & -8]).view(np.uint64)


def _group(tasks: list[Task], owners: list[int], job: Job) -> Plan:
    plan: Plan = [[] for _ in range(job.team.size)]
    for task, owner in sorted(zip(tasks, owners, strict=True), key=lambda pair: -pair[0].share):
        plan[owner].append(task)
    return plan


def _announce(plan: Plan, job: Job) -> Plan:
    slim = job.team.broadcast([[task.to_json() for task in own] for own in plan])
    return [[Task.from_json(fields) for fields in own] for own in slim]
