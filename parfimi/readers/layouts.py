"""Finds the layout of a table from the options or, where that is unambiguous, from its first rows.

Where it is not, the error lists the columns and the options to choose from.
"""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.readers.labels import clean
from parfimi.readers.plans import Layout

Rows = Sequence[Sequence[Any]]

SAMPLE_ROWS = 300
SEPARATORS = "\t;,|"
_PLAINLY_BOOLEAN = {"0", "1", "0.0", "1.0", "true", "false", "none"}
_ROW_INDEX = ("Unnamed: 0", "__index_level_0__")
"""What pandas calls the row numbers that it has saved; in CSV they come first, without a name."""
_NUMBERED = re.compile(r"(|v|col|column|item|product)[ _]?([0-9]{1,9})", re.IGNORECASE)


def spelling(cell: Any) -> str:
    """A cell or a column's name, for comparing regardless of case and padding."""
    return str(clean(cell)).casefold()


def sample_height(names: Sequence[Any]) -> int:
    return max(4, min(SAMPLE_ROWS, 30_000 // max(len(names), 1)))


def layout_of_records(place: str, records: Sequence[dict[Any, Any]], reading: Reading) -> Layout:
    names = list(dict.fromkeys(chain.from_iterable(records)))
    return choose_layout(place, names, lambda: [[*map(row.get, names)] for row in records], reading)


def choose_layout(
    place: str,
    names: Sequence[Any],
    sample: Callable[[], Rows],
    reading: Reading,
    boolean: bool = False,
) -> Layout:
    """`sample` gives the first rows, and is called only if the options and types leave a doubt."""
    names = tuple(names)
    keys = tuple(_find_column(place, names, name) for name in reading.transaction)
    if reading.layout == "fimi":
        raise InputError(f"{place}: --layout fimi is for text, and this is a table")
    if reading.layout == "long" and (not keys or reading.item is None):
        raise InputError(
            f"{place}: --layout long needs --transaction COLUMN and --item COLUMN; {_list(names)}"
        )
    if reading.item is not None:
        item = _find_column(place, names, reading.item)
        if reading.layout == "long":
            return Layout("long", names, keys, (item,))
        return _list_layout(place, Layout("list", names, keys, (item,)), sample())
    skipped = {*keys, 0} if names[:1] == ("",) else keys
    items = [at for at, name in enumerate(names) if at not in skipped and name not in _ROW_INDEX]
    layout = Layout(reading.layout or "onehot" * boolean, names, keys, items)
    return layout if layout.kind in ("onehot", "table") else _guess(place, layout, sample())


def _find_column(place: str, names: tuple[Any, ...], wanted: Any) -> int:
    found = [column for column, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if spelling(name) == spelling(wanted)]
    if len(found) != 1:
        problem = f"{len(found)} columns are named" if found else "no column is named"
        raise InputError(f"{place}: {problem} {wanted!r}; {_list(names)}")
    return found[0]


def _list_layout(place: str, layout: Layout, rows: Rows) -> Layout:
    cells = [row[layout.items[0]] for row in rows if len(row) > layout.items[0]]
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    if any(map(_is_list, cells)) or not any(clean(cell) is not None for cell in cells):
        return layout
    if texts and all(text.lstrip().startswith("[") for text in texts):
        return layout
    lines_with = {mark: sum(mark in text for text in texts) for mark in SEPARATORS}
    separator = max(lines_with, key=lines_with.__getitem__)
    if 3 * lines_with[separator] > len(texts):
        return layout._replace(inner_separator=separator)
    raise InputError(
        f"{place}: column {layout.names[layout.items[0]]!r} holds single items, not lists: "
        f"add --transaction COLUMN to group them; {_list(layout.names)}"
    )


def _guess(place: str, layout: Layout, rows: Rows) -> Layout:
    cells = [[row[column] for column in layout.items if column < len(row)] for row in rows]
    lists = {at for row in cells for at, cell in enumerate(row) if _is_list(cell)}
    if len(lists) == 1:
        return layout._replace(kind="list", items=(layout.items[lists.pop()],))
    if layout.kind:
        return layout
    if not lists and is_boolean(cells):
        return layout._replace(kind="onehot")
    if len(layout.items) > 1 and is_numbered(layout.item_names) and _are_baskets(cells):
        return layout._replace(kind="basket")
    raise ambiguous(place, layout.names, rows)


def ambiguous(place: str, names: Sequence[Any], rows: Rows) -> InputError:
    if len(names) > 2 and rows and is_boolean([row[1:] for row in rows]):
        advice = f"--layout onehot --transaction {str(names[0])!r}"
    else:
        advice = (
            "--transaction COLUMN --item COLUMN (an item per row), --item COLUMN (a list per row), "
            "--layout table (column=value items), --layout onehot, "
            "or --layout basket (every cell is an item)"
        )
    return InputError(f"{place}: this looks like a table; {_list(names)}. Give {advice}")


def _list(names: Sequence[Any]) -> str:
    more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
    return f"its columns are {', '.join(repr(name)[:60] for name in names[:20])}{more}"


def _is_list(cell: Any) -> bool:
    return hasattr(cell, "__iter__") and not isinstance(cell, str | bytes | dict)


def _are_baskets(rows: Rows) -> bool:
    """Numbers that fill a table may as well be quantities, and those that lead its rows ids."""
    padded = any(clean(cell) is None for row in rows for cell in row)
    worded = any(isinstance(cell, str) for row in rows for cell in row[:1])
    return (padded or worded) and not _are_answers(rows)


def _are_answers(rows: Rows) -> bool:
    """The same answer stands in many columns of a row, as an item seldom does."""
    filled = [[str(cell) for cell in row if clean(cell) is not None] for row in rows]
    return sum(len(set(row)) for row in filled) < 0.8 * sum(map(len, filled))


def is_boolean(rows: Rows) -> bool:
    try:
        distinct = set().union(*rows)
    except TypeError:
        return False
    return all(spelling(cell) in _PLAINLY_BOOLEAN for cell in distinct)


def is_numbered(names: Sequence[Any]) -> bool:
    """Whether names only count the columns: 0, 1, 2 or Item 1, Item 2, Item 3."""
    matches = [_NUMBERED.fullmatch(str(name)) for name in names]
    parts = [(match[1], int(match[2]) - at) for at, match in enumerate(matches) if match]
    return len(parts) == len(names) and len(set(parts)) == 1 and parts[0][1] in (0, 1)


def is_padded(rows: Rows) -> bool:
    """Whether these are baskets of many sizes, filled up on the right, that share their items."""
    filled = [
        [(at, cell) for at, cell in enumerate(row) if clean(cell) is not None] for row in rows
    ]
    if len(set(map(len, filled))) < 2 or any(row and row[-1][0] >= len(row) for row in filled):
        return False
    columns_of: dict[str, set[int]] = {}
    for row in filled:
        for at, cell in row:
            columns_of.setdefault(str(cell), set()).add(at)
    shared = any(0 in columns and len(columns) > 1 for columns in columns_of.values())
    return shared and not _are_answers(rows)
