"""Rows as 64-bit masks of entries: the form in which equal rows are found and merged."""

import numpy as np

from parfimi.eclat.bitmaps import column_stride, lay_out, point_at
from parfimi.eclat.state import CLOSED, PLANES, Record
from parfimi.eclat.work import spend
from parfimi.native.bits import GOLDEN, choose, leading_zeros, signed, trailing_zeros
from parfimi.native.cpu import WORD_LANES as LANES
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u8, u32, u64
from parfimi.native.vectors import at_least, convert, load, splat, store

SLOT_BITS = 16
"""The hash table stays in cache. A collision only leaves two equal rows apart."""
_LOW_HALVES = np.array([(2**64 - 1) // (2 ** (1 << step) + 1) for step in range(6)], np.uint64)
"""0x5555..., 0x3333... and so on."""


@inline
def mask_width(entries: int) -> int:
    return 1 << 64 - leading_zeros(np.uint64(entries - 1 | 7))


@routine
def transpose(search: Record, node: Record, word: int) -> None:
    """Make the masks of a vector of words' rows, for `row_mask` to read.

    The bitmaps form squares of bits. Swapping their off-diagonal quarters, then those of each
    quarter and so on, transposes all squares at once.
    """
    block, width = u64(search.transposed), mask_width(node.entries)
    for entry in range(node.entries):
        store(block, LANES * entry, load(u64(i64(node.columns)[entry]), word, LANES))
    for entry in range(node.entries, width):
        store(block, LANES * entry, splat(np.uint64(0), LANES))
    for step in range(trailing_zeros(np.uint64(width))):
        distance, low = 1 << step, _LOW_HALVES[step]
        for pair in range(0, LANES * width // 2, LANES):
            upper = pair + (pair & -LANES * distance)
            lower = upper + LANES * distance
            first, second = load(block, upper, LANES), load(block, lower, LANES)
            moved = (first >> distance ^ second) & low
            store(block, upper, first ^ moved << distance)
            store(block, lower, second ^ moved)


@inline
def row_mask(transposed: int, width: int, word: int, row: int) -> np.uint64:
    square = u64(transposed)[(row & width - 1) * LANES + (word & LANES - 1)]
    return square >> np.uint64(row & -width) & ~np.uint64(0) >> np.uint64(64 - width)


@routine
def merge_rows(search: Record, node: Record, rows: int, memory: int) -> None:
    """Give the node bitmaps of its own, in which equal rows are one row with their total weight."""
    distinct = _find_distinct(search, node, rows)
    masks, weights, plane_rows = u64(search.masks), u32(search.mask_weights), i64(search.plane_rows)
    used = 0
    for row in range(distinct):
        used |= weights[row]
    planes = 64 - leading_zeros(np.uint64(used))
    by_plane, filled = u64(search.masks + 8 * distinct), 0
    for plane in range(min(planes, PLANES)):
        start = filled
        for row in range(distinct):
            by_plane[filled] = masks[row]
            filled += weights[row] >> plane & 1
        plane_rows[plane] = filled - start
        filled = (filled + 63) & -64  # What lies in the gap is outside the cover.
    bitmaps = lay_out(node, search.plane_rows, planes, memory)
    for word in range(node.words):
        _transpose_back(search, node, search.masks + 8 * (distinct + 64 * word), bitmaps + 8 * word)
    point_at(node, bitmaps)
    spend(search, node, 500, 14 * rows)
    node.scale **= distinct / max(rows, 1)  # Where a sample repeats itself, few rows are unseen.


@inline
def _find_distinct(search: Record, node: Record, rows: int) -> int:
    # A closed set asks only whether a blocker is in all its rows, so rows that differ in nothing
    # else are merged too, keeping the blockers that they share.
    node.merged_at = node.extensions if search.target == CLOSED else node.entries
    telling = ~np.uint64(0) >> np.uint64(64 - node.merged_at)
    masks, weights, slots = u64(search.masks), u32(search.mask_weights), u64(search.slots)
    bits = min(64 - leading_zeros(np.uint64(rows)), SLOT_BITS)
    transposed, width = search.transposed, mask_width(node.entries)
    drop, none, distinct = np.uint64(64 - bits), np.uint64(0), 0
    for word in range(node.words):
        held, weight = u64(node.cover)[word], u64(node.weights)[word]
        if word % LANES == 0:
            transpose(search, node, word)
        while held:
            mask = row_mask(transposed, width, word, trailing_zeros(held))
            held &= held - np.uint64(1)
            slot = 2 * signed((mask & telling) * GOLDEN >> drop)
            # Either the slot's row takes this one in, or it is put out and gives up its place.
            masks[distinct], weights[distinct] = old_mask, old_weight = slots[slot], slots[slot + 1]
            joins = ((old_mask ^ mask) & telling == 0) & (old_weight != 0)
            slots[slot] = choose(joins, old_mask & mask, mask)
            slots[slot + 1] = choose(joins, old_weight, none) + weight
            distinct += (old_weight != 0) & (not joins)
    for slot in range(0, 2 << bits, 2):
        masks[distinct], weights[distinct] = slots[slot], slots[slot + 1]
        distinct += slots[slot + 1] != 0
        slots[slot + 1] = 0
    return distinct


@inline
def _transpose_back(search: Record, node: Record, masks: int, out: int) -> None:
    staged, stride = u8(search.transposed), column_stride(node.words)
    for first in range(0, node.entries, 8):
        for row in range(0, 64, 8):
            store(staged, row, convert(load(u64(masks), row, 8) >> first, np.uint8))
        octets = load(staged, 0, 64)
        for entry in range(first, min(first + 8, node.entries)):
            u64(out)[entry * stride] = at_least(octets & (1 << (entry - first)), 1)
