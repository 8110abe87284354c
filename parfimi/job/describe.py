"""How the input was read, its shape, its commonest items and its first baskets."""

import json
from itertools import pairwise
from typing import Any

import numpy as np

from parfimi.job.context import Job
from parfimi.model.database import Block, Database
from parfimi.native.jit import kernel

_COMMONEST, _FIRST, _ITEMS_SHOWN = 10, 5, 12


def describe_database(database: Database, job: Job) -> str:
    """The same text on every rank. Collective."""
    with job.step("describe"):
        supports, sizes = _measure(database, job)
        own = _first_baskets(database)
        baskets = [basket for part in job.team.allgather(own) for basket in part][:_FIRST]
    rows, items, total = database.transactions, np.count_nonzero(supports), int(supports.sum())
    lines = [database.description, "", f"transactions  {rows:,}", f"items         {items:,}"]
    if total:
        lengths = np.flatnonzero(sizes)
        median = np.searchsorted(np.cumsum(sizes), rows / 2)
        lines += [
            f"occurrences   {total:,}",
            f"length        mean {total / rows:.2f}, median {median}, "
            f"from {lengths[0]:,} to {lengths[-1]:,}",
            f"density       {100 * total / (rows * int(items)):.3g}%",
            "",
            "commonest items",
        ]
        for id_ in np.argsort(-supports, kind="stable")[: min(_COMMONEST, int(items))]:
            label = _show(database.vocabulary.labels[id_])
            lines.append(f"  {supports[id_]:>13,}  {supports[id_] / rows:>7.2%}  {label}")
        lines += ["", "first baskets", *(f"  {basket}" for basket in baskets)]
    return "\n".join(lines)


def _measure(database: Database, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The support of each item, and the number of transactions of each length."""
    size = len(database.vocabulary)
    supports, sizes = np.zeros(size, np.int64), np.zeros(size + 1, np.int64)
    last_seen, row = np.full(size, -1, np.int64), 0
    for block in database.blocks:
        _tally(*block.widened(), row, last_seen, supports, sizes)
        row += len(block.lengths)
    return job.team.sum(supports), job.team.sum(sizes)


@kernel
def _tally(
    items: np.ndarray,
    offsets: np.ndarray,
    first_row: int,
    last_seen: np.ndarray,
    supports: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for row in range(len(offsets) - 1):
        distinct = 0
        for at in range(offsets[row], offsets[row + 1]):
            new = last_seen[items[at]] != first_row + row
            last_seen[items[at]] = first_row + row
            supports[items[at]] += new
            distinct += new
        sizes[distinct] += 1


def _first_baskets(database: Database) -> list[str]:
    baskets = []
    for block in database.blocks[:_FIRST]:
        items, offsets = Block(block.items, block.lengths[:_FIRST]).widened()
        for start, end in pairwise(offsets):
            ids = list(dict.fromkeys(items[start:end].tolist()))
            shown = ", ".join(map(_show, database.vocabulary.labels[ids[:_ITEMS_SHOWN]]))
            more = f" and {len(ids) - _ITEMS_SHOWN:,} more" if len(ids) > _ITEMS_SHOWN else ""
            baskets.append(shown + more or "(empty)")
    return baskets[:_FIRST]


def _show(label: Any) -> str:
    """Quoted where it could be taken for two labels, or would steer the terminal."""
    text = str(label)
    if not text.isprintable():
        return json.dumps(text)
    return json.dumps(text, ensure_ascii=False) if {*',"'} & {*text} else text
