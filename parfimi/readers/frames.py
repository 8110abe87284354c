"""Tables in memory: Arrow's, Polars' and pandas' own, and plain columns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.native.threads import Threads
from parfimi.readers.columnar import first_rows
from parfimi.readers.columns import Column
from parfimi.readers.interner import Interner
from parfimi.readers.labels import object_array
from parfimi.readers.layouts import choose_layout, sample_height
from parfimi.readers.matrices import OneHot, row_in_memory
from parfimi.readers.pieces import Piece, spread
from parfimi.readers.plans import Layout, Read
from parfimi.readers.tables import Table, batch_height, read_table


def read_arrow(data: Any, reading: Reading, threads: Threads) -> Read:
    """Anything that exports itself to Arrow: a table, or one column of lists."""
    if hasattr(data, "to_arrow"):
        data = data.to_arrow()
    table = pa.table({"items": data} if isinstance(data, pa.Array | pa.ChunkedArray) else data)
    boolean = set(table.schema.types) == {pa.bool_()}
    layout = choose_layout(
        "the table", table.column_names, lambda: first_rows(table), reading, boolean
    )
    return _read_columns(layout, len(table), table.column, threads), layout


def read_pandas(frame: Any, reading: Reading, threads: Threads) -> Read:
    if any(name in reading.columns and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    names, dtypes = frame.columns.tolist(), set(frame.dtypes.tolist())

    def sample() -> list[list[Any]]:
        return frame.head(sample_height(names)).to_numpy(object).tolist()

    boolean = all(dtype.kind == "b" for dtype in dtypes)
    layout = choose_layout("the data frame", names, sample, reading, boolean)
    if layout.kind == "onehot":
        cells = frame if len(layout.items) == len(names) else frame.iloc[:, list(layout.items)]
        dtypes = dtypes if cells is frame else set(cells.dtypes.tolist())
        if len(dtypes) == 1 and (dtype := dtypes.pop()).kind in "biuf":
            onehot = OneHot(layout.item_names, row_in_memory)
            if isinstance(dtype, np.dtype):
                return onehot.from_dense(cells.to_numpy(), threads), layout
            if getattr(dtype, "fill_value", 1) != 1 and not dtype.fill_value > 0:
                return onehot.from_entries(*_sparse_entries(cells), len(cells)), layout
    return _read_columns(layout, len(frame), lambda at: _column(frame.iloc[:, at]), threads), layout


def read_columns(data: Mapping[Any, Sequence[Any]], reading: Reading, threads: Threads) -> Read:
    """Columns by name, as in a dict of lists."""
    names, columns = list(data), list(map(_column, data.values()))
    if len(set(map(len, columns))) > 1:
        raise InputError("the columns differ in length")

    def sample() -> list[tuple[Any, ...]]:
        heads = (column[: sample_height(names)].tolist() for column in columns)
        return list(zip(*heads, strict=True))

    layout = choose_layout("the data", names, sample, reading)
    return _read_columns(
        layout, len(columns[0]) if columns else 0, columns.__getitem__, threads
    ), layout


def _column(values: Any) -> Column:
    """Arrow holds typed values. Objects stay objects, since Arrow would coerce a mix of types."""
    if str(getattr(values, "dtype", "object")) != "object":
        with suppress(pa.ArrowException, TypeError):
            column = pa.array(values, from_pandas=True)
            if "extension" not in str(column.type):  # Such as the intervals of `pd.cut`.
                return column
    if hasattr(values, "cat"):  # With a gap, `tolist` would turn the categories into floats.
        return object_array([*values.cat.categories, None])[values.cat.codes]
    return object_array(values.tolist() if hasattr(values, "tolist") else values)


def _sparse_entries(frame: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # The public iterators build a Series for each column, which takes longer than all the rest.
    arrays = list(frame._iter_column_arrays())
    rows = [array.sp_index.to_int_index().indices for array in arrays]
    columns = np.repeat(np.arange(len(rows), dtype=np.uint32), list(map(len, rows)))
    return np.concatenate(rows), columns, np.concatenate([array.sp_values for array in arrays])


def _read_columns(
    layout: Layout, height: int, column: Callable[[int], Column], threads: Threads
) -> list[Piece]:
    whole, step = {index: column(index) for index in layout.used}, batch_height(layout)
    tops = range(0, height, step)
    interners = [Interner() for _ in range(min(threads.count, len(tops)))]

    def read_batch(thread: int, top: int) -> list[Piece]:
        table = Table(
            layout,
            min(step, height - top),
            lambda index: whole[index][top : top + step],
            partial(row_in_memory, top=top),
        )
        return read_table(table, interners[thread])

    return spread(threads, read_batch, tops)
