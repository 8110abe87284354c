"""Finds the separator and the header of a text file, from its first lines."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import accumulate, islice
from typing import NamedTuple

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.readers.layouts import (
    SAMPLE_ROWS,
    SEPARATORS,
    ambiguous,
    choose_layout,
    is_boolean,
    is_numbered,
    is_padded,
    spelling,
)
from parfimi.readers.plans import Layout, Plan
from parfimi.readers.sources import Source, not_text

_TITLE_ROWS = 20
"""How far down a header is looked for."""
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_NUMBER = re.compile(r"[-+]?[0-9][0-9.,:/eE+-]*")
_EXCEL_HINT = re.compile(rb'"?sep=(.)"?[^\w\r\n]*[\r\n]', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')


class Row(NamedTuple):
    cells: list[str]
    line: int
    end: int
    """The byte after it."""

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


def plan_text(source: Source, head: bytes, reading: Reading) -> Plan:
    fimi = Plan(source, "text", Layout("fimi"), description="FIMI text")
    free = reading.layout is None and not reading.columns and reading.separator is None
    if free and _is_integers(head) and not (source.suffix == ".tsv" and b"\t" in head):
        return fimi
    lines = head.splitlines(keepends=True)
    if (free or reading.layout == "fimi") and _is_spmf(lines):
        return fimi._replace(comments=True, description="SPMF text")
    if reading.layout == "fimi" or not head.strip():
        return fimi
    hint = _EXCEL_HINT.match(head)
    texts = _decode(source, lines[:SAMPLE_ROWS], reading.separator)
    separator = reading.separator or (hint and hint[1].decode()) or _find_separator(source, texts)
    if free and separator is None and source.suffix not in _DELIMITED_SUFFIXES:
        _refuse_spaced_table(source, _split_rows(texts, " "))
        return fimi
    if separator is None and (reading.columns or reading.layout != "basket" or _is_integers(head)):
        separator = None if free or len(reading.columns) == 1 == len(texts[0].split()) else " "
    rows = _split_rows(texts, separator or ",")[bool(hint) :]
    plan = plan_rows(source, rows, reading)._replace(separator=separator or ",")
    start = plan.start or (len(lines[0]) if hint else 0)
    return plan._replace(start=start, description=f"text separated by {plan.separator!r}")


def plan_rows(source: Source, rows: list[Row], reading: Reading) -> Plan:
    """Tell a table with a header from baskets."""
    baskets = Plan(source, "text", Layout("basket"))
    if not rows:
        return baskets
    if reading.columns or reading.layout not in (None, "basket"):
        at: int | None = _find_header(rows, reading)
    else:
        _refuse_single_fields(source, rows, reading)
        at = _find_numbered_header(rows)
        if at is None and reading.layout is None:
            at = _suspect_header(source, rows)
    if at is None:
        _refuse_title(source, rows)
        return baskets
    names, body = rows[at].cells, [row.cells for row in rows[at + 1 :]]
    while not names[-1]:
        names = names[:-1]
    layout = choose_layout(source.name, names, lambda: body, reading)
    return Plan(source, "text", layout, start=rows[at].end)


def _is_integers(text: bytes) -> bool:
    return not text.translate(None, b"0123456789 \t\r\n")


def _is_spmf(lines: list[bytes]) -> bool:
    """Comments and then integers. Hashtags or handles alone are items."""
    data = b"".join(line for line in lines if line[:1] not in b"#%@")
    if not lines or lines[0][:1] not in b"#%@" or not _is_integers(data):
        return False
    return bool(data.strip()) or lines[0].startswith((b"@CONVERTED_FROM_", b"@ITEM="))


def _decode(source: Source, lines: list[bytes], separator: str | None) -> list[str]:
    texts = []
    for number, line in enumerate(lines, 1):
        with suppress(UnicodeDecodeError):
            if set(re.findall(r"[\0-\x08]", text := line.decode())) <= {separator}:
                texts.append(text)
        if len(texts) < number:
            raise not_text(f"{source.name}, line {number}", "UTF-8")
    if texts[0].startswith("```"):
        raise InputError(f"{source.name}, line 1: remove the code fence (```) around the data")
    return texts


def _find_separator(source: Source, texts: list[str]) -> str | None:
    """The one on most lines; of several, the one that is most often as frequent on each."""
    lines = [line for line in _QUOTED.sub("q", "".join(texts)).splitlines() if line.strip()]
    counts = {mark: Counter(line.strip(" ").count(mark) for line in lines) for mark in SEPARATORS}

    def merit(mark: str) -> tuple[int, int]:
        present = [lines for count, lines in counts[mark].items() if count]
        return sum(present), max(present, default=0)

    best = max(SEPARATORS, key=merit)
    if not merit(best)[0]:
        return '"' in "".join(texts) and all(line.strip() == "q" for line in lines) and "," or None
    only_spaced = sum(best not in line and " " in line.strip() for line in lines)
    if source.suffix not in _DELIMITED_SUFFIXES and only_spaced > merit(best)[0]:
        raise InputError(
            f"{source.name}: some lines hold {best!r} and more only spaces: give --layout fimi "
            f"if spaces separate the items, or --separator {best!r}"
        )
    return best


def _split_rows(texts: list[str], separator: str) -> list[Row]:
    ends = list(accumulate(len(text.encode()) for text in texts))
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # A field of enormous length ends the sample.
        for cells in reader:
            rows.append(
                Row(list(map(str.strip, cells)), reader.line_num, ends[reader.line_num - 1])
            )
    return [row for row in rows if any(row.cells)]


def _find_header(rows: list[Row], reading: Reading) -> int:
    """The first row that names the given columns; failing that, the first that is full."""
    wanted = set(map(spelling, reading.columns))
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        if wanted and wanted <= set(map(spelling, row.cells)):
            return at
    widths = sorted(len(row.filled) for row in rows)
    usual = max(widths[len(widths) * 3 // 4], max(widths[-1:] + widths[:0]) // 2)
    return next(at for at, row in enumerate(rows) if len(row.filled) + (not row.cells[0]) >= usual)


def _is_unique(row: Row, others: list[Row]) -> bool:
    return all(map(set(row.filled).isdisjoint, (other.cells for other in others)))


def _find_numbered_header(rows: list[Row]) -> int | None:
    """Item 1, Item 2, Item 3 above baskets whose items are not spelled like that."""
    names, body = rows[0].filled, rows[1:]
    if len(names) < 2 or not body or not is_numbered(names):
        return None
    stem = names[0].rstrip("0123456789")
    alike = (cell.rstrip("0123456789") == stem for row in body for cell in row.filled)
    return None if any(alike) or len(names) < max(len(row.filled) for row in body) else 0


def _suspect_header(source: Source, rows: list[Row]) -> int | None:
    """The header of a one-hot table, or None for baskets. Any other table needs options."""
    at = _find_header(rows, Reading())
    header, body = rows[at], [row.cells for row in rows[at + 1 :]]
    named = at < _TITLE_ROWS and _is_unique(header, rows[at + 1 :])
    if body and at < _TITLE_ROWS and is_boolean([row[not header.cells[0] :] for row in body]):
        if not is_boolean([header.cells]):
            return at
        raise InputError(f"{source.name}: a one-hot table needs a header that names its items")
    regular = sum(len(cells) == len(header.cells) for cells in body) >= 0.9 * len(body)
    if regular and (at == 0 or (named and len(body) > 2)):
        doubtful = named or not is_padded([header.cells, *body])
    else:
        doubtful = named and _has_numeric_column(header.cells, body)
    if doubtful and not (is_padded([header.cells, *body]) and at > 0):
        raise ambiguous(source.name, header.cells, body)
    return None


def _has_numeric_column(names: list[str], body: list[list[str]]) -> bool:
    """Whether numbers stand below a name, and below no number."""
    if len(body) < 2 or any(map(_NUMBER.fullmatch, names)):
        return False
    return any(all(map(_NUMBER.fullmatch, column)) for column in zip(*body, strict=False))


def _refuse_spaced_table(source: Source, rows: list[Row]) -> None:
    names, *body = [row.filled for row in rows] or [[]]
    regular = len(names) > 1 and all(len(cells) == len(names) for cells in body)
    if regular and _is_unique(rows[0], rows[1:]) and _has_numeric_column(names, body):
        raise InputError(f"{ambiguous(source.name, names, body)}; or --layout fimi")


def _refuse_single_fields(source: Source, rows: list[Row], reading: Reading) -> None:
    if any(len(row.filled) > 1 for row in rows):
        return
    for row in rows:
        if set(row.filled[0]) & set(SEPARATORS):
            raise InputError(
                f"{source.name}: every row is a single field, such as {row.filled[0][:40]!r}: "
                "remove the quotes around the rows, or give the right --separator"
            )
    if reading.layout is None:
        raise InputError(
            f"{source.name}: every row is a single field: give --layout fimi if spaces separate "
            "the items, --separator if something else does, or --layout basket"
        )


def _refuse_title(source: Source, rows: list[Row]) -> None:
    """A phrase or two that occur nowhere else, set off from the baskets by the only blank line."""
    gaps = [at for at in range(1, len(rows)) if rows[at].line > rows[at - 1].line + 1]
    if len(gaps) != 1 or gaps[0] > 5 or len(rows) < 10:
        return
    title, body = rows[: gaps[0]], rows[gaps[0] :]
    short = all(len(row.filled) <= 2 and _is_unique(row, body) for row in title)
    if short and any(" " in cell for row in islice(title, 2) for cell in row.filled):
        raise InputError(
            f"{source.name}, line {title[0].line}: {title[0].filled[0][:40]!r} looks like a title: "
            "remove it or, if it is a basket, the blank line below it"
        )
