"""Rules, and itemsets that are already arrays, as lines of text in any style."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from parfimi.native.bits import signed
from parfimi.native.jit import inline, kernel
from parfimi.writers.columns import Table, list_columns, slices
from parfimi.writers.digits import NUMBER_BYTES, write_real, write_rounded, write_whole
from parfimi.writers.spelling import BUFFER_BYTES, PADDING, Words, copy_word

_ROWS_AT_ONCE = 1 << 14
"""So that their measures stay in cache."""


class RowStyle(NamedTuple):
    labels: Words
    widest_label: int
    punctuation: Words
    infinity: Words
    rounded: bool
    """Whether measures have four decimals, and not all their digits."""


def row_lines(
    table: Table, measures: Sequence[str], style: RowStyle
) -> Iterator[tuple[np.ndarray, int]]:
    """Text and its number of lines. Each piece replaces the last."""
    out = np.empty(BUFFER_BYTES, np.uint8)
    for rows in slices(table, _ROWS_AT_ONCE):
        lists = [(sets.items, sets.offsets) for sets in list_columns(rows).values()]
        values = np.empty((len(measures), len(rows)))
        for column, name in zip(values, measures, strict=True):
            column[:] = rows.measure(name)
        row = 0
        while row < len(rows):
            start = row
            row, end = _format(
                lists[0], lists[-1], len(lists), rows.counts, values, row, style, out
            )
            if end:
                yield out[:end], row - start
            else:
                out = np.empty(2 * len(out), np.uint8)


@inline
def _write_list(
    out: np.ndarray, at: int, labels: Words, column: tuple[np.ndarray, np.ndarray], row: int
) -> int:
    items, offsets = column
    for place in range(offsets[np.uint64(row)], offsets[np.uint64(row + 1)]):
        at = copy_word(out, at, labels, items[np.uint64(place)])
    return at - 1  # Less the last separator.


@kernel
def _format(
    first: tuple[np.ndarray, np.ndarray],
    last: tuple[np.ndarray, np.ndarray],
    lists: int,
    counts: np.ndarray,
    values: np.ndarray,
    start: int,
    style: RowStyle,
    out: np.ndarray,
) -> tuple[int, int]:
    """Returns the row that no longer fits, and the bytes written."""
    labels, widest_label, punctuation, infinity, rounded = style
    room = len(out) - len(punctuation.text) - (len(values) + 1) * NUMBER_BYTES - PADDING
    end = 0
    for row in range(start, len(counts)):
        here, after = np.uint64(row), np.uint64(row + 1)
        items = first[1][after] - first[1][here] + last[1][after] - last[1][here]
        if end + items * widest_label > room:
            return row, end
        end = _write_list(out, copy_word(out, end, punctuation, 0), labels, first, row)
        if lists == 2:
            end = _write_list(out, copy_word(out, end, punctuation, 1), labels, last, row)
        end = write_whole(out, copy_word(out, end, punctuation, lists), signed(counts[here]))
        for measure in range(len(values)):
            end = copy_word(out, end, punctuation, lists + 1 + measure)
            value = values[np.uint64(measure), here]
            if rounded:
                end = write_rounded(out, end, value)
            elif math.isfinite(value):
                end = write_real(out, end, value)
            else:
                end = copy_word(out, end, infinity, 0)
        end = copy_word(out, end, punctuation, lists + 1 + len(values))
    return len(counts), end
