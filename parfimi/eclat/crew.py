"""A rank's mining threads, which share its tasks and split them when one runs dry.

The threads work in the background, so the main thread stays free for MPI and for signals.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from parfimi.eclat.costs import Prices
from parfimi.eclat.goal import Goal
from parfimi.eclat.miner import Miner
from parfimi.eclat.root import Root
from parfimi.eclat.task import Task
from parfimi.model.tally import Tally

Consumer = Callable[[Miner], None]
"""Takes what a miner has just found, on the miner's thread."""

FIRST_SLICE, LONGEST_SLICE = 20_000, 30_000_000
"""Cycles between a thread's looks around. They start short, while work is still being spread."""


class Crew:
    """A context manager: leaving it stops the threads."""

    def __init__(self, goal: Goal, prices: Prices, threads: int, consume: Consumer | None) -> None:
        self.goal = goal
        self.min_count = goal.min_count
        """May be raised at any time."""
        self.wanted = 0
        """How many tasks to keep in the queue for other ranks."""
        self._prices, self._consume = prices, consume
        self._queue: deque[tuple[Root, Task]] = deque()
        self._miners: list[Miner | None] = [None] * threads
        self._busy: set[int] = set()
        self._mid_slice: set[int] = set()
        self._retired = Tally(), 0, 0.0
        self._held = self._stopped = False
        self._error: BaseException | None = None
        self._changed = threading.Condition()
        self._threads = [threading.Thread(target=self._work, args=(n,)) for n in range(threads)]

    def __enter__(self) -> Crew:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: Any) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def add(self, root: Root, tasks: Iterable[Task]) -> None:
        with self._changed:
            self._queue.extend((root, task) for task in tasks)
            self._changed.notify_all()

    def give(self, count: int) -> list[tuple[Root, Task]]:
        """Take up to so many of the first tasks out of the queue."""
        with self._changed:
            return [self._queue.popleft() for _ in range(min(count, len(self._queue)))]

    def wait(self, seconds: float) -> bool:
        """Sleep until all is done or the time is up, and say which. Raises what a thread did."""
        with self._changed:
            self._changed.wait_for(lambda: self._error or not (self._queue or self._busy), seconds)
            if self._error:
                raise self._error
            return not (self._queue or self._busy)

    @contextmanager
    def held(self) -> Iterator[None]:
        """No thread begins another slice meanwhile."""
        self._held = True
        try:
            yield
        finally:
            with self._changed:
                self._held = False
                self._changed.notify_all()

    def remaining(self) -> list[Task]:
        """While held: the work left, once everything found so far has been consumed."""
        with self._changed:
            self._changed.wait_for(lambda: not self._mid_slice)
            if self._error:
                raise self._error
            started = [task for miner in self._running() for task in miner.remaining()]
            return started + [task for _, task in self._queue]

    @property
    def spare(self) -> int:
        return len(self._queue)

    def share_left(self) -> float:
        with self._changed:
            queued = sum(task.share for _, task in self._queue)
            return queued + sum(miner.share_left() for miner in self._running())

    def results(self) -> tuple[Tally, int, float]:
        """So far: the tally, the work, and the largest subtree left to chance."""
        with self._changed:
            return _add_up(self._retired, [miner for miner in self._miners if miner])

    def _running(self) -> list[Miner]:
        return [miner for n, miner in enumerate(self._miners) if miner and n in self._busy]

    def _work(self, thread: int) -> None:
        budget = FIRST_SLICE
        try:
            while miner := self._begin_slice(thread):
                miner.raise_threshold(self.min_count)
                done = miner.advance(budget)
                if self._consume:
                    self._consume(miner)
                budget = min(budget + budget // 2, LONGEST_SLICE)
                if self._end_slice(thread, miner, done):
                    budget = max(budget // 4, FIRST_SLICE)
        except BaseException as error:
            with self._changed:
                self._error, self._stopped = self._error or error, True
                self._mid_slice.discard(thread)
                self._changed.notify_all()

    def _begin_slice(self, thread: int) -> Miner | None:
        with self._changed:
            while not self._stopped and (self._held or not (thread in self._busy or self._queue)):
                self._changed.wait()
            if self._stopped:
                return None
            if thread not in self._busy:
                root, task = self._queue.popleft()
                self._miner_for(thread, root).start(task)
                self._busy.add(thread)
            self._mid_slice.add(thread)
            return self._miners[thread]

    def _end_slice(self, thread: int, miner: Miner, done: bool) -> bool:
        """Returns whether work was split off for someone."""
        with self._changed:
            self._mid_slice.discard(thread)
            if done:
                self._busy.discard(thread)
            takers = len(self._threads) - len(self._busy) + self.wanted
            task = miner.split() if not done and takers > len(self._queue) else None
            if task:
                self._queue.append((miner.root, task))
            if task or self._held or not (self._busy or self._queue):
                self._changed.notify_all()
            return task is not None

    def _miner_for(self, thread: int, root: Root) -> Miner:
        miner = self._miners[thread]
        if miner and miner.root is root:
            return miner
        goal = self.goal
        if miner:
            self._retired = _add_up(self._retired, [miner])
        if goal.roulette:
            seed = goal.roulette.seed + thread + self._retired[1]
            goal = goal._replace(roulette=goal.roulette._replace(seed=seed))
        miner = self._miners[thread] = Miner(root, goal, self._prices)
        return miner


def _add_up(earlier: tuple[Tally, int, float], miners: list[Miner]) -> tuple[Tally, int, float]:
    tally, work, gamble = Tally(earlier[0]), earlier[1], earlier[2]
    for miner in miners:
        tally.update(miner.tally())
        work, gamble = work + miner.work, max(gamble, miner.largest_gamble)
    return tally, work, gamble
