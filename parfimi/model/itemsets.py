"""Itemsets in memory."""

from dataclasses import dataclass

import numpy as np

from parfimi.model.families import Catalog
from parfimi.model.query import Query


@dataclass(frozen=True, eq=False)
class Itemsets:
    """Set i is `items[offsets[i] : offsets[i + 1]]`: ascending ids in the catalog's vocabulary.

    The fixed order of results is by length, then by ids.
    """

    items: np.ndarray
    """uint32."""
    offsets: np.ndarray
    """int64, from 0 to `len(items)`."""
    counts: np.ndarray
    """uint32."""
    catalog: Catalog
    query: Query

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)
