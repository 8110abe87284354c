"""Reads data that is already in memory. No library is imported just to recognise its types."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, count, islice
from typing import Any

import numpy as np

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.native.threads import Threads
from parfimi.readers.interner import Interner
from parfimi.readers.iterables import read_iterable
from parfimi.readers.layouts import SAMPLE_ROWS, layout_of_records, sample_height
from parfimi.readers.matrices import OneHot, row_in_memory
from parfimi.readers.plans import Layout, Read
lazy from parfimi.readers.frames import read_arrow, read_columns, read_pandas
lazy from parfimi.readers.tables import read_records

_BATCH_RECORDS = 1 << 16


def read_object(data: Any, reading: Reading, threads: Threads) -> Read:
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # A lazy Polars frame.
        data = data.collect()
    if hasattr(data, "tocoo") and data.ndim == 2:
        return _read_sparse(data, reading)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return _read_matrix(np.asarray(data), reading, threads)
    if hasattr(data, "iloc"):
        if data.ndim == 1 and not reading.columns:
            return _read_rows(data.tolist(), reading)
        return read_pandas(data if data.ndim == 2 else data.to_frame(), reading, threads)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return read_arrow(data, reading, threads)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _read_named({name: data[name] for name in data.dtype.names}, reading, threads)
    if isinstance(data, Mapping):
        if not reading.layout and not reading.columns:
            raise InputError(
                "a dict is ambiguous: pass its values() if they are the transactions, "
                "or give the layout if they are columns"
            )
        return _read_named(data, reading, threads)
    if not isinstance(data, Iterable) or isinstance(data, bytes) or getattr(data, "ndim", 1) != 1:
        raise InputError(f"cannot read transactions from this {type(data).__name__}")
    return _read_rows(data, reading)


def _read_named(data: Mapping[Any, Any], reading: Reading, threads: Threads) -> Read:
    return read_columns(data, reading, threads)


def _read_sparse(matrix: Any, reading: Reading) -> Read:
    if reading.columns or reading.layout not in (None, "onehot"):
        raise InputError("a sparse matrix is one-hot, and its columns have no names")
    entries, layout = matrix.tocoo(), _by_position(matrix)
    onehot = OneHot(layout.names, row_in_memory)
    return onehot.from_entries(entries.row, entries.col, entries.data, matrix.shape[0]), layout


def _read_matrix(matrix: np.ndarray, reading: Reading, threads: Threads) -> Read:
    """Its columns are named by their positions."""
    layout = _by_position(matrix)
    if matrix.dtype.kind in "biuf" and not reading.columns:
        head = matrix[: sample_height(layout.names)]
        boolean = ((head == 0) | (head == 1) | (head != head)).all()
        if reading.layout == "onehot" or (reading.layout is None and boolean):
            return OneHot(layout.names, row_in_memory).from_dense(matrix, threads), layout
    return _read_named(dict(enumerate(matrix.T)), reading, threads)


def _by_position(matrix: Any) -> Layout:
    positions = range(matrix.shape[1])
    return Layout("onehot", positions, (), positions)


def _read_rows(data: Iterable[Any], reading: Reading) -> Read:
    rows = iter(data)
    first = list(islice(rows, 1))
    tabular = reading.columns or reading.layout not in (None, "fimi", "basket")
    if first and (tabular or isinstance(first[0], Mapping) or _is_flags(first[0])):
        return _read_records(map(_as_record, chain(first, rows)), reading)
    pieces = read_iterable(data if type(data) is list else chain(first, rows), Interner())
    return list(pieces), Layout("basket")


def _is_flags(row: Any) -> bool:
    return isinstance(row, list | tuple) and set(map(type, row)) == {bool}


def _read_records(records: Iterator[Any], reading: Reading) -> Read:
    batch, interner, pieces = list(islice(records, _BATCH_RECORDS)), Interner(), []
    layout = layout_of_records("the data", batch[:SAMPLE_ROWS], reading)
    for top in count(0, _BATCH_RECORDS):
        if not batch:
            break
        pieces += read_records(batch, layout, partial(row_in_memory, top=top), interner)
        batch = list(islice(records, _BATCH_RECORDS))
    return pieces, layout


def _as_record(row: Any) -> dict[Any, Any]:
    if isinstance(row, Mapping):
        return dict(row)
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        raise InputError(f"a row of a table is a dict or a sequence, not {row!r}")
    return dict(zip(getattr(row, "_fields", count()), row, strict=False))
