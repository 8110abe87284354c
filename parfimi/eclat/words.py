"""Nodes of at most 64 transactions: each entry's column is the bitmap itself, in one word.

Vectors then run across the entries, and one pass counts a child, classifies it and stores it.
Sparse data at a low threshold spends nearly all of its search here. A row has a bit per weight.
"""

import numpy as np

from parfimi.eclat.entries import perfect_list, take_perfects
from parfimi.eclat.rows import gather
from parfimi.eclat.state import GENERATORS, WORD, WORD_ROWS, Record
from parfimi.eclat.work import spend
from parfimi.native.bits import extract_bits, first_bits, popcount, signed
from parfimi.native.cpu import WORD_LANES as LANES
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u32, u64
from parfimi.native.shuffles import append
from parfimi.native.vectors import at_least, convert, equal, lane_popcounts, load


@inline
def narrow_words(search: Record, node: Record, child: Record, which: tuple[int, int]) -> bool:
    """The child of a WORD node, from the entries below `end`. Returns what `classify` does."""
    pivot, end = which
    columns, items, room = u64(node.columns), u32(node.items), end + 8
    child.kind, child.columns = WORD, child.memory
    child.items, child.supports = child.memory + 8 * room, child.memory + 12 * room
    cover, perfect = columns[pivot], perfect_list(search, child)
    first = entries = extensions = perfects = 0
    while True:
        own, codes = load(columns, first, LANES), load(items, first, LANES)
        rows, before = own & cover, first_bits(pivot - first, LANES)
        others = first_bits(end - first, LANES) & (before | ~first_bits(pivot + 1 - first, LANES))
        supports, full = lane_popcounts(rows), equal(rows, cover) & others
        if full & ~before:
            return False
        while child.optional + perfects + popcount(full) > search.most_optional:
            full &= full - np.uint64(1)
        kept = at_least(supports, search.min_count) & others & ~full
        if search.target == GENERATORS:  # None holds the pivot and an extension that implies it.
            kept &= ~equal(rows, own)
        append(perfect, perfects, full, codes)
        append(u64(child.columns), entries, kept, rows)
        append(u32(child.items), entries, kept, codes)
        append(u32(child.supports), entries, kept, convert(supports, np.uint32))
        entries, extensions = entries + popcount(kept), extensions + popcount(kept & before)
        first, perfects = first + LANES, perfects + popcount(full)
        if first >= end:
            break
    child.entries, child.extensions = entries, extensions
    take_perfects(search, child, perfects)
    spend(search, node, 30 + end, 0)
    return True


@inline
def common_word(node: Record) -> np.uint64:
    """The rows that hold all extensions."""
    common = ~np.uint64(0)
    for entry in range(node.extensions):
        common &= u64(node.columns)[entry]
    return common


@inline
def any_frequent_word(search: Record, node: Record, rows: np.uint64, span: tuple[int, int]) -> bool:
    for first in range(span[0], span[1], LANES):
        supports = lane_popcounts(load(u64(node.columns), first, LANES) & rows)
        if at_least(supports, search.min_count) & first_bits(span[1] - first, LANES):
            return True
    return False


@routine
def count_in_few_rows(search: Record, node: Record, pivot: int, end: int) -> int:
    """As `count_in_rows`, and each entry found has its word in `search.words`."""
    gather(search, node, pivot, end)
    cells, marks, passed = u32(search.gathered), u64(search.marks), u32(search.keys)
    start = size = row = 0
    for plane in range(node.planes):
        stop, bits = i64(search.gathered_ends)[plane], _lowest(min(1 << plane, WORD_ROWS))
        short = np.uint64(search.min_count - (1 << plane))
        for at in range(start, stop):
            cell = passed[size] = cells[at]
            marked = marks[cell]
            marks[cell] = marked | bits << np.uint64(row)
            # An entry is listed by the row that makes it frequent.
            size += signed(np.uint64(popcount(marked)) - short < np.uint64(1 << plane))
            row += (cell == 0) << plane
        start = stop
    found = _list_found(search, size, (0, pivot), 0)
    if end > pivot:
        found = _list_found(search, size, (pivot + 1, end), found)
    for at in range(start):
        marks[cells[at]] = 0
    spend(search, node, 100, 5 * start)
    return found


@inline
def _lowest(bits: int) -> np.uint64:
    return ~np.uint64(0) >> np.uint64(WORD_ROWS - bits)


@inline
def _list_found(search: Record, size: int, span: tuple[int, int], found: int) -> int:
    marks, words, passed = u64(search.marks), u64(search.words), u32(search.keys)
    for at in range(size):
        entry = signed(passed[at]) - 1
        words[entry] = word = marks[entry + 1]
        u64(search.found)[found] = popcount(word) << 32 | entry
        found += (entry >= span[0]) & (entry < span[1])
    return found


@routine
def pack_words(search: Record, node: Record) -> None:
    """Make a BITMAPS node a WORD node."""
    columns, words, cover = i64(node.columns), u64(search.words), u64(node.cover)
    entries, held, row, size = node.entries, u32(search.keys), 0, 0
    for word in range(node.words):
        held[size] = word
        size += cover[word] != 0
    for entry in range(entries):
        words[entry] = 0
    for index in range(size):
        word, copies = held[index], np.uint64(0)
        mask = cover[word]
        for _ in range(u64(node.weights)[word]):  # One multiplication then repeats the rows.
            copies |= np.uint64(1) << np.uint64(row)
            row += popcount(mask)
        for entry in range(entries):
            words[entry] |= extract_bits(u64(columns[entry])[word], mask) * copies
    for entry in range(entries):
        columns[entry] = words[entry]
    node.kind = WORD
    spend(search, node, 50, entries * size)
