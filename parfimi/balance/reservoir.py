"""Uniform samples of a stream of itemsets (section 5.2.2), and their merging (7.1.2).

The stream comes in families of up to 2^n sets, so it is sampled a block at a time: a multivariate
hypergeometric draw says how much of the reservoir the block replaces. The same draw merges the
reservoirs of threads and of ranks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parfimi.eclat.records import Shapes, pick_items
from parfimi.model.families import Families
from parfimi.model.ragged import Ragged

_EXACT_LIMIT = 10**9 - 1
"""NumPy's. Beyond it, a draw with replacement differs in nothing that a sample could show."""


class Reservoir(NamedTuple):
    sets: Ragged
    population: float
    """How many itemsets, or cycles of work, the sample stands for."""

    @classmethod
    def empty(cls) -> Reservoir:
        return cls(Ragged.concatenate([]), 0.0)


def hypergeometric_draw(
    rng: np.random.Generator, populations: Sequence[float], size: int
) -> list[int]:
    """How many of `size` draws without replacement fall in each population."""
    total = sum(populations)
    if total > _EXACT_LIMIT:
        return rng.multinomial(size, np.divide(populations, total)).tolist()
    colours = np.array(populations, np.int64)
    return rng.multivariate_hypergeometric(colours, min(size, int(colours.sum()))).tolist()


def merge(rng: np.random.Generator, parts: Sequence[Reservoir], size: int) -> Reservoir:
    """A uniform sample of the union of the parts' populations."""
    populations = [part.population for part in parts]
    draws = hypergeometric_draw(rng, populations, size)
    kept = [thin(rng, part.sets, count) for part, count in zip(parts, draws, strict=True)]
    return Reservoir(Ragged.concatenate(kept), sum(populations))


def thin(rng: np.random.Generator, sets: Ragged, count: int) -> Ragged:
    return sets if count >= len(sets) else sets.take(rng.choice(len(sets), count, replace=False))


class Sampler:
    """One thread's reservoir."""

    def __init__(self, size: int, seed: Sequence[int]) -> None:
        self.reservoir = Reservoir.empty()
        self._size, self._rng = size, np.random.default_rng(seed)

    def add(self, families: Families, shapes: Shapes, units: np.ndarray) -> None:
        """Family i is `units[i]` members of the population, and its subsets take turns as them."""
        rng, (sets, population) = self._rng, self.reservoir
        ends = np.cumsum(np.floor(units + rng.random(len(units))))  # Rounding without bias.
        if not len(ends) or not ends[-1]:
            return
        old, new = hypergeometric_draw(rng, (population, ends[-1]), self._size)
        if ends[-1] > _EXACT_LIMIT:
            members = np.sort(rng.random(new)) * ends[-1]
        else:
            members = np.sort(rng.choice(int(ends[-1]), min(new, int(ends[-1])), replace=False))
        chosen = np.minimum(np.searchsorted(ends, members, "right"), len(ends) - 1)
        drawn = _subsets(rng, pick_items(families, shapes, chosen), shapes.fixed[chosen], members)
        sets = Ragged.concatenate([thin(rng, sets, old), drawn])
        self.reservoir = Reservoir(sets, population + ends[-1])


def _subsets(
    rng: np.random.Generator, sets: Ragged, fixed: np.ndarray, members: np.ndarray
) -> Ragged:
    """Consecutive members differ in their low bits, which so name distinct sets of a family."""
    owner = np.repeat(np.arange(len(sets)), sets.lengths)
    bit = np.arange(len(owner)) - (sets.offsets[:-1] + fixed)[owner]
    if members.dtype.kind == "i":
        held = members[owner] >> np.clip(bit, 0, 62) & 1 == 1
    else:
        held = rng.random(len(owner)) < 0.5
    held |= bit < 0
    return Ragged.from_lengths(sets.items[held], np.bincount(owner[held], minlength=len(sets)))
