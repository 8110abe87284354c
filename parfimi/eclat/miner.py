"""One thread's search: it starts tasks, advances them, and gives unstarted work away."""

import numpy as np

from parfimi.eclat.costs import Prices
from parfimi.eclat.goal import NO_CUTOFF, Goal
from parfimi.eclat.root import Root
from parfimi.eclat.search import resume
from parfimi.eclat.state import (
    DONE,
    MOST_LISTED,
    NEEDS_MEMORY,
    UNRANKED,
)
from parfimi.eclat.task import Task
from parfimi.eclat.workspace import Workspace
from parfimi.model.families import UNLIMITED, Families
from parfimi.model.query import TARGETS
from parfimi.model.tally import Tally
from parfimi.native.pointers import address


class Miner:
    def __init__(self, root: Root, goal: Goal, prices: Prices) -> None:
        self.root, self.goal = root, goal
        self._memory = memory = Workspace(root, goal)
        self._search, self._nodes, self._arrays = memory.state[0], memory.nodes, memory.arrays
        self._task_share, self._task_span = 0.0, (0, 0)
        is_capped = goal.is_streamed and goal.listing and goal.target == "frequent"
        self._set(
            **prices._asdict(),
            target=TARGETS.index(goal.target),
            min_count=goal.min_count,
            shortest=goal.shortest,
            longest=goal.longest,
            depth=-1,
            most_optional=MOST_LISTED if is_capped and not goal.roulette else UNLIMITED,
            lists_tables=goal.roulette.every_set if goal.roulette else goal.listing,
        )
        if goal.roulette:
            self._set(cutoff=goal.roulette.cutoff, random=goal.roulette.seed)
            self._set(samples_work=goal.roulette.by_work)

    def start(self, task: Task) -> None:
        self._nodes[:1] = self.root.node
        root, ranks = self._nodes[0], self._arrays["ranks"]
        root["fixed"], root["weight"] = self._memory.included, task.weight
        root["scale"] = self.goal.roulette.scale if self.goal.roulette else 1
        self._set(depth=0, entering=len(task.prefix), top=len(task.prefix))
        self._task_share, self._task_span = task.share, (0, 0)
        if task.prefix:
            order = np.concatenate([task.items, task.prefix[::-1]]).astype(np.int64)
            ranks[:] = UNRANKED
            ranks[order] = np.arange(len(order))
            self._set(first_lead=task.first, with_prefix=task.with_prefix)
            root["next"], root["end"] = task.prefix[0], task.prefix[0] + 1
        else:
            root["next"], root["end"] = self._task_span = task.first, len(task.items)

    def advance(self, budget: int) -> bool:
        """Search for about `budget` cycles, or until a block of records is full. True when done."""
        search, roulette = self._search, self.goal.roulette
        self._set(recorded=0, noted=0, kept_fixed=0, kept_optional=0)
        if roulette and self.work > roulette.budget:
            search["cutoff"] = min(2 * search["cutoff"], NO_CUTOFF)
        while True:
            status = resume(self._memory.state, self._nodes, budget)
            if status == NEEDS_MEMORY:
                self._memory.grow(int(search["depth"]) + 1, 2 * int(search["wanted"]))
            elif status == DONE or not search["entering"]:  # Only an entered task can be split.
                return status == DONE

    @property
    def families(self) -> Families:
        """What the last `advance` found, until the next."""
        records = self._arrays["records"][: self._search["recorded"]]
        return Families(records, self.goal.shortest, self.goal.longest)

    @property
    def notes(self) -> np.ndarray:
        """When sampling, each of those families' weight, and the weighted work that led to it."""
        return self._arrays["notes"][: self._search["noted"]]

    @property
    def work(self) -> int:
        return int(self._search["work"])

    @property
    def largest_gamble(self) -> float:
        """The size of the largest subtree left to chance; 0 if the search was complete."""
        return float(self._search["largest_gamble"])

    def tally(self) -> Tally:
        return Tally.from_matrix(self._arrays["tally"])

    def raise_threshold(self, min_count: int) -> None:
        self._search["min_count"] = min_count

    def supports_with(self, prefix: tuple[int, ...], items: np.ndarray) -> np.ndarray:
        """The support of the prefix joined with each item, or 0 where that is infrequent."""
        supports = np.zeros(self.root.codes, np.int64)
        self.start(Task(prefix, items, 0))
        if not self.advance(0) and self._search["depth"] == len(prefix):
            depth = len(prefix)
            supports[self._entries(depth, "items")] = self._entries(depth, "supports")
        return supports[items]

    def share_left(self) -> float:
        """Roughly, the part of the job that remains of the current task."""
        if self._search["depth"] < 0:
            return 0.0
        first, end = self._span(0)
        return self._root_share(first - 1, end) if self._task_span[1] else self._task_share

    def remaining(self) -> list[Task]:
        """The work left, largest first, without giving it up."""
        return [self._task(depth, *self._span(depth)) for depth in self._open_depths()]

    def split(self) -> Task | None:
        """Give up about half of the unstarted classes nearest the root."""
        depths = self._open_depths()
        if not depths:
            return None
        first, end = self._span(depths[0])
        if end - first == 1 and len(depths) == 1:
            return None
        # Later classes have more extensions, so fewer of them make half of the work.
        middle = min(first + 2 * (end - first) // 3, end - 1)
        task = self._task(depths[0], middle, end)
        self._nodes[depths[0]]["end"] = middle
        if not self._task_span[1]:
            self._task_share -= task.share
        return task

    def _open_depths(self) -> list[int]:
        nodes = self._nodes[: self._search["depth"] + 1]
        return np.flatnonzero(nodes["next"] < nodes["end"]).tolist()

    def _span(self, depth: int) -> tuple[int, int]:
        return int(self._nodes[depth]["next"]), int(self._nodes[depth]["end"])

    def _entries(self, depth: int, field: str) -> np.ndarray:
        node, arena = self._nodes[depth], self._memory.arenas[depth]
        return arena[node[field] - address(arena) :][: 4 * node["extensions"]].view(np.uint32)

    def _root_share(self, first: int, end: int) -> float:
        """A class's work is taken to grow with the square of its extensions."""
        low, high = self._task_span
        return self._task_share * (end**3 - max(first, low) ** 3) / (high**3 - low**3 or 1)

    def _task(self, depth: int, first: int, end: int) -> Task:
        if depth == 0:
            return Task.of_root(first, end, self._root_share(first, end))
        node = self._nodes[depth]
        perfect = self._arrays["perfect"][: node["optional"]]  # The taker will find them again.
        items = np.concatenate([perfect, self._entries(depth, "items")[:end]])
        prefix = tuple(self._arrays["path"][self._memory.included : node["fixed"]].tolist())
        share = (
            0.0
            if self._task_span[1]
            else self._task_share / 2.0 ** (depth - self._search["top"] + 1)
        )
        return Task(prefix, items, len(perfect) + first, share, weight=float(node["weight"]))

    def _set(self, **fields: float) -> None:
        for name, value in fields.items():
            self._search[name] = value
