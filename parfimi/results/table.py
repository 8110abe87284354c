"""What itemsets and rules have in common for their users."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, overload

import numpy as np
lazy import pandas
lazy import pyarrow

from parfimi.cluster.launch import open_team
from parfimi.job.context import Job
from parfimi.job.output import Output
from parfimi.model.database import Database
from parfimi.model.errors import InputError
from parfimi.model.options import given
from parfimi.model.query import check_choice, label_tuple
from parfimi.model.ragged import Ragged
from parfimi.model.tuning import Tuning
from parfimi.results.convert import arrow_lists, html_table, label_collections, text_table
from parfimi.writers import columns
from parfimi.writers.columns import Table
from parfimi.writers.formats import Format
from parfimi.writers.spelling import STYLES

_SHOWN = 10
_NONE = np.empty(0, np.int64)


class ResultTable[Rows: Table, Row]:
    """Backed by arrays. With a communicator it holds one rank's share, and `write`, `gather`,
    `rules` and `recommend` are called by all ranks together."""

    _noun: ClassVar[str]
    _row_columns: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        arrays: Rows,
        comm: Any = None,
        tuning: Tuning | None = None,
        inputs: Any = (),
        database: Database | None = None,
    ) -> None:
        """`inputs` are the paths that `write` must spare, and `database` is what was mined."""
        self.arrays, self.comm, self._database = arrays, comm, database
        self._tuning = replace(tuning or Tuning(), checkpoint=None, max_results=None)
        self._inputs = [Path(path).absolute() for path in inputs]

    @property
    def transactions(self) -> int | None:
        """How many were mined. Unknown for a result loaded from plain text."""
        return self.arrays.catalog.transactions or (None if len(self) else 0)

    @property
    def columns(self) -> list[str]:
        known = self.transactions is not None
        measures = columns.measure_names if known else columns.brief_measure_names
        return [*self._lists, "count", *measures(self.arrays)]

    def __len__(self) -> int:
        return len(self.arrays)

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self), 1 << 14):
            rows = self[start : start + (1 << 14)]
            known = (rows[name] if name in rows.columns else None for name in self._row_columns)
            lists = ([None] * len(rows) if cells is None else cells.tolist() for cells in known)
            yield from self._make_rows(zip(*lists, strict=True))

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray | list[int] | list[bool]) -> Self: ...

    def __getitem__(self, key: Any) -> Any:
        """A row by its position, a column by its name, or rows by a slice, mask or positions."""
        if isinstance(key, str):
            return self._column(key)
        if isinstance(key, Integral):
            position = range(len(self))[key]
            return next(iter(self[position : position + 1]))
        if isinstance(key, slice):
            positions = np.arange(*key.indices(len(self)))
        else:
            positions = _positions(np.asarray(key) if len(key) else _NONE, len(self))
        return self._with(replace(self.arrays.take(positions), query=None))

    def head(self, rows: int = _SHOWN) -> Self:
        return self[:rows]

    def filter(self, *, include: Any = (), exclude: Any = (), **limits: float) -> Self:
        """The rows that hold all of `include` and none of `exclude`, within limits such as
        `min_count=5` or `max_length=3`: there is a pair for each column of numbers."""
        kept = self._holding(list(self._lists.values()), include, exclude)
        for option, limit in limits.items():
            side, _, name = option.partition("_")
            if side not in ("min", "max") or name in self._lists:
                raise InputError(f"{option}= is not a limit such as min_count= or max_length=")
            kept &= self[name] >= limit if side == "min" else self[name] <= limit
        return self[kept]

    def sort(self, by: str | list[str] = "count", descending: bool = True) -> Self:
        """By one or more columns of numbers. Rows that tie stay in their order."""
        numbers = (*self.columns[len(self._lists) :], "length")
        for name in label_tuple(by):
            check_choice(name, "by", numbers)
        keys = [-self[name] if descending else self[name] for name in label_tuple(by)]
        return self._with(self.arrays.take(np.lexsort(keys[::-1])))

    def to_pandas(self) -> pandas.DataFrame:
        """Each list of items is a tuple of labels."""
        return pandas.DataFrame({name: self[name] for name in self.columns}, copy=False)

    def to_arrow(self) -> pyarrow.Table:
        labels = self.arrays.catalog.vocabulary.labels
        lists = {name: arrow_lists(sets, labels) for name, sets in self._lists.items()}
        return pyarrow.table(lists | {name: self[name] for name in self.columns[len(lists) :]})

    def write(self, path: str | PathLike[str], sort: bool = False) -> None:
        """The format follows the extension. Rows keep their order, rank after rank, unless `sort`
        asks for the fixed order."""
        with self._job({}) as job, Output(path, job, self._inputs, sort) as output:
            as_it_came = self._noun == "itemsets" and Format.of(str(path)).kind == "text"
            if self.transactions is None and not as_it_came:
                raise InputError(f"cannot write {path}: plain text lacks the transaction count")
            output.begin_like(self.arrays.take(_NONE))
            output.write([self.arrays])

    def gather(self, root: int | None = None) -> Self:
        """All ranks' shares in the fixed order: on every rank, or on `root` and empty elsewhere."""
        if self.comm is None:
            return self
        own, empty = columns.to_arrays(self.arrays), self.arrays.take(_NONE)
        with open_team(self.comm) as team:
            if root not in (None, *range(team.size)):
                raise InputError(f"root must be a rank from 0 to {team.size - 1}, not {root!r}")
            shares = team.allgather(own) if root is None else team.gather(own, root)
            parts = [columns.from_arrays(empty, share) for share in shares]
            whole = columns.in_fixed_order(columns.concatenate(parts or [self[:0].arrays]))
        return type(self)(whole, None, self._tuning, self._inputs)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return text_table(*self._preview())

    def _repr_html_(self) -> str:
        return html_table(*self._preview())

    def _preview(self) -> tuple[str, list[str], list[list[str]]]:
        names = [name for name in self.columns if name in (*self._row_columns, "support")]
        ends = [*range(_SHOWN // 2), *range(len(self) - _SHOWN // 2, len(self))]
        shown = self[ends] if len(self) > _SHOWN else self
        cells = zip(*(shown[name].tolist() for name in names), strict=True)
        rows = [list(map(_display, row)) for row in cells]
        if len(self) > _SHOWN:
            rows.insert(_SHOWN // 2, ["..."] * len(names))
        share = "" if self.comm is None else f" on rank {self.comm.rank}"
        source = f" from {self.transactions:,} transactions" if self.transactions else ""
        return f"{len(self):,} {self._noun}{share}{source}", names, rows

    @property
    def _lists(self) -> dict[str, Ragged]:
        return columns.list_columns(self.arrays)

    def _column(self, name: str) -> np.ndarray:
        check_choice(name, "the column", (*self.columns, "length"))
        if name in self._lists:
            return label_collections(self._lists[name], self.arrays.catalog.vocabulary.labels)
        if name == "length":
            return np.sum([sets.lengths for sets in self._lists.values()], axis=0)
        return self.arrays.counts.astype(np.int64) if name == "count" else self.arrays.measure(name)

    def _holding(self, lists: list[Ragged], include: Any, exclude: Any = ()) -> np.ndarray:
        """Flags for the rows whose lists together hold all of `include` and none of `exclude`."""
        vocabulary, kept = self.arrays.catalog.vocabulary, np.ones(len(self), bool)
        for labels, wanted in ((label_tuple(include), True), (label_tuple(exclude), False)):
            if labels:
                ids = np.unique(vocabulary.find(labels))
                flags = np.isin(np.arange(len(vocabulary)), ids)
                kept &= sum(sets.tally(flags) for sets in lists) == len(ids) * wanted
        return kept

    def _make_rows(self, cells: Iterator[tuple]) -> Iterator[Row]:
        return cells  # type: ignore[return-value]

    def _with(self, arrays: Any) -> Self:
        changed = copy.copy(self)
        changed.arrays = arrays
        return changed

    @contextmanager
    def _job(self, options: Any) -> Iterator[Job]:
        with open_team(self.comm) as team:
            yield Job(replace(self._tuning, **given(Tuning, options)), team)


def _positions(key: np.ndarray, rows: int) -> np.ndarray:
    if key.dtype.kind in "iu" and key.ndim == 1 and ((key >= 0) & (key < rows)).all():
        return key  # A few rows of many then take no time.
    return np.arange(rows)[key]


def _display(cell: Any) -> str:
    if isinstance(cell, tuple):
        return " ".join(map(STYLES["text"].spell, cell))
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
