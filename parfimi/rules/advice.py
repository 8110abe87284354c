"""What rules suggest for baskets."""

from typing import NamedTuple

import numpy as np

from parfimi.model.ragged import Ragged
from parfimi.model.rules import Rules
from parfimi.native.jit import inline, kernel
from parfimi.rules.forest import Forest, contained, plant

_NONE = np.uint32(2**32 - 1)
_OUTPUT = 1 << 16


class Index(NamedTuple):
    """An offer is an item of a rule's consequent. Offers are numbered from the best down.

    Items have codes, rarest first: few antecedents then share a path that a basket follows.
    """

    forest: Forest
    node_offsets: np.ndarray
    """The offers of the rules whose antecedent ends at each node, best first, in the next two."""
    node_offers: np.ndarray
    node_codes: np.ndarray


class Advisor:
    def __init__(self, rules: Rules, ranking: np.ndarray) -> None:
        """`ranking` has the rules' positions, best first."""
        self.codes = _rarest_first(rules)
        """By id."""
        consequents = rules.consequents.take(ranking)
        self.offered_items = consequents.items
        self.offering_rules = np.repeat(ranking, consequents.lengths)
        roots = np.zeros(len(rules), np.int64)
        forest, ends = plant(_recoded(rules.antecedents, self.codes), roots, 1, roots.astype(float))
        keys = ends[self.offering_rules] << 32 | self.codes[self.offered_items]
        keys, best_offers = np.unique(keys, return_index=True)
        offsets = np.searchsorted(keys >> 32, np.arange(len(forest.items) + 1))
        order = np.argsort(keys >> 32 << 32 | best_offers)
        columns = (column[order].astype(np.uint32) for column in (best_offers, keys))
        self._index = Index(forest, offsets, *columns)

    def offers(self, baskets: Ragged, top: int | None) -> Ragged:
        """For each basket of codes, the best offer of each item that it lacks, best first.

        The code `len(codes)` stands for any item that no rule knows.
        """
        items, nodes = len(self.codes) + 1, len(self._index.forest.items) + 1
        held, best = np.zeros(items, np.bool_), np.full(items, _NONE)
        scratch = _Scratch(held, best, np.empty(items + 1, np.uint32), np.empty(nodes, np.uint32))
        keys, parts, start = np.empty(_OUTPUT + items, np.uint64), [], 0
        most = int(min(top or items, items))
        while start < len(baskets):
            rest = baskets.items, baskets.offsets[start:]
            stop, used = _advise(self._index, *rest, most, scratch, keys)
            parts.append(_ranked(keys[:used], stop, most))
            start += stop
        return Ragged.concatenate(parts)


class _Scratch(NamedTuple):
    held: np.ndarray
    best: np.ndarray
    codes: np.ndarray
    nodes: np.ndarray


def _rarest_first(rules: Rules) -> np.ndarray:
    uses = np.bincount(rules.antecedents.items, minlength=len(rules.catalog.vocabulary))
    return np.argsort(np.argsort(uses)).astype(np.uint32)


def _recoded(sets: Ragged, codes: np.ndarray) -> Ragged:
    keys = np.repeat(np.arange(len(sets)) << 32, sets.lengths) | codes[sets.items]
    return Ragged(np.sort(keys).astype(np.uint32), sets.offsets)


def _ranked(keys: np.ndarray, baskets: int, top: int) -> Ragged:
    """Each key is a basket above an offer."""
    keys.sort()
    owners = (keys >> 32).view(np.int64)
    offsets = np.searchsorted(owners, np.arange(baskets + 1))
    if np.diff(offsets).max() <= top:
        return Ragged(keys.astype(np.uint32), offsets)
    kept = keys[np.arange(len(keys)) - offsets[owners] < top]
    return Ragged.from_lengths(kept.astype(np.uint32), np.minimum(np.diff(offsets), top))


@kernel
def _advise(
    index: Index,
    items: np.ndarray,
    offsets: np.ndarray,
    top: int,
    scratch: _Scratch,
    keys: np.ndarray,
) -> tuple[int, int]:
    """Write keys for baskets until `_OUTPUT` are written; gives the numbers of both."""
    held, best, codes, nodes = scratch
    basket, used = 0, 0
    while basket < len(offsets) - 1 and used < _OUTPUT:
        given, size = items[offsets[basket] : offsets[basket + 1]], 0
        for code in given:
            codes[size] = code
            size += not held[code]
            held[code] = True
        matches = contained(index.forest, np.int64(0), codes[:size], held, 0.0, nodes)
        for code in codes[: _weigh_offers(index, nodes[:matches], top + size, scratch)]:
            keys[used] = basket << 32 | best[code]
            used += not held[code]
            best[code] = _NONE
        for code in given:
            held[code] = False
        basket += 1
    return basket, used


@inline
def _weigh_offers(index: Index, nodes: np.ndarray, depth: int, scratch: _Scratch) -> np.int64:
    """Note each item's best among each node's first `depth` offers, and list those items."""
    offered = np.uint64(0)
    for node in nodes:
        first, end = index.node_offsets[node], index.node_offsets[np.uint64(node + 1)]
        for at in range(np.uint64(first), np.uint64(min(end, first + depth))):
            code = scratch.codes[offered] = index.node_codes[at]
            offered += np.uint64(scratch.best[code] == _NONE)
            scratch.best[code] = min(scratch.best[code], index.node_offers[at])
    return np.int64(offered)
