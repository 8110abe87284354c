"""Spreadsheets. A sheet is read as the text that saving it as CSV would give."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO, StringIO
from typing import Any

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.readers.dialects import plan_text
from parfimi.readers.labels import whole
from parfimi.readers.layouts import SAMPLE_ROWS, spelling
from parfimi.readers.plans import Plan
from parfimi.readers.sources import Source, blamed_on


def plan_workbook(source: Source, data: bytes, reading: Reading) -> tuple[Plan, Iterator[bytes]]:
    if reading.layout == "fimi":
        raise InputError(f"{source.name}: --layout fimi is for text, and this is a spreadsheet")
    name, rows = _read_sheet(source, data, reading)
    text = StringIO()
    csv.writer(text).writerows(map(whole, row) for row in rows)
    content = text.getvalue().encode()
    plan = plan_text(source, content, replace(reading, separator=","))
    return plan._replace(streamed=True, description=f"sheet {name!r}"), iter([content])


def _read_sheet(source: Source, data: bytes, reading: Reading) -> tuple[str, list[list[Any]]]:
    """The one sheet that can be meant."""
    try:
        from python_calamine import CalamineWorkbook
    except ImportError:
        raise InputError(f"{source.name}: spreadsheets need parfimi's extra [excel]") from None
    with blamed_on(source.name):
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        wanted = (name for name in book.sheet_names if source.sheet in (None, name))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}
        merits = {name: _merit(sheet, reading) for name, sheet in sheets.items()}
        best = [name for name in sheets if merits[name] == max(merits.values())]
        if len(best) != 1:
            names, example = ", ".join(map(repr, book.sheet_names)), (best or book.sheet_names)[0]
            raise InputError(
                f"{source.name}: choose one of the sheets {names}, as in '{source.name}#{example}'"
            )
        return best[0], sheets[best[0]].to_python(skip_empty_area=True)


def _merit(sheet: Any, reading: Reading) -> tuple[bool, int]:
    """Whether it has the named columns, and then more than the single column of a page of notes."""
    cells = {spelling(cell) for row in sheet.to_python(nrows=SAMPLE_ROWS) for cell in row}
    return set(map(spelling, reading.columns)) <= cells, min(sheet.width, 2)
