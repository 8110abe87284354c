"""Counting itemsets without expanding their families."""

import functools
from collections import Counter

import numpy as np


class Tally(Counter[tuple[int, int]]):
    """How many families there are with so many fixed and so many optional items."""

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> "Tally":
        fixed, optional = np.nonzero(matrix)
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

    def itemsets(self, shortest: int, longest: int) -> int:
        return sum(count * family_size(*shape, shortest, longest) for shape, count in self.items())


@functools.lru_cache(1 << 14)
def family_size(fixed: int, optional: int, shortest: int, longest: int) -> int:
    too_short = sum(_binomials(optional, min(optional, shortest - fixed - 1)))
    if fixed + optional <= longest:
        return (1 << optional) - too_short
    return max(sum(_binomials(optional, longest - fixed)) - too_short, 0)


@functools.lru_cache(256)
def _binomials(size: int, most: int) -> list[int]:
    """The numbers of ways to choose from none up to `most` of `size` items."""
    ways = [1] if most >= 0 else []
    for chosen in range(most):
        ways.append(ways[-1] * (size - chosen) // (chosen + 1))
    return ways
