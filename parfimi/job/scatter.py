"""Phase 3 (section 7.3): each rank gets the rows its classes need, in waves if memory is short."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from parfimi.eclat.root import Root
from parfimi.eclat.task import Task
from parfimi.job.context import Job
from parfimi.job.rounds import Courier, SharedRoot
from parfimi.job.schedule import Plan
from parfimi.job.share import Share
from parfimi.job.stats import peak_memory
from parfimi.model.errors import LimitError

_MOSTLY = 0.3
"""When ranks need this part of the data anyway, all get all of it, and can take over any task."""
_TRIFLE = 1 << 25
"""Bytes of a root that take no time worth saving."""
_CELL_SECONDS = 5e-8
"""Mining must have lasted this long per cell held before sending rows along with a task pays."""


class Wave(NamedTuple):
    root: Root
    tasks: list[Task]
    courier: Courier | None
    later: list[Task]
    """This rank's tasks in the waves to come."""


def scatter(share: Share, plan: Plan, job: Job) -> Iterator[Wave]:
    """Collective, wave by wave. Drop each wave before asking for the next."""
    team, waiting = job.team, [plan]
    with job.step("scatter"):
        room = min(team.allgather(max(job.memory - peak_memory(), job.memory // 4)))
        whole = share.root_bytes(*team.sum(share.size()))
    if team.size == 1 and whole <= room:
        with job.step("scatter"):
            root = _send_everything(share, job)
        yield Wave(root, plan[0], None, [])
        return
    while waiting:
        with job.step("scatter"):
            current = waiting.pop()
            sizes = _measure(share, current, job)
            needed = share.root_bytes(*sizes[1:])
            if current is plan:
                job.stats.job["replication"] = int(sizes[0].sum()) / share.transactions
            if needed.max() > room:
                waiting += _halve(current, share, int(needed.max()), job)
                continue
            is_cheap = whole <= _TRIFLE or needed.mean() >= _MOSTLY * whole
            if current is plan and whole <= room and is_cheap and not job.tuning.static:
                root = _send_everything(share, job)
                courier: Courier | None = SharedRoot(root)
            else:
                courier = RowCourier(share, job)
                root = courier.keep(_send_needs(share, current, job))
            if not waiting:
                share.blocks.clear()
        later = [task for plan_ in waiting for task in plan_[team.rank]]
        yield Wave(root, current[team.rank], None if job.tuning.static else courier, later)
        del root, courier


def _measure(share: Share, plan: Plan, job: Job) -> np.ndarray:
    needs = share.needs(plan)
    sizes = job.threads.map(lambda _, block: needs.measure(block), share.blocks)
    return job.team.sum(sum(sizes, np.zeros((3, job.team.size), np.int64)))


def _send_everything(share: Share, job: Job) -> Root:
    own = job.threads.map(lambda _, block: share.encode(block), share.blocks)
    share.blocks.clear()
    return share.root([part for parts in job.team.allgather(own) for part in parts], job.threads)


def _send_needs(share: Share, plan: Plan, job: Job) -> list[Any]:
    outgoing = _project(share, share.blocks, plan, job)
    return [part for parts in job.team.alltoall(outgoing) for part in parts]


def _project(share: Share, blocks: list[Any], plan: Plan, job: Job) -> list[list[Any]]:
    needs = share.needs(plan)
    outgoing: list[list[Any]] = [[] for _ in plan]

    def project(_: int, block: Any) -> None:
        for taker, rows in needs.project(block):
            outgoing[taker].append(share.encode(rows))

    job.threads.map(project, blocks)
    return outgoing


def _halve(plan: Plan, share: Share, needed: int, job: Job) -> list[Plan]:
    halves = [_halve_tasks(tasks, share.supports) for tasks in plan]
    if not any(second for _, second in halves):
        raise LimitError(
            f"one class of itemsets needs {needed / 2**20:,.0f} MB of transactions on one rank, "
            f"which --memory ({job.memory / 2**20:,.0f} MB) does not leave: "
            "raise it, or the threshold"
        )
    return [[second for _, second in halves], [first for first, _ in halves]]


def _halve_tasks(tasks: list[Task], supports: np.ndarray) -> tuple[list[Task], list[Task]]:
    """Classes of one item need the same rows, so they stay together."""
    if len(tasks) == 1 and len(tasks[0].leads) > 1:
        task = tasks[0]
        rows = np.cumsum(supports[task.leads])
        middle = np.clip(np.searchsorted(rows, rows[-1] / 2), 1, len(rows) - 1)
        first, second = task.cut(task.first + int(middle))
        return [first], [second]
    tasks = sorted(tasks, key=lambda task: (*task.prefix, task.first))
    middle = (len(tasks) + 1) // 2
    return tasks[:middle], tasks[middle:]


class RowCourier:
    """Ranks hold different rows, so a task travels with those that it needs."""

    def __init__(self, share: Share, job: Job) -> None:
        self._share, self._job = share, job
        self._parts: list[Any] = []
        self._cells = 0

    def keep(self, parts: list[Any]) -> Root:
        root = self._share.root(parts, self._job.threads)
        self._cells = root.cells or root.rows * len(self._share.supports) // 64
        self._parts = [] if self._job.tuning.static or self._job.team.size == 1 else parts
        return root

    def pack(self, root: Root, tasks: list[Task]) -> Any:
        if self._share.is_dense:  # Bitmaps are small, and cannot be sifted by row.
            return self._parts, tasks
        return _project(self._share, self._parts, [tasks], self._job)[0], tasks

    def unpack(self, parcel: Any) -> tuple[Root, list[Task]]:
        return self.keep(parcel[0]), parcel[1]

    def is_worthwhile(self, elapsed: float) -> bool:
        return elapsed > self._cells * _CELL_SECONDS
