"""The fast path: lines of small plain integers, parsed without a branch per byte or number.

A first pass classifies 64 bytes at a time and copies out the 8 bytes that end each number. A second
turns 8 such words at a time into values.
"""

import numpy as np

from parfimi.model.database import Block
from parfimi.native.bits import popcount, trailing_zeros
from parfimi.native.jit import inline, kernel
from parfimi.native.vectors import below, convert, equal, load, reinterpret, splat, store, total
from parfimi.readers.pieces import narrow_block
from parfimi.readers.scratch import CR, LF, MARGIN, Scratch

_STRIPE = 2048
"""Bytes whose words stay in the first-level cache between the passes."""
_ZERO = ord("0")
_EACH_BYTE = 0x0101010101010101
_ONE, _LAST = np.uint64(1), np.uint64(63)


def parse_integers(text: np.ndarray, separators: bytes, scratch: Scratch) -> Block | None:
    """The lines that are not blank, or None if a token is not a plain integer below 10^7."""
    items = scratch.array("items", len(text) // 2, np.uint32)
    offsets = scratch.array("rows", len(text) // 2, np.int64)
    words = scratch.array("words", _STRIPE * 4 + 128, np.uint8)
    rows = _parse(text, separators[0], separators[-1], words, items, offsets)
    if rows < 0:
        return None
    return narrow_block(items[: offsets[rows]], offsets[1 : rows + 1] - offsets[:rows])


@kernel
def _parse(
    text: np.ndarray,
    gap: int,
    other_gap: int,
    words: np.ndarray,
    items: np.ndarray,
    offsets: np.ndarray,
) -> int:
    count = rows = row_start = offsets[0] = 0
    digits = leading_zeros = wrong = np.uint64(0)
    stop = len(text) - MARGIN + 1
    for stripe in range(MARGIN, stop, _STRIPE):
        found = 0
        for at in range(stripe, min(stripe + _STRIPE, stop), 64):
            line = load(text, at, 64)
            digit_carry, zero_carry = digits >> _LAST, leading_zeros >> _LAST
            digits = below(line - _ZERO, 10)
            after_digit = digits << _ONE | digit_carry
            leading_zeros = equal(line, _ZERO) & ~after_digit
            breaks = equal(line, LF) | equal(line, CR)
            wrong |= ~(digits | breaks | equal(line, gap) | equal(line, other_gap))
            wrong |= (leading_zeros << _ONE | zero_carry) & digits
            ends = after_digit & ~digits
            while breaks:
                row_end = count + found + popcount(ends & (breaks ^ (breaks - _ONE)))
                offsets[np.uint64(rows + 1)] = row_end
                rows += row_end > row_start
                row_start = row_end
                breaks &= breaks - _ONE
            found = _copy_words(text, at, ends, words, found)
        if wrong or not _convert_words(words, found, items, count):
            return -1
        count += found
    return rows


@inline
def _copy_words(text: np.ndarray, at: int, ends: np.uint64, words: np.ndarray, found: int) -> int:
    """Append the 8 bytes before each end, 8 ends at a time; the surplus is overwritten later."""
    found_after = found + popcount(ends)
    while ends:
        for word in range(8):
            store(words, 8 * (found + word), load(text, at - 8 + trailing_zeros(ends), 8))
            ends &= ends - _ONE
        found += 8
    return found_after


@inline
def _convert_words(words: np.ndarray, found: int, items: np.ndarray, count: int) -> bool:
    """Append the number that ends each word. False if one fills its word, so may be longer."""
    store(words, 8 * found, splat(np.uint8(LF), 64))
    too_long = splat(np.uint64(0), 8)
    for first in range(0, found, 8):
        digits = reinterpret(load(words, 8 * first, 64) ^ _ZERO, np.uint64)
        before = ((digits + 0x76 * _EACH_BYTE) >> 7) & _EACH_BYTE  # Marks each byte above 9,
        before |= before >> 8  # and then all the bytes that precede one.
        before |= before >> 16
        before |= before >> 32
        too_long |= (before & 1) ^ 1
        digits ^= digits & ((before << 8) - before)
        pairs = reinterpret(digits, np.uint16) * (10 << 8 | 1) >> 8
        fours = reinterpret(reinterpret(pairs, np.uint32) * (100 << 16 | 1) >> 16, np.uint64)
        store(items, count + first, convert((fours & 0xFFFF) * 10000 + (fours >> 32), np.uint32))
    return total(too_long) == 0
