"""Transactions that are Python collections. No loop over their items runs in Python."""

import marshal
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import count, islice
from typing import Any

import numpy as np

from parfimi.model.errors import InputError
from parfimi.readers.interner import Interner, strings_of
from parfimi.readers.labels import clean, object_array
from parfimi.readers.pieces import DIRECT_LIMIT, Labels, Piece, cut

_BATCH_ROWS = 1 << 14
_MARSHALLED = np.dtype([("tag", "u1"), ("value", "<u4")])
"""A small integer, or the head of a collection with its length."""
_COLLECTION_TAGS = np.frombuffer(b"[(<>", np.uint8)


def read_iterable(transactions: Iterable[Any], interner: Interner) -> Iterator[Piece]:
    # A generator may refill one list, or hand out iterators that its next step spoils.
    rows = iter(transactions) if type(transactions) is list else map(_as_list, transactions)
    while batch := list(islice(rows, _BATCH_ROWS)):
        if integers := _small_integers(batch):
            yield from (Piece(block, None) for block in cut(*integers))
            continue
        if not set(map(type, batch)) <= {list, tuple, set, frozenset}:
            batch = list(map(_as_list, batch))
        items, labels = encode_objects(reduce(operator.iconcat, batch, []), interner)
        lengths = np.fromiter(map(len, batch), np.int64, len(batch))
        yield from (Piece(block, labels) for block in cut(items, lengths))


def _as_list(row: Any) -> list[Any]:
    if isinstance(row, np.ndarray) and row.ndim == 1 and row.dtype.kind not in "mM":
        return row.tolist()
    if isinstance(row, str | bytes):
        raise InputError(f"a transaction is a collection of items, not a string: {row[:40]!r}")
    if isinstance(row, Iterable):
        return list(row)
    if clean(row) is None:
        return []
    raise InputError(f"a transaction is a collection of items, not {row!r}")


def encode_objects(values: list[Any], interner: Interner) -> tuple[np.ndarray, Labels]:
    """Each value as an index into labels."""
    if not values:
        return np.empty(0, np.uint32), None
    if integers := _small_integers([values]):
        return integers[0], None
    if type(values[0]) is str and (strings := strings_of(values)) is not None:
        return interner.intern(strings), interner
    return number_objects(values)


def number_objects(values: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each value as an index into the distinct values."""
    ids: dict[Any, int] = defaultdict(count().__next__)
    try:
        items = np.fromiter(map(ids.__getitem__, values), np.uint32, len(values))
    except TypeError as error:
        raise InputError(f"an item is a label such as a string or a number: {error}") from None
    return items, object_array(ids)


def _small_integers(rows: list[Any]) -> tuple[np.ndarray, np.ndarray] | None:
    """The items and lengths of rows that hold nothing else.

    `marshal` unboxes integers faster than NumPy does, and never takes "7" or 7.5 for one.
    """
    first = rows[0]
    if type(first) not in (list, tuple, set, frozenset) or type(next(iter(first), 0)) is not int:
        return None
    try:
        records = np.frombuffer(marshal.dumps(rows, 2), _MARSHALLED)[1:]
    except ValueError:
        return None
    is_item, values = records["tag"] == ord("i"), records["value"].copy()
    heads = np.flatnonzero(~is_item)
    if len(heads) != len(rows) or not np.isin(records["tag"][heads], _COLLECTION_TAGS).all():
        return None
    items, lengths = values[is_item], np.diff(heads, append=len(records)) - 1
    is_flat = (values[heads] == lengths).all()
    return (items, lengths) if is_flat and items.max(initial=0) < DIRECT_LIMIT else None
