"""Ordering and gathering rows of ids, where row i is `items[offsets[i] : offsets[i + 1]]`."""


import numpy as np

from parfimi.native import vectors
from parfimi.native.jit import inline, kernel

LANES = 16
"""Ids in a vector. A kernel that stores whole vectors needs as many spare at the end."""


def take(items: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items and offsets of the rows at these positions, none of them negative."""
    starts, new_offsets = offsets[rows], np.zeros(len(rows) + 1, np.int64)
    np.cumsum(offsets[1:][rows] - starts, out=new_offsets[1:])
    taken = np.empty(new_offsets[-1] + LANES, np.uint32)
    _take(items, starts, taken, new_offsets)
    return taken[:-LANES], new_offsets


def fixed_order(*columns: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The rows by the first column's length, then by its ids, then likewise by the next column.

    A row is read as a string of digits. Each round packs as many as fit into one word, sorts the
    words, and leaves to the next round only the rows that still tie.
    """
    order = np.arange(len(columns[0][1]) - 1)
    tied, groups = order.copy(), np.zeros(len(order), np.uint64)
    for items, offsets in columns:
        digit, longest = 0, int(np.diff(offsets).max(initial=0))
        bits = max(1, longest, int(items.max(initial=0))).bit_length()
        while len(tied) and digit <= longest:
            digits = (64 - int(groups[-1]).bit_length()) // bits
            rows, keys = order[tied], groups
            _append_digits(keys, items, offsets, rows, (digit, digits, bits))
            ranking = np.argsort(keys)
            order[tied] = rows[ranking]
            keys = keys[ranking]
            still_tied = _group_ties(keys, tied)
            tied, groups = tied[:still_tied], keys[:still_tied]
            digit += digits
    return order


@kernel
def _append_digits(
    keys: np.ndarray,
    items: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    span: tuple[int, int, int],
) -> None:
    """Digit 0 is a row's length, the next ones are its ids, and zeros follow."""
    first, digits, bits = span
    for index in range(len(rows)):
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
def _group_ties(keys: np.ndarray, places: np.ndarray) -> int:
    """Keep the places whose sorted keys repeat, and replace those keys by 0, 1, 2 and so on."""
    kept = group = 0
    as_before = False
    for index in range(len(keys)):
        as_next = index + 1 < len(keys) and keys[index + 1] == keys[index]
        keys[kept], places[kept] = group, places[index]
        kept += as_before | as_next
        group += as_before & (not as_next)
        as_before = as_next
    return kept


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
        start, length = starts[row], offsets[row + 1] - offsets[row]
        if start + length + LANES <= len(items):
            copy_vectors(out, offsets[row], items, start, length)
        else:
            for place in range(length):
                out[offsets[row] + place] = items[start + place]
