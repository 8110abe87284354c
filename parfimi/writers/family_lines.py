"""Families of itemsets as lines of text, in any style.

A line is three copies: the family's fixed items, one subset of its optional items, and the ending
that holds its count. All three are kept from one family to the next, as far as they stay the same.
"""

from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from parfimi.model.families import COUNT, HEADER, Families
from parfimi.native import vectors
from parfimi.native.bits import signed
from parfimi.native.jit import inline, kernel, routine
from parfimi.native.pointers import aligned_zeros
from parfimi.writers.digits import NUMBER_BYTES, write_real, write_whole
from parfimi.writers.spelling import BUFFER_BYTES, PADDING, Words, copy_text, copy_word
from parfimi.writers.split import MOST_OPTIONAL, plain_pieces, read_header

_ENDINGS = 4096
_ENDING_BYTES = 64
_SUBSET_BYTES = 1 << 22
_DONE, _NOT_PLAIN = 0, -1
_HEAD = 64
_LATER_BYTES = np.repeat(np.array([0, 255], np.uint8), _HEAD)


class _Kept(NamedTuple):
    prefix: Words
    """The line's opening, then the fixed items. Word 0 of it is the first item."""
    subsets: Words
    """Word m holds the optional items whose bits are set in m."""
    endings: np.ndarray
    """A cache of endings, by the count's low bits."""
    ending_keys: np.ndarray
    """For each of those, its count times 256, plus its length."""


class FamilyLines:
    """One thread's formatter."""

    def __init__(self, labels: Words, punctuation: Words, transactions: int) -> None:
        self.labels = Words(np.pad(labels.text, (_HEAD, 0)), labels.starts + _HEAD)
        self.punctuation, self.transactions = punctuation, transactions
        widest = int(np.diff(labels.starts).max(initial=1))
        affordable = (_SUBSET_BYTES // (widest * MOST_OPTIONAL)).bit_length() - 1
        self.most_optional = max(0, min(MOST_OPTIONAL, affordable))
        subsets = 1 << self.most_optional
        opening = punctuation.text[: punctuation.starts[1]]
        prefix = np.concatenate([opening, self.labels.text])
        self.kept = _Kept(
            Words(prefix, np.full_like(labels.starts, len(opening))),
            Words(
                np.empty(subsets * self.most_optional * widest // 2 + PADDING, np.uint8),
                np.zeros(subsets + 1, np.int64),
            ),
            aligned_zeros((_ENDINGS * _ENDING_BYTES,), np.uint8),
            np.full(_ENDINGS, -1),
        )
        self.out = np.empty(BUFFER_BYTES, np.uint8)

    def pieces(self, families: Families) -> Iterator[tuple[np.ndarray, int]]:
        """Text and its number of lines. Each piece replaces the last."""
        written = yield from self._while_plain(families)
        if written < len(families.records):
            for piece in plain_pieces(families, self.most_optional, skip=written):
                yield from self._while_plain(Families(piece.records))

    def _while_plain(self, families: Families) -> Generator[tuple[np.ndarray, int], None, int]:
        limits = (int(families.shortest), int(families.longest), self.most_optional)
        fixed = (self.labels, self.punctuation, int(self.transactions), limits, self.kept)
        position, needed = 0, 1
        while needed not in (_DONE, _NOT_PLAIN):
            if needed > len(self.out):
                self.out = np.empty(2 * needed, np.uint8)
            position, needed, end, lines = _format(families.records, position, *fixed, self.out)
            if lines:
                yield self.out[:end], lines
        return position


@routine
def _keep_ending(
    kept: _Kept, count: int, punctuation: Words, transactions: int, scratch: np.ndarray, at: int
) -> None:
    end = write_whole(scratch, copy_word(scratch, at, punctuation, 1), count)
    end = copy_word(scratch, end, punctuation, 2)
    if len(punctuation.starts) > 4:
        end = copy_word(scratch, write_real(scratch, end, count / transactions), punctuation, 3)
    slot = count % _ENDINGS
    copy_text(kept.endings, slot * _ENDING_BYTES, scratch, at, end - at)
    kept.ending_keys[slot] = count << 8 | end - at


@inline
def _with_label(head: Any, at: int, labels: Words, label: int) -> Any:
    """The prefix's first bytes stay in a vector, as loading what was just stored would stall."""
    at = min(at, _HEAD)
    shifted = vectors.load(labels.text, labels.starts[np.uint64(label)] - at, _HEAD)
    return head ^ (head ^ shifted) & vectors.load(_LATER_BYTES, _HEAD - at, _HEAD)


@inline
def _write_lines(
    out: np.ndarray, end: int, kept: _Kept, prefix: tuple[Any, int], lines: int, slot: np.uint64
) -> int:
    """An ending overwrites the separator that follows the line's last item."""
    (head, prefix_length), subsets, start = prefix, kept.subsets, 0
    ending, ending_length = signed(slot) * _ENDING_BYTES, kept.ending_keys[slot] & 255
    widest = subsets.starts[np.uint64(lines)] - subsets.starts[np.uint64(lines - 1)]
    if prefix_length > _HEAD or widest > 32 or ending_length > 32:
        for subset in range(lines):
            vectors.store(out, end, head)
            end = copy_text(out, end + _HEAD, kept.prefix.text, _HEAD, prefix_length - _HEAD)
            end = copy_word(out, end, subsets, subset)
            end = copy_text(out, end - 1, kept.endings, ending, ending_length)
        return end
    tail, subset = vectors.load(kept.endings, ending, 32), 1
    last = subsets.starts[np.uint64(lines)]
    while True:  # The usual case: a vector for each of the three parts.
        stop = subsets.starts[np.uint64(subset)]
        vectors.store(out, end, head)
        vectors.store(out, end + prefix_length, vectors.load(subsets.text, start, 32))
        end += prefix_length + stop - start - 1
        vectors.store(out, end, tail)
        end, start, subset = end + ending_length, stop, subset + 1
        if stop == last:
            return end


@kernel
def _format(
    records: np.ndarray,
    position: int,
    labels: Words,
    punctuation: Words,
    transactions: int,
    limits: tuple[int, int, int],
    kept: _Kept,
    out: np.ndarray,
) -> tuple[int, int, int, int]:
    """Returns the next record, the room it needs (or why else it stopped), bytes and lines."""
    shortest, longest, most_optional = limits
    prefix, subsets, _, ending_keys = kept
    end = lines = 0
    head = vectors.load(prefix.text, 0, _HEAD)
    while position < len(records):
        kept_fixed, new_fixed, kept_optional, new_optional = read_header(records, position)
        fixed, optional = kept_fixed + new_fixed, kept_optional + new_optional
        if fixed < shortest or fixed + optional > longest or optional > most_optional:
            return position, _NOT_PLAIN, end, lines

        item = position + HEADER
        prefix_end = prefix.starts[np.uint64(kept_fixed)]
        for depth in range(kept_fixed, fixed):
            label = records[np.uint64(item)]
            head = _with_label(head, prefix_end, labels, label)
            prefix_end = copy_word(prefix.text, prefix_end, labels, label)
            prefix.starts[np.uint64(depth + 1)] = prefix_end
            item += 1
        at = subsets.starts[np.uint64(1 << kept_optional)]
        for bit in range(kept_optional, optional):
            label = records[np.uint64(item)]
            for subset in range(1 << bit):
                at = copy_word(subsets.text, at, subsets, subset)
                at = copy_word(subsets.text, at, labels, label)
                subsets.starts[np.uint64((1 << bit) + subset + 1)] = at
            item += 1

        needed = at + ((prefix_end + _ENDING_BYTES) << optional) + 2 * PADDING + NUMBER_BYTES
        if end + needed > len(out):
            return position, needed, end, lines
        count = signed(records[np.uint64(position + COUNT)])
        slot = np.uint64(count & _ENDINGS - 1)
        if ending_keys[slot] >> 8 != count:
            _keep_ending(kept, count, punctuation, transactions, out, end)
        end = _write_lines(out, end, kept, (head, prefix_end), 1 << optional, slot)
        lines += 1 << optional
        position = item
    return position, _DONE, end, lines
