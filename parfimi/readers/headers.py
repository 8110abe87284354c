"""Finds the header among the first rows of delimited text, so that no table is mined as baskets."""

import re
from typing import NamedTuple

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.readers.layouts import (
    SEPARATORS,
    ambiguous,
    choose_layout,
    is_boolean,
    is_numbered,
    is_padded,
    spelling,
)
from parfimi.readers.plans import Layout

_TITLE_ROWS = 30
"""How far down a header is looked for."""
_NUMBER = re.compile(r"[-+]?[0-9][0-9.,:/eE+-]*")
_COLUMN_NAME = re.compile(
    r"(t?id|sku|(item|product|basket|transaction|order|invoice)(s|\(s\))?)"
    r"[ _]?(id|no|name|number)?",
    re.IGNORECASE,
)


class Row(NamedTuple):
    cells: list[str]
    line: int
    end: int
    """The byte after it."""

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


def find_layout(place: str, rows: list[Row], reading: Reading) -> tuple[Layout, int]:
    """The layout, and the byte after the header, if there is one."""
    if not rows:
        return Layout("basket"), 0
    if reading.columns or reading.layout not in (None, "basket"):
        at = _find_header(rows, reading)
    elif _is_numbered_header(rows):
        at = 0
    elif reading.layout is None and _is_onehot(place, rows):
        at = _find_header(rows, reading)
    else:
        _refuse_single_fields(place, rows, reading)
        if reading.layout is None:
            _refuse_table(place, rows)
        _refuse_title(place, rows)
        return Layout("basket"), 0
    names, body = rows[at].cells, [row.cells for row in rows[at + 1 :]]
    while not names[-1]:
        names = names[:-1]
    return choose_layout(place, names, lambda: body, reading), rows[at].end


def refuse_spaced_table(place: str, rows: list[Row], tabs: bool) -> None:
    """Columns set off by whitespace look like FIMI text but for their header."""
    if len(rows) < 2 or len({len(row.cells) for row in rows}) > 1:
        return
    header, *body = rows
    if _is_unique(header, body) and ((tabs and len(body) > 4) or _names_columns(header, body)):
        error = ambiguous(place, header.filled, [row.cells for row in body])
        raise InputError(f"{error}; or --layout fimi if the first line is a transaction")


def _find_header(rows: list[Row], reading: Reading) -> int:
    """The first row that names the given columns; failing that, the first as full as most."""
    wanted = set(map(spelling, reading.columns))
    for at, row in enumerate(rows[:_TITLE_ROWS] if wanted else ()):
        if wanted <= set(map(spelling, row.cells)):
            return at
    usual = sorted(len(row.filled) for row in rows)[len(rows) * 3 // 4]
    # The first column of a saved data frame has no name.
    return next(at for at, row in enumerate(rows) if len(row.filled) + (not row.cells[0]) >= usual)


def _is_numbered_header(rows: list[Row]) -> bool:
    """Item 1, Item 2, Item 3 above baskets whose items are not spelled like that."""
    names, skipped = rows[0].filled, not rows[0].cells[0]
    body = [list(filter(None, row.cells[skipped:])) for row in rows[1:]]
    if len(names) < 2 or not body or not is_numbered(names) or len(names) < max(map(len, body)):
        return False
    stem = names[0].rstrip("0123456789")
    return not any(cell.rstrip("0123456789") == stem for cells in body for cell in cells)


def _is_onehot(place: str, rows: list[Row]) -> bool:
    at = _find_header(rows, Reading())
    names, body = rows[at].cells, [row.cells for row in rows[at + 1 :]]
    regular = len(names) > 1 and all(len(cells) == len(names) for cells in body)
    if not body or not regular or not is_boolean([cells[not names[0] :] for cells in body]):
        return False
    if is_boolean([names]):
        raise InputError(
            f"{place}: a one-hot table needs a header that names its items; "
            "give --layout onehot if the first row does, or --layout basket"
        )
    return True


def _refuse_table(place: str, rows: list[Row]) -> None:
    """Rows of one width are baskets only if padded; others are unless the first names columns."""
    at = _find_header(rows, Reading())
    header, body = rows[at], rows[at + 1 :]
    named = at < _TITLE_ROWS and len(header.filled) > 1 and _is_unique(header, body)
    misfits = sum(len(row.cells) != len(header.cells) for row in body)
    regular = misfits <= named * len(body) // 10
    padded = is_padded([row.cells for row in rows])
    if regular and at == 0:
        doubtful = named or not padded
    else:
        doubtful = (
            named and len(body) > 2 and ((regular and not padded) or _names_columns(header, body))
        )
    if not doubtful and _is_unique(rows[0], rows[1:]) and _names_columns(rows[0], rows[1:]):
        header, body, doubtful = rows[0], rows[1:], True
    if doubtful:
        raise ambiguous(place, header.filled, [row.cells for row in body])


def _is_unique(row: Row, others: list[Row]) -> bool:
    return all(map(set(row.filled).isdisjoint, (other.cells for other in others)))


def _names_columns(row: Row, body: list[Row]) -> bool:
    """Whether it has a word such as order_id, or only words and a column of numbers below one."""
    if any(map(_COLUMN_NAME.fullmatch, row.cells)):
        return True
    if len(body) < 2 or any(map(_NUMBER.fullmatch, row.cells)):
        return False
    columns = zip(*(below.cells for below in body), strict=False)
    return any(all(map(_NUMBER.fullmatch, column)) for column in columns)


def _refuse_single_fields(place: str, rows: list[Row], reading: Reading) -> None:
    if any(len(row.filled) > 1 for row in rows):
        return
    for row in rows:
        if set(row.filled[0]) & set(SEPARATORS):
            raise InputError(
                f"{place}: every row is a single field, such as {row.filled[0][:40]!r}: "
                "remove the quotes around the rows, or give the right --separator"
            )
    if reading.layout is None:
        raise InputError(
            f"{place}: every row is a single field: give --layout fimi if spaces separate the "
            "items, --separator if something else does, or --layout basket if each is one item"
        )


def _refuse_title(place: str, rows: list[Row]) -> None:
    """A phrase or two that occur nowhere else, set off from the baskets by the only blank line."""
    gaps = [at for at in range(1, len(rows)) if rows[at].line > rows[at - 1].line + 1]
    if len(gaps) != 1 or gaps[0] > 5 or len(rows) < 10:
        return
    title, body = rows[: gaps[0]], rows[gaps[0] :]
    short = all(len(row.filled) <= 2 and _is_unique(row, body) for row in title)
    if short and any(" " in cell for row in title for cell in row.filled):
        raise InputError(
            f"{place}, line {title[0].line}: {title[0].filled[0][:40]!r} looks like a title: "
            "remove it or, if it is a basket, the blank line below it"
        )
