"""The first scan and the conversion: count items, give the frequent ones codes, and fill pages."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parfimi.apriori.convert import Recoding, rows_with
from parfimi.apriori.direct import count_items
from parfimi.apriori.pages import Sheaf
from parfimi.job.context import Job
from parfimi.job.count_tables import Passes
from parfimi.model.database import Block, Database
from parfimi.model.query import Query


@dataclass
class Recoded:
    """This rank's rows in codes. All else is the same on every rank."""

    min_count: int
    ids: np.ndarray
    """The database's id for each code. Codes go by descending support, then by ascending id."""
    supports: np.ndarray
    """By code, before any trimming."""
    transactions: int
    """Those that hold every included item, empty ones too. For generators, all of them."""
    included: np.ndarray
    """The database's ids of the items that every itemset must hold."""
    highest_support: int
    """Among the items that could have had a code, frequent or not."""
    sheaves: list[Sheaf]

    def blocks(self) -> Iterator[Block]:
        """Rows are not empty, and their codes ascend."""
        return (Block(sheaf.items, sheaf.lengths) for sheaf in self.sheaves if len(sheaf.items))

    def release(self) -> None:
        self.sheaves = []


def recode(database: Database, query: Query, job: Job) -> Recoded:
    """Collective. It takes the blocks out of a disposable database, and frees each in turn."""
    with job.step("recode"):
        passes, items = Passes(job), len(database.vocabulary)
        included, excluded = (_find(database, labels) for labels in (query.include, query.exclude))
        blocks, transactions = _select_rows(database, included, query, passes)
        ids, supports = _count_items(blocks, items, passes)
        dropped = excluded if query.target == "generators" else np.append(excluded, included)
        if len(dropped):
            supports[np.isin(ids, dropped)] = 0
        min_count = _threshold(query, database.transactions, supports)
        frequent = np.flatnonzero(supports >= min_count)
        frequent = frequent[np.argsort(-supports[frequent], kind="stable")]
        return Recoded(
            min_count,
            ids[frequent],
            supports[frequent],
            transactions,
            included[included >= 0],
            int(supports.max(initial=0)),
            _convert(blocks, Recoding(ids[frequent], items), passes),
        )


def _find(database: Database, labels: tuple[object, ...]) -> np.ndarray:
    return np.unique(database.vocabulary.find(labels)) if labels else np.empty(0, np.int64)


def _select_rows(
    database: Database, included: np.ndarray, query: Query, passes: Passes
) -> tuple[list[Block], int]:
    """The blocks to mine, and the number of their rows over all ranks."""
    blocks = list(database.blocks)
    if database.disposable:
        database.blocks.clear()
    if -1 in included:
        return [], 0
    if not len(included) or query.target == "generators":
        return blocks, database.transactions

    def select(thread: int, index: int) -> None:
        blocks[index] = rows_with(blocks[index], included)

    passes.each(select, range(len(blocks)))
    return blocks, sum(passes.job.team.allgather(sum(len(block.lengths) for block in blocks)))


def _count_items(blocks: list[Block], items: int, passes: Passes) -> tuple[np.ndarray, np.ndarray]:
    """The ids that occur, and their supports."""
    seen: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(items, np.uint8))
    ids, supports = passes.count(
        blocks, lambda rows, tally: count_items(rows, tally, seen[tally.worker]), items, 1
    )
    return ids, supports.astype(np.int64)


def _threshold(query: Query, transactions: int, supports: np.ndarray) -> int:
    min_count = query.threshold(transactions)
    items_rank = query.target == "frequent" and query.min_length == 1 and not query.include
    if items_rank and query.top_k and query.top_k <= len(supports):
        return max(min_count, int(np.partition(supports, -query.top_k)[-query.top_k]))
    return min_count


def _convert(blocks: list[Block], recoding: Recoding, passes: Passes) -> list[Sheaf]:
    """Empties `blocks` as it goes, so the input is never held whole beside its pages."""
    waiting = dict(enumerate(blocks if recoding.codes else []))
    blocks.clear()
    return passes.each(
        lambda thread, index: recoding.convert(waiting.pop(index), passes.arenas[thread]),
        list(waiting),
    )
