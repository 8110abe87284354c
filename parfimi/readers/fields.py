"""Splits text into rows of fields.

Table parsers, Arrow's among them, want rows of one width, which baskets do not have. Quoting is
that of RFC 4180; spaces around a field are dropped, and so are rows without any content.
"""

from typing import NamedTuple

import numpy as np

from parfimi.native.bits import trailing_zeros
from parfimi.native.jit import inline, kernel
from parfimi.native.vectors import equal, load, store
from parfimi.readers.interner import Strings
from parfimi.readers.scratch import CR, LF, MARGIN, QUOTE, SPACE, TAB, Scratch

COMPLETE, OPEN_QUOTE, STRAY_QUOTE = range(3)


class Fields(NamedTuple):
    """Valid until the scratch space is used again."""

    data: np.ndarray
    offsets: np.ndarray
    """Where each field starts in `data`, and the last ends."""
    rows: np.ndarray
    """The first field of each row, then the number of fields."""
    positions: np.ndarray
    """Where each row starts in the text, then where splitting stopped."""
    status: int

    @property
    def strings(self) -> Strings:
        return Strings(self.data, self.offsets[:-1], self.offsets[1:])


def split_fields(
    text: np.ndarray, separator: str | None, scratch: Scratch, keep_empty: bool = False
) -> Fields:
    """With no separator, fields lie between whitespace and quotes mean nothing."""
    data = scratch.array("data", len(text), np.uint8)
    offsets, rows, positions = (
        scratch.array(name, len(text), np.int64) for name in ("offsets", "rows", "positions")
    )
    gaps = (SPACE, TAB, -1) if separator is None else (ord(separator), ord(separator), QUOTE)
    count, status = _split(text, *gaps, keep_empty, data, offsets, rows, positions)
    return Fields(
        data, offsets[: rows[count] + 1], rows[: count + 1], positions[: count + 1] - MARGIN, status
    )


@kernel
def _split(
    text: np.ndarray,
    gap: int,
    other_gap: int,
    quote: int,
    keep_empty: bool,
    data: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
) -> tuple[int, int]:
    size = fields = count = offsets[0] = rows[0] = 0
    at = positions[0] = MARGIN
    while at <= len(text) - MARGIN:
        start = size
        at = _skip_padding(text, at, gap)
        if text[np.uint64(at)] == quote:
            at, size = _copy_quoted(text, at + 1, data, size)
            if at < 0:
                return count, OPEN_QUOTE
            if gap != SPACE:
                at = _skip_padding(text, at, gap)
            if text[at] != gap and not _is_break(text[at]):
                return count, STRAY_QUOTE
        else:
            at, size = _copy_until(text, at, data, size, gap, other_gap)
        while size > start and _is_padding(data[np.uint64(size - 1)], -1):
            size -= 1
        offsets[np.uint64(fields + 1)] = size
        fields += keep_empty or size > start
        ending = text[np.uint64(at)]
        at += 1
        if _is_break(ending):
            if size > offsets[rows[count]]:
                count += 1
                rows[count] = fields
            fields = rows[count]
            positions[count] = at
    return count, COMPLETE


@inline
def _is_break(byte: int) -> bool:
    return (byte == LF) | (byte == CR)


@inline
def _is_padding(byte: int, gap: int) -> bool:
    return byte == SPACE or (byte == TAB and gap != TAB)


@inline
def _skip_padding(text: np.ndarray, at: int, gap: int) -> int:
    while _is_padding(text[np.uint64(at)], gap):
        at += 1
    return at


@inline
def _copy_until(
    text: np.ndarray, at: int, data: np.ndarray, size: int, stop: int, other_stop: int
) -> tuple[int, int]:
    """Copy up to a line break or one of two other bytes."""
    while True:
        run = load(text, at, 32)
        store(data, size, run)
        stops = equal(run, stop) | equal(run, other_stop) | equal(run, LF) | equal(run, CR)
        if stops:
            return at + trailing_zeros(stops), size + trailing_zeros(stops)
        at += 32
        size += 32


@inline
def _copy_quoted(text: np.ndarray, at: int, data: np.ndarray, size: int) -> tuple[int, int]:
    """Copy up to the closing quote, and return the place after it, or -1 if there is none."""
    while at < len(text) - MARGIN:
        at, size = _copy_until(text, at, data, size, QUOTE, QUOTE)
        if text[at] == QUOTE:
            at += 1
            if text[at] != QUOTE:
                return at, size
        data[size] = text[at]
        at += 1
        size += 1
    return -1, size
