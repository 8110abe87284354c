"""Transactions with equal ones merged: what ranks exchange, and what a root is built from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from parfimi.eclat.rows import LANES
from parfimi.model.database import Block, narrowest
from parfimi.native.bits import GOLDEN, first_bits, leading_zeros, signed
from parfimi.native.jit import inline, kernel
from parfimi.native.threads import Threads
from parfimi.native.vectors import equal, load, select, splat, store, swap_lanes, total

_MIXERS = np.array([pow(0x9E3779B1, lane + 1, 2**32) for lane in range(LANES)], np.uint32)
"""Checkpoints hold hashes made with these, so they cannot change."""
_WORTH_COPYING = 0.8
_GROUP_ITEMS = 1 << 23


class WeightedBlock(NamedTuple):
    """Rows of ascending codes, each standing for `weights` transactions; 0 for none."""

    block: Block
    weights: np.ndarray

    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """Items and offsets for kernels, with room to read a vector past either end."""
        items = np.empty(len(self.block.items) + 2 * LANES, np.uint32)
        items[LANES:-LANES] = self.block.items
        offsets = np.full(len(self.weights) + 1, LANES, np.int64)
        offsets[1:] = self.block.lengths
        return items, np.cumsum(offsets, out=offsets)

    def plane_sizes(self) -> tuple[list[int], list[int]]:
        """The rows and the cells of each plane."""
        planes = range(int(self.weights.max(initial=0)).bit_length())
        members = [(self.weights >> plane & 1).astype(bool) for plane in planes]
        rows = [int(np.count_nonzero(member)) for member in members]
        cells = [int((self.block.lengths * member).sum(dtype=np.int64)) for member in members]
        return rows, [count + ends for count, ends in zip(cells, rows, strict=True)]


def merge_equal_rows(blocks: Iterable[Block], threads: Threads) -> list[WeightedBlock]:
    """Merge within blocks, and then between those that shrank.

    A search knows the supports of single items, so rows of one item are dropped too.
    """

    def weigh(_: int, block: Block) -> tuple[WeightedBlock, bool]:
        merged = _merge(WeightedBlock(block, (block.lengths > 1).view(np.uint8)))
        return merged, merged.block is not block

    merged = threads.map(weigh, blocks)
    groups: list[list[WeightedBlock]] = []
    size = _GROUP_ITEMS
    for block in (block for block, shrank in merged if shrank):
        if size >= _GROUP_ITEMS:
            groups.append([])
            size = 0
        groups[-1].append(block)
        size += len(block.block.items)
    joined = threads.map(
        lambda _, group: _merge(concatenate(group)) if group[1:] else group[0], groups
    )
    return [block for block, shrank in merged if not shrank] + joined


def concatenate(blocks: list[WeightedBlock]) -> WeightedBlock:
    rows, weights = zip(*blocks, strict=True)
    return WeightedBlock(Block.concatenate(rows), np.concatenate(weights))


def column_hashes(blocks: Iterable[Block], codes: int) -> np.ndarray:
    """Per code, a hash of the rows that hold it. It can be summed over ranks, in any order."""
    hashes = np.zeros(codes, np.uint64)
    for block in blocks:
        _add_hashes(*WeightedBlock(block, block.lengths).padded(), hashes)
    return hashes


def _merge(rows: WeightedBlock) -> WeightedBlock:
    weights = rows.weights.astype(np.uint32)
    slots = np.zeros(2 << len(weights).bit_length(), np.uint32)
    items, offsets = rows.padded()
    size = _move_weights(items, offsets, weights, slots)
    if size > _WORTH_COPYING * len(rows.block.items):
        return WeightedBlock(rows.block, weights.astype(narrowest(weights.max(initial=0))))
    kept = weights > 0
    _keep_rows(items, offsets, kept)
    block = Block(items[:size].astype(rows.block.items.dtype), rows.block.lengths[kept])
    return WeightedBlock(block, weights[kept].astype(narrowest(weights.max(initial=0))))


@inline
def _row_piece(items: np.ndarray, at: int, end: int) -> np.ndarray:
    inside = first_bits(end - at, LANES)
    return select(inside, load(items, at, LANES) + 1, splat(np.uint32(0), LANES))


@inline
def _row_hash(items: np.ndarray, start: int, end: int) -> np.uint64:
    mixed = splat(np.uint32(0), LANES)
    for at in range(start, end, LANES):
        mixed = (mixed + _row_piece(items, at, end)) * load(_MIXERS, 0, LANES)
    return np.uint64(total(mixed)) * GOLDEN


@kernel
def _add_hashes(items: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        mixed = _row_hash(items, offsets[row], offsets[row + 1])
        mixed = (mixed ^ mixed >> np.uint64(32)) * GOLDEN  # Else swapping items would cancel.
        for at in range(offsets[row], offsets[row + 1]):
            hashes[items[at]] += mixed


@kernel
def _move_weights(
    items: np.ndarray, offsets: np.ndarray, weights: np.ndarray, slots: np.ndarray
) -> int:
    """Move each row's weight to an equal row seen before, and return the items left."""
    drop, size = np.uint64(leading_zeros(np.uint64(len(slots))) + 1), 0
    for row in range(len(weights)):
        if weights[row] == 0:
            continue
        start, end = offsets[row], offsets[row + 1]
        slot = _row_hash(items, start, end) >> drop
        twin = signed(slots[slot]) - 1
        same = twin >= 0 and offsets[twin + 1] - offsets[twin] == end - start
        at = 0
        while same and at < end - start:
            theirs = _row_piece(items, offsets[twin] + at, offsets[twin + 1])
            same = equal(_row_piece(items, start + at, end), theirs) == (1 << LANES) - 1
            at += LANES
        if same:
            weights[twin], weights[row] = weights[twin] + weights[row], 0
        else:
            slots[slot], size = row + 1, size + end - start
    return size


@kernel
def _keep_rows(items: np.ndarray, offsets: np.ndarray, kept: np.ndarray) -> None:
    size = 0  # The padding in front keeps the stores behind the loads.
    for row in range(len(kept)):
        if kept[row]:
            for at in range(0, offsets[row + 1] - offsets[row], LANES):
                store(items, size + at, load(items, offsets[row] + at, LANES))
            size += offsets[row + 1] - offsets[row]


@kernel
def write_plane(
    items: np.ndarray, offsets: np.ndarray, weights: np.ndarray, plane: int, cells: np.ndarray
) -> None:
    """Fill `cells` with one plane's rows, in the form of a ROWS node."""
    size = 0
    for row in range(len(weights)):
        if weights[row] >> plane & 1:
            end = offsets[row + 1]
            length = end - offsets[row]
            # What follows `cells` may be another thread's, so the last rows go cell by cell.
            if size + length + LANES <= len(cells):
                for at in range(0, length, LANES):
                    backwards = swap_lanes(load(items, end - at - LANES, LANES), 15)
                    store(cells, size + at, backwards + 1)
            else:
                for at in range(length):
                    cells[size + at] = items[end - at - 1] + 1
            cells[size + length] = 0
            size += length + 1
