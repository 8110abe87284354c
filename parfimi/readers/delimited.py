"""Parses a share of a text table that has a header."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parfimi.model.errors import InputError
from parfimi.native.threads import Threads
from parfimi.readers import columns
from parfimi.readers.fields import Fields
from parfimi.readers.interner import Strings
from parfimi.readers.matrices import OneHot, Place
from parfimi.readers.pieces import Piece, narrow_block, offsets_of
from parfimi.readers.plans import Layout
from parfimi.readers.scratch import SPACE, Scratch
from parfimi.readers.shares import Text
from parfimi.readers.tables import Table, read_table
from parfimi.readers.text import check_encoding, checked_fields

_SUMMARY = r"(?i)^((grand |sub)?totals?:?|-+)$"


def parse_table(text: Text, scratch: Scratch) -> list[Piece]:
    check_encoding(text)
    if text.plan.layout.kind != "onehot":  # There a row of data may be spelled as the header is.
        _blank_repeated_headers(text)
    layout, fields = text.plan.layout, checked_fields(text, scratch, keep_empty=True)
    if layout.kind == "basket":
        return [_read_baskets(fields, layout, scratch)]

    positions = fields.positions

    def place(row: int) -> str:
        return text.place(positions[row])

    _check_widths(fields, layout, place)
    cells, firsts = columns.from_strings(fields.data, fields.offsets), fields.rows[:-1]
    if layout.kind == "long":
        rows = _without_summaries(fields, cells, layout)
        firsts, positions = firsts[rows], positions[:-1][rows]
    if layout.kind == "onehot":
        for row in _summaries(cells, firsts)[:1] if 0 in layout.keys else ():
            raise InputError(f"{place(row)}: this looks like a row of totals: remove it")
        return _read_grid(cells, firsts, layout, place)
    table = Table(
        layout, len(firsts), lambda at: cells.take(columns.from_numpy(firsts + at)), place
    )
    return read_table(table, scratch.interner)


def _blank_repeated_headers(text: Text) -> None:
    """Files that were joined end to end repeat theirs."""
    header, data = text.plan.header, text.padded.tobytes()
    if header in data:
        for found in re.finditer(
            rb"[\r\n]((?:\xef\xbb\xbf)?%b)(?=[\r\n])" % re.escape(header), data
        ):
            text.padded[found.start(1) : found.end(1)] = SPACE


def _check_widths(fields: Fields, layout: Layout, place: Place) -> None:
    """A row may end in empty fields, or lack some that are not read."""
    width, firsts, lasts = len(layout.names), fields.rows[:-1], fields.rows[1:]
    widths = lasts - firsts
    if (widths == width).all():
        return
    surplus = fields.offsets[lasts] > fields.offsets[np.minimum(firsts + width, lasts)]
    for row in np.flatnonzero(surplus | (widths <= max(layout.used, default=0)))[:1]:
        advice = "; a field that holds the separator needs quotes" if surplus[row] else ""
        raise InputError(f"{place(row)}: {widths[row]} fields, but the header has {width}{advice}")


def _summaries(cells: pa.Array, chosen: np.ndarray) -> np.ndarray:
    """Which of the chosen cells lead a row of totals or units."""
    matches = pc.match_substring_regex(cells.take(columns.from_numpy(chosen)), _SUMMARY)
    return np.flatnonzero(columns.to_numpy(matches))


def _without_summaries(fields: Fields, cells: pa.Array, layout: Layout) -> np.ndarray | slice:
    """An order without items is an empty transaction, but a row of totals or units is none."""
    firsts, item = fields.rows[:-1], layout.items[0]
    itemless = np.flatnonzero(fields.offsets[firsts + item] == fields.offsets[firsts + item + 1])
    if not len(itemless):
        return slice(None)
    kept = np.ones(len(firsts), bool)
    for column in {0, *layout.keys}:
        kept[itemless[_summaries(cells, firsts[itemless] + column)]] = False
    return kept


def _read_baskets(fields: Fields, layout: Layout, scratch: Scratch) -> Piece:
    """Rows of any width, without their empty fields and id columns."""
    data, starts, ends = fields.strings
    kept = ends > starts
    for column in set(range(len(layout.names))) - set(layout.items):
        cells = fields.rows[:-1] + column
        kept[cells[cells < fields.rows[1:]]] = False
    items = scratch.interner.intern(Strings(data, starts[kept], ends[kept]))
    return Piece(narrow_block(items, np.diff(offsets_of(kept)[fields.rows])), scratch.interner)


def _read_grid(cells: pa.Array, firsts: np.ndarray, layout: Layout, place: Place) -> list[Piece]:
    """All the columns at once, since a share of a wide table has few rows."""
    onehot, grid = OneHot(layout.item_names, place), firsts[:, None] + np.array(layout.items, int)
    wanted = cells if grid.size == len(cells) else cells.take(columns.from_numpy(grid.ravel()))
    truths = columns.truths(wanted).reshape(grid.shape)
    if truths.max(initial=0) == columns.NEITHER:
        row, column = np.argwhere(truths == columns.NEITHER)[0]
        raise onehot.refusal(row, column, cells[grid[row, column]].as_py())
    return onehot.from_dense(truths.view(bool), Threads(1))
