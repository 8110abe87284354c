"""The one form in which every miner reports itemsets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parfimi.model.vocabulary import Vocabulary

COUNT, KEPT_FIXED, NEW_FIXED, KEPT_OPTIONAL, NEW_OPTIONAL, HEADER = range(6)
"""The positions of a record's fields, and of its first item."""

UNLIMITED = 2**31 - 1
"""A length that no itemset reaches."""


class Families(NamedTuple):
    """A block of itemsets, grouped into families that share a count.

    A family is its fixed items joined with each subset of its optional items (the perfect
    extensions), as far as the length lies from `shortest` (at least 1) to `longest`. A record is
    `HEADER` words, then the new fixed items, then the new optional ones. Each of the two lists
    continues the first `KEPT_` items of the previous record's list, so a writer can keep what it
    has formatted. A block's first record keeps nothing. Items are ids in a `Catalog`'s vocabulary,
    in no particular order.
    """

    records: np.ndarray
    shortest: int = 1
    longest: int = UNLIMITED

    @classmethod
    def from_sets(cls, sets: np.ndarray, counts: np.ndarray) -> Families:
        """A family of one for each row of a matrix of itemsets of one length."""
        records = np.zeros((len(sets), HEADER + sets.shape[1]), np.uint32)
        records[:, COUNT] = counts
        records[:, NEW_FIXED] = sets.shape[1]
        records[:, HEADER:] = sets
        return cls(records.ravel())

    @classmethod
    def joined(cls, blocks: Sequence[Families]) -> list[Families]:
        """One block for each window of lengths among these."""
        return [
            cls(np.concatenate([block.records for block in blocks if block[1:] == window]), *window)
            for window in {block[1:] for block in blocks}
        ]


class Catalog(NamedTuple):
    """What it takes to read a job's itemsets. The same on every rank."""

    vocabulary: Vocabulary
    """The items that can occur in them."""
    transactions: int
    min_count: int
