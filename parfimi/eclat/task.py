"""The unit of work: what is scheduled, handed over between threads and ranks, and checkpointed."""

from typing import NamedTuple

import numpy as np


class Task(NamedTuple):
    """Sibling prefix-based equivalence classes, as codes of items.

    For each j from `first` on, the class whose prefix is `prefix` plus the lead `items[j]`, and
    whose extensions are `items[:j]`. A task with no prefix has its items in the order of the codes.
    """

    prefix: tuple[int, ...]
    items: np.ndarray
    first: int
    share: float = 0.0
    """Its estimated part of the whole job."""

    @classmethod
    def of_root(cls, first: int, end: int, share: float = 0.0) -> "Task":
        """The classes of the items with codes from `first` up to `end`."""
        return cls((), np.arange(end, dtype=np.uint32), first, share)

    @property
    def leads(self) -> np.ndarray:
        return self.items[self.first :]
