"""How many itemsets some tasks hold, from a search that enters small subtrees only by chance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from parfimi.eclat.costs import Prices
from parfimi.eclat.goal import NO_CUTOFF, Goal, Roulette
from parfimi.eclat.miner import Miner
from parfimi.eclat.records import Shapes
from parfimi.eclat.root import Root
from parfimi.eclat.task import Task

_SLICE = 5_000_000
_LONGEST_STEP = 1 / 12
"""Of the cutoff. A search that overshoots its budget samples its last classes poorly."""


class Guess(NamedTuple):
    work: int
    """Cycles spent on making it."""
    largest_gamble: float
    """0 if the search was complete."""
    itemsets: float = 0.0
    items: float = 0.0
    whole_work: float = 0.0
    """Cycles that a complete search would take."""


def refine(
    search: Callable[[float, int], Guess], budget: Callable[[], int]
) -> tuple[Guess, Callable[[], Guess]]:
    """Lower the roulette's cutoff until a search uses a good part of the budget, or is complete.

    `search` takes a cutoff and the cycles after which to raise it. Each search is unbiased, and a
    lower cutoff only makes it closer. Returns the last one, and a way to repeat it.
    """
    cutoff, limit = NO_CUTOFF, budget()
    floor = last = search(cutoff, limit)  # What no cutoff can save.
    while 0 < last.largest_gamble < cutoff:
        allowed, spent = max(budget(), floor.work // 2), max(last.work - floor.work, 0)
        if spent > allowed / 3:
            break
        cutoff = last.largest_gamble * max((spent / allowed) ** 1.3, _LONGEST_STEP)
        limit = floor.work + 3 * allowed
        last = search(cutoff, limit)
    return last, lambda: search(cutoff, limit)


def extrapolate(root: Root, goal: Goal, tasks: list[Task], budget: int, seed: int) -> Guess:
    def search(cutoff: float, limit: int) -> Guess:
        return guess(root, goal._replace(roulette=Roulette(cutoff, limit, seed)), tasks)

    return refine(search, lambda: budget)[0]


def guess(root: Root, goal: Goal, tasks: list[Task]) -> Guess:
    """One search with the goal's roulette."""
    miner, sums = Miner(root, goal._replace(listing=True), Prices.of_this_cpu()), np.zeros(3)
    for task in tasks:
        miner.start(task)
        done = False
        while not done:
            done = miner.advance(_SLICE)
            shapes, (weights, cycles) = Shapes.of(miner.families), miner.notes.T
            sets = weights * shapes.sizes(goal.shortest, goal.longest)
            lengths = np.clip(shapes.fixed + shapes.optional / 2, goal.shortest, goal.longest)
            sums += sets.sum(), (sets * lengths).sum(), cycles.sum()
    return Guess(miner.work, miner.largest_gamble, *sums.tolist())
