"""Tells FIMI text from delimited text, and finds the separator, from a file's first lines."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import accumulate

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.readers.headers import Row, find_layout, refuse_spaced_table
from parfimi.readers.layouts import SAMPLE_ROWS, SEPARATORS
from parfimi.readers.plans import Layout, Plan
from parfimi.readers.sources import Source, not_text
from parfimi.readers.text import blank_stray_nuls

_DELIMITED = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
_EXCEL_HINT = re.compile(r'"?sep=([^\w"])"?\W*', re.IGNORECASE | re.ASCII)
_QUOTED = re.compile(r'(?<![^\n\r\t;,| ])"(?:[^"]|"")*+"')
_COMMENT = re.compile(rb"[#%]\s|@relation\s", re.IGNORECASE)
_CONTROL = re.compile(r"[\0-\x08]")


def plan_text(source: Source, head: bytes, reading: Reading) -> Plan:
    """`head` is some whole lines from the start."""
    fimi = Plan(source, "text", Layout("fimi"), description="FIMI text")
    free = reading.layout is None and not reading.columns and reading.separator is None
    spaced = source.suffix not in _DELIMITED or (b" " in head and b"\t" not in head)
    if free and spaced and _is_integers(head):
        return fimi
    if (free or reading.layout == "fimi") and _is_spmf(head):
        return fimi._replace(comments=True, description="SPMF text")
    if reading.layout == "fimi" or not head.strip():
        return fimi
    return _plan_words(source, head, reading, free) or fimi


def _plan_words(source: Source, head: bytes, reading: Reading, free: bool) -> Plan | None:
    """The plan for delimited text, or None if only whitespace separates the words."""
    delimited = source.suffix in _DELIMITED
    lines = _first_lines(source, blank_stray_nuls(head), reading.separator)
    hint = _EXCEL_HINT.fullmatch(lines[0])
    tabular = bool(reading.columns) or reading.layout not in (None, "basket")
    separator = reading.separator or (hint[1] if hint else _find_separator(source, lines, tabular))
    unspaced = not any(" " in line.strip() for line in lines)
    if free and not delimited and (separator is None or (separator == "\t" and unspaced)):
        _refuse_comment(source, head, "fimi")
        refuse_spaced_table(source.name, _split_rows(lines, separator or " "), bool(separator))
        return None
    if separator is None:
        spaced = not unspaced and (not delimited or _is_integers(head))
        separator = " " if spaced else _DELIMITED.get(source.suffix, ",")
    rows = [row for row in _split_rows(lines, separator) if row.line > bool(hint)]
    layout, start = find_layout(source.name, rows, reading)
    if free and not layout.names:
        _refuse_comment(source, head, "basket")
    plan = Plan(source, "text", layout, separator, description=f"{separator!r}-separated")
    if layout.names:
        return plan._replace(start=start, header=head[:start].splitlines()[-1])
    return plan._replace(start=len(lines[0]) if hint else 0)


def _is_integers(text: bytes) -> bool:
    return not text.translate(None, b"0123456789 \t\r\n")


def _is_spmf(head: bytes) -> bool:
    """Comments and then integers. Hashtags or handles alone are items."""
    if not head.startswith((b"#", b"%", b"@")):
        return False
    data = b"".join(line for line in head.splitlines() if line[:1] not in b"#%@").strip()
    return _is_integers(data) and (bool(data) or head.startswith((b"@CONVERTED_FROM_", b"@ITEM=")))


def _refuse_comment(source: Source, head: bytes, layout: str) -> None:
    if _COMMENT.match(head):
        raise InputError(
            f"{source.name}, line 1 looks like a comment: remove it, "
            f"or give --layout {layout} if it is a transaction"
        )


def _first_lines(source: Source, head: bytes, separator: str | None) -> list[str]:
    """From the first line to some way past any blank ones."""
    blank = len(head[: -len(head.lstrip())].splitlines())
    lines = []
    for number, line in enumerate(head.splitlines(keepends=True)[: blank + SAMPLE_ROWS], 1):
        with suppress(UnicodeDecodeError):
            if set(_CONTROL.findall(text := line.decode())) <= {separator}:
                lines.append(text)
        if len(lines) < number:
            raise not_text(f"{source.name}, line {number}", "UTF-8")
    if lines[0].startswith("```"):
        raise InputError(f"{source.name}, line 1: remove the code fence (```) around the data")
    return lines


def _find_separator(source: Source, lines: list[str], tabular: bool) -> str | None:
    """Outside quotes, the one on most lines; in a table, on most lines equally often."""
    bare = [line for line in _QUOTED.sub('"', "".join(lines)).splitlines() if line.strip()]
    counts = {
        mark: Counter(x.count(mark) for x in bare if mark in x.strip()) for mark in SEPARATORS
    }
    present = {mark: counts[mark].total() for mark in SEPARATORS}
    regular = {mark: max(counts[mark].values(), default=0) for mark in SEPARATORS}
    best, second, *_ = sorted(
        SEPARATORS, key=lambda mark: (-regular[mark] * tabular, -present[mark], -regular[mark])
    )
    if not present[best]:
        return "," if all(line.strip() == '"' for line in bare) else None
    if _DELIMITED.get(source.suffix) == "\t" and present["\t"]:
        return "\t"
    if not tabular and regular[best] < len(bare) and 3 * present[second] > 2 * present[best]:
        raise InputError(
            f"{source.name}: either {best!r} or {second!r} may separate the items: give --separator"
        )
    only_spaced = sum(best not in line.strip() and " " in line.strip() for line in bare)
    if source.suffix in _DELIMITED or only_spaced < present[best]:
        return best
    if source.suffix == ".dat":
        return None
    raise InputError(
        f"{source.name}: some lines hold {best!r}, and as many only spaces: give --layout fimi "
        f"if spaces separate the items, or else --separator {best!r}"
    )


def _split_rows(lines: list[str], separator: str) -> list[Row]:
    ends = [0, *accumulate(len(line.encode()) for line in lines)]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    with suppress(csv.Error):  # A field of enormous length ends the sample.
        for cells in reader:
            rows.append(Row([cell.strip() for cell in cells], line, ends[reader.line_num]))
            line = reader.line_num + 1
    return [row for row in rows if any(row.cells)]
