"""What each variant of Phase 1 samples. A function here feeds a miner's last block to a sampler."""

import numpy as np

from parfimi.balance.reservoir import Sampler
from parfimi.eclat.miner import Miner
from parfimi.eclat.records import Shapes

_WRITING_CYCLES = 10
"""Per itemset."""


def itemsets(sampler: Sampler, miner: Miner) -> None:
    """Parallel-FIMI-RESERVOIR: every itemset of the database sample is equally likely."""
    shapes = Shapes.of(miner.families)
    sizes = shapes.sizes(miner.goal.shortest, miner.goal.longest)
    sampler.add(miner.families, shapes, miner.notes[:, 0] * sizes)


def work(sampler: Sampler, miner: Miner) -> None:
    """The paper's future work: an itemset is as likely as it is costly to find and to write."""
    shapes, (weights, cycles) = Shapes.of(miner.families), miner.notes.T
    if miner.goal.roulette and miner.goal.roulette.every_set:
        sets = weights * shapes.sizes(miner.goal.shortest, miner.goal.longest)
        cycles = cycles + _WRITING_CYCLES * sets
    sampler.add(miner.families, shapes, cycles)


def modified_coverage(sampler: Sampler, miner: Miner) -> None:
    """Parallel-FIMI-SEQ and -PAR (5.2.1): a maximal set m, with odds 2^|m|, and a subset of it.

    The maximal sets stream through the reservoir, so none is stored.
    """
    counts, lengths, none = Shapes.of(miner.families)
    powersets = Shapes(counts, none, lengths)
    sizes = powersets.sizes(0, int(np.max(lengths, initial=0)))
    sampler.add(miner.families, powersets, miner.notes[:, 0] * sizes)
