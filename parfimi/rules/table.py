"""A hash table from itemsets to their counts.

A set's hash is the sum of its items' keys, so a subset's follows by one subtraction. A bucket is a
cache line of slots, searched by one vector comparison. A slot holds a set's position below some
bits of its hash, and every match is confirmed on the items themselves.
"""

from typing import Any, NamedTuple

import numpy as np

from parfimi.model.errors import LimitError
from parfimi.model.ragged import Ragged
from parfimi.native.bits import GOLDEN, first_bits, prefetch, trailing_zeros
from parfimi.native.jit import inline, kernel
from parfimi.native.lists import LANES
from parfimi.native.masked import load_within
from parfimi.native.pointers import LINE, aligned_zeros
from parfimi.native.vectors import equal, load, select

AHEAD = 16
"""How many look-ups before its turn a bucket is fetched."""
_SETS_PER_BUCKET = 9
_OCCUPIED = 1 << 31
_PIECE = 1 << 16
_ONLY_FIND = -1


class Buckets(NamedTuple):
    """The table as kernels see it."""

    slots: np.ndarray
    position_mask: int
    items: np.ndarray
    offsets: np.ndarray
    counts: np.ndarray


class Subset(NamedTuple):
    """`length` items from `items[start]` on, passing over the one at place `gap`."""

    items: np.ndarray
    start: int
    length: int
    gap: int | np.int64


class SupportTable:
    """Threads may search it at once, while nothing is added."""

    def __init__(self, sets: Ragged, counts: np.ndarray) -> None:
        self._size = self._permanent = len(sets)
        self.firsts = self._index(sets.items, sets.offsets, counts)
        """For each set given, the position of the first one equal to it."""

    def find(self, sets: Ragged) -> np.ndarray:
        """Each set's position, or -1."""
        return self._locate(sets, _ONLY_FIND)

    def counts_of(self, sets: Ragged) -> np.ndarray:
        """Each set's count, or 0."""
        if not self._size:
            return np.zeros(len(sets), np.uint32)
        positions = self.find(sets)
        return self.buckets.counts[positions] * (positions >= 0)

    def remember(self, sets: Ragged, counts: np.ndarray, limit: int) -> None:
        """Add sets, first forgetting those added before if they take `limit` bytes."""
        if self._bytes(self._size) - self._bytes(self._permanent) > limit:
            self._size = self._permanent
            self._index(*self.buckets[2:])
        start, used = self._size, self.buckets.offsets[self._size]
        stop, needed = start + len(sets), used + len(sets.items)
        if stop > len(self.buckets.counts) or needed > len(self.buckets.items):
            rooms = (needed * 3 // 2, stop * 3 // 2 + 1, stop * 3 // 2)
            self._index(*map(_enlarged, self.buckets[2:], rooms, strict=True))
        self.buckets.items[used:needed] = sets.items
        self.buckets.offsets[start : stop + 1] = sets.offsets + used
        self.buckets.counts[start:stop] = counts
        self._size = stop
        self._locate(sets, start)

    def _bytes(self, size: int) -> int:
        return table_bytes(size, int(self.buckets.offsets[size]))

    def _index(self, items: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        if len(counts) >= _OCCUPIED:
            raise LimitError("a rank can look up at most 2^31 itemsets: use more ranks")
        slots = aligned_zeros(((len(counts) // _SETS_PER_BUCKET + 1) * LANES,), np.uint32)
        self.buckets = Buckets(slots, (1 << len(counts).bit_length()) - 1, items, offsets, counts)
        return self._locate(Ragged(items, offsets[: self._size + 1]), 0)

    def _locate(self, sets: Ragged, add_from: int) -> np.ndarray:
        positions = np.empty(len(sets), np.int32)
        for start in range(0, len(sets), _PIECE):
            piece = Ragged(sets.items, sets.offsets[start : start + _PIECE + 1])
            first = _ONLY_FIND if add_from == _ONLY_FIND else add_from + start
            _locate(
                self.buckets, piece.items, piece.offsets, _hashes(piece), first, positions[start:]
            )
        return positions


def table_bytes(sets: int, items: int) -> int:
    return 24 * sets + 4 * items


def distinct(sets: Ragged) -> tuple[Ragged, np.ndarray]:
    """The sets without repeats, and the position of each given set among them."""
    firsts = SupportTable(sets, np.empty(len(sets), np.uint32)).firsts
    is_first = firsts == np.arange(len(sets))
    return sets.take(np.flatnonzero(is_first)), (np.cumsum(is_first) - 1)[firsts]


def partition(sets: Ragged, parts: int) -> list[np.ndarray]:
    """The positions of the sets in each part. Equal sets get the same part, on any rank."""
    owners = (_hashes(sets) % np.uint64(parts)).astype(np.min_scalar_type(parts))
    ends = np.cumsum(np.bincount(owners, minlength=parts))
    return np.split(np.argsort(owners, kind="stable"), ends[:-1])


def _enlarged(array: np.ndarray, room: int) -> np.ndarray:
    larger = np.empty(max(room, len(array)), array.dtype)
    larger[: len(array)] = array
    return larger


def _hashes(sets: Ragged) -> np.ndarray:
    hashes = np.empty(len(sets), np.uint64)
    _hash_sets(sets.items, sets.offsets, hashes)
    return hashes


@kernel
def _hash_sets(items: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    for at in range(len(hashes)):
        hashes[at] = set_hash(items, offsets[at], offsets[at + 1])


@kernel
def _locate(
    table: Buckets,
    items: np.ndarray,
    offsets: np.ndarray,
    hashes: np.ndarray,
    add_from: int,
    positions: np.ndarray,
) -> None:
    """Find each set. Unless `_ONLY_FIND`, they are the table's own sets from `add_from` on."""
    for at in range(len(hashes)):
        fetch_bucket(table, hashes[min(at + AHEAD, len(hashes) - 1)])
        length = offsets[at + 1] - offsets[at]
        position = probe(table, hashes[at], Subset(items, offsets[at], length, length))
        if position < 0 and add_from != _ONLY_FIND:
            table.slots[~position] = _tag(table, hashes[at]) | (add_from + at)
            position = add_from + at
        positions[at] = max(position, -1)


@inline
def item_key(item: int) -> np.uint64:
    key = (np.uint64(item) + np.uint64(1)) * GOLDEN
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return key ^ (key >> np.uint64(32))


@inline
def set_hash(items: np.ndarray, start: int, stop: int) -> np.uint64:
    total = np.uint64(0)
    while start < stop:
        total += item_key(items[np.uint64(start)])
        start += 1
    return total


@inline
def load_subset(subset: Subset, done: int) -> Any:
    """A vector of the subset's items after the first `done`, with anything past its end."""
    items, at = subset.items, subset.start + done
    early = first_bits(subset.gap - done, LANES)
    return select(early, load_within(items, at), load_within(items, at + 1))


@inline
def fetch_bucket(table: Buckets, hashed: np.uint64) -> None:
    prefetch(np.int64(table.slots.ctypes.data) + _home(table, hashed) * (LINE // LANES))


@inline
def fetch_likely_set(table: Buckets, hashed: np.uint64) -> int:
    """Start loading the count and the offset of the set that a probe will probably confirm."""
    bucket = _home(table, hashed)
    matches = equal(load(table.slots, bucket, LANES) & ~table.position_mask, _tag(table, hashed))
    position = (
        table.slots[np.uint64(bucket + trailing_zeros(matches) % LANES)] & table.position_mask
    )
    prefetch(np.int64(table.offsets.ctypes.data) + 8 * position)
    prefetch(np.int64(table.counts.ctypes.data) + 4 * position)
    return position


@inline
def fetch_items(table: Buckets, position: int) -> None:
    start = np.int64(table.items.ctypes.data) + 4 * table.offsets[np.uint64(position)]
    prefetch(start)
    prefetch(start + LINE - 4)


@inline
def probe(table: Buckets, hashed: np.uint64, subset: Subset) -> int:
    """The subset's position, or else the complement of a free slot."""
    bucket, tag = _home(table, hashed), _tag(table, hashed)
    while True:
        slots = load(table.slots, bucket, LANES)
        matches = equal(slots & ~table.position_mask, tag)
        while matches:
            position = (
                table.slots[np.uint64(bucket + trailing_zeros(matches))] & table.position_mask
            )
            if _holds(table, position, subset):
                return position
            matches &= matches - np.uint64(1)
        free = equal(slots, 0)
        if free:
            return ~(bucket + trailing_zeros(free))
        bucket = bucket + LANES if bucket + LANES < len(table.slots) else 0


@inline
def _home(table: Buckets, hashed: np.uint64) -> Any:
    return (np.int64(hashed >> np.uint64(32)) * (len(table.slots) >> 4) >> 32) * LANES


@inline
def _tag(table: Buckets, hashed: np.uint64) -> np.int64:
    return np.int64(np.uint32(hashed)) & ~table.position_mask | _OCCUPIED


@inline
def _holds(table: Buckets, position: int, subset: Subset) -> bool:
    start, done = table.offsets[np.uint64(position)], 0
    if table.offsets[np.uint64(position + 1)] - start != subset.length:
        return False
    while done < subset.length:
        same = equal(load_within(table.items, start + done), load_subset(subset, done))
        if first_bits(subset.length - done, LANES) & ~same:
            return False
        done += LANES
    return True
