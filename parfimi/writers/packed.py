"""Ordering the itemsets of a small vocabulary as single words, which sort at vector speed.

From the top, a word holds the set's length, a bit per id that is clear if the set holds it, and the
count. Words then ascend in the fixed order, and adding an item is one addition.
"""

from collections.abc import Iterable

import numpy as np

from parfimi.model.families import COUNT, HEADER, Catalog
from parfimi.native.bits import leading_zeros, signed
from parfimi.native.jit import kernel
from parfimi.writers.split import MOST_OPTIONAL, Piece, read_header

_LENGTH_BITS = 6
_FIRST_ID = 63 - _LENGTH_BITS
"""The bit of id 0."""


def fits_a_word(catalog: Catalog) -> bool:
    return _LENGTH_BITS + len(catalog.vocabulary) + catalog.transactions.bit_length() <= 64


def expand_in_order(
    pieces: Iterable[Piece], size: tuple[int, int], catalog: Catalog
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The items, offsets and counts of pieces that hold so many sets and items."""
    words, ids, done = np.empty(size[0], np.uint64), len(catalog.vocabulary), 0
    bits = np.uint64(1) << (_FIRST_ID - np.arange(ids)).astype(np.uint64)
    steps = (np.uint64(2 << _FIRST_ID) - bits).view(np.int64)
    fixed, optional = np.zeros(ids + 1, np.int64), np.empty(MOST_OPTIONAL, np.int64)
    fixed[0] = bits.sum()
    for piece in pieces:
        _pack(piece.records, steps, fixed, optional, words[done:].view(np.int64))
        done += piece.sets
    words.sort()
    items, offsets = np.empty(size[1], np.uint32), np.empty(size[0] + 1, np.int64)
    _unpack(words, items, offsets)
    words &= (2 << (_FIRST_ID - ids)) - 1
    return items, offsets, words.astype(np.uint32)


@kernel
def _pack(
    records: np.ndarray, steps: np.ndarray, fixed: np.ndarray, optional: np.ndarray, out: np.ndarray
) -> None:
    """`fixed[n]` is the word of the first n fixed items."""
    position = row = 0
    while position < len(records):
        kept, new, kept_optional, new_optional = read_header(records, position)
        count, position = records[position + COUNT], position + HEADER
        for index in range(new):
            fixed[kept + index + 1] = fixed[kept + index] + steps[records[position + index]]
        for index in range(new_optional):
            optional[kept_optional + index] = steps[records[position + new + index]]
        position += new + new_optional
        out[row] = fixed[kept + new] + count
        for index in range(kept_optional + new_optional):
            for source in range(row, row + (1 << index)):
                out[np.uint64(source + (1 << index))] = out[np.uint64(source)] + optional[index]
        row += 1 << (kept_optional + new_optional)


@kernel
def _unpack(words: np.ndarray, items: np.ndarray, offsets: np.ndarray) -> None:
    end = offsets[0] = 0
    for row in range(len(words)):
        held = ~words[row] << np.uint64(_LENGTH_BITS)
        start, end = end, end + signed(words[row] >> np.uint64(_FIRST_ID + 1))
        for at in range(start, end):
            id_ = leading_zeros(held)
            items[np.uint64(at)] = id_
            held ^= np.uint64(1) << np.uint64(63 - id_)
        offsets[row + 1] = end
