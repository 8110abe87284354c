"""Itemsets in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from parfimi.model.errors import InputError
from parfimi.model.families import Catalog
from parfimi.model.query import Query, check_choice
from parfimi.model.ragged import Ragged
lazy from parfimi.native.lists import fixed_order


@dataclass(frozen=True, eq=False)
class Itemsets:
    """Set i is `items[offsets[i] : offsets[i + 1]]`: ascending ids in the catalog's vocabulary."""

    items: np.ndarray
    """uint32."""
    offsets: np.ndarray
    """int64, from 0 to `len(items)`."""
    counts: np.ndarray
    """uint32."""
    catalog: Catalog
    query: Query | None = None
    """What these sets, over all ranks, are the whole answer to, if that is known."""

    @classmethod
    def empty(cls, catalog: Catalog, query: Query | None = None) -> Itemsets:
        none = np.empty(0, np.uint32)
        return cls(none, np.zeros(1, np.int64), none, catalog, query)

    @classmethod
    def concatenate(cls, parts: Sequence[Itemsets]) -> Itemsets:
        """One or more blocks of one job, joined."""
        sets = Ragged.concatenate([part.sets for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        return replace(parts[0], items=sets.items, offsets=sets.offsets, counts=counts)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def sets(self) -> Ragged:
        return Ragged(self.items, self.offsets)

    @property
    def lengths(self) -> np.ndarray:
        return self.sets.lengths

    @property
    def nbytes(self) -> int:
        return self.sets.nbytes + self.counts.nbytes

    def take(self, positions: np.ndarray) -> Itemsets:
        sets = self.sets.take(positions)
        return replace(self, items=sets.items, offsets=sets.offsets, counts=self.counts[positions])

    def order(self) -> np.ndarray:
        """The positions in the fixed order: by length, then by ids."""
        return fixed_order((self.items, self.offsets))

    def measure(self, name: str) -> np.ndarray:
        check_choice(name, "the measure", ("support",))
        if len(self) and not self.catalog.transactions:
            raise InputError("plain text lacks the supports: write .parquet, .csv or .jsonl")
        return self.counts / self.catalog.transactions
