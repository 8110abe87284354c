"""Cuts text into shares of whole rows: byte ranges of a plain file, or runs of a stream.

Files are read, never mapped, so one that shrinks gives an error and not a bus fault.
"""

import re
from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from parfimi.model.errors import InputError
from parfimi.readers.fields import OPEN_QUOTE, split_fields
from parfimi.readers.plans import Plan
from parfimi.readers.scratch import MARGIN, Scratch, with_margins
from parfimi.readers.sources import blamed_on

SHARE_BYTES = 1 << 20
MAX_ROW_BYTES = 1 << 28
_OPENINGS = 64
"""Shares of one Parquet file per rank, at most: each parses the list of all its row groups."""
_OVERSHOOT = 1 << 12
_BREAK = re.compile(rb"[\r\n]")


class Share(NamedTuple):
    """The rows of an input that start from byte `start` up to `stop`, or those row groups."""

    input: int
    start: int
    stop: int
    data: bytes | None = None
    """The rows themselves, if they come from a stream."""
    lines_before: int = 0


class Text(NamedTuple):
    """A share's bytes between margins."""

    padded: np.ndarray
    plan: Plan
    share: Share

    @property
    def content(self) -> np.ndarray:
        return self.padded[MARGIN:-MARGIN]

    def place(self, position: int) -> str:
        """The file and line of a position in the content."""
        lines = self.share.lines_before + count_lines(self.content[:position].tobytes())
        if self.share.data is None:
            with open(self.plan.source.path, "rb") as file:
                for at in range(0, self.share.start, SHARE_BYTES):
                    lines += count_lines(file.read(min(SHARE_BYTES, self.share.start - at)))
        return f"{self.plan.source.name}, line {lines + 1}"


def count_lines(data: bytes) -> int:
    feeds = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    return int(feeds) or data.count(b"\r")


def own_ranges(plans: list[Plan], rank: int, ranks: int) -> list[Share]:
    """A rank's contiguous part of all the byte ranges and row groups."""
    seekable = {index: plan for index, plan in enumerate(plans) if not plan.streamed}
    per_rank = ceil(sum(plan.stop - plan.start for plan in seekable.values()) / ranks) or 1
    size = ceil(per_rank / ceil(per_rank / SHARE_BYTES))
    shares = []
    for index, plan in seekable.items():
        step = size if plan.is_text else ceil(plan.stop / (_OPENINGS * ranks)) or 1
        starts = range(plan.start, plan.stop, step)
        shares += [Share(index, start, min(start + step, plan.stop)) for start in starts]
    return shares[ceil(len(shares) * rank / ranks) : ceil(len(shares) * (rank + 1) / ranks)]


def load_text(plan: Plan, share: Share, scratch: Scratch) -> Text:
    if share.data is not None:
        return Text(scratch.text(share.data), plan, share)
    first = share.start - (
        share.start > plan.start
    )  # A row starts here if a line ends just before.
    overshoot = _OVERSHOOT
    while overshoot <= MAX_ROW_BYTES:
        last = min(share.stop + overshoot, plan.stop)
        buffer = _read_range(plan, first, last, scratch)
        data = buffer[MARGIN:-MARGIN].data
        start = _after_break(data, 0) if first < share.start else 0
        if first + start >= share.stop:
            return Text(scratch.text(b""), plan, share)
        stop = _after_break(data, share.stop - 1 - first)
        if stop < len(data) or last == plan.stop:
            padded = with_margins(buffer, MARGIN + start, MARGIN + stop)
            return Text(padded, plan, share._replace(start=first + start))
        overshoot *= 4
    raise _row_too_long(plan.source.name)


def _read_range(plan: Plan, first: int, last: int, scratch: Scratch) -> np.ndarray:
    buffer = scratch.array("text", last - first + 2 * MARGIN, np.uint8)
    with blamed_on(plan.source.name), open(plan.source.path, "rb") as file:
        file.seek(first)
        if file.readinto(buffer[MARGIN:-MARGIN].data) < last - first:
            raise plan.source.changed()
    return buffer


def _after_break(data: memoryview, start: int) -> int:
    found = _BREAK.search(data, start)
    return found.end() if found else len(data)


def stream_shares(index: int, plan: Plan, blocks: Iterator[bytes]) -> Iterator[Share]:
    """Cut a stream between rows, even where a quoted field holds a line break."""
    scratch, data, wanted = Scratch(), b"", plan.start + SHARE_BYTES
    position = lines = 0
    for block in blocks:
        data += block
        if len(data) < wanted:
            continue
        start = max(plan.start - position, 0)
        stop = start + _whole_rows(data[start:], plan.separator, scratch)
        if stop > start:
            before = lines + count_lines(data[:start])
            yield Share(index, position, position + stop, data[start:stop], before)
            lines += count_lines(data[:stop])
            data, position = data[stop:], position + stop
        elif len(data) > MAX_ROW_BYTES:
            raise _row_too_long(f"{plan.source.name}, line {lines + 1}")
        wanted = max(SHARE_BYTES, 2 * len(data))
    start = max(plan.start - position, 0)
    before = lines + count_lines(data[:start])
    yield Share(index, position, position + len(data), data[start:], before)


def _whole_rows(data: bytes, separator: str | None, scratch: Scratch) -> int:
    stop = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
    if separator is not None and b'"' in data:
        fields = split_fields(scratch.text(data[:stop]), separator, scratch)
        if fields.status == OPEN_QUOTE:
            return int(fields.positions[-1])
    return stop


def _row_too_long(place: str) -> InputError:
    limit = MAX_ROW_BYTES >> 20
    return InputError(f"{place}: a row is longer than {limit} MB, or a quote is never closed")
