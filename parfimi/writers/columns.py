"""Itemsets and rules alike, as named columns: lists of items, then a count, then measures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from parfimi.model.itemsets import Itemsets
from parfimi.model.measures import MEASURES
from parfimi.model.ragged import Ragged
from parfimi.model.rules import Rules

Table = Itemsets | Rules


def list_columns(table: Table) -> dict[str, Ragged]:
    if isinstance(table, Itemsets):
        return {"items": table.sets}
    return {"antecedent": table.antecedents, "consequent": table.consequents}


def measure_names(table: Table) -> tuple[str, ...]:
    return ("support",) if isinstance(table, Itemsets) else tuple(MEASURES)


def brief_measure_names(table: Table) -> tuple[str, ...]:
    """Those that plain text shows."""
    return () if isinstance(table, Itemsets) else ("confidence", "lift")


def to_arrays(table: Table) -> list[np.ndarray]:
    lists = [array for sets in list_columns(table).values() for array in (sets.items, sets.offsets)]
    return lists + list(_count_columns(table).values())


def from_arrays[Rows: Table](like: Rows, arrays: Sequence[np.ndarray]) -> Rows:
    names = list(_count_columns(like))
    fields: dict[str, Any] = dict(zip(names, arrays[-len(names) :], strict=True))
    if isinstance(like, Itemsets):
        fields.update(items=arrays[0], offsets=arrays[1])
    else:
        fields.update(antecedents=Ragged(*arrays[:2]), consequents=Ragged(*arrays[2:4]))
    return replace(like, **fields)


def between[Rows: Table](table: Rows, start: int, stop: int) -> Rows:
    """These rows, without copying their items."""
    lists = [sets.between(start, stop) for sets in list_columns(table).values()]
    arrays = [array for sets in lists for array in (sets.items, sets.offsets)]
    return from_arrays(table, arrays + [c[start:stop] for c in _count_columns(table).values()])


def slices[Rows: Table](table: Rows, rows: int) -> list[Rows]:
    if 0 < len(table) <= rows:
        return [table]
    return [between(table, start, start + rows) for start in range(0, len(table), rows)]


def concatenate[Rows: Table](parts: Sequence[Rows]) -> Rows:
    return parts[0].concatenate(parts)  # type: ignore[return-value,arg-type]


def in_fixed_order[Rows: Table](table: Rows) -> Rows:
    return table.take(table.order())  # type: ignore[return-value]


def _count_columns(table: Table) -> dict[str, np.ndarray]:
    sides = () if isinstance(table, Itemsets) else ("antecedent_counts", "consequent_counts")
    return {name: getattr(table, name) for name in ("counts", *sides)}
