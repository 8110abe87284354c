"""The layouts of a table, whether it came from text, Parquet, JSON or a data frame."""

import ast
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from parfimi.model.errors import InputError
from parfimi.readers import columns
from parfimi.readers.columns import Column
from parfimi.readers.interner import Interner, Strings
from parfimi.readers.iterables import read_iterable
from parfimi.readers.labels import clean, object_array, whole
from parfimi.readers.matrices import OneHot, Place
from parfimi.readers.pieces import BLOCK_ITEMS, Piece, cut, narrow_block
from parfimi.readers.plans import Layout


class Table(NamedTuple):
    """A run of rows."""

    layout: Layout
    height: int
    raw_column: Callable[[int], Column]
    place: Place

    def column(self, index: int) -> Column:
        return columns.plain(self.raw_column(index))


def batch_height(layout: Layout) -> int:
    """Rows to convert at once: enough that the fixed cost of each column does not show."""
    cells = 16 if layout.kind == "list" else max(len(layout.used), 4)
    return max(BLOCK_ITEMS // cells, 1 << (17 if layout.kind == "onehot" else 13))


def read_table(table: Table, interner: Interner) -> list[Piece]:
    if not table.height:
        return []
    if table.layout.kind == "long":
        return [_read_long(table, interner)]
    if table.layout.kind == "list":
        return _read_lists(table, interner)
    return _read_onehot(table) if table.layout.kind == "onehot" else _read_cells(table)


def read_records(
    records: Sequence[Mapping[Any, Any]], layout: Layout, place: Place, interner: Interner
) -> list[Piece]:
    """Rows that are dicts. Where every column holds items, so do those that the first rows lack."""
    if layout.kind not in ("long", "list"):
        names = tuple(dict.fromkeys([*layout.names, *set().union(*records)]))
        added = range(len(layout.names), len(names))
        layout = layout._replace(names=names, items=(*layout.items, *added))

    def column(index: int) -> np.ndarray:
        name = layout.names[index]
        return object_array([record.get(name) for record in records])

    return read_table(Table(layout, len(records), column, place), interner)


def _read_long(table: Table, interner: Interner) -> Piece:
    layout, cells = table.layout, table.column(table.layout.items[0])
    firsts, keys, keyless = columns.key_runs([table.column(key) for key in layout.keys])
    items, labels = columns.encode(cells, interner)
    lengths = np.diff(firsts, append=table.height)
    if keyless.any():
        dropped = np.repeat(keyless, lengths)
        for row in np.flatnonzero(dropped).tolist():
            if (item := clean(_value(cells, row))) is not None:
                names = " or ".join(repr(layout.names[key]) for key in layout.keys)
                raise InputError(
                    f"{table.place(row)}: item {item!r} belongs to no transaction, "
                    f"as {names} is empty: fill in or remove such rows"
                )
        items, lengths = items[~dropped], lengths[~keyless]
        keys = Strings(keys.data, keys.starts[~keyless], keys.ends[~keyless])
    return Piece(narrow_block(items, lengths), labels, keys)


def _read_lists(table: Table, interner: Interner) -> list[Piece]:
    column, separator = table.column(table.layout.items[0]), table.layout.inner_separator
    if columns.is_text(column) and separator:
        column = pc.split_pattern(column, separator)
    if columns.is_objects(column) or "list" not in str(column.type):
        cells = enumerate(column if columns.is_objects(column) else column.to_pylist())
        rows = [
            _parse_list(cell, table, at) if isinstance(cell, str) else cell for at, cell in cells
        ]
        return list(read_iterable(rows, interner))
    items, labels = columns.encode(columns.plain(column.flatten()), interner)
    lengths = columns.to_numpy(pc.list_value_length(column))
    return [Piece(block, labels) for block in cut(items, lengths)]


def _parse_list(cell: str, table: Table, row: int) -> Any:
    """Items between separators, or a list as JSON or Python writes it."""
    if table.layout.inner_separator or not cell.strip():
        return cell.split(table.layout.inner_separator)
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            if isinstance(items := parse(cell.strip()), list):
                return items
    raise InputError(f'{table.place(row)}: {cell[:40]!r} is not a list such as ["tea", "jam"]')


def _read_onehot(table: Table) -> list[Piece]:
    onehot = OneHot(table.layout.item_names, table.place)
    rows = [np.empty(0, np.uint32)]
    for position, index in enumerate(table.layout.items):
        column = table.column(index)
        truths = columns.truths(column)
        if truths.max() == columns.NEITHER:
            row = int(truths.argmax())
            raise onehot.refusal(row, position, _value(column, row))
        rows.append(np.flatnonzero(truths.view(bool)).astype(np.uint32))
    positions = np.repeat(np.arange(len(rows) - 1, dtype=np.uint32), list(map(len, rows[1:])))
    return onehot.from_pairs(np.concatenate(rows), positions, table.height)


def _read_cells(table: Table) -> list[Piece]:
    """Each cell that is not missing is an item: its value, or `column=value`."""
    layout, labels = table.layout, [None]
    grid = np.empty((len(layout.items), table.height), np.uint32)
    for ids, index in zip(grid, layout.items, strict=True):
        cells, values = columns.distinct(table.column(index))
        own = list(map(clean, values))
        if layout.kind == "table":
            own = [_categorical(layout.names[index], value) for value in own]
        present = np.array([label is not None for label in own])
        ids[:] = ((len(labels) + np.arange(len(own))) * present)[cells]
        labels += own
    present, shared = grid.T != 0, object_array(labels)
    return [Piece(block, shared) for block in cut(grid.T[present], present.sum(axis=1))]


def _categorical(name: Any, value: Any) -> str | None:
    return None if value is None else f"{str(name).strip()}={whole(value)}"


def _value(column: Column, row: int) -> Any:
    return column[row] if columns.is_objects(column) else column[row].as_py()
