"""Longest processing time first (section 7.2), within 4/3 of the best schedule."""

import heapq
from collections.abc import Sequence


def lpt_schedule(shares: Sequence[float], ranks: int) -> list[int]:
    """The rank of each task: from the largest down, the one with the least load so far."""
    loads = [(0.0, 0, rank) for rank in range(ranks)]
    owners = [0] * len(shares)
    for task in sorted(range(len(shares)), key=lambda task: -shares[task]):
        load, tasks, owners[task] = loads[0]
        heapq.heapreplace(loads, (load + shares[task], tasks + 1, owners[task]))
    return owners
