"""All frequent itemsets as frozensets, each made from its prefix's.

A union copies its operands' hashes into a table of the right size, which takes half the time of
inserting the labels one by one.
"""

from itertools import pairwise

import numpy as np

from parfimi.model.ragged import Ragged
from parfimi.native.jit import kernel
from parfimi.results.convert import without_collector

_EMPTY_SET = -1


def frozensets(sets: Ragged, labels: np.ndarray) -> np.ndarray:
    """`sets` are in the fixed order, and hold every prefix of each of them."""
    prefixes, last_items = np.empty(len(sets), np.int64), sets.items[sets.offsets[1:] - 1]
    _find_prefixes(sets.items, sets.offsets, prefixes)
    singles = np.fromiter((frozenset([label]) for label in labels.tolist()), object)
    made = np.empty(len(sets) + 1, object)
    made[_EMPTY_SET] = frozenset()
    with without_collector():
        for start, stop in pairwise(np.cumsum(np.bincount(sets.lengths))):
            made[start:stop] = made[prefixes[start:stop]] | singles[last_items[start:stop]]
    return made[:_EMPTY_SET]


@kernel
def _find_prefixes(items: np.ndarray, offsets: np.ndarray, prefixes: np.ndarray) -> None:
    """Prefixes come in the fixed order too, so the search only ever moves forward."""
    candidate = 0
    for row in range(len(prefixes)):
        start, length = offsets[row], offsets[row + 1] - offsets[row] - 1
        while length and candidate < row:
            other, unmatched = offsets[candidate], length
            if offsets[candidate + 1] - other == length:
                while unmatched and items[other + unmatched - 1] == items[start + unmatched - 1]:
                    unmatched -= 1
            if not unmatched:
                break
            candidate += 1
        prefixes[row] = candidate if length else _EMPTY_SET
