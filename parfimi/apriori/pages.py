"""The page-based layout (section 2.1): rows clustered by length, in the narrowest items."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from parfimi.apriori.rows import LANES, Arena, Rows, first_lanes, start_of, words
from parfimi.model.database import Block, narrowest
from parfimi.native.jit import inline, kernel
from parfimi.native.pointers import u8, u16, u32
from parfimi.native.shuffles import store_lanes
from parfimi.native.vectors import convert, load

LONGEST_CLUSTERED = 16
"""The paper's p_max. Longer rows share one page, which stores their lengths."""
_LONG = LONGEST_CLUSTERED + 1
_LENGTHS = np.arange(LONGEST_CLUSTERED, 0, -1, dtype=np.uint8)
TASK_SUBSETS = 1 << 23
"""About the most subsets that a kernel counts before it returns to Python."""


class Sheaf(NamedTuple):
    """The pages made from one block, in one array: that of long rows, then lengths 16 to 1."""

    items: np.ndarray
    long_lengths: np.ndarray
    rows: np.ndarray
    """How many the pages of lengths 16 to 1 hold."""

    def block(self) -> Block:
        return Block(self.items, np.concatenate([self.long_lengths, _LENGTHS.repeat(self.rows)]))

    def pages(self, shortest: int) -> Iterator[Block]:
        """Pages of shorter rows are skipped unread (section 2.4)."""
        end = int(self.long_lengths.sum(dtype=np.int64))
        if end:
            yield Block(self.items[:end], self.long_lengths)
        for length, rows in zip(_LENGTHS.tolist(), self.rows.tolist(), strict=True):
            start, end = end, end + length * rows
            if rows and length >= shortest:
                yield Block(self.items[start:end], np.broadcast_to(np.uint8(length), rows))


def paginate(staged: np.ndarray, lengths: np.ndarray, codes: int) -> Sheaf:
    """Cluster the rows that fill `staged`, leaving out the empty ones. `lengths` is used up."""
    items = np.empty(len(staged), narrowest(max(codes - 1, 0)))
    rows, cursors = np.zeros((2, _LONG + 1), np.int64)
    _cluster(staged, lengths, items.view(np.uint8), items.itemsize, rows, cursors)
    long_lengths = lengths[: rows[_LONG]]
    narrow = long_lengths.astype(narrowest(long_lengths.max(initial=0)))
    return Sheaf(items, narrow, rows[LONGEST_CLUSTERED:0:-1])


def stage(block: Block, arena: Arena) -> tuple[Rows, np.ndarray]:
    """A block's rows, and room for what a kernel keeps of them until they are paginated."""
    return Rows.of(block, arena), arena.grow(len(block.items))


@kernel
def _cluster(
    staged: np.ndarray,
    lengths: np.ndarray,
    items: np.ndarray,
    width: int,
    rows: np.ndarray,
    cursors: np.ndarray,
) -> None:
    """A counting sort by length. The lengths of the long rows end up first in `lengths`."""
    for length in lengths:
        rows[min(np.int64(length), _LONG)] += 1
    end = len(staged)
    for page in range(1, _LONG):
        end -= page * rows[page]
        cursors[page] = end
    start = long_rows = 0
    for stored in lengths:
        length = np.int64(stored)
        page = np.uint64(min(length, _LONG))
        _narrow(staged, start, length, start_of(items) + cursors[page] * width, width)
        cursors[page] += length
        start += length
        lengths[np.uint64(long_rows)] = length
        long_rows += length >= _LONG


@inline
def _narrow(staged: np.ndarray, start: int, length: int, target: int, width: int) -> None:
    for done in range(0, max(length, 1), LANES):  # No branch on an empty row.
        codes, lanes = load(words(staged, start), done, LANES), first_lanes(length - done)
        if width == 1:
            store_lanes(u8(target), done, convert(codes, np.uint8), lanes)
        elif width == 2:
            store_lanes(u16(target), done, convert(codes, np.uint16), lanes)
        else:
            store_lanes(u32(target), done, codes, lanes)


def rows_by_length(sheaves: Iterable[Sheaf]) -> np.ndarray:
    """How many rows there are of each length."""
    sheaves = list(sheaves)
    long_lengths = np.concatenate([_LENGTHS[:0], *(sheaf.long_lengths for sheaf in sheaves)])
    rows = np.bincount(long_lengths, minlength=_LONG)
    rows[LONGEST_CLUSTERED:0:-1] += sum(sheaf.rows for sheaf in sheaves)
    return rows


def subsets(lengths: np.ndarray, size: int) -> np.ndarray:
    """How many subsets of `size` rows of these lengths have, in floats that saturate."""
    count = np.ones(len(lengths))
    for taken in range(size):
        count = np.minimum(count * np.maximum(lengths - float(taken), 0) / (taken + 1), 1e200)
    return count


def schedule(sheaves: list[Sheaf], size: int, candidates: int) -> list[Block]:
    """The pages that hold subsets of `size`, long rows first, cut where they are heavy."""
    pages = [page for sheaf in sheaves for page in sheaf.pages(size)]
    longest = np.array(
        [page.lengths.max() if page.lengths.strides[0] else page.lengths[0] for page in pages],
        np.int64,
    )
    heaviest = np.minimum(subsets(longest, size), candidates)
    tasks = []
    for index in np.argsort(-longest, kind="stable").tolist():
        page = pages[index]
        if heaviest[index] * len(page.lengths) <= TASK_SUBSETS:
            tasks.append(page)
        else:
            tasks += _cut(page, np.minimum(subsets(page.lengths, size), candidates))
    return tasks


def _cut(page: Block, loads: np.ndarray) -> list[Block]:
    rows = np.flatnonzero(np.diff(np.cumsum(loads) // TASK_SUBSETS)) + 1
    starts = np.cumsum(page.lengths, dtype=np.int64)[rows - 1]
    return list(map(Block, np.split(page.items, starts), np.split(page.lengths, rows)))
