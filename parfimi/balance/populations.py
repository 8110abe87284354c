"""What each variant of Phase 1 samples, and the buffer between a search and its reservoir."""

from collections.abc import Callable, Sequence

import numpy as np

from parfimi.balance.reservoir import Reservoir, Sampler
from parfimi.eclat.records import Shapes
from parfimi.model.families import Families

Population = Callable[[Families, np.ndarray], tuple[Shapes, np.ndarray]]
"""From a block and its notes: the families to draw subsets of, and how many members each is."""

_WRITING_CYCLES = 10
"""Per itemset."""
_BUFFER_WORDS = 1 << 20


def itemsets(families: Families, notes: np.ndarray) -> tuple[Shapes, np.ndarray]:
    """Parallel-FIMI-RESERVOIR: every itemset of the database sample is equally likely."""
    shapes = Shapes.of(families)
    return shapes, notes[:, 0] * shapes.sizes(families.shortest, families.longest)


def work_to_find(families: Families, notes: np.ndarray) -> tuple[Shapes, np.ndarray]:
    """The paper's future work: an itemset is as likely as it is costly."""
    return Shapes.of(families), notes[:, 1]


def work_to_write(families: Families, notes: np.ndarray) -> tuple[Shapes, np.ndarray]:
    shapes, sets = itemsets(families, notes)
    return shapes, notes[:, 1] + _WRITING_CYCLES * sets


def modified_coverage(families: Families, notes: np.ndarray) -> tuple[Shapes, np.ndarray]:
    """Parallel-FIMI-SEQ and -PAR (5.2.1): a maximal set m, with odds 2^|m|, and a subset of it.

    The maximal sets stream through the reservoir, so none is stored.
    """
    counts, lengths, none = Shapes.of(families)
    powersets = Shapes(counts, none, lengths)
    return powersets, notes[:, 0] * powersets.sizes(0, families.longest)


class Collector:
    """Samples what one thread finds. It waits for large blocks, and most trial passes end first."""

    def __init__(self, population: Population, size: int, seed: Sequence[int]) -> None:
        self.work = 0.0
        """Cycles that the searched classes are predicted to take in full."""
        self._population, self._sampler = population, Sampler(size, seed)
        self._blocks: list[tuple[Families, np.ndarray]] = []
        self._words = 0

    def add(self, families: Families, notes: np.ndarray) -> None:
        self.work += float(notes[:, 1].sum())
        self._blocks.append((families._replace(records=families.records.copy()), notes.copy()))
        self._words += len(families.records)
        if self._words > _BUFFER_WORDS:
            self.flush()

    def flush(self) -> Reservoir:
        if self._blocks:
            blocks, notes = zip(*self._blocks, strict=True)
            (families,) = Families.joined(blocks)
            self._sampler.add(families, *self._population(families, np.concatenate(notes)))
            self._blocks, self._words = [], 0
        return self._sampler.reservoir
