"""Prefix trees of antecedents, to find those that a given set of items contains."""

from typing import NamedTuple

import numpy as np

from parfimi.model.ragged import Ragged
from parfimi.native.jit import routine
from parfimi.rules.vertical import bisect

_STEPS_PER_SEARCH = 8
"""About as many children can be scanned in the time that one is found by bisection."""


class Forest(NamedTuple):
    """Nodes are numbered level by level, roots first, and siblings by ascending item."""

    children: np.ndarray
    """Node n has the children from `children[n]` up to `children[n + 1]`."""
    items: np.ndarray
    ceilings: np.ndarray
    """The highest score of a set that ends at or below each node."""


def plant(
    sets: Ragged, roots: np.ndarray, root_count: int, scores: np.ndarray
) -> tuple[Forest, np.ndarray]:
    """The forest with each set as a path from its root, and the node at which each ends."""
    ends, lengths, growing = roots.astype(np.uint64), sets.lengths, np.arange(len(sets))
    edges, nodes = [np.zeros(root_count, np.uint64)], root_count
    ceilings = np.full(root_count + len(sets.items), -np.inf)
    for depth in range(lengths.max(initial=0)):
        growing = growing[lengths[growing] > depth]
        steps = ends[growing] << 32 | sets.items[sets.offsets[growing] + depth]
        level, positions = np.unique(steps, return_inverse=True)
        ends[growing] = positions + nodes
        np.maximum.at(ceilings, positions + nodes, scores[growing])
        edges.append(level)
        nodes += len(level)
    joined = np.concatenate(edges)
    fanouts = np.bincount((joined[root_count:] >> 32).astype(np.int64), minlength=nodes)
    children = np.cumsum(np.concatenate([[root_count], fanouts]))
    return Forest(children, joined.astype(np.uint32), ceilings[:nodes].copy()), ends.astype(
        np.int64
    )


@routine
def contained(
    forest: Forest,
    root: np.int64,
    items: np.ndarray,
    held: np.ndarray,
    floor: float,
    found: np.ndarray,
) -> np.int64:
    """List the nodes from `root` down whose paths use only `items` and ceilings reach `floor`.

    `items` has no repeats, and `held` flags them. `found` has room for one more than the nodes.
    """
    found[0] = root
    visited, listed = np.uint64(0), np.uint64(1)
    while visited < listed:
        node = found[visited]
        first, end = forest.children[node], forest.children[np.uint64(node + 1)]
        visited += np.uint64(1)
        if end - first > _STEPS_PER_SEARCH * len(items):
            for item in items:
                child = found[listed] = bisect(forest.items, first, end - first, item)
                listed += np.uint64(
                    (forest.items[child] == item) & (forest.ceilings[child] >= floor)
                )
        else:
            for at in range(np.uint64(first), np.uint64(end)):
                found[listed] = at
                listed += np.uint64(held[forest.items[at]] & (forest.ceilings[at] >= floor))
    return np.int64(listed)
