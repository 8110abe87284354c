"""The unit of work: what is scheduled, handed over between threads and ranks, and checkpointed."""

import functools
from typing import Any, NamedTuple

import numpy as np


@functools.cache
def _codes(bits: int) -> np.ndarray:
    """Thousands of tasks may each list a million codes, so they share them."""
    return np.arange(1 << bits, dtype=np.uint32)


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
    with_prefix: bool = False
    """Whether the itemset `prefix` itself belongs to it, as with one task of a split class."""
    weight: float = 1.0
    """When sampling, the inverse of the probability that the search came here."""

    @classmethod
    def of_root(cls, first: int, end: int, share: float = 0.0) -> Task:
        """The classes of the items with codes from `first` up to `end`."""
        return cls((), _codes(int(end).bit_length())[:end], first, share)

    @classmethod
    def from_json(cls, fields: list[Any]) -> Task:
        prefix, items, first, share, with_prefix = fields
        if not prefix:
            return cls.of_root(first, items, share)
        return cls(tuple(prefix), np.array(items, np.uint32), first, share, with_prefix)

    def to_json(self) -> list[Any]:
        """As checkpoints store it. Without a prefix, the number of items says which they are."""
        items = self.items.tolist() if self.prefix else len(self.items)
        return [self.prefix, items, self.first, self.share, self.with_prefix]

    @property
    def leads(self) -> np.ndarray:
        return self.items[self.first :]

    def cut(self, middle: int) -> tuple[Task, Task]:
        """The classes before `middle`, and those from it on."""
        later = self.share * (len(self.items) - middle) / len(self.leads)
        return (
            self._replace(items=self.items[:middle], share=self.share - later),
            self._replace(first=middle, share=later, with_prefix=False),
        )
