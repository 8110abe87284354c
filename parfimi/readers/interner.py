"""Numbers byte strings in the order of their first appearance, without a Python object for each."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from parfimi.model.database import MAX_TRANSACTIONS
from parfimi.model.errors import LimitError
from parfimi.native.bits import GOLDEN, first_bits, prefetch
from parfimi.native.jit import inline, kernel
from parfimi.native.vectors import equal, load, reinterpret, store, total

SLACK = 32
"""Bytes that must be readable after the last string."""
_AHEAD = 16
_CACHED = 1 << 12
"""So many strings stay in cache without help."""
_ONE, _HALF = np.uint64(1), np.uint64(32)


class Strings(NamedTuple):
    """String i is `data[starts[i] : ends[i]]`. The bounds are contiguous int64 arrays."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def fingerprints(self) -> np.ndarray:
        """A hash of each string. Two strings of one length up to 8 never share theirs."""
        prints = np.empty(len(self.starts), np.uint64)
        _fingerprint(*self, prints)
        return prints


def strings_of(values: list[Any]) -> Strings | None:
    """Python's strings as UTF-8, or None if a value is no string or holds a NUL."""
    with suppress(TypeError, UnicodeError):
        data = np.frombuffer(bytearray("\0".join(values) + "\0" * SLACK, "utf-8"), np.uint8)
        ends = np.flatnonzero(data == 0)[: 1 - SLACK]
        if len(ends) == len(values):
            return Strings(data, np.concatenate([[0], ends[:-1] + 1]), ends)
    return None


class _Table(NamedTuple):
    """A hash table with linear probing, at most half full."""

    slots: np.ndarray
    """Two words each: a fingerprint, then `length + 1` above an id."""
    known: np.ndarray
    offsets: np.ndarray


def _empty_table(capacity: int, size: int) -> _Table:
    slots, offsets = np.zeros(4 * capacity, np.uint64), np.zeros(capacity + 1, np.int64)
    return _Table(slots, np.empty(size, np.uint8), offsets)


class Interner:
    def __init__(self) -> None:
        self.count = 0
        self._table = _empty_table(1 << 10, 1 << 14)

    def intern(self, strings: Strings) -> np.ndarray:
        """The number of each string, as uint32."""
        prints, ids = strings.fingerprints(), np.empty(len(strings.starts), np.uint32)
        done = 0
        while True:
            done, self.count = _intern(strings, prints, ids, done, self._table, self.count)
            if done == len(ids):
                return ids
            self._grow(int(strings.ends[done] - strings.starts[done]))

    @property
    def strings(self) -> Strings:
        """The distinct strings, each followed by a line feed."""
        offsets = self._table.offsets[: self.count + 1]
        return Strings(self._table.known[: offsets[-1] + SLACK], offsets[:-1], offsets[1:] - 1)

    def _grow(self, wanted: int) -> None:
        known, capacity = self.strings, len(self._table.offsets) - 1
        if self.count > MAX_TRANSACTIONS:
            raise LimitError(f"the input has more than {MAX_TRANSACTIONS:,} distinct keys or items")
        if self.count == capacity:
            capacity *= 4 if capacity < 1 << 20 else 2
        self._table, self.count = _empty_table(capacity, 8 * len(known.data) + 2 * wanted), 0
        self.intern(known)


@inline
def _word(data: np.ndarray, at: int, end: int) -> np.uint64:
    """Up to 8 bytes."""
    bits = np.uint64(4 * min(max(end - at, 0), 8))  # Shifted twice, as a shift by 64 is undefined.
    return total(reinterpret(load(data, at, 8), np.uint64)) & (_ONE << bits << bits) - _ONE


@inline
def _mix(word: np.uint64) -> np.uint64:
    """A bijection in which every bit of the word moves the low bits."""
    word = (word ^ word >> _HALF) * GOLDEN
    word = (word ^ word >> _HALF) * GOLDEN
    return word ^ word >> _HALF


@kernel
def _fingerprint(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, prints: np.ndarray
) -> None:
    for index in range(len(prints)):
        at, end = starts[index], ends[index]
        state = np.uint64(end - at)
        while True:  # Two words at a time, so that most strings take the same one turn.
            state = _mix(state ^ _word(data, at, end) ^ _mix(_word(data, at + 8, end)))
            at += 16
            if at >= end:
                break
        prints[index] = state


@inline
def _same(data: np.ndarray, start: int, known: np.ndarray, known_start: int, length: int) -> bool:
    at = 0
    while True:
        differing = ~equal(load(data, start + at, 32), load(known, known_start + at, 32))
        if differing & first_bits(length - at, 32):
            return False
        at += 32
        if at >= length:
            return True


@inline
def _look_ahead(table: _Table, prints: np.ndarray, index: int, compares: bool) -> None:
    """A look-up is three cache misses in a row: start each for a string that is yet to come."""
    slots, known, offsets = table
    mask = np.uint64(len(slots) - 2)
    prefetch(np.int64(slots.ctypes.data) + 8 * np.int64(prints[index + 3 * _AHEAD] & mask))
    if compares:
        later = slots[(prints[index + 2 * _AHEAD] & mask) + _ONE]
        prefetch(np.int64(offsets.ctypes.data) + 8 * np.int64(np.uint32(later)))
        sooner = slots[(prints[index + _AHEAD] & mask) + _ONE]
        prefetch(np.int64(known.ctypes.data) + offsets[np.uint32(sooner)])


@kernel
def _intern(
    strings: Strings, prints: np.ndarray, ids: np.ndarray, first: int, table: _Table, count: int
) -> tuple[int, int]:
    """Go on until done or out of room. Returns how far it came, and the number of ids."""
    data, starts, ends = strings
    slots, known, offsets = table
    mask, compares = np.uint64(len(slots) - 2), False
    for index in range(first, len(ids)):  # Asking string by string would be mispredicted.
        compares |= ends[index] - starts[index] > 8
    for index in range(first, len(ids)):
        if count > _CACHED and index + 3 * _AHEAD < len(ids):
            _look_ahead(table, prints, index, compares)
        start, length = starts[index], ends[index] - starts[index]
        tag, slot = np.uint64(length + 1), prints[index] & mask
        while True:
            entry = slots[slot + _ONE]
            is_alike = (slots[slot] == prints[index]) & (entry >> _HALF == tag)
            if is_alike and compares:
                is_alike = _same(data, start, known, offsets[np.uint32(entry)], length)
            if is_alike or not entry:
                break
            slot = (slot + _ONE + _ONE) & mask
        if not entry:
            end = offsets[count] + length
            if count + 1 == len(offsets) or end + SLACK >= len(known):
                return index, count
            for at in range(0, length, 32):
                store(known, offsets[count] + at, load(data, start + at, 32))
            known[end] = 10
            entry = tag << _HALF | np.uint64(count)
            slots[slot], slots[slot + _ONE] = prints[index], entry
            count += 1
            offsets[count] = end + 1
        ids[index] = np.uint32(entry)
    return len(ids), count
