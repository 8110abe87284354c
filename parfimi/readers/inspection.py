"""Looks at the start of a source, and plans how to read it."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from parfimi.model.reading import Reading
from parfimi.readers.dialects import plan_text
from parfimi.readers.plans import Plan
from parfimi.readers.shares import count_lines
from parfimi.readers.sources import WORKBOOK_SUFFIXES, Content, Source
lazy from parfimi.readers.columnar import plan_columnar
lazy from parfimi.readers.json_lines import as_lines, is_document, plan_json
lazy from parfimi.readers.workbooks import plan_workbook

_HEAD_LINES, _MAX_HEAD = 30, 1 << 24
_COLUMNAR = {b"PAR1\x15": "parquet", b"ARROW1\0\0": "arrow"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(rb"""\s*(\{\s*["']|\[\s*(["'\[\]{]|-?[0-9]+\s*[,\]]))""")


def inspect(source: Source, reading: Reading) -> tuple[Plan, Iterator[bytes] | None]:
    """The plan and, where the source cannot be opened again, its content as UTF-8."""
    content = Content(source)
    plain = bool(source.version and source.version[0]) and content.compression is None
    format_ = next((name for key, name in _COLUMNAR.items() if content.head.startswith(key)), None)
    if format_ or source.suffix == ".parquet":
        data = None if plain else b"".join(content.blocks)
        plan = plan_columnar(source, format_ or "parquet", data, reading)
        return plan, None if data is None else iter([data])
    if source.suffix in WORKBOOK_SUFFIXES:
        return plan_workbook(source, b"".join(content.blocks), reading)
    content.decode(reading.encoding)
    head, blocks = _read_head(content.blocks)
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    head, once = head[start:], source.version is None
    if source.suffix in _JSON_SUFFIXES or (reading.layout != "fimi" and _JSON_START.match(head)):
        if is_document(head):
            lines = as_lines(source, b"".join(blocks))
            (head, blocks), start, once = _read_head(lines), 0, True
        plan = plan_json(source, head, reading)
    else:
        plan = plan_text(source, head, reading)
    converted = not content.encoding.startswith("utf-8")
    notes = (plan.description, content.encoding if converted else None, content.compression)
    plan = plan._replace(
        start=plan.start + start,
        stop=source.version[0] if source.version else 0,
        streamed=once or converted or not plain,
        description=", ".join(filter(None, notes)),
    )
    return plan, blocks if once else None


def reopen(source: Source, reading: Reading) -> Iterator[bytes]:
    content = Content(source)
    content.decode(reading.encoding)
    return content.blocks


def _read_head(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Some whole lines from the start, and all the blocks again."""
    head = b""
    for block in blocks:
        head += block
        if len(head) >= _MAX_HEAD or (
            len(head) >= 1 << 14 and count_lines(head.lstrip()) >= _HEAD_LINES
        ):
            whole = max(head.rfind(b"\n"), head.rfind(b"\r"))
            return head[: whole + 1] or head, chain([head], blocks)
    return head, iter([head])
