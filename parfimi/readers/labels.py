"""Cleans labels, orders them, and finds their ids.

A set of labels is an ascending int64 array, or a Python set once any label is of another kind.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

from parfimi.model.database import Block, narrowest
from parfimi.readers.interner import SLACK, Interner, strings_of
from parfimi.readers.pieces import Piece, narrow_block, offsets_of

LabelSet = np.ndarray | set[Any]

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_INTEGER_LINES = re.compile(rb"(?:(?:0|-?[1-9][0-9]{0,17})\n)*+")


def object_array(values: Collection[Any]) -> np.ndarray:
    """Unlike `np.array`, this leaves tuples whole."""
    return np.fromiter(values, object, len(values))


def clean(label: Any) -> Any:
    """The label as it is reported, or None for a missing value."""
    if isinstance(label, str):
        return unicodedata.normalize("NFC", str.strip(label, "\ufeff").strip()) or None
    if isinstance(label, np.number | np.bool_ | np.bytes_):
        label = label.item()
    # Only missing values differ from themselves; pandas' NA cannot even say so.
    return label if (label == label) is True or (label == label) is np.True_ else None


def whole(value: Any) -> Any:
    """12 for 12.0: spreadsheets, and data frames with gaps, keep integers as floats."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def cleaned(labels: Interner | np.ndarray, spelled: bool) -> np.ndarray:
    """A piece's labels, in place. `spelled` says that text may spell integers, as in a file."""
    if isinstance(labels, np.ndarray):
        if labels.dtype == np.int64:
            return labels
        return object_array([clean(label) for label in labels.tolist()])
    data, starts, ends = labels.strings
    lines = data[:-SLACK].tobytes()
    one_per_line = lines.count(b"\n") == labels.count
    if spelled and one_per_line and _INTEGER_LINES.fullmatch(lines):
        return np.fromstring(lines, np.int64, sep="\n")
    if one_per_line:
        texts = lines.decode().split("\n")[:-1]
    else:
        texts = [lines[start:end].decode() for start, end in zip(starts, ends, strict=True)]
    if lines.isascii() and all(texts) and texts == list(map(str.strip, texts)):
        return object_array(texts)
    return object_array([clean(text) for text in texts])


def union(parts: Iterable[LabelSet]) -> LabelSet:
    """The set of all the labels in some sets or cleaned arrays."""
    parts = [part for part in parts if len(part)]
    if all(isinstance(part, np.ndarray) and part.dtype == np.int64 for part in parts):
        labels = np.concatenate([np.empty(0, np.int64), *parts])  # type: ignore[arg-type]
        labels.sort()
        return np.concatenate([labels[:1], labels[1:][labels[1:] != labels[:-1]]])
    merged = set().union(*(part if isinstance(part, set) else part.tolist() for part in parts))
    merged.discard(None)
    return merged


def in_order(labels: LabelSet, spelled: bool) -> np.ndarray:
    """The labels of a vocabulary: integers where all are, and otherwise as they came."""
    if isinstance(labels, np.ndarray):
        return labels
    texts = set(map(type, labels)) == {str}
    if spelled and not texts:
        labels, texts = set(map(str, labels)), True
    if all(_is_integer(label, spelled) for label in labels):
        return np.sort(np.fromiter(map(int, labels), np.int64, len(labels)))
    if texts:
        return object_array(sorted(labels))
    try:
        return object_array(sorted(labels, key=_by_kind))
    except TypeError:
        return object_array(sorted(labels, key=repr))


def _is_integer(label: Any, spelled: bool) -> bool:
    plain = _PLAIN_INTEGER.fullmatch(label) if spelled else type(whole(label)) is int
    return bool(plain) and -(2**63) <= int(label) < 2**63


def _by_kind(label: Any) -> tuple[str, Any]:
    """Numbers first, then each other type in its own order. Sets have none."""
    kind = "" if isinstance(label, Real) else type(label).__name__
    return kind, sorted(label) if isinstance(label, frozenset) else label


class Finder:
    """Maps cleaned labels to their ids in a vocabulary, and missing values to its size."""

    def __init__(self, vocabulary: np.ndarray, spelled: bool) -> None:
        self._vocabulary, self._spelled = vocabulary, spelled
        self._ids: dict[Any, int] = {}
        self._texts = Interner()
        if vocabulary.dtype == object and (strings := strings_of(vocabulary.tolist())):
            self._texts.intern(strings)

    def ids(self, labels: np.ndarray) -> np.ndarray:
        size = len(self._vocabulary)
        if not len(labels):
            return np.empty(0, narrowest(size))
        if labels.dtype == self._vocabulary.dtype == np.int64:
            order = np.argsort(labels)  # Searching in order spares a cache miss per step.
            ids = np.empty(len(labels), narrowest(size))
            ids[order] = np.searchsorted(self._vocabulary, labels[order])
            return ids
        if self._texts.count and (strings := strings_of(labels.tolist())):
            return self._texts.intern(strings).astype(narrowest(size))  # Far faster than a dict.
        if not self._ids:
            self._ids = dict(zip(self._keys(self._vocabulary), range(size), strict=True))
            self._ids[None] = size
        return np.fromiter(map(self._ids.__getitem__, self._keys(labels)), narrowest(size))

    def _keys(self, labels: np.ndarray) -> list[Any]:
        if self._spelled:
            return [label if label is None else str(label) for label in labels.tolist()]
        return labels.tolist()


def relabel(block: Block, ids: np.ndarray, missing: int) -> Block:
    """Replace each item by its id, and drop those whose id is `missing`."""
    items, lengths = ids.take(block.items, mode="wrap"), block.lengths
    if items.max(initial=0) == missing:
        kept = items != missing
        items, lengths = items[kept], np.diff(offsets_of(kept)[offsets_of(lengths)])
    return narrow_block(items, lengths)


def named(piece: Piece, names: dict[str, str]) -> Piece:
    """The piece with those labels replaced that have a name."""
    used, items = np.unique(piece.block.items, return_inverse=True)
    labels = used if piece.labels is None else cleaned(piece.labels, spelled=True)[used]
    renamed = object_array([names.get(str(label), label) for label in labels.tolist()])
    return Piece(narrow_block(items, piece.block.lengths), renamed)
