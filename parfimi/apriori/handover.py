"""When Eclat should take over. The prices steer only that, and never an answer."""

from typing import NamedTuple

import numpy as np

from parfimi.apriori.level import Level
from parfimi.apriori.pages import Sheaf, row_loads, rows_by_length, subsets


class Workload(NamedTuple):
    """What is left of the data."""

    rows: float
    items: float
    pairs: float
    subsets: float
    """Of the next level's length, as far as they can be candidates."""


def measure(sheaves: list[Sheaf], level: Level) -> np.ndarray:
    """The fields of a `Workload`, to be summed over ranks."""
    rows = rows_by_length(sheaves)
    lengths = np.arange(len(rows))
    loads = row_loads(len(rows) - 1, level.length + 1, int(level.joins.sum()))
    return np.array([rows.sum(), rows @ lengths, rows @ subsets(lengths, 2), rows @ loads])


def prefers_eclat(level: Level, work: Workload, ranks: int, room: int) -> bool:
    return True
