"""Progress, `--max-results`, and stopping a job whose results cannot fit.

Only itemsets that were really counted can stop a job. An estimate merely decides whether to count
ahead, which is thousands of times faster than writing.
"""

import time
from collections.abc import Sequence

import numpy as np

from parfimi.eclat.costs import Prices
from parfimi.eclat.crew import Crew
from parfimi.eclat.miner import Miner
from parfimi.eclat.records import HUGE
from parfimi.job.context import Job
from parfimi.job.extrapolate import extrapolate
from parfimi.job.rounds import Watcher
from parfimi.job.scatter import Wave
from parfimi.job.sinks import Room, Sink
from parfimi.model.errors import LimitError
from parfimi.model.tally import Tally

_FIRST_LOOK = 0.4
"""Seconds. Shorter jobs do no harm, and pay nothing."""
_GUESS_CYCLES = 30_000_000
_COUNTING_SECONDS = 4.0
_SLICE = 50_000_000
_REMEDY = "raise the threshold, or use --target closed, --target maximal, --top-k or count"


def check_limits(least: np.ndarray, sink: Sink, job: Job) -> None:
    """Refuse when at least so many itemsets, of so many items in all, are too many."""
    (sets, items), limit = least, job.tuning.max_results
    if sink.is_final and limit is not None and sets > limit:
        raise LimitError(f"there are more than {limit:,} itemsets, the limit set by --max-results")
    if sink.room and _bytes(sink.room, sets, items) > sink.room.size:
        raise LimitError(
            f"there are at least {sets:.3g} itemsets, which need at least "
            f"{_bytes(sink.room, sets, items) / 1e9:.3g} GB, and there is "
            f"{sink.room.size / 1e9:.3g} GB {sink.room.place}: {_REMEDY}"
        )


def totals(tally: Tally, shortest: int, longest: int) -> np.ndarray:
    """Itemsets and items, as floats that can be summed over ranks."""
    return np.array([float(min(total, HUGE)) for total in tally.totals(shortest, longest)])


def _bytes(room: Room, sets: float, items: float) -> float:
    return sets * room.set_bytes + items * room.item_bytes


class Guard(Watcher):
    def __init__(self, crew: Crew, wave: Wave, sink: Sink, job: Job, earlier: np.ndarray) -> None:
        """`earlier` are this rank's totals before the wave."""
        self._crew, self._wave, self._sink, self._job = crew, wave, sink, job
        self._earlier = earlier
        has_limit = sink.room or (sink.is_final and sink.listing and job.tuning.max_results)
        self._look_at = time.monotonic() + _FIRST_LOOK if has_limit else float("inf")

    def state(self) -> Sequence[float]:
        goal = self._crew.goal
        found = self._earlier + totals(self._crew.results()[0], goal.shortest, goal.longest)
        left = self._crew.share_left() + sum(task.share for task in self._wave.later)
        return (*found, left, time.monotonic() > self._look_at)

    def attend(self, states: np.ndarray) -> bool:
        sets, items, left, looks = states.sum(axis=0)
        self._job.progress.advance(min(max(1 - left, 0), 1), int(sets))
        check_limits(np.array([sets, items]), self._sink, self._job)
        if looks:
            self._look_at = float("inf")
            self._look_ahead()
        return False

    def _look_ahead(self) -> None:
        team, (root, tasks, *_), goal = self._job.team, self._wave, self._crew.goal
        guess = extrapolate(root, goal, tasks, _GUESS_CYCLES, team.rank)
        try:
            check_limits(
                4 * team.sum(np.array([guess.itemsets, guess.items])), self._sink, self._job
            )
        except LimitError:
            with self._crew.held():
                self._count_ahead()

    def _count_ahead(self) -> None:
        goal = self._crew.goal._replace(listing=False)
        miner, tasks = Miner(self._wave.root, goal, Prices.of_this_cpu()), self._wave.tasks[::-1]
        deadline, is_idle = time.monotonic() + _COUNTING_SECONDS, True
        while True:
            if is_idle and tasks:
                miner.start(tasks.pop())
            is_idle = miner.advance(_SLICE)
            found = totals(miner.tally(), goal.shortest, goal.longest)
            goes_on = (bool(tasks) or not is_idle) and time.monotonic() < deadline
            summed = self._job.team.sum(np.append(found, goes_on))
            check_limits(summed[:2], self._sink, self._job)
            if not summed[2]:
                return
