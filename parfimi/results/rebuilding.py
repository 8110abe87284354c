"""From the parsed files of a result back to its arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parfimi.model.database import MAX_TRANSACTIONS
from parfimi.model.errors import InputError
from parfimi.model.families import Catalog
from parfimi.model.itemsets import Itemsets
from parfimi.model.query import Query
from parfimi.model.ragged import Ragged
from parfimi.model.rules import RuleQuery, Rules
from parfimi.model.vocabulary import Vocabulary
from parfimi.readers.labels import Finder, in_order, object_array
from parfimi.results.convert import ascending
from parfimi.results.parsing import LISTS, Parsed
from parfimi.writers.columns import Table


@dataclass(frozen=True, eq=False)
class PrintedRules(Rules):
    """Rules from plain text, whose rounded measures do not give back the counts of the sides."""

    printed: Any = None

    def take(self, positions: np.ndarray) -> PrintedRules:
        printed = {name: values[positions] for name, values in self.printed.items()}
        return replace(super().take(positions), printed=printed)  # type: ignore[call-arg,return-value]

    def measure(self, name: str) -> np.ndarray:
        if name not in self.printed and len(self):
            raise InputError(f"plain text lacks the rules' {name}: write .parquet, .csv or .jsonl")
        return self.printed.get(name, np.empty(0))


def rebuild(files: list[Parsed]) -> Table:
    """Raises `ValueError` for what is not a result."""
    table = pa.concat_tables([file.table for file in files])
    names = [name for name in LISTS if name in table.column_names]
    if names not in (["items"], ["antecedent", "consequent"]) or "count" not in table.column_names:
        raise ValueError("it has not the columns of itemsets, nor those of rules")
    spelled = "support" not in table.column_names
    vocabulary, lists = _encode([table[name] for name in names], files[0], spelled)
    counts = _whole(table["count"].to_numpy(), "count")
    facts = _whole_answer(files) or {}
    transactions = 0 if spelled else _transactions(table, files[0])
    least = facts.get("min_count", int(counts.min()) if len(counts) else 1)
    catalog = Catalog(vocabulary, transactions, least)
    query = Query(**facts["query"]) if facts.get("query") else None
    if len(lists) == 1:
        return Itemsets(lists[0].items, lists[0].offsets, counts, catalog, query)
    confidence, lift = (table[name].to_numpy() for name in ("confidence", "lift"))
    if spelled:
        unknown, printed = np.zeros_like(counts), {"confidence": confidence, "lift": lift}
        return PrintedRules(lists[0], lists[1], counts, unknown, unknown, catalog, printed=printed)
    left = _whole(counts / confidence, "confidence")
    right = _whole(confidence * transactions / lift, "lift")
    rule_query = RuleQuery(**facts["rule_query"]) if facts.get("rule_query") else None
    return Rules(lists[0], lists[1], counts, left, right, catalog, query, rule_query)


def _whole_answer(files: list[Parsed]) -> dict[str, Any] | None:
    """The stored facts, unless parts or rows have been dropped since they were written."""
    intact = (
        file.facts and file.facts["parts"] == len(files) and file.facts["rows"] == len(file.table)
        for file in files
    )
    return files[0].facts if all(intact) else None


def _transactions(table: pa.Table, first: Parsed) -> int:
    totals = _whole(table["count"].to_numpy() / table["support"].to_numpy(), "support")
    if not len(totals):
        return first.facts["transactions"] if first.facts else 0
    if totals.min() != totals.max():
        raise ValueError("its rows come from different numbers of transactions")
    return int(totals[0])


def _whole(counts: np.ndarray, column: str) -> np.ndarray:
    rounded = np.rint(counts)
    sound = (rounded >= 1) & (rounded <= MAX_TRANSACTIONS) & (abs(counts - rounded) < 1e-3)
    if not sound.all():
        raise ValueError(f"the {column} in row {np.argmin(sound) + 1} is missing or was altered")
    return rounded.astype(np.uint32)


def _encode(columns: list[Any], file: Parsed, spelled: bool) -> tuple[Vocabulary, list[Ragged]]:
    flat = [pc.list_flatten(column) for column in columns]
    values = pc.unique(pa.concat_arrays([pc.unique(items) for items in flat]))
    if values.null_count:
        raise ValueError("an item is missing")
    labels = object_array([file.label(value) for value in values.to_pylist()])
    vocabulary = in_order(set(labels), spelled)
    ids = Finder(vocabulary, spelled).ids(labels)
    lengths = (pc.list_value_length(column).fill_null(0).to_numpy() for column in columns)
    coded = (ids[pc.index_in(items, values).to_numpy()] for items in flat)
    return Vocabulary(vocabulary), list(map(ascending, coded, lengths, strict=True))
