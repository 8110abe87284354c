"""The horizontal representation, for sparse classes: rows, and each item's occurrences in them.

A row is its entries plus one, then a 0. The rows that hold a pivot are first copied end to end, so
that every later pass is one flat loop with no branch per row.
"""

from typing import Any

import numpy as np

from parfimi.eclat.bitmaps import column_stride, lay_out, point_at
from parfimi.eclat.state import ROWS, Record
from parfimi.eclat.work import spend
from parfimi.native.bits import (
    first_bits,
    leading_zeros,
    popcount,
    prefetch,
    signed,
    trailing_zeros,
)
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import LINE, i64, u8, u32, u64
from parfimi.native.shuffles import append
from parfimi.native.vectors import at_least, equal, load, splat, store

LANES = 16
"""Cells are read a vector at a time, so this many are readable on both sides of them."""
NO_MORE = 0xFFFFFFFF
"""Ends a list of occurrences."""
_AHEAD = 16


@routine
def count_in_rows(search: Record, node: Record, pivot: int, end: int) -> int:
    """Find the entries below `end` that are frequent in the rows that hold the pivot."""
    gather(search, node, pivot, end)
    cells, counts, dirty = u32(search.gathered), u32(search.counts), u8(search.dirty)
    start = 0
    for plane in range(node.planes):
        stop = i64(search.gathered_ends)[plane]
        for at in range(start, stop):
            counts[cells[at]] += 1 << plane
        start = stop
    if 8 * start < node.entries:
        for at in range(start):
            dirty[cells[at] >> 5] = 1
    else:
        for group in range((node.entries >> 5) + 1):
            dirty[group] = 1
    spend(search, node, 100, 6 * start)
    counts[0] = counts[pivot + 1] = 0
    return _collect_counts(search, node.entries, end)


@routine
def gather(search: Record, node: Record, pivot: int, end: int) -> None:
    """Copy the rows that hold the pivot, at least as far as their entries below `end` go."""
    whole_rows = end > pivot or not node.descending
    base, out, size = node.cells, u32(search.gathered), 0
    cells = u32(base)
    occurrences, seen = u32(i64(node.columns)[pivot]), 0
    for plane in range(node.planes):
        plane_end = i64(node.plane_ends)[plane]
        while occurrences[seen] < plane_end:
            soon = base + 4 * signed(occurrences[seen + _AHEAD])
            prefetch(soon - LINE * whole_rows)
            prefetch(soon)
            prefetch(soon + LINE)
            at = signed(occurrences[seen])
            at = _row_start(cells, at) if whole_rows else at + 1
            while True:
                piece = load(cells, at, LANES)
                store(out, size, piece)
                ends = equal(piece, 0)
                if ends:
                    size += trailing_zeros(ends) + 1
                    break
                size, at = size + LANES, at + LANES
            seen += 1
        i64(search.gathered_ends)[plane] = size
    search.gathered_rows = seen


@inline
def _row_start(cells: Any, at: int) -> int:
    while True:
        at -= LANES
        ends = equal(load(cells, at, LANES), 0)
        if ends:
            return at + 64 - leading_zeros(ends)


@inline
def _collect_counts(search: Record, entries: int, end: int) -> int:
    """List the frequent entries and clear the counts, looking only where something was counted."""
    counts, dirty, found = u32(search.counts), u8(search.dirty), 0
    for base in range(0, (entries >> 5) + 1, 64):
        groups = at_least(load(dirty, base, 64), 1)
        store(dirty, base, splat(np.uint8(0), 64))
        while groups:
            first = 32 * (base + trailing_zeros(groups))
            groups &= groups - np.uint64(1)
            frequent = at_least(load(counts, first, 32), search.min_count)
            while frequent:
                cell = first + trailing_zeros(frequent)
                frequent &= frequent - np.uint64(1)
                u64(search.found)[found] = signed(counts[cell]) << 32 | (cell - 1)
                found += cell <= end
            store(counts, first, splat(np.uint32(0), 32))
    return found


@routine
def filter_gathered(search: Record, planes: int, entries: int) -> tuple[int, int]:
    """Rewrite the gathered rows with the child's entries, and return their cells and rows.

    The child knows its entries' supports already, so a row that holds only one is dropped.
    """
    cells, renamed, found = u32(search.gathered), u32(search.counts), u64(search.found)
    renamed[0] = 1
    for entry in range(entries):
        renamed[np.uint32(found[entry]) + 1] = entry + 2
    start = size = rows = 0
    for plane in range(planes):
        stop, kept = i64(search.gathered_ends)[plane], start
        for at in range(start, stop):
            name = renamed[cells[at]]
            cells[kept] = name - 1
            kept += name != 0
        size, plane_rows = _drop_short_rows(cells, start, kept, u32(search.filtered), size)
        i64(search.gathered_ends)[plane], i64(search.plane_rows)[plane] = size, plane_rows
        start, rows = stop, rows + plane_rows
    renamed[0] = 0
    for entry in range(entries):
        renamed[np.uint32(found[entry]) + 1] = 0
    return size, rows


@inline
def _drop_short_rows(cells: Any, start: int, stop: int, out: Any, size: int) -> tuple[int, int]:
    """Copy the runs of two or more items, each with its end. Returns the new size, and the rows."""
    rows, before = 0, 0
    for at in range(start, stop, LANES):
        inside = signed(first_bits(stop - at, LANES))
        piece = load(cells, at, LANES)
        # Bit i + 2 says whether cell i is an item, from two cells before the piece to one after.
        items = (signed(at_least(piece, 1)) & inside | (cells[at + LANES] != 0) << LANES) << 2
        items |= before
        ends = ~items >> 2 & items >> 1 & items & inside
        kept = ends | items >> 2 & (items >> 1 | items >> 3) & inside
        size = append(out, size, kept, piece)
        rows, before = rows + popcount(ends), items >> LANES & 3
    return size, rows


@inline
def rows_bytes(entries: int, cells: int, planes: int) -> int:
    return 8 * planes + 8 * (cells + entries + 4 * LANES)


@routine
def build_rows(search: Record, node: Record, size: int, memory: int) -> None:
    """Give the node the filtered rows, and index them."""
    node.kind, node.plane_ends = ROWS, memory
    for plane in range(node.planes):
        i64(memory)[plane] = i64(search.gathered_ends)[plane]
    node.cells = memory + 8 * node.planes + 4 * LANES
    cells, cursors = u32(node.cells), u32(search.counts)
    cells[-1] = 0
    for at in range(0, size, LANES):
        store(cells, at, load(u32(search.filtered), at, LANES))
    count_cells(cells, (0, size), cursors)
    lists, start = node.cells + 4 * (size + LANES), 0
    for cell in range(node.entries + 1):
        if cell:
            i64(node.columns)[cell - 1] = lists + 4 * start
        cursors[cell], start = start, start + cursors[cell] + 1
        u32(lists)[start - 1] = NO_MORE
    list_occurrences(cells, (0, size), cursors, u32(lists))
    for cell in range(node.entries + 1):
        cursors[cell] = 0


@inline
def count_cells(cells: Any, span: tuple[int, int], counts: Any) -> None:
    for at in range(span[0], span[1]):
        counts[cells[at]] += 1


@inline
def list_occurrences(cells: Any, span: tuple[int, int], cursors: Any, lists: Any) -> None:
    for at in range(span[0], span[1]):
        cell = cells[at]
        cursor = cursors[cell]
        lists[cursor], cursors[cell] = at, cursor + 1


@routine
def build_bitmaps(search: Record, node: Record, memory: int) -> None:
    """Give the node the filtered rows as bitmaps."""
    bitmaps = lay_out(node, search.plane_rows, node.planes, memory)
    stride, start, word = column_stride(node.words), 0, 0
    for plane in range(node.planes):
        stop = i64(search.gathered_ends)[plane]
        set_bits(u32(search.filtered), (start, stop), u64(bitmaps + 8 * (word - stride)), stride)
        start, word = stop, word + ((i64(search.plane_rows)[plane] + 63) >> 6)
    point_at(node, bitmaps)
    node.merged_at = 2 * node.entries


@inline
def set_bits(cells: Any, span: tuple[int, int], bitmaps: Any, stride: int) -> None:
    """Set each row's bit in its cells' bitmaps. That of cell 0 is a spare, for the ends of rows."""
    row = 0
    for at in range(span[0], span[1]):
        cell = signed(cells[at])
        bitmaps[cell * stride + (row >> 6)] |= np.uint64(1) << np.uint64(row & 63)
        row += cell == 0
