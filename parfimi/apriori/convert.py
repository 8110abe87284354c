"""From rows as they were read to pages: recode, drop infrequent items and repeats, and sort."""

from typing import Any

import numpy as np

from parfimi.apriori.pages import Sheaf, paginate, stage
from parfimi.apriori.rows import (
    BATCH,
    LANES,
    Arena,
    Rows,
    lane_mask,
    start_of,
    widen,
    words,
)
from parfimi.model.database import Block
from parfimi.native.bits import signed
from parfimi.native.jit import inline, kernel, routine
from parfimi.native.pointers import u8
from parfimi.native.shuffles import append, lane_numbers, maximum, minimum, permute
from parfimi.native.vectors import at_least, below, equal, load, select, splat, store, swap_lanes

_FLAGS_PER_ITEM = 12
"""Scanning a flag per code beats a sorting network up to this many codes per item of the row."""
_ODD, _UPPER_TWOS, _UPPER_FOURS, _UPPER_EIGHT = map(np.uint64, (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00))
"""The lanes that take the larger code in a step of the network."""


class Recoding:
    """Turns ids into codes. Other items get the code `dropped`, which sorts last."""

    def __init__(self, ids: np.ndarray, vocabulary_size: int) -> None:
        self.codes = len(ids)
        self.dropped = self.codes + -self.codes % LANES
        self.code_of = np.full(vocabulary_size, self.dropped, np.uint32)
        self.code_of[ids] = np.arange(self.codes, dtype=np.uint32)

    def convert(self, block: Block, arena: Arena) -> Sheaf:
        rows, staged = stage(block, arena)
        flags = np.zeros(self.dropped + 1, np.uint8)
        size = _convert(rows, self.code_of, flags, staged)
        return paginate(staged[:size], rows.lengths, self.codes)


def rows_with(block: Block, ids: np.ndarray) -> Block:
    """The rows that hold every one of `ids`."""
    ends = np.cumsum(block.lengths, dtype=np.int64)
    held = np.zeros(len(ends), np.int64)
    for id_ in ids.tolist():
        held[np.searchsorted(ends, np.flatnonzero(block.items == id_), "right")] += 1
    kept = held == len(ids)
    return Block(block.items[kept.repeat(block.lengths)], block.lengths[kept])


@kernel
def _convert(rows: Rows, code_of: np.ndarray, flags: np.ndarray, staged: np.ndarray) -> int:
    """Stage each row's distinct codes in order, and overwrite its length."""
    dropped, batch = np.uint32(len(flags) - 1), words(rows.batch, 0)
    done = size = 0
    for first in range(0, len(rows.lengths), BATCH):
        widened = widen(rows, first, done)
        done += widened
        for index in range(widened):
            batch[index] = code_of[batch[index]]
        start, lengths = 0, words(rows.lengths, first)
        for number in range(min(BATCH, len(rows.lengths) - first)):
            length, row, out = (
                signed(lengths[number]),
                words(rows.batch, start),
                words(staged, size),
            )
            if length <= LANES:
                kept = _sort_short(row, length, dropped, out)
            elif dropped <= _FLAGS_PER_ITEM * length:
                kept = _sort_by_flags(row, length, flags, out)
            else:
                kept = _sort_long(row, length, dropped, out)
            lengths[number] = kept
            start += length
            size += kept
    return size


@inline
def _sort_short(row: Any, length: int, dropped: Any, out: Any) -> int:
    codes = _sort_vector(select(lane_mask(length), load(row, 0, LANES), splat(dropped, LANES)))
    following = permute(codes, (lane_numbers(LANES) + 1) & (LANES - 1))
    repeats = equal(codes, following) & lane_mask(LANES - 1)
    return append(out, 0, below(codes, dropped) & ~repeats, codes)


@inline
def _sort_by_flags(row: Any, length: int, flags: np.ndarray, out: Any) -> int:
    flag, size = u8(start_of(flags)), 0
    for index in range(length):
        flag[row[index]] = 1
    for code in range(0, len(flags) - 1, LANES):
        size = append(out, size, at_least(load(flag, code, LANES), 1), lane_numbers(LANES) + code)
        store(flag, code, splat(np.uint8(0), LANES))
    return size


@routine
def _sort_long(row: Any, length: int, dropped: Any, out: Any) -> int:
    size = distinct = 0
    for start in range(0, length, LANES):
        codes = load(row, start, LANES)
        size = append(out, size, below(codes, dropped) & lane_mask(length - start), codes)
    store(out, size, splat(dropped, LANES))
    _bitonic_sort(out, size)
    for start in range(0, size, LANES):
        codes = load(out, start, LANES)
        last_of_kind = ~equal(codes, load(out, start + 1, LANES))
        distinct = append(out, distinct, last_of_kind & lane_mask(size - start), codes)
    return distinct


@inline
def _bitonic_sort(codes: Any, size: int) -> None:
    """Every comparator puts the smaller code first, so those beyond `size` can be left out."""
    for start in range(0, size, LANES):
        store(codes, start, _sort_vector(load(codes, start, LANES)))
    run = LANES
    while run < size:
        _compare_vectors(codes, size, 2 * run - LANES, True)
        distance = run // 2
        while distance >= LANES:
            _compare_vectors(codes, size, distance, False)
            distance //= 2
        for start in range(0, size, LANES):
            vector = load(codes, start, LANES)
            store(codes, start, _merge_eights(_order(vector, swap_lanes(vector, 8), _UPPER_EIGHT)))
        run *= 2


@inline
def _compare_vectors(codes: Any, size: int, distance: int, mirrored: bool) -> None:
    for low in range(0, size, LANES):
        high = low ^ distance
        if low < high < size:
            left, right = load(codes, low, LANES), load(codes, high, LANES)
            if mirrored:
                right = swap_lanes(right, 15)
            larger = maximum(left, right)
            store(codes, low, minimum(left, right))
            store(codes, high, swap_lanes(larger, 15) if mirrored else larger)


@inline
def _sort_vector(codes: Any) -> Any:
    codes = _order(codes, swap_lanes(codes, 1), _ODD)
    codes = _order(codes, swap_lanes(codes, 3), _UPPER_TWOS)
    codes = _order(codes, swap_lanes(codes, 1), _ODD)
    codes = _merge_fours(_order(codes, swap_lanes(codes, 7), _UPPER_FOURS))
    return _merge_eights(_order(codes, swap_lanes(codes, 15), _UPPER_EIGHT))


@inline
def _merge_eights(codes: Any) -> Any:
    return _merge_fours(_order(codes, swap_lanes(codes, 4), _UPPER_FOURS))


@inline
def _merge_fours(codes: Any) -> Any:
    codes = _order(codes, swap_lanes(codes, 2), _UPPER_TWOS)
    return _order(codes, swap_lanes(codes, 1), _ODD)


@inline
def _order(codes: Any, partners: Any, upper_lanes: Any) -> Any:
    return select(upper_lanes, maximum(codes, partners), minimum(codes, partners))
