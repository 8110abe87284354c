"""The subset-sum table: the supports of all subsets of a node's last few extensions at once.

Rows are counted by mask, and each cell is then added into the cells of its subsets, two items at a
time from the rarest down. That costs under half a cycle per subset, however many rows there are.
The same walk with unions in place of sums gives the entries that some row of each subset lacks,
and so the closed sets.
"""

from typing import Any

import numpy as np

from parfimi.eclat.masks import mask_width, row_mask, transpose
from parfimi.eclat.state import CLOSED, GENERATORS, Record
from parfimi.eclat.subsets import BLOCK, BLOCK_BITS, HOLDING, keep_generators, report_subsets
from parfimi.eclat.work import spend
from parfimi.native.bits import signed, trailing_zeros
from parfimi.native.cpu import WORD_LANES
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u16, u32, u64
from parfimi.native.shuffles import lane_numbers
from parfimi.native.vectors import at_least, convert, equal, load, select, store, swap_lanes, total

LANES = 16
_WITHOUT = tuple(~HOLDING)


@inline
def settle_by_table(search: Record, node: Record, held: tuple[int, int]) -> None:
    """Report the whole subtree of a BITMAPS node, given its rows and their weight."""
    rows, support = held
    spend(search, node, (1 << node.extensions) // 4, 30 * node.words + 2 * rows)
    if support < 1 << 16:
        _settle(search, node, u16(search.table))
    else:
        _settle(search, node, u32(search.table))


@routine
def _settle(search: Record, node: Record, table: Any) -> None:
    bits, chosen = max(node.extensions, BLOCK_BITS), u64(search.chosen)
    _clear(table, 1 << bits)
    _clear(chosen, 1 << bits - BLOCK_BITS)
    if search.target == CLOSED:
        _clear(u32(search.lacking), 1 << bits)
    _count_rows(search, node, table)
    _spread_to_subsets(search, table, bits, True)
    if search.target == CLOSED:
        _keep_closed(search, bits)
    for entry in range(node.extensions):
        cell, support = 1 << entry, u32(node.supports)[entry]
        if table[cell] < support:  # Rows of this entry alone were dropped, so it is closed too.
            table[cell] = support
            chosen[cell >> BLOCK_BITS] |= np.uint64(1) << np.uint64(cell % BLOCK)
    if search.target == GENERATORS:
        keep_generators(search, node, table)
    chosen[0] &= ~np.uint64(1)
    report_subsets(search, node, table)


@inline
def _clear(memory: Any, size: int) -> None:
    for index in range(size):
        memory[index] = 0


@inline
def _count_rows(search: Record, node: Record, table: Any) -> None:
    transposed, width, lacking = search.transposed, mask_width(node.entries), u32(search.lacking)
    extensions, is_closed = (1 << node.extensions) - 1, search.target == CLOSED
    for word in range(node.words):
        held, weight = u64(node.cover)[word], u64(node.weights)[word]
        if word % WORD_LANES == 0:
            transpose(search, node, word)
        while held:
            mask = signed(row_mask(transposed, width, word, trailing_zeros(held)))
            table[mask & extensions] += weight
            if is_closed:
                lacking[mask & extensions] |= ~mask
            held &= held - np.uint64(1)


@routine
def _keep_closed(search: Record, bits: int) -> None:
    _spread_to_subsets(search, u32(search.lacking), bits, False)


@inline
def _spread_to_subsets(search: Record, table: Any, bits: int, are_sums: bool) -> None:
    """Depth first, so that parts stay in cache and those of an infrequent itemset can be left.

    Their unfinished sums lie below their supports, so they read as infrequent, rightly.
    """
    stack, depth, chosen = i64(search.keys), 1, u64(search.chosen)
    stack[0] = bits
    if bits % 2:
        half = 1 << (bits - 1)
        for cell in range(0, half, LANES):
            without, both = load(table, cell, LANES), load(table, cell + half, LANES)
            store(table, cell, _join(without, both, are_sums))
        stack[0], stack[1], depth = bits - 1, half | bits - 1, 2
    while depth:
        depth -= 1
        start, bits = stack[depth] & -BLOCK, stack[depth] % BLOCK
        if bits == BLOCK_BITS:
            _finish_block(search, table, start, are_sums)
            continue
        step = 1 << (bits - 2)
        for support in _spread_quarters(table, start, step, are_sums):
            stack[depth] = start | bits - 2
            was_frequent = chosen[start >> BLOCK_BITS] != 0
            depth += support >= search.min_count if are_sums else was_frequent
            start += step


@inline
def _join(first: Any, second: Any, are_sums: bool) -> Any:
    return first + second if are_sums else first | second


@inline
def _spread_quarters(table: Any, start: int, step: int, are_sums: bool) -> Any:
    """Spread over two items, and return the support of each quarter's itemset."""
    neither = first = second = both = load(table, start, LANES) & 0
    for cell in range(start, start + step, LANES):
        d = load(table, cell + 3 * step, LANES)
        c = _join(load(table, cell + 2 * step, LANES), d, are_sums)
        first_only = load(table, cell + step, LANES)
        b = _join(first_only, d, are_sums)
        a = _join(_join(load(table, cell, LANES), first_only, are_sums), c, are_sums)
        store(table, cell, a)
        store(table, cell + step, b)
        store(table, cell + 2 * step, c)
        neither, first, second, both = neither + a, first + b, second + c, both + d
    return total(neither), total(first), total(second), total(both)


@inline
def _finish_block(search: Record, table: Any, start: int, are_sums: bool) -> None:
    """Spread over the last six items, and flag the frequent cells, or keep the closed ones."""
    cells = load(table, start, BLOCK)
    none, chosen = cells & 0, u64(search.chosen + start // 8)
    cells = _join(cells, select(_WITHOUT[0], swap_lanes(cells, 1), none), are_sums)
    cells = _join(cells, select(_WITHOUT[1], swap_lanes(cells, 2), none), are_sums)
    cells = _join(cells, select(_WITHOUT[2], swap_lanes(cells, 4), none), are_sums)
    cells = _join(cells, select(_WITHOUT[3], swap_lanes(cells, 8), none), are_sums)
    cells = _join(cells, select(_WITHOUT[4], swap_lanes(cells, 16), none), are_sums)
    cells = _join(cells, select(_WITHOUT[5], swap_lanes(cells, 32), none), are_sums)
    if are_sums:
        store(table, start, cells)
        chosen[0] = at_least(cells, search.min_count)
    else:  # Each entry outside a closed set is lacking in some row.
        chosen[0] &= equal(convert(cells, np.uint32) | lane_numbers(BLOCK) + start, 0xFFFFFFFF)
