"""Each format of result file as an Arrow table, with a list column for each list of items."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from pyarrow import json as arrow_json
lazy from pyarrow.parquet import ParquetFile

from parfimi.readers.sources import Content, Source
from parfimi.writers.formats import Format
from parfimi.writers.stored import FACTS_KEY, read_facts

LISTS = ("items", "antecedent", "consequent")
NUMBERS = ("count", "support", "confidence", "lift")
_BLOCK_BYTES = 1 << 24
"""Arrow needs the longest line to fit."""


class Parsed(NamedTuple):
    table: pa.Table
    label: Callable[[Any], Any] = lambda value: value
    """From a value in a list to the label that it stands for."""
    facts: dict[str, Any] | None = None


def parse(source: Source) -> Parsed | None:
    """None for an empty file, which does not say what it would have held."""
    kind = Format.of(source.path).kind
    if kind == "parquet":
        return _parse_parquet(source.path)
    content = Content(source)
    content.decode(None)
    text = b"".join(content.blocks)
    if not text or text.isspace():
        return None
    return {"text": _parse_text, "csv": _parse_csv, "jsonl": _parse_json_lines}[kind](text)


def _parse_parquet(path: str) -> Parsed:
    with ParquetFile(path) as file:
        stored = (file.metadata.metadata or {}).get(FACTS_KEY.encode())
        facts = read_facts(stored) if stored else None
        table = file.read([name for name in (*LISTS, *NUMBERS) if name in file.schema_arrow.names])
    numbers = {str(label): label for label in facts["numbers_as_text"]} if facts else {}
    return Parsed(table, lambda value: numbers.get(value, value), facts)


def _parse_csv(text: bytes) -> Parsed:
    types = dict.fromkeys(LISTS, pa.string()) | dict.fromkeys(NUMBERS, pa.float64())
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(block_size=_BLOCK_BYTES),
        convert_options=csv.ConvertOptions(column_types=types),
    )
    columns = {name: table[name] for name in types if name in table.column_names}
    for name in columns.keys() & LISTS:
        columns[name] = _split(pc.utf8_trim(columns[name], "[] "), ",")
    return Parsed(pa.table(columns), json.loads)


def _parse_json_lines(text: bytes) -> Parsed:
    first = json.loads(text.lstrip().partition(b"\n")[0])
    lists = [name for name in LISTS if name in first]
    numbers = [(name, pa.float64()) for name in NUMBERS if name in first]
    label_type = pa.int64() if lists and type(first[lists[0]][0]) is int else pa.string()
    schema = pa.schema([*((name, pa.list_(label_type)) for name in lists), *numbers])
    options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        reading = arrow_json.ReadOptions(block_size=_BLOCK_BYTES)
        return Parsed(arrow_json.read_json(pa.BufferReader(text), reading, options))
    except pa.ArrowInvalid:  # Labels of several types, which no Arrow list holds.
        rows = [json.loads(line) for line in text.splitlines() if line.strip()]
    columns = {name: [list(map(json.dumps, row[name])) for row in rows] for name in lists}
    columns |= {name: [row[name] for row in rows] for name, _ in numbers}
    return Parsed(pa.table(columns), json.loads)


def _parse_text(text: bytes) -> Parsed:
    lines = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=["line"], block_size=_BLOCK_BYTES),
        csv.ParseOptions(delimiter="\x1f", quote_char=False),
        csv.ConvertOptions(column_types={"line": pa.string()}),
    )["line"]
    halves = pc.split_pattern(lines, " (", max_splits=1, reverse=True)
    sound = pc.and_(pc.equal(pc.list_value_length(halves), 2), pc.ends_with(lines, ")"))
    if (bad := pc.index(sound, False).as_py()) >= 0:
        raise ValueError(f"{lines[bad].as_py()[:60]!r} is neither an itemset nor a rule")
    numbers = pc.split_pattern(pc.utf8_rtrim(pc.list_element(halves, 1), ")"), ", ")
    words, separator = _apart(pc.list_element(halves, 0), " ")
    if len(numbers[0]) == 1:
        names, columns = ["count"], {"items": pc.split_pattern(words, separator)}
    else:
        names = ["count", "confidence", "lift"]
        sides = pc.split_pattern(words, f"{separator}=>{separator}", max_splits=1)
        lists = (pc.split_pattern(pc.list_element(sides, side), separator) for side in (0, 1))
        columns = dict(zip(LISTS[1:], lists, strict=True))
    if pc.any(pc.not_equal(pc.list_value_length(numbers), len(names))).as_py():
        raise ValueError("its lines are not all itemsets, nor all rules")
    for place, name in enumerate(names):
        columns[name] = pc.list_element(numbers, place).cast(pa.float64())
    return Parsed(pa.table(columns), lambda word: json.loads(word) if word[0] == '"' else word)


def _split(cells: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    return pc.split_pattern(*_apart(cells, separator))


def _apart(cells: pa.ChunkedArray, separator: str) -> tuple[pa.ChunkedArray, str]:
    """The cells, with a separator between their words that no JSON string among those holds."""
    if not pc.any(pc.match_substring(cells, '"')).as_py():
        return cells, separator
    word = rf'( *"(?:[^"\\]|\\.)*"|[^"{separator}]+){separator}?'
    return pc.utf8_rtrim(pc.replace_substring_regex(cells, word, "\\1\n"), "\n"), "\n"
