"""JSON Lines: each line is a basket, as an array, or a row of a table, as an object."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.json

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.readers.iterables import read_iterable
from parfimi.readers.layouts import SAMPLE_ROWS, layout_of_records
from parfimi.readers.pieces import Piece
from parfimi.readers.plans import Layout, Plan
from parfimi.readers.scratch import Scratch
from parfimi.readers.shares import Share, Text
from parfimi.readers.sources import Source, blamed_on
from parfimi.readers.tables import Table, read_records, read_table
from parfimi.readers.text import check_encoding

_DOCUMENT = re.compile(rb"\s*\[\s*[\[{]")


def is_document(head: bytes) -> bool:
    """Whether all the rows are in one JSON array."""
    return bool(_DOCUMENT.match(head))


def as_lines(source: Source, document: bytes) -> Iterator[bytes]:
    with blamed_on(source.name):
        return (json.dumps(row).encode() + b"\n" for row in json.loads(document))


def plan_json(source: Source, head: bytes, reading: Reading) -> Plan:
    plan = Plan(source, "json", Layout("basket"), description="JSON")
    head = b"".join(head.splitlines(keepends=True)[:SAMPLE_ROWS])
    check_encoding(text := Text(Scratch().text(head), plan, Share(0, 0, 0, head)))
    rows = _parse(text)
    records = [row for row in rows if isinstance(row, dict)]
    if records:
        return plan._replace(layout=layout_of_records(source.name, records, reading))
    if rows and (reading.columns or reading.layout not in (None, "basket")):
        raise InputError(f"{source.name}: its lines are arrays of items, so it has no columns")
    return plan


def parse_json(text: Text, scratch: Scratch) -> list[Piece]:
    check_encoding(text)
    layout = text.plan.layout

    def place(row: int) -> str:
        return text.place(_lines(text)[row].start())

    if layout.kind in ("long", "list") and (typed := _parse_typed(text)):
        table = Table(layout, len(typed), lambda index: typed[layout.names[index]], place)
        return read_table(table, scratch.interner)
    rows, kind = _parse(text), dict if layout.names else list
    if not set(map(type, rows)) <= {kind}:
        row = next(at for at, row in enumerate(rows) if not isinstance(row, kind))
        raise InputError(f"{place(row)}: expected a JSON {'object' if kind is dict else 'array'}")
    if layout.names:
        return read_records(rows, layout, place, scratch.interner)
    return list(read_iterable(rows, scratch.interner))


def _parse_typed(text: Text) -> pa.Table | None:
    """Arrow is several times faster, where each column keeps the type that it has in the first row.

    Left to infer the types, it would turn text into dates and long integers into floats.
    """
    layout, content = text.plan.layout, text.content.tobytes()
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        first = json.loads(content.lstrip().partition(b"\n")[0])
        types = {layout.names[at]: _type_of(first[layout.names[at]]) for at in layout.used}
        parsing = pyarrow.json.ParseOptions(pa.schema(types), False, "ignore")
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(content))
        return pyarrow.json.read_json(pa.BufferReader(content), reading, parsing)
    return None


def _type_of(value: Any) -> pa.DataType:
    if isinstance(value, list):
        return pa.list_(_type_of(value[0]))
    return {str: pa.string(), int: pa.int64()}[type(value)]


def _lines(text: Text) -> list[re.Match[bytes]]:
    return list(re.finditer(rb"\S[^\r\n]*", text.content.tobytes()))


def _parse(text: Text) -> list[Any]:
    """One call for all the lines is much faster; a call for each finds the one at fault."""
    lines = filter(bytes.strip, text.content.tobytes().splitlines())
    try:
        return json.loads(b"[" + b",".join(lines) + b"]")
    except ValueError, RecursionError:
        return [_parse_line(text, line) for line in _lines(text)]


def _parse_line(text: Text, line: re.Match[bytes]) -> Any:
    try:
        return json.loads(line[0])
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise InputError(f"{text.place(line.start())}: not a line of JSON: {cause}") from None
