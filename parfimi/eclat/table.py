"""The subset-sum table: the supports of all subsets of a node's last few extensions at once.

Rows are counted by mask, and each cell is then added into the cells of its subsets. That costs
about half a cycle per subset, however many rows there are.
"""

from typing import Any

import numpy as np

from parfimi.eclat.masks import transpose_word
from parfimi.eclat.state import TABLE, Record
from parfimi.native.bits import popcount, trailing_zeros
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u32, u64
from parfimi.native.vectors import at_least, lane_popcounts, load, select, splat, store, swap_lanes

LANES = 16
BLOCK_BITS = 6
_BY_SIZE = np.array(
    [sum(1 << cell for cell in range(64) if cell.bit_count() == size) for size in range(8)],
    np.uint64,
)
"""For each size, the cells of a block whose subsets have it."""


@routine
def tabulate(search: Record, node: Record) -> None:
    """Make a BITMAPS node a TABLE node. One table serves, as no table lies below another."""
    table, bits = u32(search.table), max(node.extensions, BLOCK_BITS)
    for cell in range(0, 1 << bits, LANES):
        store(table, cell, splat(np.uint32(0), LANES))
    for word in range(node.words):
        held, weight = u64(node.cover)[word], u64(node.weights)[word]
        if held:
            transpose_word(search, node, word)
        while held:
            table[u64(search.transposed)[trailing_zeros(held)]] += weight
            held &= held - np.uint64(1)
    _sum_supersets(table, bits)
    for entry in range(node.extensions):
        i64(node.columns)[entry] = 1 << entry
        table[1 << entry] = u32(node.supports)[entry]  # Rows of one item may have been dropped.
    table[0] = 0
    node.kind, node.cover = TABLE, 0
    search.work += 150 * node.words + (1 << bits) // 2


@inline
def _sum_supersets(table: Any, bits: int) -> None:
    for cell in range(0, 1 << bits, 4 * LANES):
        a, b = load(table, cell, LANES), load(table, cell + LANES, LANES)
        c, d = load(table, cell + 2 * LANES, LANES), load(table, cell + 3 * LANES, LANES)
        _store_sums(table, cell, LANES, (_in_lanes(a), _in_lanes(b), _in_lanes(c), _in_lanes(d)))
    for bit in range(BLOCK_BITS, bits - 1, 2):
        step = 1 << bit
        for base in range(0, 1 << bits, 4 * step):
            for cell in range(base, base + step, LANES):
                a, b = load(table, cell, LANES), load(table, cell + step, LANES)
                c, d = load(table, cell + 2 * step, LANES), load(table, cell + 3 * step, LANES)
                _store_sums(table, cell, step, (a, b, c, d))
    if bits % 2:
        half = 1 << (bits - 1)
        for cell in range(0, half, LANES):
            store(table, cell, load(table, cell, LANES) + load(table, cell + half, LANES))


@inline
def _in_lanes(cells: Any) -> Any:
    cells = select(0x5555, cells + swap_lanes(cells, 1), cells)
    cells = select(0x3333, cells + swap_lanes(cells, 2), cells)
    cells = select(0x0F0F, cells + swap_lanes(cells, 4), cells)
    return select(0x00FF, cells + swap_lanes(cells, 8), cells)


@inline
def _store_sums(table: Any, cell: int, step: int, vectors: Any) -> None:
    """Two items' worth of sums."""
    neither, first, second, both = vectors
    store(table, cell, neither + first + (second + both))
    store(table, cell + step, first + both)
    store(table, cell + 2 * step, second + both)
    store(table, cell + 3 * step, both)


@inline
def count_in_table(search: Record, node: Record, cover: int, end: int) -> int:
    table, found = u32(search.table), 0
    for entry in range(end):
        support = np.int64(table[cover | i64(node.columns)[entry]])
        u64(search.found)[found] = support << 32 | entry
        found += support >= search.min_count
    return found


@routine
def tally_table(search: Record, node: Record) -> None:
    """Count a TABLE node's whole subtree by length, without visiting it."""
    table, by_size = u32(search.table), load(_BY_SIZE, 0, 8)
    sums, high_bits = u64(search.transposed), max(node.extensions - BLOCK_BITS, 0)
    for high in range(high_bits + 1):
        store(sums, 8 * high, splat(np.uint64(0), 8))
    for block in range(1 << high_bits):
        frequent = np.uint64(0)
        for cell in range(0, 64, LANES):
            passing = at_least(load(table, 64 * block + cell, LANES), search.min_count)
            frequent |= passing << np.uint64(cell)
        at = 8 * popcount(np.uint64(block))
        store(sums, at, load(sums, at, 8) + lane_popcounts(by_size & frequent))
    tally = u64(search.tally + 8 * (node.fixed * search.tally_stride + node.optional))
    for high in range(high_bits + 1):
        for low in range(BLOCK_BITS + 1):
            tally[(high + low) * search.tally_stride] += sums[8 * high + low]
