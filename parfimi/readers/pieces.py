"""Transactions as they leave a reader, before the ranks agree on a vocabulary."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parfimi.model.database import Block, narrowest
from parfimi.native.jit import kernel
from parfimi.native.threads import Threads
from parfimi.readers.interner import Interner, Strings

BLOCK_ITEMS = 1 << 20
DIRECT_LIMIT = 10**7
"""Integer labels from 0 up to here need no table: they stand for themselves."""

Labels = Interner | np.ndarray | None


class Piece(NamedTuple):
    block: Block
    labels: Labels = None
    """What the block's items index; None if they are their own labels. Labels are still raw: they
    may be missing values, or be equal once cleaned."""
    keys: Strings | None = None
    """In the long layout, the key of each row. Rows of one key are parts of one transaction."""


def narrow_block(items: np.ndarray, lengths: np.ndarray) -> Block:
    """A copy in the narrowest types."""
    return Block(*(array.astype(narrowest(array.max(initial=0))) for array in (items, lengths)))


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def cut(items: np.ndarray, lengths: np.ndarray) -> Iterator[Block]:
    """Any number of transactions, as blocks of the usual size."""
    offsets = offsets_of(lengths)
    cuts = np.searchsorted(offsets, np.arange(BLOCK_ITEMS, len(items), BLOCK_ITEMS))
    for first, last in pairwise(sorted({0, *cuts.tolist(), len(lengths)})):
        yield narrow_block(items[offsets[first] : offsets[last]], lengths[first:last])


def threads_for(tasks: int, threads: Threads) -> Threads:
    """No more than have work, since starting them takes longer than reading a small input."""
    return Threads(max(1, min(threads.count, tasks)))


def spread(threads: Threads, read: Callable[[int, int], list[Piece]], tops: range) -> list[Piece]:
    """`read(thread, top)` for the top row of each batch."""
    batches = threads_for(len(tops), threads).map(read, tops)
    return [piece for pieces in batches for piece in pieces]


def group(pairs: Iterable[tuple[np.ndarray, np.ndarray]], lengths: np.ndarray) -> np.ndarray:
    """Counting sort: the items of `(rows, items)` pairs, row by row, given each row's length."""
    cursors = offsets_of(lengths)
    grouped = np.empty(cursors[-1], np.uint32)
    for rows, items in pairs:
        _place(rows.astype(np.uint32), items.astype(np.uint32), cursors, grouped)
    return grouped


@kernel
def _place(rows: np.ndarray, items: np.ndarray, cursors: np.ndarray, grouped: np.ndarray) -> None:
    for index in range(len(rows)):
        grouped[np.uint64(cursors[rows[index]])] = items[index]
        cursors[rows[index]] += 1
