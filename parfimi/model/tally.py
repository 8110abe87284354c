"""Counting itemsets without expanding their families."""

import functools
from collections import Counter

import numpy as np


class Tally(Counter[tuple[int, int]]):
    """How many families there are with so many fixed and so many optional items."""

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Tally:
        fixed, optional = np.nonzero(matrix != 0)  # A copy, as a search may be adding to it.
        shapes = zip(fixed.tolist(), optional.tolist(), strict=True)
        return cls(dict(zip(shapes, matrix[fixed, optional].tolist(), strict=True)))

    def by_length(self, shortest: int, longest: int) -> dict[int, int]:
        """Exact, however large."""
        counts: Counter[int] = Counter()
        for (fixed, optional), families in self.items():
            ways = _binomials(optional, min(optional, longest - fixed))
            for extra in range(max(shortest - fixed, 0), len(ways)):
                counts[fixed + extra] += families * ways[extra]
        return dict(sorted(counts.items()))

    def totals(self, shortest: int, longest: int) -> tuple[int, int]:
        """The number of itemsets, and of the items in them."""
        sets = items = 0
        for shape, families in self.items():
            size = family_size(*shape, shortest, longest)
            sets, items = sets + families * size[0], items + families * size[1]
        return sets, items


@functools.lru_cache(1 << 14)
def family_size(fixed: int, optional: int, shortest: int, longest: int) -> tuple[int, int]:
    """The number of itemsets in one family, and of the items in them."""
    most_sets, most_items = _up_to(fixed, optional, longest)
    short_sets, short_items = _up_to(fixed, optional, min(shortest - 1, longest))
    return most_sets - short_sets, most_items - short_items


def _up_to(fixed: int, optional: int, length: int) -> tuple[int, int]:
    if fixed + optional <= length:
        return 1 << optional, (2 * fixed + optional << optional) // 2
    ways = _binomials(optional, length - fixed)
    return sum(ways), sum(count * (fixed + extra) for extra, count in enumerate(ways))


@functools.lru_cache(256)
def _binomials(size: int, most: int) -> list[int]:
    """The numbers of ways to choose from none up to `most` of `size` items."""
    ways = [1] if most >= 0 else []
    for chosen in range(most):
        ways.append(ways[-1] * (size - chosen) // (chosen + 1))
    return ways
