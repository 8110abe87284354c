"""The frequent itemsets of one length: the candidates that they give, and which are results."""

from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from parfimi.apriori.trie import Trie, descend, find_child, read_node
from parfimi.native.jit import kernel

_JOINS_PER_TASK = 1 << 20


class Level:
    def __init__(self, sets: np.ndarray, counts: np.ndarray) -> None:
        """`sets` are uint32 rows of descending codes, in lexicographic order."""
        self.sets, self.counts = sets, counts
        self.length: int = sets.shape[1]

    def __len__(self) -> int:
        return len(self.sets)

    def where(self, kept: np.ndarray) -> Level:
        return Level(self.sets[kept], self.counts[kept])

    @cached_property
    def itemset_trie(self) -> Trie:
        return Trie.of(self.sets)

    @cached_property
    def joins(self) -> np.ndarray:
        """For each set, how many earlier ones differ from it only in the last item."""
        numbers = np.arange(len(self))
        is_first = np.zeros(len(self), bool)
        for column in self.sets.T[:-1]:
            is_first[1:] |= column[1:] != column[:-1]
        return numbers - np.maximum.accumulate(numbers * is_first)

    def shares(self, part: int, parts: int, tasks: int) -> list[range]:
        """One of `parts` equal parts of candidate generation, as at least `tasks` runs of sets."""
        loads = (self.joins + self.length).cumsum()
        tasks = max(tasks, int(loads[-1]) // (parts * _JOINS_PER_TASK))
        marks = np.arange(part * tasks, (part + 1) * tasks + 1) / (parts * tasks) * loads[-1]
        bounds = np.searchsorted(loads, marks, "right").tolist()
        return list(starmap(range, pairwise(bounds)))

    def generate_candidates(self, share: range) -> np.ndarray:
        """Join, and prune. Each candidate is a set's number and the code that extends it."""
        extensions = np.empty((self.joins[share.start : share.stop].sum() + 1, 2), np.uint32)
        span = share.start, share.stop
        count = _join_and_prune(self.itemset_trie, self.sets, self.joins, span, extensions)
        return extensions[:count].copy()

    def extended(self, extensions: np.ndarray) -> np.ndarray:
        return np.column_stack([self.sets[extensions[:, 0]], extensions[:, 1]])

    def closed(self, longer: Level) -> Level:
        subsets = self.itemset_trie.subsets(longer.sets)
        return self._without(subsets[self.counts[subsets] == longer.counts[:, None]])

    def maximal(self, longer: Level) -> Level:
        return self._without(self.itemset_trie.subsets(longer.sets))

    def generators(self, shorter: Level) -> Level:
        """Every subset of a generator is one, so `shorter` need hold only generators."""
        subsets = shorter.itemset_trie.subsets(self.sets)
        return self.where((shorter.counts[subsets] > self.counts[:, None]).all(axis=1))

    def _without(self, numbers: np.ndarray) -> Level:
        kept = np.ones(len(self), bool)
        kept[numbers] = False
        return self.where(kept)


@kernel
def _join_and_prune(
    trie: Trie, sets: np.ndarray, joins: np.ndarray, span: tuple[int, int], out: np.ndarray
) -> int:
    last, size = sets.shape[1] - 1, 0
    for number in range(span[0], span[1]):
        start = size
        for sibling in range(number - joins[number], number):
            out[size, 0], out[size, 1] = number, sets[sibling, last]
            size += 1
        # The two joined sets are frequent. Every other subset lacks one of their common items.
        for skipped in range(last):
            if size == start:
                break
            parent = descend(trie, sets[number], skipped)
            node, end, size = read_node(trie, parent), size if parent else start, start
            for index in range(start, end):
                code = out[size, 1] = out[index, 1]
                size += find_child(trie, node, code)[1]
    return size
