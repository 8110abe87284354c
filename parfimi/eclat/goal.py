"""What a search is to find."""

from typing import NamedTuple

import numpy as np

from parfimi.model.families import UNLIMITED

NO_CUTOFF = 1e200
"""A cutoff above the size of any subtree."""


class Roulette(NamedTuple):
    """Makes a search a sample: small subtrees are entered at random, and weighted to make up."""

    cutoff: float
    """Subtrees expected to be at least this large are always entered."""
    budget: int
    """Cycles. A search that has spent them raises its cutoff, which biases nothing."""
    seed: int
    every_set: bool = True
    """If not, a table is one record that stands for the work on it, as when counting."""
    scale: float = 1.0
    """The database's transactions for each one here, to predict the work on all of them."""
    by_work: bool = False
    """Whether a subtree's size is its work rather than its itemsets."""


class Goal(NamedTuple):
    """What a search reports."""

    target: str
    min_count: int
    names: np.ndarray
    """The id to report for each code, and then the ids that every itemset is to include."""
    width: int
    """No row has more items."""
    shortest: int = 1
    longest: int = UNLIMITED
    listing: bool = True
    """Whether to write records, or only the tally."""
    is_streamed: bool = False
    """Whether each block is written out as it comes, so that no family may be large."""
    roulette: Roulette | None = None
