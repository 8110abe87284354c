"""How kernels see a block of transactions, whatever the width of its items."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from parfimi.native.bits import first_bits, signed
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import u8, u16, u32

LANES = 16
"""Items in a vector."""
BATCH = 255
"""Rows widened at a time: few enough to stay in the first cache, and to number in a byte."""


class Arena:
    """One thread's scratch memory, which grows like a stack (section 2.2)."""

    def __init__(self) -> None:
        self._memory = np.empty(0, np.uint32)
        self._top = 0

    def grow(self, words: int) -> np.ndarray:
        """Room for `words`, and for vectors that reach past them."""
        start, self._top = self._top, self._top + words + 3 * LANES
        if self._top > len(self._memory):
            self._memory = np.empty(2 * self._top, np.uint32)
        return self._memory[start : self._top]

    def shrink(self) -> None:
        self._top = 0


class Transactions(Protocol):
    """A block as it was read, or pages."""

    @property
    def items(self) -> np.ndarray: ...

    @property
    def lengths(self) -> np.ndarray: ...


class Rows(NamedTuple):
    items: np.ndarray
    """As bytes."""
    width: int
    lengths: np.ndarray
    batch: np.ndarray
    """Where `widen` puts its rows."""

    @classmethod
    def of(cls, block: Transactions, arena: Arena) -> Rows:
        """Begin work on a block. This frees what the arena held for the previous one."""
        arena.shrink()
        items = np.ascontiguousarray(block.items).view(np.uint8)
        items.flags.writeable = False  # One signature, whether or not the block is writable.
        lengths = block.lengths.astype(np.uint32)
        return cls(items, block.items.itemsize, lengths, arena.grow(len(block.items)))


@inline
def start_of(array: np.ndarray) -> Any:
    return signed(array.ctypes.data)


@inline
def words(array: np.ndarray, start: int) -> Any:
    """A pointer to `array[start]`."""
    return u32(start_of(array) + 4 * start)


@inline
def lane_mask(count: int) -> Any:
    """A bit for each of a vector's first `count` lanes."""
    return first_bits(count, LANES)


@routine
def widen(rows: Rows, first: int, start: int) -> int:
    """Copy a batch of rows from row `first`, whose items begin at `start`. Returns their size."""
    size, lengths = 0, words(rows.lengths, first)
    for row in range(min(BATCH, len(rows.lengths) - first)):
        size += lengths[row]
    source, batch = start_of(rows.items) + start * rows.width, words(rows.batch, 0)
    if rows.width == 1:
        _copy(u8(source), batch, size)
    elif rows.width == 2:
        _copy(u16(source), batch, size)
    else:
        _copy(u32(source), batch, size)
    return size


@inline
def _copy(source: Any, target: Any, size: int) -> None:
    for index in range(size):
        target[index] = source[index]
