"""Parquet and Arrow files, whose shares are row groups."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from parfimi.model.reading import Reading
from parfimi.readers.columns import from_numpy
from parfimi.readers.layouts import choose_layout, sample_height
from parfimi.readers.pieces import Piece
from parfimi.readers.plans import Plan
from parfimi.readers.scratch import Scratch
from parfimi.readers.shares import Share
from parfimi.readers.sources import Source, blamed_on
from parfimi.readers.tables import Table, batch_height, read_table

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def plan_columnar(source: Source, format_: str, data: bytes | None, reading: Reading) -> Plan:
    with blamed_on(source.name):
        file = _File(source, format_, data)

        def sample() -> list[tuple[Any, ...]]:
            first = next(file.batches(range(file.groups), sample_height(file.names)), None)
            return first_rows(first) if first else []

        layout = choose_layout(source.name, file.names, sample, reading)
    streamed = data is not None
    return Plan(source, format_, layout, None, 0, file.groups, streamed, False, format_.title())


def first_rows(table: pa.Table | pa.RecordBatch) -> list[tuple[Any, ...]]:
    head = table.slice(0, sample_height(table.column_names))
    return list(zip(*(column.to_pylist() for column in head.columns), strict=True))


def read_columnar(plan: Plan, share: Share, scratch: Scratch) -> list[Piece]:
    layout, pieces = plan.layout, []
    names = [layout.names[index] for index in layout.used]
    with blamed_on(plan.source.name):
        file = _File(plan.source, plan.format, share.data)
        top = 0
        for batch in file.batches(range(share.start, share.stop), batch_height(layout), names):
            by_index = {index: batch[layout.names[index]] for index in layout.used}
            place = partial(file.place, share.start, top)
            table = Table(layout, len(batch), by_index.__getitem__, place)
            pieces += read_table(table, scratch.interner)
            top += len(batch)
    return pieces


class _File:
    def __init__(self, source: Source, format_: str, data: bytes | None) -> None:
        file = pa.OSFile(source.path) if data is None else pa.BufferReader(data)
        self.source, self.parquet = source, format_ == "parquet"
        self.reader = pq.ParquetFile(file) if self.parquet else pa.ipc.open_file(file)
        stored = (self.reader.schema_arrow if self.parquet else self.reader.schema).names
        self.partition = {name: value for name, value in source.partition if name not in stored}
        self.names = [*stored, *self.partition]
        self.groups = self.reader.num_row_groups if self.parquet else self.reader.num_record_batches

    def batches(
        self, groups: range, height: int, names: list[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        """At least the named columns, with those that the file's folders stand for."""
        if self.parquet:
            stored = names and [name for name in names if name not in self.partition]
            batches = self.reader.iter_batches(height, groups, stored or None, use_threads=False)
        else:
            whole = map(self.reader.get_batch, groups)
            batches = (one.slice(at, height) for one in whole for at in range(0, len(one), height))
        for batch in batches:
            for name, value in self.partition.items():
                cell = pa.array([None if value == _NULL_PARTITION else unquote(value)], "string")
                batch = batch.append_column(name, cell.take(from_numpy(np.zeros(len(batch), int))))
            yield batch

    def place(self, group: int, top: int, row: int) -> str:
        before = sum(map(len, self.batches(range(group), 1 << 20, self.names[:1]))) if group else 0
        return f"{self.source.name}, row {before + top + row + 1}"
