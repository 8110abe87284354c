"""Ordering and gathering rows of ids, where row i is `items[offsets[i] : offsets[i + 1]]`."""

from typing import NamedTuple

import numpy as np

from parfimi.native import vectors
from parfimi.native.bits import prefetch
from parfimi.native.jit import inline, kernel
from parfimi.native.threads import Threads

LANES = 16
"""Ids in a vector. A kernel that stores whole vectors needs as many spare at the end."""
_AHEAD = 16
"""Rows between asking for a cache line and needing it."""
_FEW_ROWS = 1 << 16
"""As many as are worth a thread's while, and whose keys stay in cache."""
_ONE_THREAD = Threads(1)

Column = tuple[np.ndarray, np.ndarray]


class _Digits(NamedTuple):
    """A column read as strings of digits: a row's length, then its ids, then zeros."""

    column: Column
    first: int
    last: int
    bits: int


def take(
    items: np.ndarray, offsets: np.ndarray, rows: np.ndarray, threads: Threads = _ONE_THREAD
) -> Column:
    """The items and offsets of the rows at these positions, none of them negative."""
    starts, new_offsets = offsets[:-1][rows], np.zeros(len(rows) + 1, np.int64)
    np.subtract(offsets[1:][rows], starts, out=new_offsets[1:])
    taken = np.empty(np.cumsum(new_offsets, out=new_offsets)[-1], np.uint32)

    def copy(thread: int, first: int) -> None:
        ends = new_offsets[first : first + _FEW_ROWS + 1]
        _take(items, starts[first : first + _FEW_ROWS], taken[: ends[-1]], ends)

    if len(starts) <= _FEW_ROWS:
        copy(0, 0)
    else:
        threads.map(copy, range(0, len(starts), _FEW_ROWS))
    return taken, new_offsets


def fixed_order(*columns: Column, threads: Threads = _ONE_THREAD) -> np.ndarray:
    """The rows by the first column's length, then by its ids, then likewise by the next column."""
    lengths = [np.diff(offsets) for _, offsets in columns]
    digits = []
    for column, longest in zip(columns, (int(n.max(initial=0)) for n in lengths), strict=True):
        bits = max(1, longest, int(column[0].max(initial=0))).bit_length()
        digits.append(_Digits(column, 0, longest, bits))
    if len(lengths[0]) <= _FEW_ROWS:
        return _sort(np.arange(len(lengths[0])), digits)
    # NumPy's stable sort of narrow integers is a radix sort.
    order = np.argsort(lengths[0].astype(np.min_scalar_type(digits[0].last)), kind="stable")
    sizes = np.bincount(lengths[0])
    ends = np.cumsum(sizes)

    def sort_one_length(thread: int, length: int) -> None:
        rows = order[ends[length] - sizes[length] : ends[length]]
        _sort(rows, [digits[0]._replace(first=1, last=length), *digits[1:]])

    threads.map(sort_one_length, np.argsort(-sizes)[: np.count_nonzero(sizes)].tolist())
    return order


def _sort(order: np.ndarray, columns: list[_Digits]) -> np.ndarray:
    """In place. Each round packs as many digits as fit into one word, sorts the words, and leaves
    to the next round only the rows that still tie."""
    places, keys = np.arange(len(order)), np.zeros(len(order), np.uint64)
    for (items, offsets), digit, last, bits in columns:
        while len(places) and digit <= last:
            rows, digits = order[places], (64 - int(keys[-1]).bit_length()) // bits
            _append_digits(keys, items, offsets, rows, (digit, digits, bits))
            groups = np.empty_like(keys)
            tied = _place_rows(np.argsort(keys), keys, rows, order, places, groups)
            places, keys = places[:tied], groups[:tied]
            digit += digits
    return order


@inline
def _ask_for(array: np.ndarray, index: int) -> None:
    prefetch(np.int64(array.ctypes.data) + index * array.itemsize)


@kernel
def _append_digits(
    keys: np.ndarray,
    items: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    span: tuple[int, int, int],
) -> None:
    first, digits, bits = span
    for index in range(len(rows)):
        if index + 2 * _AHEAD < len(rows):
            _ask_for(offsets, rows[index + 2 * _AHEAD])
            _ask_for(items, offsets[rows[index + _AHEAD]] + first)
        start, stop = offsets[rows[index]], offsets[rows[index] + 1]
        key, missing = keys[index], digits
        if first == 0:
            key = key << np.uint64(bits) | np.uint64(stop - start)
            missing -= 1
        start += max(first - 1, 0)
        for place in range(start, min(stop, start + missing)):
            key = key << np.uint64(bits) | np.uint64(items[np.uint64(place)])
            missing -= 1
        keys[index] = key << np.uint64(min(missing * bits, 63))


@kernel
def _place_rows(
    ranking: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    places: np.ndarray,
    groups: np.ndarray,
) -> int:
    """Put the rows at their places. Keep the places whose keys tie, and number their groups."""
    tied = group = 0
    as_before = False
    for index in range(len(ranking)):
        order[places[index]] = rows[ranking[index]]
        as_next = index + 1 < len(keys) and keys[ranking[index + 1]] == keys[ranking[index]]
        groups[tied], places[tied] = group, places[index]
        tied += as_before | as_next
        group += as_before & (not as_next)
        as_before = as_next
    return tied


@inline
def copy_vectors(target: np.ndarray, to: int, source: np.ndarray, start: int, length: int) -> None:
    """Copy `length` ids, and more up to the end of a vector."""
    vectors.store(target, to, vectors.load(source, start, LANES))
    done = LANES
    while done < length:
        vectors.store(target, to + done, vectors.load(source, start + done, LANES))
        done += LANES


@kernel
def _take(items: np.ndarray, starts: np.ndarray, out: np.ndarray, offsets: np.ndarray) -> None:
    for row in range(len(starts)):
        if row + _AHEAD < len(starts):
            _ask_for(items, starts[row + _AHEAD])
            _ask_for(items, starts[row + _AHEAD] + LANES - 1)
        start, length = starts[row], offsets[row + 1] - offsets[row]
        if start + length + LANES <= len(items) and offsets[row + 1] + LANES <= len(out):
            copy_vectors(out, offsets[row], items, start, length)
        else:
            for place in range(length):
                out[offsets[row] + place] = items[start + place]
