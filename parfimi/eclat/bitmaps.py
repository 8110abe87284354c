"""The vertical representation: a bitmap of rows per item, with one weight per word.

A node shares its ancestors' bitmaps and owns only its `cover`, so counting stores nothing and the
same few bitmaps stay in cache. Covers are zero up to a whole vector; bitmaps need not be.
Weights ascend.
"""

from typing import Any

import numpy as np

from parfimi.eclat.state import BITMAPS, PLANES, Record
from parfimi.eclat.work import spend
from parfimi.native.bits import extract_bits, first_bits, popcount, signed
from parfimi.native.cpu import HAS_VECTOR_POPCOUNT
from parfimi.native.cpu import WORD_LANES as LANES
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u64
from parfimi.native.shuffles import append, lane_numbers
from parfimi.native.vectors import (
    at_least,
    convert,
    equal,
    first_lanes,
    lane_popcounts,
    load,
    reinterpret,
    select,
    splat,
    store,
    swap_lanes,
    total,
)

LINE_WORDS, _HALF, _RUN = 8, LANES // 2, 7 * LANES


@inline
def whole_vectors(words: int) -> int:
    return (words + LANES - 1) & -LANES


@inline
def column_stride(words: int) -> int:
    """An odd number of cache lines, so that the same word of many bitmaps falls in many sets."""
    if words <= LANES:
        return words if words <= 2 else LANES
    return whole_vectors(words) | LINE_WORDS


@inline
def bitmap_bytes(entries: int, rows: int) -> int:
    """Room enough for `lay_out` and a spare bitmap."""
    return 8 * (entries + 4) * (rows // 64 + PLANES + 2 * LINE_WORDS)


@inline
def intersect(cover: int, first: int, second: int, words: int) -> None:
    for word in range(0, words, LANES):
        store(u64(cover), word, load(u64(first), word, LANES) & load(u64(second), word, LANES))


@inline
def contains(column: int, cover: int, words: int) -> bool:
    for word in range(0, words, LANES):
        rows = load(u64(cover), word, LANES)
        if equal(rows & load(u64(column), word, LANES), rows) != (1 << LANES) - 1:
            return False
    return True


@inline
def count_rows(cover: int, words: int) -> int:
    """Stored rows, whatever they weigh."""
    rows = splat(np.uint64(0), LANES)
    for word in range(0, words, LANES):
        rows += lane_popcounts(load(u64(cover), word, LANES))
    return signed(total(rows))


@inline
def weigh(node: Record, cover: int) -> int:
    """The support of the rows in `cover`."""
    rows = splat(np.uint64(0), LANES)
    for word in range(0, node.words, LANES):
        rows += lane_popcounts(load(u64(cover), word, LANES)) * load(u64(node.weights), word, LANES)
    return signed(total(rows))


@inline
def count_in_bitmaps(
    search: Record, node: Record, cover: int, span: tuple[int, int], size: int
) -> int:
    """Append the entries in `span` that are frequent within `cover` to the `size` found so far."""
    columns, weights, rows, words = i64(node.columns), u64(node.weights), u64(cover), node.words
    found, min_count, (first, end) = u64(search.found), search.min_count, span
    if words == 1:
        word, weight = rows[0], signed(weights[0])
        for entry in range(first, end):
            support = popcount(word & u64(columns[entry])[0]) * weight
            found[size] = support << 32 | entry
            size += support >= min_count
        return size
    last_run = -1 if HAS_VECTOR_POPCOUNT else words - _RUN + 1
    for entry in range(first, end, 4):
        # Four at a time share the loads of cover and weights. The last repeats to fill the four.
        a, b = u64(columns[entry]), u64(columns[min(entry + 1, end - 1)])
        c, d = u64(columns[min(entry + 2, end - 1)]), u64(columns[min(entry + 3, end - 1)])
        sum_a = sum_b = sum_c = sum_d = splat(np.uint64(0), LANES)
        at = 0
        while True:
            # Known to be 32 bits wide, a weight takes the fast multiplication.
            scale = load(weights, at, LANES) & 0xFFFFFFFF
            if at < last_run and weights[at] == weights[at + _RUN - 1]:
                sum_a += _count_run(rows, a, at) * scale
                sum_b += _count_run(rows, b, at) * scale
                sum_c += _count_run(rows, c, at) * scale
                sum_d += _count_run(rows, d, at) * scale
                at += _RUN
            else:
                sum_a += lane_popcounts(_shared(rows, a, at)) * scale
                sum_b += lane_popcounts(_shared(rows, b, at)) * scale
                sum_c += lane_popcounts(_shared(rows, c, at)) * scale
                sum_d += lane_popcounts(_shared(rows, d, at)) * scale
                at += LANES
            if at >= words:
                break
        supports = _four_totals(sum_a | sum_b << 32, sum_c | sum_d << 32)
        frequent = at_least(supports, min_count) & first_bits(end - entry, 4)
        keys = supports << 32 | convert(lane_numbers(LANES), np.uint64) + entry
        size = append(found, size, frequent, keys)
    return size


@inline
def _shared(rows: Any, column: Any, at: int) -> Any:
    return load(rows, at, LANES) & load(column, at, LANES)


@inline
def _count_run(rows: Any, column: Any, at: int) -> Any:
    """Where popcounts are dear, carry-save adders make three vectors of seven (Harley-Seal)."""
    ones, first = _add_two(_shared(rows, column, at), rows, column, at + LANES)
    ones, second = _add_two(ones, rows, column, at + 3 * LANES)
    ones, third = _add_two(ones, rows, column, at + 5 * LANES)
    twos, fours = _add_bits(first, second, third)
    return lane_popcounts(ones) + (lane_popcounts(twos) << 1) + (lane_popcounts(fours) << 2)


@inline
def _add_two(ones: Any, rows: Any, column: Any, at: int) -> tuple[Any, Any]:
    return _add_bits(_shared(rows, column, at), _shared(rows, column, at + LANES), ones)


@inline
def _add_bits(first: Any, second: Any, third: Any) -> tuple[Any, Any]:
    odd = first ^ second
    return odd ^ third, first & second | odd & third


@inline
def _four_totals(first: Any, second: Any) -> Any:
    """Each lane holds two 32-bit sums. Their four totals go to the first lanes, folded together."""
    sums = select(0xAA, second, first) + swap_lanes(select(0xAA, first, second), 1)
    if LANES > 4:
        sums += swap_lanes(sums, 2)
    sums += swap_lanes(sums, _HALF)
    return convert(first_lanes(reinterpret(sums, np.uint32), LANES), np.uint64)


@routine
def lay_out(node: Record, plane_rows: int, planes: int, memory: int) -> int:
    """Give a node a cover and weights for so many rows per plane, and return where its bitmaps go.

    Each plane starts a new word. The bitmaps are zero, `column_stride` apart, and preceded by a
    spare one. The node's columns are left for `point_at` to set, as they may still be needed.
    """
    rows, words = i64(plane_rows), 0
    for plane in range(planes):
        words += (rows[plane] + 63) >> 6
    padded, stride = whole_vectors(words + 1), column_stride(words)
    for word in range(0, 2 * padded + (node.entries + 1) * stride + 1, LANES):
        store(u64(memory), word, splat(np.uint64(0), LANES))
    node.kind, node.words, node.cover, node.weights = BITMAPS, words, memory, memory + 8 * padded
    word = 0
    for plane in range(planes):
        for left in range(rows[plane], 0, -64):
            u64(node.cover)[word] = ~np.uint64(0) >> np.uint64(max(64 - left, 0))
            u64(node.weights)[word] = 1 << plane
            word += 1
    return memory + 8 * (2 * padded + stride)


@inline
def point_at(node: Record, bitmaps: int) -> None:
    stride = column_stride(node.words)
    for entry in range(node.entries):
        i64(node.columns)[entry] = bitmaps + 8 * stride * entry


@routine
def squeeze(search: Record, node: Record, memory: int) -> None:
    """Projection: give the node bitmaps of its own, without the rows outside its cover."""
    cover, weights, words = u64(node.cover), u64(node.weights), node.words
    plane_rows, planes = i64(search.plane_rows), 0
    for plane in range(PLANES):
        plane_rows[plane] = 0
    for word in range(words):
        plane = popcount(weights[word] - np.uint64(1))
        plane_rows[plane] += popcount(cover[word])
        planes = max(planes, plane + 1)
    bitmaps = lay_out(node, search.plane_rows, planes, memory)
    row = 0
    for plane in range(planes):  # From here on, the row that each plane fills next.
        plane_rows[plane], row = row, row + ((plane_rows[plane] + 63) & -64)
    stride, columns = column_stride(node.words), i64(node.columns)
    for word in range(words):
        mask, plane = cover[word], popcount(weights[word] - np.uint64(1))
        if mask:
            row = plane_rows[plane]
            plane_rows[plane] += popcount(mask)
            _append_word(columns, node.entries, word, mask, (bitmaps, stride, row))
    point_at(node, bitmaps)
    spend(search, node, 100, 2 * node.entries * words)


@inline
def _append_word(
    columns: Any, entries: int, word: int, mask: np.uint64, place: tuple[int, int, int]
) -> None:
    bitmaps, stride, row = place
    out, shift = u64(bitmaps + 8 * (row >> 6)), np.uint64(row & 63)
    if (row & 63) + popcount(mask) <= 64:
        for entry in range(entries):
            out[entry * stride] |= extract_bits(u64(columns[entry])[word], mask) << shift
    else:
        for entry in range(entries):
            bits = extract_bits(u64(columns[entry])[word], mask)
            out[entry * stride] |= bits << shift
            out[entry * stride + 1] = bits >> (np.uint64(64) - shift)
