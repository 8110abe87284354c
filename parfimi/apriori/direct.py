"""Direct counting (sections 2.3 and 3.1): every item, and every pair, has a cell in a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from parfimi.apriori.rows import BATCH, LANES, Rows, lane_mask, widen, words
from parfimi.apriori.tally import Tally, tally_each, tally_run
from parfimi.native.bits import popcount, signed
from parfimi.native.jit import inline, kernel
from parfimi.native.vectors import at_least, load

_ELSEWHERE = 2**32 - 1
_GOLDEN = np.uint32(0x9E3779B1)


@kernel
def count_items(rows: Rows, tally: Tally, seen: np.ndarray) -> None:
    """Count each item once per row. `seen` has a zero byte per item, before and after."""
    batch, done = words(rows.batch, 0), 0
    for first in range(0, len(rows.lengths), BATCH):
        size, lengths = widen(rows, first, done), rows.lengths[first : first + BATCH]
        done += size
        if not _rows_ascend(batch, size, lengths):
            size = _drop_repeats(batch, lengths, seen)
        tally_each(tally, batch, size)


@inline
def _rows_ascend(batch: Any, size: int, lengths: np.ndarray) -> bool:
    """Most files are sorted within rows, which is a cheap proof that nothing repeats."""
    descents = end = 0
    for index in range(0, size - 1, LANES):
        falls = at_least(load(batch, index, LANES), load(batch, index + 1, LANES))
        descents += popcount(falls & lane_mask(size - 1 - index))
    for length in lengths:
        end += length
        if length and end < size:
            descents -= batch[end - 1] >= batch[end]
    return descents == 0


@inline
def _drop_repeats(batch: Any, lengths: np.ndarray, seen: np.ndarray) -> int:
    start = size = 0
    for number, length in enumerate(lengths):
        stamp = np.uint8(number + 1)
        for index in range(start, start + length):
            item = batch[size] = batch[index]
            size += seen[item] != stamp
            seen[item] = stamp
        start += length
    for index in range(size):
        seen[batch[index]] = 0
    return size


class PairTable:
    """The cells of the pairs whose larger code lies from `first` to before `last`.

    Each such code has a line with a cell per smaller code. Lines lie in a scrambled order, so that
    every partition of the table gets its share of the busy ones.
    """

    def __init__(self, codes: int, first: int, last: int) -> None:
        lines = np.arange(first, last, dtype=np.uint32)
        self._lines = lines[np.argsort(lines * _GOLDEN)]
        ends = np.cumsum(self._lines, dtype=np.int64)
        self._starts = ends - self._lines
        self.cells = int(ends[-1])
        self._start_of = np.full(codes, _ELSEWHERE, np.uint32)
        self._start_of[self._lines] = self._starts

    def count(self, rows: Rows, tally: Tally) -> None:
        _count_pairs(rows, tally, self._start_of)

    def pairs(self, cells: np.ndarray) -> np.ndarray:
        """The larger and the smaller code of each cell."""
        line = np.searchsorted(self._starts, cells, "right") - 1
        return np.column_stack([self._lines[line], cells - self._starts[line]]).astype(np.uint32)


def pair_slices(codes: int, most_cells: int) -> Iterator[PairTable]:
    """Tables that together hold every pair. Each takes a pass over the data."""
    cells_through = np.cumsum(np.arange(codes, dtype=np.int64))
    first = 1
    while first < codes:
        fitting = int(
            np.searchsorted(cells_through, cells_through[first - 1] + most_cells, "right")
        )
        last = max(fitting, first + 1)
        yield PairTable(codes, first, last)
        first = last


@kernel
def _count_pairs(rows: Rows, tally: Tally, start_of: np.ndarray) -> None:
    done = 0
    for first in range(0, len(rows.lengths), BATCH):
        done += widen(rows, first, done)
        start = 0
        for length in rows.lengths[first : first + BATCH]:
            row = words(rows.batch, start)
            start += length
            for larger in range(1, length):
                line = signed(start_of[row[larger]])
                if line != _ELSEWHERE:
                    for smaller in range(0, larger, LANES):
                        cells = load(row, smaller, LANES) + line
                        tally_run(tally, line, cells, min(LANES, larger - smaller))
