"""The kernels that fill, blend and spell transactions."""

from typing import NamedTuple

import numpy as np

from parfimi.native.bits import leading_zeros, trailing_zeros
from parfimi.native.jit import inline, kernel
from parfimi.native.vectors import reinterpret, splat, store
from parfimi.synthetic.chance import CERTAIN, AliasTable, pick, random_below

_NEWLINE = ord("\n")


class Rows(NamedTuple):
    items: np.ndarray
    offsets: np.ndarray


class Basket(NamedTuple):
    """A set of items as a bitmap of two levels, which drops repeats and sorts at once."""

    words: np.ndarray
    summary: np.ndarray

    @classmethod
    def empty(cls, items: int) -> Basket:
        return cls(np.zeros(items // 64 + 1, np.uint64), np.zeros(items // 4096 + 1, np.uint64))


class Model(NamedTuple):
    patterns: Rows
    confidences: np.ndarray
    next_pattern: AliasTable
    next_size: AliasTable


class Blend(NamedTuple):
    real: Rows
    """The most frequent items of each real transaction."""
    exchanged: int
    renamed: np.ndarray
    """From the synthetic items, numbered by descending support, to the real rows' numbering."""


@inline
def _put(basket: Basket, item: int, wanted: bool) -> int:
    """Add an item if it is wanted, without a branch. Returns 1 if the basket grew."""
    word, bit = np.uint64(item) >> np.uint64(6), np.uint64(wanted) << np.uint64(item & 63)
    before = basket.words[word]
    basket.words[word] = before | bit
    basket.summary[word >> np.uint64(6)] |= np.uint64(wanted) << (word & np.uint64(63))
    return int(bit & ~before != 0)


@inline
def _unload(basket: Basket, rows: Rows, row: int) -> None:
    end = rows.offsets[row]
    for group in range(len(basket.summary)):
        used, basket.summary[group] = basket.summary[group], 0
        while used:
            word = 64 * group + trailing_zeros(used)
            bits, basket.words[word] = basket.words[word], 0
            while bits:
                rows.items[end] = 64 * word + trailing_zeros(bits)
                end += 1
                bits &= bits - np.uint64(1)
            used &= used - np.uint64(1)
    rows.offsets[row + 1] = end


@kernel
def fill_rows(model: Model, state: np.ndarray, basket: Basket, rows: Rows) -> None:
    """Put corrupted patterns into each transaction until it has reached a size drawn for it."""
    pattern = pick(state, model.next_pattern)
    for row in range(len(rows.offsets) - 1):
        size, held, draws = 1 + pick(state, model.next_size), 0, 0
        # The patterns may hold fewer distinct items than the size, so draws are limited.
        while held == 0 or (held < size and draws < 16 + 4 * size):
            draws += 1
            start, end = model.patterns.offsets[pattern], model.patterns.offsets[pattern + 1]
            kept = end - start
            while kept and random_below(state, CERTAIN) >= model.confidences[pattern]:
                kept -= 1
            if held and held + kept > size and random_below(state, 2):
                break  # Half of the patterns that do not fit move on to the next transaction.
            for place in range(start, end):
                wanted = random_below(state, end - place) < kept
                held += _put(basket, model.patterns.items[place], wanted)
                kept -= wanted
            pattern = pick(state, model.next_pattern)
        _unload(basket, rows, row)


@kernel
def blend_rows(blend: Blend, state: np.ndarray, basket: Basket, rows: Rows, blended: Rows) -> None:
    """Exchange each row's most frequent items for those of a random real transaction."""
    for row in range(len(rows.offsets) - 1):
        for place in range(rows.offsets[row] + blend.exchanged, rows.offsets[row + 1]):
            _put(basket, blend.renamed[rows.items[place]], True)
        real = random_below(state, len(blend.real.offsets) - 1)
        for place in range(blend.real.offsets[real], blend.real.offsets[real + 1]):
            _put(basket, blend.real.items[place], True)
        _unload(basket, blended, row)


@kernel
def spell_rows(rows: Rows, spellings: np.ndarray, text: np.ndarray) -> int:
    """Write a line per row. A spelling is a word: digits, a space, then zero bytes."""
    end = 0
    for row in range(len(rows.offsets) - 1):
        for place in range(rows.offsets[row], rows.offsets[row + 1]):
            spelling = spellings[rows.items[place]]
            store(text, end, reinterpret(splat(spelling, 1), np.uint8))
            end += 8 - (leading_zeros(spelling) >> 3)
        text[end - 1] = _NEWLINE
    return end
