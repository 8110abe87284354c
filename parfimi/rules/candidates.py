"""The rules that an itemset could give, whatever their confidence."""

import math

import numpy as np

from parfimi.model.ragged import Ragged
from parfimi.model.rules import RuleQuery
from parfimi.model.vocabulary import Vocabulary
from parfimi.rules.moves import MAY_MOVE, MAY_STAY


def item_roles(vocabulary: Vocabulary, rule_query: RuleQuery) -> np.ndarray:
    """The sides that each item may be on."""
    roles = np.zeros(len(vocabulary), np.uint8)
    for labels, role in ((rule_query.lhs, MAY_STAY), (rule_query.rhs, MAY_MOVE)):
        if labels:
            ids = vocabulary.find(labels)
            roles[ids[ids >= 0]] |= role
        else:
            roles |= role
    return roles


def count_splits(length: int, forced: int, free: int, max_consequent: int | None) -> int:
    """The rules of one itemset with `forced` items that must move and `free` ones that may."""
    largest = min(max_consequent or length, length - 1)
    sizes = range(max(forced, 1), min(largest, forced + free) + 1)
    return sum(math.comb(free, size - forced) for size in sizes)


def count_candidates(sets: Ragged, roles: np.ndarray, max_consequent: int | None) -> int:
    """The rules of all these itemsets."""
    lengths, either = sets.lengths, roles == MAY_STAY | MAY_MOVE
    bounds = (int(lengths.max(initial=0)) + 1,) * 3
    if either.all():
        shapes = np.ravel_multi_index((lengths, 0, lengths), bounds)
    else:
        columns = (lengths, sets.tally(roles == MAY_MOVE), sets.tally(either))
        shapes = np.ravel_multi_index(columns, bounds)[sets.tally(roles == 0) == 0]
    shapes, copies = np.unique(shapes, return_counts=True)
    table = np.column_stack([*np.unravel_index(shapes, bounds), copies]).tolist()
    return sum(
        copies * count_splits(length, forced, free, max_consequent)
        for length, forced, free, copies in table
    )
