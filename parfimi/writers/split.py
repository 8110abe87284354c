"""Cutting any families into plain ones, so that the kernels that write them stay simple.

A plain family has few optional items, and each of their subsets is within the length limits.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from parfimi.model.families import (
    COUNT,
    HEADER,
    KEPT_FIXED,
    KEPT_OPTIONAL,
    NEW_FIXED,
    NEW_OPTIONAL,
    Families,
)
from parfimi.native.bits import signed
from parfimi.native.jit import inline, kernel

MOST_OPTIONAL = 12
PIECE_ITEMS = 1 << 19
"""A piece ends once its itemsets hold this many items."""
_BETWEEN_FAMILIES = -1


class Piece(NamedTuple):
    """A block of plain families, and its size once expanded."""

    records: np.ndarray
    sets: int
    items: int


class _Walk(NamedTuple):
    """A depth-first walk over one family's subsets, which can stop and go on at any node."""

    fixed: np.ndarray
    """The family's fixed items, then the optional ones chosen on the way to this node."""
    optional: np.ndarray
    left: np.ndarray
    """By depth, how many of the optional items may still be chosen: always the first ones."""


def plain_pieces(
    families: Families, most_optional: int = MOST_OPTIONAL, skip: int = 0
) -> Iterator[Piece]:
    """The same itemsets, less the first `skip` words' families. Each piece replaces the last."""
    records = families.records
    walk = _Walk(*np.empty((3, len(records) + 1), np.uint32))
    out = np.empty((HEADER + 1) * PIECE_ITEMS + len(records), np.uint32)
    limits = (int(families.shortest), int(families.longest), most_optional, skip, PIECE_ITEMS)
    place = (0, _BETWEEN_FAMILIES, 0, 0)
    while place[0] < len(records) or place[1] != _BETWEEN_FAMILIES:
        place, words, sets, items = _split(records, limits, walk, place, out)
        if sets:
            yield Piece(out[:words], sets, items)


@inline
def copy_words(target: np.ndarray, to: int, source: np.ndarray, start: int, length: int) -> None:
    for index in range(length):
        target[np.uint64(to + index)] = source[np.uint64(start + index)]


@inline
def read_header(records: np.ndarray, position: int) -> tuple[int, int, int, int]:
    """How many fixed items the record keeps and adds, and the same for its optional items."""
    return (
        signed(records[np.uint64(position + KEPT_FIXED)]),
        signed(records[np.uint64(position + NEW_FIXED)]),
        signed(records[np.uint64(position + KEPT_OPTIONAL)]),
        signed(records[np.uint64(position + NEW_OPTIONAL)]),
    )


@kernel
def _split(
    records: np.ndarray,
    limits: tuple[int, int, int, int, int],
    walk: _Walk,
    place: tuple[int, int, int, int],
    out: np.ndarray,
) -> tuple[tuple[int, int, int, int], int, int, int]:
    shortest, longest, most_optional, skip, budget = limits
    position, depth, base, count = place
    fixed, optional, left = walk
    words = sets = items = 0
    same_fixed = same_optional = 0  # As in the record written last.
    while items < budget:
        if depth == _BETWEEN_FAMILIES:
            if position == len(records):
                break
            kept, new, kept_optional, new_optional = read_header(records, position)
            copy_words(fixed, kept, records, position + HEADER, new)
            copy_words(optional, kept_optional, records, position + HEADER + new, new_optional)
            same_fixed, same_optional = min(same_fixed, kept), min(same_optional, kept_optional)
            count, base = records[position + COUNT], kept + new
            left[0] = kept_optional + new_optional
            position += HEADER + new + new_optional
            if position <= skip or base > longest:
                continue
            depth = 0

        length, choices = base + depth, signed(left[depth])
        first_child = shortest - length - 1  # Earlier children could not grow long enough.
        if length >= shortest:
            first_child = taken = min(choices, most_optional, longest - length)
            same_optional = min(same_optional, taken)
            new, new_optional = length - same_fixed, taken - same_optional
            out[words + COUNT] = count
            out[words + KEPT_FIXED], out[words + NEW_FIXED] = same_fixed, new
            out[words + KEPT_OPTIONAL], out[words + NEW_OPTIONAL] = same_optional, new_optional
            copy_words(out, words + HEADER, fixed, same_fixed, new)
            copy_words(out, words + HEADER + new, optional, same_optional, new_optional)
            words += HEADER + new + new_optional
            same_fixed, same_optional = length, taken
            sets += 1 << taken
            items += (2 * length + taken) << taken >> 1

        if length < longest and first_child < choices:
            depth += 1
            left[depth] = first_child
        else:
            while depth > 0 and left[depth] + 1 == left[depth - 1]:
                depth -= 1
            if depth == 0:
                depth = _BETWEEN_FAMILIES
                continue
            left[depth] += 1
        fixed[base + depth - 1] = optional[left[depth]]
        same_fixed = min(same_fixed, base + depth - 1)
    return (position, depth, base, count), words, sets, items
