"""Scheduling that keeps classes with the same transactions together (section 8.5).

As in the paper, one rank after another is a quadratic knapsack, filled from the tasks still free.
The profit of a task is what it shares with those already packed; a greedy choice replaces the
paper's exact solver, and counts shared transactions once rather than per pair.
"""

import numpy as np

_SLACK = 1.03
"""How far above an even load a rank may go."""


def qkp_schedule(shares: np.ndarray, covers: np.ndarray, ranks: int) -> list[int]:
    """The rank of each task. `covers[task]` is a bitmap of the sampled rows that it needs."""
    owners, loads = np.full(len(shares), -1), np.zeros(ranks)
    needs = np.bitwise_count(covers).sum(axis=1, dtype=np.int64)
    for rank in range(ranks - 1):
        free = np.flatnonzero(owners < 0)
        capacity = shares[free].sum() / (ranks - rank)
        packed = free[_fill_knapsack(shares[free], covers[free], needs[free], capacity)]
        owners[packed], loads[rank] = rank, shares[packed].sum()
    owners[owners < 0] = ranks - 1
    return owners.tolist()


def _fill_knapsack(
    shares: np.ndarray, covers: np.ndarray, needs: np.ndarray, capacity: float
) -> np.ndarray:
    packed, load, new_rows = np.zeros(len(shares), bool), 0.0, needs.copy()
    held = np.zeros(covers.shape[1], np.uint64)
    while load < capacity:
        fits = np.flatnonzero(~packed & ((load + shares <= capacity * _SLACK) | (load == 0)))
        if not len(fits):
            break
        # The most work for the fewest transactions that the rank does not hold yet.
        best = fits[np.argmax(shares[fits] / (new_rows[fits] + 0.5))]
        packed[best], load = True, load + shares[best]
        words = np.flatnonzero(covers[best] & ~held)
        gained = covers[best, words] & ~held[words]
        new_rows -= np.bitwise_count(covers[:, words] & gained).sum(axis=1, dtype=np.int64)
        held[words] |= gained
    return packed
