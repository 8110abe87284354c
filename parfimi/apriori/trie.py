"""Tries of itemsets of one length, and counting subsets in them (section 2.3).

A level's frequent sets form the itemset trie, from which candidates are made; its candidates form
a count trie of their own. Sets are rows of descending codes, in lexicographic order. So a path
starts at its rarest item, where it most often ends.

Leaves hold nothing: a set's number is its cell in the counter's table.
"""

from typing import Any, NamedTuple

import numpy as np

from parfimi.apriori.rows import BATCH, LANES, Rows, lane_mask, widen, words
from parfimi.apriori.tally import Tally, tally_each
from parfimi.native.bits import signed, trailing_zeros
from parfimi.native.jit import inline, kernel
from parfimi.native.shuffles import append, lane_numbers, minimum
from parfimi.native.vectors import equal, load, splat, store

_FIRST_CHILD, _CHILDREN, _LOWEST, _RANGE, _SLOTS, _NODE = range(6)
"""The words of a node, and their number."""
_SLOTS_PER_CHILD = 64
_COMPARED_CHILDREN = 4 * LANES
"""Up to this many keys, comparing them all with all of a row's codes beats searching."""
_FRONT = 1024


class _Front(NamedTuple):
    """By depth, the nodes that rows of a batch have reached and are yet to visit."""

    nodes: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray
    visited: np.ndarray
    starts: np.ndarray
    """Of the batch's rows."""


class Trie(NamedTuple):
    """Nodes are numbered by depth, so siblings are neighbours.

    A node with many children is ranged: it has a slot for each code from its lowest child's to its
    highest's, which holds a 16-bit offset from its first child. Where a range would be nearly
    empty, the children's keys are searched instead, a vector at a time.
    """

    nodes: np.ndarray
    keys: np.ndarray
    slots: np.ndarray
    depth: int
    first_leaf: int

    @classmethod
    def of(cls, sets: np.ndarray) -> Trie:
        """For at least one set."""
        keys, children = _levels(sets)
        first = children.cumsum() - children + 1
        lowest = keys[first]
        span = keys[first + children - 1] - lowest + 1
        span *= (children > LANES) & (children < 2**16) & (span <= _SLOTS_PER_CHILD * children)
        widths = span + (span > 0)  # One more slot, always empty, answers for all other codes.
        starts = widths.cumsum(dtype=np.int64) - widths
        parent = np.repeat(np.flatnonzero(span), children[span > 0])
        child = np.flatnonzero(np.repeat(span > 0, children)) + 1
        slots = np.zeros(int(widths.sum()), np.uint16)
        slots[starts[parent] + keys[child] - lowest[parent]] = child - first[parent] + 1
        nodes = np.stack(
            [first, children, lowest, span, starts], 1, dtype=np.uint32, casting="unsafe"
        )
        return cls(nodes.ravel(), keys, slots, sets.shape[1], len(children))

    def count_subsets(self, rows: Rows, tally: Tally) -> None:
        """Count each of the trie's sets in each row that holds it."""
        room = _FRONT + int(rows.lengths.max()) + LANES
        nodes, their_rows = np.empty((2, self.depth + 1, room), np.uint32)
        sizes, visited = np.zeros((2, self.depth + 1), np.int64)
        front = _Front(nodes, their_rows, sizes, visited, np.zeros(BATCH + 1, np.int64))
        _count_subsets(self, rows, tally, front)

    def subsets(self, sets: np.ndarray) -> np.ndarray:
        """For sets one item longer than the trie's, the numbers of their subsets, all present."""
        numbers = np.empty(sets.shape, np.int64)
        _find_subsets(self, sets, numbers)
        return numbers


def _levels(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The key of every node, padded for vectors, and how many children each inner node has."""
    keys, children = [np.zeros(1, np.uint32)], []
    is_new = np.zeros(len(sets), bool)
    is_new[0] = True
    for column in sets.T:
        parents = is_new.copy()
        is_new[1:] |= column[1:] != column[:-1]
        keys.append(column[is_new])
        children.append(np.diff(np.flatnonzero(parents[is_new]), append=len(keys[-1])))
    return np.concatenate([*keys, np.zeros(LANES, np.uint32)]), np.concatenate(children)


@inline
def read_node(trie: Trie, number: int) -> Any:
    node = words(trie.nodes, number * _NODE)
    first, children = signed(node[_FIRST_CHILD]), signed(node[_CHILDREN])
    return first, children, node[_LOWEST], node[_RANGE], node[_SLOTS]


@inline
def find_child(trie: Trie, node: Any, code: Any) -> tuple[int, bool]:
    """The child's number, which means nothing unless it is found, and whether it is."""
    first, children, lowest, span, slots = node
    if span:
        slot = signed(trie.slots[slots + min(np.uint32(code - lowest), span)])
        return first + slot - 1, slot != 0
    keys = words(trie.keys, 0)
    while children > LANES:
        half = children >> 1
        first += half * (keys[first + half] <= code)
        children -= half
    matches = equal(load(keys, first, LANES), code) & lane_mask(children)
    return first + trailing_zeros(matches), matches != 0


@inline
def descend(trie: Trie, itemset: np.ndarray, skipped: int) -> int:
    """The node of a set less one item, or 0 if it has none."""
    number = 0
    for column in range(len(itemset)):
        if column != skipped:
            number, found = find_child(trie, read_node(trie, number), itemset[column])
            if not found:
                return 0
    return number


@kernel
def _find_subsets(trie: Trie, sets: np.ndarray, numbers: np.ndarray) -> None:
    for index in range(len(sets)):
        for skipped in range(sets.shape[1]):
            numbers[index, skipped] = descend(trie, sets[index], skipped) - trie.first_leaf


@kernel
def _count_subsets(trie: Trie, rows: Rows, tally: Tally, front: _Front) -> None:
    """One loop for all depths. It takes many rows down a depth at a time, since their visits are
    independent and need no branch that is hard to predict. A full depth is emptied first."""
    done, sizes, visited = 0, front.sizes, front.visited
    for first in range(0, len(rows.lengths), BATCH):
        done += widen(rows, first, done)
        sizes[0] = min(BATCH, len(rows.lengths) - first)
        for row in range(sizes[0]):
            front.starts[row + 1] = front.starts[row] + rows.lengths[first + row]
            front.nodes[0, row], front.rows[0, row] = 0, row
        depth = 0
        while depth >= 0:
            if visited[depth] == sizes[depth]:
                visited[depth] = sizes[depth] = 0
                depth -= 1
            elif depth == trie.depth:
                leaves = words(front.nodes[depth], 0)
                for index in range(sizes[depth]):
                    leaves[index] -= trie.first_leaf
                tally_each(tally, leaves, sizes[depth])
                visited[depth] = sizes[depth]
            else:
                _visit(trie, rows.batch, front, depth)
                depth += 1


@inline
def _visit(trie: Trie, batch: np.ndarray, front: _Front, depth: int) -> None:
    """Go from nodes to those of their children that are in their rows, until the front is full."""
    nodes, rows = words(front.nodes[depth], 0), words(front.rows[depth], 0)
    children, their_rows = words(front.nodes[depth + 1], 0), words(front.rows[depth + 1], 0)
    index, end, size = front.visited[depth], front.sizes[depth], 0
    reserved = trie.depth - depth - 1  # A row's lowest codes are left for the deeper nodes.
    while index < end and size < _FRONT:
        node, row = read_node(trie, nodes[index]), rows[index]
        start, stop = signed(front.starts[row]), signed(front.starts[np.uint64(row + 1)])
        codes = words(batch, start + reserved)
        found = _children_among(trie, node, codes, stop - start - reserved, children, size)
        store(their_rows, size, splat(row, LANES))
        for place in range(size + LANES, found):
            their_rows[place] = row
        index, size = index + 1, found
    front.visited[depth], front.sizes[depth + 1] = index, size


@inline
def _children_among(trie: Trie, node: Any, codes: Any, count: int, out: Any, size: int) -> int:
    first, children, _, span, _ = node
    if span or children > _COMPARED_CHILDREN:
        for place in range(count):
            out[size], is_there = find_child(trie, node, codes[place])
            size += is_there
        return size
    for child in range(first, first + children, LANES):
        keys, nearest = load(words(trie.keys, 0), child, LANES), splat(np.uint32(1), LANES)
        for place in range(count):
            nearest = minimum(nearest, keys ^ codes[place])
        matches = equal(nearest, 0) & lane_mask(first + children - child)
        size = append(out, size, matches, lane_numbers(LANES) + child)
    return size
