"""The `recommend` command: a line of items per basket, or a table with the rule behind each."""

import csv
import io
import json
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
lazy import pyarrow
lazy import pyarrow.parquet

from parfimi.job.context import Job
from parfimi.job.output_place import whole_file
from parfimi.job.recommend import Recommendations, Recommender
from parfimi.job.session import database_of
from parfimi.model.ragged import Ragged
from parfimi.results import Rules, load
from parfimi.results.convert import arrow_lists, label_collections
from parfimi.writers.formats import Format
from parfimi.writers.spelling import STYLES

_RULE_COLUMNS = ["antecedent", "consequent", "count", "confidence", "lift"]
_COLUMNS = ["basket", "rank", "item", *_RULE_COLUMNS]
_ROWS = 1 << 16


def recommend(options: dict[str, Any], job: Job) -> None:
    path = options.get("output")
    stored, rules = Format.of(path or ""), load(options["rules"], "rules")
    recommender = Recommender(rules.arrays, options.get("by", "confidence"))
    database = database_of(options["inputs"], options, job)
    job.progress.note(database.description)
    with job.step("recommend"), whole_file(path, [options["rules"], *options["inputs"]]) as file:
        found = recommender.recommend(database, job.threads, options.get("top"))

        def write(text: str) -> None:
            file.write(stored.compress(text.encode(errors="backslashreplace")))

        if stored.kind == "parquet":
            _write_parquet(found, rules, file)
        elif stored.kind == "text":
            _write_lines(found, rules, write)
        else:
            _write_rows(found, rules, stored.kind, write)


def _spelled(rules: Rules, style: str) -> np.ndarray:
    labels = rules.arrays.catalog.vocabulary.labels.tolist()
    return np.array([STYLES[style].spell(label) for label in labels], object)


def _positions(found: Recommendations) -> tuple[np.ndarray, np.ndarray]:
    """Each recommendation's basket and rank, both counted from 1."""
    lengths = np.diff(found.offsets)
    baskets = np.repeat(np.arange(len(lengths)), lengths)
    return baskets + 1, np.arange(len(baskets)) - found.offsets[baskets] + 1


def _write_lines(found: Recommendations, rules: Rules, write: Callable[[str], None]) -> None:
    words = _spelled(rules, "text")
    for baskets in Ragged(found.items, found.offsets).pieces(_ROWS):
        write("".join(line + "\n" for line in label_collections(baskets, words, " ".join)))


def _write_rows(
    found: Recommendations, rules: Rules, kind: str, write: Callable[[str], None]
) -> None:
    """Every cell is JSON, in CSV too: a spreadsheet takes no label for a formula."""
    used, behind = np.unique(found.rules, return_inverse=True)
    items, table = _spelled(rules, "jsonl"), rules[used].to_arrow()
    spell = json.JSONEncoder(ensure_ascii=False).encode
    cells = [np.array([*map(spell, table[name].to_pylist())], object) for name in _RULE_COLUMNS]
    baskets, ranks = _positions(found)
    line = "{" + ",".join(f'"{name}":%s' for name in _COLUMNS) + "}\n"
    write(",".join(_COLUMNS) + "\n" if kind == "csv" else "")
    for start in range(0, len(baskets), _ROWS):
        piece, text = slice(start, start + _ROWS), io.StringIO()
        own = (baskets[piece], ranks[piece], items[found.items[piece]])
        columns = (*own, *(column[behind[piece]] for column in cells))
        rows = zip(*(column.tolist() for column in columns), strict=True)
        if kind == "csv":
            csv.writer(text, lineterminator="\n").writerows(rows)
        else:
            text.writelines(line % row for row in rows)
        write(text.getvalue())


def _write_parquet(found: Recommendations, rules: Rules, file: BinaryIO) -> None:
    used, behind = np.unique(found.rules, return_inverse=True)
    labels = rules.arrays.catalog.vocabulary.labels
    items = arrow_lists(Ragged(found.items, np.array([0, len(found.items)])), labels)
    explained = rules[used].to_arrow().select(_RULE_COLUMNS).take(behind)
    columns = [*_positions(found), items.combine_chunks().flatten(), *explained.columns]
    pyarrow.parquet.write_table(pyarrow.table(columns, names=_COLUMNS), file)
