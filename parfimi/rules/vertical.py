"""For each item, the rows that hold it: what counts the subsets that were not mined.

Common items have a bitmap and rare ones a list of rows.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from parfimi.model.ragged import Ragged
from parfimi.native.bits import trailing_zeros
from parfimi.native.jit import inline, kernel
from parfimi.native.pointers import aligned_zeros
from parfimi.native.vectors import equal, lane_popcounts, load, splat, total

_WORDS = 8
_ROWS_PER_VECTOR = 64 * _WORDS
_ROWS_PER_ENTRY = 32
"""A list entry takes the room of this many rows of a bitmap."""


class Vertical(NamedTuple):
    bitmaps: np.ndarray
    words: int
    """Per bitmap."""
    starts: np.ndarray
    """By item: where its bitmap or its list starts."""
    sizes: np.ndarray
    """By item: the length of its list, or -1 if it has a bitmap."""
    lists: np.ndarray


def transpose(
    blocks: Callable[[], Iterable[Ragged]], codes: np.ndarray, items: int, spare_bytes: int
) -> Vertical:
    """Index the rows of `blocks()`. Id i is item `codes[i]` of `items`, or is dropped for -1."""
    by_id, rows = np.zeros(len(codes), np.int64), 0
    for block in blocks():
        by_id += np.bincount(block.items, minlength=len(codes))
        rows += len(block)
    occurrences = np.bincount(codes + 1, by_id, items + 1)[1:].astype(np.int64)
    words = -(-rows // _ROWS_PER_VECTOR) * _WORDS
    common = _deserve_bitmaps(occurrences, rows, spare_bytes // max(1, 8 * words))
    listed = np.where(common, 0, occurrences)
    starts = np.where(common, (np.cumsum(common) - 1) * words, np.cumsum(listed) - listed)
    bitmaps = aligned_zeros((int(common.sum()) * words,), np.uint64)
    lists = np.empty(listed.sum(), np.uint32)
    vertical, row = Vertical(bitmaps, words, starts, -common.astype(np.int64), lists), 0
    for block in blocks():
        _enter(vertical, block.items, block.offsets, codes, row)
        row += len(block)
    return vertical


def count_rows(vertical: Vertical, sets: Ragged) -> np.ndarray:
    """How many rows hold each set."""
    return _search(vertical, sets, False)


def first_rows(vertical: Vertical, sets: Ragged) -> np.ndarray:
    """One more than the first row that holds each set, or 0."""
    return _search(vertical, sets, True)


def _deserve_bitmaps(occurrences: np.ndarray, rows: int, affordable: int) -> np.ndarray:
    """A bitmap is smaller from one row in 32, and faster from about one in a vector."""
    common = occurrences * _ROWS_PER_ENTRY >= rows
    commonest = np.argsort(-occurrences)[:affordable]
    common[commonest] |= occurrences[commonest] * _ROWS_PER_VECTOR >= rows
    return common


def _search(vertical: Vertical, sets: Ragged, first_only: bool) -> np.ndarray:
    results = np.empty(len(sets), np.uint32)
    rows = np.empty(vertical.sizes.max(initial=0), np.uint32)
    _intersect(vertical, sets.items, sets.offsets, first_only, rows, results)
    return results


@kernel
def _enter(
    vertical: Vertical, items: np.ndarray, offsets: np.ndarray, codes: np.ndarray, first_row: int
) -> None:
    for at in range(len(offsets) - 1):
        row = first_row + at
        for place in range(offsets[at], offsets[at + 1]):
            item = codes[items[place]]
            if item < 0:
                continue
            start, size = vertical.starts[item], vertical.sizes[item]
            if size < 0:
                vertical.bitmaps[start + (row >> 6)] |= np.uint64(1) << np.uint64(row & 63)
            elif size == 0 or vertical.lists[start + size - 1] != row:
                vertical.lists[start + size] = row
                vertical.sizes[item] += 1


@kernel
def _intersect(
    vertical: Vertical,
    items: np.ndarray,
    offsets: np.ndarray,
    first_only: bool,
    rows: np.ndarray,
    results: np.ndarray,
) -> None:
    for at in range(len(results)):
        itemset = items[offsets[at] : offsets[at + 1]]
        rarest = itemset[0]
        for item in itemset:  # As unsigned, the size that marks a bitmap is the largest.
            if np.uint64(vertical.sizes[item]) < np.uint64(vertical.sizes[rarest]):
                rarest = item
        if vertical.sizes[rarest] < 0:
            results[at] = _intersect_bitmaps(vertical, itemset, first_only)
        else:
            found = _filter_list(vertical, itemset, rarest, rows)
            results[at] = rows[0] + 1 if found and first_only else found


@inline
def _intersect_bitmaps(vertical: Vertical, itemset: np.ndarray, first_only: bool) -> int | np.int64:
    counts = splat(np.uint64(0), _WORDS)
    for word in range(0, vertical.words, _WORDS):
        shared = splat(~np.uint64(0), _WORDS)
        for item in itemset:
            shared &= load(vertical.bitmaps, vertical.starts[item] + word, _WORDS)
        if first_only and equal(shared, 0) != (1 << _WORDS) - 1:
            return _first_row(vertical, itemset, word + trailing_zeros(~equal(shared, 0))) + 1
        counts += lane_popcounts(shared)
    return np.int64(total(counts))


@inline
def _first_row(vertical: Vertical, itemset: np.ndarray, word: int) -> int:
    shared = ~np.uint64(0)
    for item in itemset:
        shared &= vertical.bitmaps[vertical.starts[item] + word]
    return 64 * word + trailing_zeros(shared)


@inline
def _filter_list(vertical: Vertical, itemset: np.ndarray, rarest: int, rows: np.ndarray) -> int:
    """Put in `rows` those of the rarest item that hold the others too; bitmaps sift first."""
    found = vertical.sizes[rarest]
    for at in range(found):
        rows[at] = vertical.lists[np.uint64(vertical.starts[rarest] + at)]
    for by_bitmap in (True, False):
        for item in itemset:
            start, size = vertical.starts[item], vertical.sizes[item]
            if item == rarest or (size < 0) != by_bitmap:
                continue
            kept = 0
            for at in range(found):
                row = rows[np.uint64(kept)] = rows[at]
                if by_bitmap:
                    word = vertical.bitmaps[np.uint64(start + (row >> 6))]
                    kept += (word >> np.uint64(row & 63)) & np.uint64(1) != 0
                else:
                    kept += vertical.lists[bisect(vertical.lists, start, size, row)] == row
            found = kept
    return found


@inline
def bisect(values: np.ndarray, start: int, size: int, wanted: int) -> np.uint64:
    """Where `wanted` is, if it is among the `size` ascending values from `start` on."""
    while size > 1:
        half = size >> 1
        start += half * (values[np.uint64(start + half)] <= wanted)
        size -= half
    return np.uint64(start)
