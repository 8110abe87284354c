"""When Eclat should take over.

Prices are nanoseconds on one core, and only their ratios matter. They never change an answer.
"""

from typing import NamedTuple

import numpy as np

from parfimi.apriori.counters import Node, most_cells
from parfimi.apriori.level import Level
from parfimi.apriori.pages import Sheaf, row_loads, rows_by_length, subsets

FEW_ITEMS = 1 << 21
"""Eclat holds this many occurrences in cache, where no pass of Apriori repays its table."""
FIRST_SURVIVAL = 0.5
"""The least share of the data that a level is expected to leave after trimming."""
_ECLAT_BYTES = 10
"""Per item of its copy of the rows."""
_BULKY = 1 << 30
"""Bytes of such a copy that are worth avoiding, even where memory allows them."""
_PRICE_OF_ROOM = 4
"""How many times Eclat's cost a level may take, to shrink a copy that is too large."""


class Workload(NamedTuple):
    """What is left of the data, on all ranks."""

    rows: float
    items: float
    pairs: float
    load: float
    """Of counting the next level."""


def measure(sheaves: list[Sheaf], level: Level) -> np.ndarray:
    """The fields of a `Workload`, to be summed over ranks."""
    rows = rows_by_length(sheaves)
    lengths = np.arange(len(rows))
    loads = row_loads(len(rows) - 1, level.length + 1, int(level.joins.sum()))
    return np.array([rows.sum(), rows @ lengths, rows @ subsets(lengths, 2), rows @ loads])


def prefers_eclat(level: Level, work: Workload, survival: float, node: Node, ranks: int) -> bool:
    """Another level pays if it costs less than the part of Eclat's work that it trims away."""
    eclat, copy = _eclat_costs(level, work, node, ranks)
    is_too_large = copy > min(node.room // 2, _BULKY)
    gain = _PRICE_OF_ROOM if is_too_large else 1 - survival
    return _next_level_cost(level, work, node, ranks) >= gain * eclat


def _eclat_costs(level: Level, work: Workload, node: Node, ranks: int) -> tuple[float, float]:
    """The time to load the rows and find their pairs, and the bytes that a rank holds."""
    # A row goes to the owner of each of its items, on average with half of them.
    copies = (1 + min(ranks, work.items / max(work.rows, 1))) / 2
    copy = _ECLAT_BYTES * work.items * copies / ranks
    per_item = 8 + 12 * _misses(copy, node.caches.shared)
    by_rows = per_item * work.items * copies + 1.3 * work.pairs
    codes = np.count_nonzero(np.bincount(level.sets.ravel()))
    bitmaps = codes * work.rows / 8
    by_bitmaps = 3 * work.items + (0.003 * codes + 0.5 * (ranks - 1)) * bitmaps
    return min((by_rows, copy), (by_bitmaps, bitmaps))


def _next_level_cost(level: Level, work: Workload, node: Node, ranks: int) -> float:
    joins, trimming = float(level.joins.sum()), 2.5 * work.items
    if level.length == 1:
        more_slices = joins // (most_cells("auto", node) + 1)
        per_pair = 1 + 1.3 * _misses(joins, node.caches.private)
        return trimming + 3 * joins + per_pair * work.pairs + more_slices * work.items
    repeated_by_all = 200 * len(level) * ranks * node.threads
    return trimming + 10 * joins + 2 * work.load + repeated_by_all


def _misses(size: float, cache: int) -> float:
    """The share of random accesses to `size` bytes that miss a cache."""
    return 1 - cache / max(size, cache)
