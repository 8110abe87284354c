"""Reporting the subsets that a table has `chosen`: a bit per cell, in words of one block each."""

from typing import Any

import numpy as np

from parfimi.eclat.report import note_work, report, write_header
from parfimi.eclat.state import Record
from parfimi.eclat.work import spend
from parfimi.model.families import HEADER
from parfimi.native.bits import leading_zeros, popcount, signed, trailing_zeros
from parfimi.native.jit import inline
from parfimi.native.pointers import i64, u32, u64
from parfimi.native.vectors import equal, load

BLOCK_BITS, BLOCK = 6, 64


def _cells(wanted: Any, cases: int) -> np.ndarray:
    words = [sum(wanted(cell, case) << cell for cell in range(BLOCK)) for case in range(cases)]
    return np.array(words, np.uint64)


HOLDING = _cells(lambda cell, entry: cell >> entry & 1, BLOCK_BITS)
_OF_SIZE = _cells(lambda cell, size: cell.bit_count() == size, BLOCK_BITS + 1)
_BELOW_SIZE = _cells(lambda cell, size: cell.bit_count() < size, BLOCK_BITS + 2)


@inline
def _blocks(node: Record) -> int:
    return 1 << max(node.extensions - BLOCK_BITS, 0)


@inline
def keep_generators(search: Record, node: Record, table: Any) -> None:
    """Drop the subsets that are as frequent without one of their entries."""
    chosen = u64(search.chosen)
    table[0] = 0  # No entry is a perfect extension.
    for block in range(_blocks(node)):
        start = block * BLOCK
        for entry in range(node.extensions if chosen[block] else 0):
            holding = HOLDING[entry] if entry < BLOCK_BITS else np.uint64(-(start >> entry & 1))
            if holding:
                without = load(table, start - (1 << entry), BLOCK)
                chosen[block] &= ~(equal(load(table, start, BLOCK), without) & holding)


@inline
def report_subsets(search: Record, node: Record, table: Any) -> None:
    stride, previous = search.tally_stride, 0
    shortest, longest = search.shortest - node.optional, search.longest
    for block in range(_blocks(node)):
        cells, fixed = u64(search.chosen)[block], node.fixed + popcount(np.uint64(block))
        if not cells:
            continue
        if search.lists_tables:
            cells &= _below_size(longest + 1 - fixed) & ~_below_size(shortest - fixed)
            if cells and not previous:
                previous = block * BLOCK + trailing_zeros(cells)
                _report_first(search, node, previous, table[previous])
                cells &= cells - np.uint64(1)
            previous = _record_next(search, node, table, (block * BLOCK, cells), previous)
        tally = i64(search.tally + 8 * (fixed * stride + node.optional))
        for size in range(BLOCK_BITS + 1):
            tally[size * stride] += popcount(cells & _OF_SIZE[size])


@inline
def _below_size(size: int) -> np.uint64:
    return _BELOW_SIZE[np.uint64(min(max(size, 0), BLOCK_BITS + 1))]


@inline
def _report_first(search: Record, node: Record, cell: int, support: int) -> None:
    """It brings the records up to the node's own items, which the others then keep."""
    fixed = node.fixed
    for entry in range(node.extensions - 1, -1, -1):
        u32(search.path)[node.fixed] = u32(node.items)[entry]
        node.fixed += cell >> entry & 1
    report(search, node, signed(support), node.weight)
    search.kept_fixed = node.fixed = fixed


@inline
def _record_next(
    search: Record, node: Record, table: Any, block: tuple[int, np.uint64], previous: int
) -> int:
    """In the order of their cells, subsets share their highest entries with the one before."""
    start, cells = block
    names, items, fixed, optional = u32(search.names), u32(node.items), node.fixed, node.optional
    at, count = search.records + 4 * search.recorded, popcount(cells)
    while cells:
        cell, record, size = start + trailing_zeros(cells), u32(at), HEADER
        new = np.uint64(cell & (1 << 64 - leading_zeros(np.uint64(cell ^ previous))) - 1)
        kept = fixed + popcount(np.uint64(cell) ^ new)
        write_header(record, table[cell], (kept, popcount(new)), (optional, 0))
        while True:
            entry = 63 - leading_zeros(new)
            record[size], size = names[items[entry]], size + 1
            new ^= np.uint64(1 << entry)
            if not new:
                break
        at, previous, cells = at + 4 * size, cell, cells & cells - np.uint64(1)
    search.recorded = (at - search.records) >> 2
    spend(search, node, 10 * count, 0)
    note_work(search, node, node.weight, count)
    return previous
