"""Generators: the itemsets whose count is below that of each of their subsets."""

from fractions import Fraction

import numpy as np

from parfimi.job.context import Job
from parfimi.job.supports import Supports
from parfimi.model.itemsets import Itemsets
from parfimi.rules.genrules import runs
from parfimi.rules.moves import MAY_MOVE, MAY_STAY, Asking, Limits, Stems, confident_moves


def keep_generators(candidates: Itemsets, job: Job) -> Itemsets:
    """The generators in this rank's share of a collection that holds them all, in their order.

    Collective. A set is none if one item follows from the rest with full confidence. A rest that
    is no candidate counts 0 and so has that effect too, rightly: it is no generator itself.
    """
    sets, counts = candidates.sets, candidates.counts
    supports = Supports(sets, counts, job)
    roles = np.full(len(candidates.catalog.vocabulary), MAY_STAY | MAY_MOVE, np.uint8)
    limits = Limits.of(roles, Fraction(1))
    is_generator = counts < candidates.catalog.transactions

    def walk(run: np.ndarray) -> Asking[None]:
        stems, start = Stems.of_itemsets(sets.take_run(run), counts[run]), 0
        while start < len(run):
            moves, start = yield from confident_moves(stems, start, supports.table, limits)
            is_generator[run[moves.stems]] = False

    for _ in supports.rounds(map(walk, runs(sets, np.flatnonzero(is_generator), 1))):
        pass
    return candidates.take(np.flatnonzero(is_generator))
