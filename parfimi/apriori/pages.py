"""The page-based layout (section 2.1): rows clustered by length, in the narrowest items."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from parfimi.apriori.rows import LANES, Arena, Rows, start_of, words
from parfimi.model.database import Block, narrowest
from parfimi.native.bits import signed
from parfimi.native.jit import inline, kernel
from parfimi.native.pointers import u8, u16, u32
from parfimi.native.vectors import convert, load, store

LONGEST_CLUSTERED = 16
"""The paper's p_max. Longer rows share one page, which stores their lengths."""
_LONG = LONGEST_CLUSTERED + 1
_LENGTHS = np.arange(LONGEST_CLUSTERED, 0, -1, dtype=np.uint8)
TASK_LOAD = 1 << 23
"""About the most subsets that a kernel counts before it returns to Python."""


class Sheaf(NamedTuple):
    """The pages made from one block, in one array: that of long rows, then lengths 16 to 1."""

    items: np.ndarray
    long_lengths: np.ndarray
    rows: np.ndarray
    """How many the pages of lengths 16 to 1 hold."""

    @property
    def lengths(self) -> np.ndarray:
        return np.concatenate([self.long_lengths, _LENGTHS.repeat(self.rows)])

    def skip_shorter(self, shortest: int) -> Sheaf:
        """Without the pages of shorter rows, which are never read (section 2.4)."""
        rows = self.rows * (shortest <= _LENGTHS)
        skipped = int((self.rows - rows) @ _LENGTHS)
        return Sheaf(self.items[: len(self.items) - skipped], self.long_lengths, rows)


def paginate(staged: np.ndarray, lengths: np.ndarray, codes: int) -> Sheaf:
    """Cluster the rows that fill `staged`, leaving out the empty ones. `lengths` is used up."""
    items = np.empty(len(staged), narrowest(max(codes - 1, 0)))
    pages = np.zeros((3, _LONG + 1), np.int64)
    _cluster(staged, lengths, items.view(np.uint8), items.itemsize, pages)
    rows = pages[0]
    long_lengths = lengths[: rows[_LONG]]
    narrow = long_lengths.astype(narrowest(long_lengths.max(initial=0)))
    return Sheaf(items, narrow, rows[LONGEST_CLUSTERED:0:-1])


def stage(block: Block, arena: Arena) -> tuple[Rows, np.ndarray]:
    """A block's rows, and room for what a kernel keeps of them until they are paginated."""
    return Rows.of(block, arena), arena.grow(len(block.items))


@kernel
def _cluster(
    staged: np.ndarray, lengths: np.ndarray, items: np.ndarray, width: int, pages: np.ndarray
) -> None:
    """A counting sort by length. The lengths of the long rows end up first in `lengths`."""
    rows, cursors, ends = pages[0], pages[1], pages[2]
    for length in lengths:
        rows[np.uint64(min(signed(length), _LONG))] += 1
    for page in range(1, _LONG + 1):
        ends[page] = cursors[page - 1] if page > 1 else len(staged)
        cursors[page] = ends[page] - page * rows[page] if page < _LONG else 0
    start = long_rows = 0
    for stored in lengths:
        length = signed(stored)
        own = np.uint64(min(length, _LONG))
        target, room = start_of(items) + cursors[own] * width, ends[own] - cursors[own]
        if width == 1:
            _narrow(words(staged, start), length, u8(target), room, np.uint8)
        elif width == 2:
            _narrow(words(staged, start), length, u16(target), room, np.uint16)
        else:
            _narrow(words(staged, start), length, u32(target), room, np.uint32)
        cursors[own] += length
        start += length
        lengths[np.uint64(long_rows)] = length
        long_rows += length >= _LONG


@inline
def _narrow(codes: Any, length: int, target: Any, room: int, dtype: type) -> None:
    if length + LANES <= room:
        for done in range(0, length, LANES):
            store(target, done, convert(load(codes, done, LANES), dtype))
    else:  # A whole vector would reach into the next page.
        for done in range(length):
            target[done] = codes[done]


def subsets(lengths: np.ndarray, size: int) -> np.ndarray:
    """How many subsets of `size` rows of these lengths have, in floats that saturate."""
    count = np.ones(len(lengths))
    for taken in range(size):
        count = np.minimum(count * np.maximum(lengths - float(taken), 0) / (taken + 1), 1e200)
    return count


def rows_by_length(sheaves: list[Sheaf]) -> np.ndarray:
    long_lengths = np.concatenate([_LENGTHS[:0], *(sheaf.long_lengths for sheaf in sheaves)])
    rows = np.bincount(long_lengths, minlength=_LONG)
    rows[LONGEST_CLUSTERED:0:-1] += sum(sheaf.rows for sheaf in sheaves)
    return rows


def row_loads(longest: int, size: int, candidates: int) -> np.ndarray:
    """By length, the most work that a row can be: its subsets, as far as they are candidates."""
    lengths = np.arange(longest + 1)
    return lengths + np.minimum(subsets(lengths, size), candidates)


def schedule(sheaves: list[Sheaf], size: int, candidates: int) -> list[Sheaf]:
    """The tasks for counting subsets of `size`: heavy sheaves are cut, and long rows go first."""
    loads = row_loads(len(rows_by_length(sheaves)), size, candidates)
    tasks: list[tuple[float, Sheaf]] = []
    for whole in sheaves:
        sheaf = whole.skip_shorter(size)
        load = loads[sheaf.long_lengths].sum() + loads[_LENGTHS] @ sheaf.rows
        if load > TASK_LOAD:
            tasks += _cut(sheaf, loads)
        elif load:
            tasks.append((load / len(sheaf.items), sheaf))
    return [sheaf for _, sheaf in sorted(tasks, key=lambda task: -task[0])]


def _cut(sheaf: Sheaf, loads: np.ndarray) -> Iterator[tuple[float, Sheaf]]:
    """Parts of a sheaf, each with its load per item."""
    lengths = sheaf.lengths
    cuts = np.flatnonzero(np.diff(loads[lengths].cumsum() // TASK_LOAD)) + 1
    starts = lengths.cumsum(dtype=np.int64)[cuts - 1]
    for items, part in zip(np.split(sheaf.items, starts), np.split(lengths, cuts), strict=True):
        rows = np.bincount(np.minimum(part, _LONG), minlength=_LONG + 1)
        pages = Sheaf(items, part[: rows[_LONG]], rows[LONGEST_CLUSTERED:0:-1])
        yield loads[part].sum() / len(items), pages
