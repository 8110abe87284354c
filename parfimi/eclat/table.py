"""The subset-sum table: the supports of all subsets of a node's last few extensions at once.

Rows are counted by mask, and each cell is then added into the cells of its subsets, two items at a
time from the rarest down. That costs under half a cycle per subset, however many rows there are.
"""

from typing import Any

import numpy as np

from parfimi.eclat.masks import transpose_word
from parfimi.eclat.state import TABLE, Record
from parfimi.eclat.work import spend
from parfimi.native.bits import popcount, signed, trailing_zeros
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u32, u64
from parfimi.native.vectors import (
    at_least,
    lane_popcounts,
    load,
    select,
    splat,
    store,
    swap_lanes,
    total,
)

LANES = 16
BLOCK_BITS = 6
_BY_SIZE = np.array(
    [sum(1 << cell for cell in range(64) if cell.bit_count() == size) for size in range(8)],
    np.uint64,
)
"""For each size, the cells of a block whose subsets have it."""


@routine
def tabulate(search: Record, node: Record, rows: int) -> None:
    """Make a BITMAPS node a TABLE node. One table serves, as no table lies below another.

    Cells of single items are too low where rows of one item were dropped, and nothing reads them.
    """
    table, masks = u32(search.table), u64(search.transposed)
    bits = max(node.extensions, BLOCK_BITS)
    for cell in range(0, 1 << bits, LANES):
        store(table, cell, splat(np.uint32(0), LANES))
    for word in range(node.words):
        held, weight = u64(node.cover)[word], u64(node.weights)[word]
        if held:
            transpose_word(search, node, word)
        while held:
            table[masks[trailing_zeros(held)]] += weight
            held &= held - np.uint64(1)
    _sum_supersets(search, bits)
    for entry in range(node.extensions):
        i64(node.columns)[entry] = 1 << entry
    node.kind, node.cover = TABLE, 0
    spend(search, node, (1 << bits) // 4, 30 * node.words + 2 * rows)


@inline
def _sum_supersets(search: Record, bits: int) -> None:
    """Depth first, so that parts stay in cache and those of an infrequent itemset can be left.

    Their unfinished sums lie below their supports, so they read as infrequent, rightly.
    """
    table, stack, depth = u32(search.table), i64(search.keys), 1
    for high in range(bits - BLOCK_BITS + 1):
        store(u64(search.transposed), 8 * high, splat(np.uint64(0), 8))
    stack[0] = bits
    if bits % 2:
        half = 1 << (bits - 1)
        for cell in range(0, half, LANES):
            store(table, cell, load(table, cell, LANES) + load(table, cell + half, LANES))
        stack[0], stack[1], depth = bits - 1, half | bits - 1, 2
    while depth:
        depth -= 1
        start, bits = stack[depth] & -64, stack[depth] & 63
        if bits == BLOCK_BITS:
            _finish_block(search, table, start)
            continue
        step = 1 << (bits - 2)
        for quarter, support in enumerate(_sum_quarters(table, start, step)):
            stack[depth] = start + quarter * step | bits - 2
            depth += support >= search.min_count


@inline
def _sum_quarters(table: Any, start: int, step: int) -> Any:
    """Sum over two items, and return the support of each quarter's itemset."""
    neither = first = second = both = splat(np.uint32(0), LANES)
    for cell in range(start, start + step, LANES):
        a, b, c, d = _two_items(
            load(table, cell, LANES),
            load(table, cell + step, LANES),
            load(table, cell + 2 * step, LANES),
            load(table, cell + 3 * step, LANES),
        )
        store(table, cell, a)
        store(table, cell + step, b)
        store(table, cell + 2 * step, c)
        neither, first, second, both = neither + a, first + b, second + c, both + d
    return total(neither), total(first), total(second), total(both)


@inline
def _two_items(neither: Any, first: Any, second: Any, both: Any) -> Any:
    return neither + first + (second + both), first + both, second + both, both


@inline
def _finish_block(search: Record, table: Any, start: int) -> None:
    """Sum over the last six items, and count the frequent cells by their number of items."""
    vectors = _two_items(
        load(table, start, LANES),
        load(table, start + LANES, LANES),
        load(table, start + 2 * LANES, LANES),
        load(table, start + 3 * LANES, LANES),
    )
    frequent = np.uint64(0)
    for index, cells in enumerate(vectors):
        cells = select(0x5555, cells + swap_lanes(cells, 1), cells)
        cells = select(0x3333, cells + swap_lanes(cells, 2), cells)
        cells = select(0x0F0F, cells + swap_lanes(cells, 4), cells)
        cells = select(0x00FF, cells + swap_lanes(cells, 8), cells)
        store(table, start + index * LANES, cells)
        frequent |= at_least(cells, search.min_count) << np.uint64(index * LANES)
    sums, at = u64(search.transposed), 8 * popcount(np.uint64(start))
    store(sums, at, load(sums, at, 8) + lane_popcounts(load(_BY_SIZE, 0, 8) & frequent))


@inline
def count_in_table(search: Record, node: Record, cover: int, end: int) -> int:
    table, bits, found, size = u32(search.table), i64(node.columns), u64(search.found), 0
    min_count = search.min_count
    for entry in range(end):
        support = signed(table[cover | bits[entry]])
        found[size] = support << 32 | entry
        size += support >= min_count
    return size


@routine
def tally_table(search: Record, node: Record) -> None:
    """Right after `tabulate`: count the node's whole subtree by length, without visiting it."""
    sums, stride = i64(search.transposed), search.tally_stride
    tally = i64(search.tally + 8 * (node.fixed * stride + node.optional))
    tally[stride] += node.extensions
    for high in range(max(node.extensions - BLOCK_BITS, 0) + 1):
        for low in range(max(2 - high, 0), BLOCK_BITS + 1):
            tally[(high + low) * stride] += sums[8 * high + low]
