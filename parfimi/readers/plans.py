"""What is settled about an input before the ranks read it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from parfimi.readers.pieces import Piece
from parfimi.readers.sources import Source


class Layout(NamedTuple):
    """Where the transactions are. The kinds are those of `--layout`, and "list"."""

    kind: str
    names: Sequence[Any] = ()
    """A table's columns."""
    keys: tuple[int, ...] = ()
    """The columns that identify a transaction."""
    items: Sequence[int] = ()
    """The columns that hold items."""
    inner_separator: str | None = None
    """What lies between the items of a list that is written as text."""

    @property
    def item_names(self) -> list[Any]:
        return [self.names[column] for column in self.items]

    @property
    def used(self) -> Sequence[int]:
        return (*self.keys, *self.items) if self.kind == "long" else self.items

    def __str__(self) -> str:
        keys = " and ".join(repr(self.names[key]) for key in self.keys)
        first = repr(self.names[self.items[0]]) if self.items else ""
        return {
            "fimi": "one transaction per line",
            "basket": "one basket per row" + (", below the column names" if self.names else ""),
            "long": f"long layout, items {first} grouped by {keys}",
            "list": f"one basket per row in column {first}",
            "onehot": f"one-hot, {len(self.items):,} item columns",
            "table": f"categorical table, column=value items from {len(self.items):,} columns",
        }[self.kind]


Read = tuple[list[Piece], Layout]


class Plan(NamedTuple):
    source: Source
    format: str
    """One of text, json, parquet and arrow."""
    layout: Layout
    separator: str | None = None
    """Between fields, which may then be quoted. None stands for whitespace."""
    start: int = 0
    """The byte after the header, or the first row group."""
    stop: int = 0
    streamed: bool = False
    """Whether it must be read from start to end, by one rank."""
    comments: bool = False
    """Whether lines that start with #, % or @ are SPMF's comments."""
    description: str = ""
    header: bytes = b""
    """The line that names the columns of a text table."""

    @property
    def is_text(self) -> bool:
        return self.format in ("text", "json")
