"""Rows as 64-bit masks of entries: the form in which equal rows are found and merged."""

import numpy as np

from parfimi.eclat.bitmaps import column_stride, lay_out, point_at
from parfimi.eclat.state import CLOSED, PLANES, Record
from parfimi.eclat.work import spend
from parfimi.native.bits import choose, leading_zeros, signed, trailing_zeros
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u8, u32, u64
from parfimi.native.vectors import at_least, convert, load, select, splat, store

SLOT_BITS = 16
"""The hash table stays in cache. A collision only leaves two equal rows apart."""
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def transpose_word(search: Record, node: Record, word: int) -> None:
    """Write the masks of one word's 64 rows to `search.transposed`, eight entries at a time."""
    columns, masks = i64(node.columns), u64(search.transposed)
    staged = u8(search.transposed + 8 * 64)
    for first in range(0, node.entries, 8):
        octets = splat(np.uint8(0), 64)
        for entry in range(min(first + 8, node.entries) - 1, first - 1, -1):
            octets += octets
            octets = select(u64(columns[entry])[word], octets + 1, octets)
        store(staged, 0, octets)
        for row in range(0, 64, 8):
            wide = convert(load(staged, row, 8), np.uint64) << first
            store(masks, row, wide | load(masks, row, 8) if first else wide)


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
    bits, transposed = min(64 - leading_zeros(np.uint64(rows)), SLOT_BITS), u64(search.transposed)
    drop, none, distinct = np.uint64(64 - bits), np.uint64(0), 0
    for word in range(node.words):
        held, weight = u64(node.cover)[word], u64(node.weights)[word]
        if held:
            transpose_word(search, node, word)
        while held:
            mask = transposed[trailing_zeros(held)]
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
