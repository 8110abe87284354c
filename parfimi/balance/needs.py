"""Phase 3, the choice of rows (section 7.3): those that hold any prefix of a rank's classes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from parfimi.eclat.rows import LANES
from parfimi.eclat.task import Task
from parfimi.eclat.weighted import WeightedBlock
from parfimi.model.database import Block
from parfimi.model.ragged import Ragged
from parfimi.native.jit import inline, kernel
from parfimi.native.vectors import load, store

_MOST_LEADS = 32
"""A task with more is sent every row of its prefix, as nearly all will hold one."""
_MATRIX_CELLS = 1 << 21


class _Wishes(NamedTuple):
    """Each wish is for the rows that hold all of some items and any of some others."""

    first: np.ndarray
    """Per code: its wishes, those in which it is the rarest item, start here."""
    taker: np.ndarray
    items: np.ndarray
    bounds: np.ndarray
    """Wish w needs all of `items[bounds[2w] : bounds[2w + 1]]`, and any up to `bounds[2w + 2]`."""


class Needs:
    """Which part of which rows each of several takers needs for its tasks."""

    def __init__(self, takers: Sequence[Sequence[Task]], codes: int, whole_rows: bool) -> None:
        """Closed and maximal sets need whole rows, to be tested against every item."""
        self.takers, self._codes, self._whole_rows = len(takers), codes, whole_rows
        keys, owners, lists = [np.empty(0, np.int64)], [np.empty(0, np.int64)], []
        for taker, tasks in enumerate(takers):
            for task in tasks:
                keys.append(np.array(task.prefix[:1]) if task.prefix else task.leads)
                owners.append(np.full(len(keys[-1]), taker))
                lists += _conditions(task) * len(keys[-1])
        key = np.concatenate(keys)
        order = np.argsort(key, kind="stable")
        items = np.concatenate([np.empty(0), *lists]).astype(np.uint32)
        conditions = Ragged.from_lengths(items, np.array([*map(len, lists)], np.int64))
        conditions = conditions.take((2 * order[:, None] + [0, 1]).ravel())
        first = np.searchsorted(key[order], np.arange(codes + 1))
        taker_of = np.concatenate(owners)[order]
        self._wishes = _Wishes(first, taker_of, conditions.items, conditions.offsets)

    def reaches(self, rows: WeightedBlock) -> Iterator[tuple[WeightedBlock, np.ndarray]]:
        """Pieces of the block, each with how many items of each row each taker needs."""
        step, start = max(_MATRIX_CELLS // self.takers, 1), 0
        for first in range(0, len(rows.weights), step):
            lengths = rows.block.lengths[first : first + step]
            end = start + int(lengths.sum(dtype=np.int64))
            block = Block(rows.block.items[start:end], lengths)
            piece, start = WeightedBlock(block, rows.weights[first : first + step]), end
            reach = np.zeros((self.takers, len(lengths)), np.uint32)
            _find_reach(*piece.padded(), self._wishes, np.full(self._codes, -1), reach)
            reach *= piece.weights > 0
            yield piece, (reach > 0) * lengths.astype(np.uint32) if self._whole_rows else reach

    def measure(self, rows: WeightedBlock) -> np.ndarray:
        """Per taker: the transactions that it needs, and the stored rows and cells they make."""
        sizes = np.zeros((3, self.takers), np.int64)
        for piece, reach in self.reaches(rows):
            needed = reach > 0
            sizes[0] += (needed * piece.weights).sum(axis=1, dtype=np.int64)
            sizes[1] += np.count_nonzero(needed, axis=1)
            sizes[2] += reach.sum(axis=1, dtype=np.int64)
        return sizes

    def project(self, rows: WeightedBlock) -> Iterator[tuple[int, WeightedBlock]]:
        """What each taker needs. Its classes add only commoner items, so rows are cut short."""
        for piece, reach in self.reaches(rows):
            items, offsets = piece.padded()
            for taker, lengths in enumerate(reach):
                kept = lengths > 1
                if kept.any():
                    out = np.empty(lengths.sum(dtype=np.int64) + LANES, np.uint32)
                    size = _cut_rows(items, offsets, lengths, out)
                    narrow = out[:size].astype(piece.block.items.dtype)
                    block = Block(narrow, lengths[kept].astype(piece.block.lengths.dtype))
                    yield taker, WeightedBlock(block, piece.weights[kept])


def _conditions(task: Task) -> list[Sequence[int] | np.ndarray]:
    needs_lead = task.prefix and not task.with_prefix and len(task.leads) <= _MOST_LEADS
    return [task.prefix[1:], task.leads if needs_lead else ()]


@kernel
def _find_reach(
    items: np.ndarray, offsets: np.ndarray, wishes: _Wishes, seen_in: np.ndarray, reach: np.ndarray
) -> None:
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            code, length = items[at], at - offsets[row] + 1
            seen_in[code] = row  # A wish's other items are commoner, so they have been seen.
            for wish in range(wishes.first[code], wishes.first[code + 1]):
                taker = wishes.taker[wish]
                if reach[taker, row] < length and _is_granted(wishes, wish, seen_in, row):
                    reach[taker, row] = length


@inline
def _is_granted(wishes: _Wishes, wish: int, seen_in: np.ndarray, row: int) -> bool:
    middle, end = wishes.bounds[2 * wish + 1], wishes.bounds[2 * wish + 2]
    has_all, has_any = True, middle == end
    for at in range(wishes.bounds[2 * wish], middle):
        has_all &= seen_in[wishes.items[at]] == row
    for at in range(middle, end):
        has_any |= seen_in[wishes.items[at]] == row
    return has_all & has_any


@kernel
def _cut_rows(items: np.ndarray, offsets: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> int:
    size = 0
    for row in range(len(lengths)):
        if lengths[row] > 1:
            for at in range(0, lengths[row], LANES):
                store(out, size + at, load(items, offsets[row] + at, LANES))
            size += lengths[row]
    return size
