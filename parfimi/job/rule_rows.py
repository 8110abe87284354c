"""The counts of subsets that no rank mined: from the transactions, or from closed supersets."""

from collections.abc import Callable

import numpy as np

from parfimi.job.context import Job
from parfimi.job.supports import MEMORY_PARTS, fits_everywhere
from parfimi.model.database import Database
from parfimi.model.errors import InputError
from parfimi.model.itemsets import Itemsets
from parfimi.model.query import Query
from parfimi.model.ragged import Ragged
from parfimi.rules.vertical import count_rows, first_rows, transpose

_PIECE = 2048
_SAMPLE = 64


class Recounter:
    """Calling it is collective. It indexes its rows when they are first needed, if ever."""

    def __init__(self, itemsets: Itemsets, database: Database | None, job: Job) -> None:
        self._itemsets, self._database, self._job = itemsets, database, job
        self._count: Callable[[Ragged], np.ndarray] | None = None
        self._has_all_rows = False

    def __call__(self, sets: Ragged) -> np.ndarray:
        if not any(self._job.team.allgather(len(sets))):
            return np.empty(0, np.uint32)
        if self._count is None:
            self.index()
        counts = self._count_everywhere(sets) if self._count else np.zeros(len(sets), np.uint32)
        if not counts.all():
            self._refuse(sets.take(np.flatnonzero(counts == 0)[:1]))
        return counts

    def index(self) -> None:
        if self._database is not None:
            self._index_transactions(self._database)
            self._check_transactions(self._database)
        elif _determines_subsets(self._itemsets.query):
            self._index_closed_sets()

    def _index_transactions(self, database: Database) -> None:
        blocks = self._share(database.blocks, sum(block.items.nbytes for block in database.blocks))
        vocabulary = self._itemsets.catalog.vocabulary
        ids = database.vocabulary.find(vocabulary.labels.tolist())
        codes = np.full(len(database.vocabulary), -1)
        codes[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
        vertical = transpose(
            lambda: (Ragged(*block.widened()) for block in blocks),
            codes,
            len(vocabulary),
            self._job.memory // MEMORY_PARTS,
        )
        self._count = lambda sets: count_rows(vertical, sets)

    def _index_closed_sets(self) -> None:
        """A set's count is the largest among its closed supersets, so those come first."""
        own = self._itemsets.sets
        sets, columns = zip(*self._share([(own, self._itemsets.counts)], own.nbytes), strict=True)
        counts, items = np.concatenate(columns), len(self._itemsets.catalog.vocabulary)
        order = np.argsort(counts)[::-1]
        rows, counts = Ragged.concatenate(sets).take(order), np.insert(counts[order], 0, 0)
        spare_bytes = self._job.memory // MEMORY_PARTS
        vertical = transpose(lambda: [rows], np.arange(items), items, spare_bytes)
        self._count = lambda sets: counts[first_rows(vertical, sets)]

    def _share(self, own: list, own_bytes: int) -> list:
        """All ranks' lists joined, if there is room for them and their index; else this rank's."""
        self._has_all_rows = fits_everywhere(2 * own_bytes, self._job)
        shares = self._job.team.allgather(own) if self._has_all_rows else [own]
        return [entry for share in shares for entry in share]

    def _count_everywhere(self, sets: Ragged) -> np.ndarray:
        if self._has_all_rows:
            return self._count_here(sets)
        team = self._job.team
        answers = team.alltoall([self._count_here(asked) for asked in team.allgather(sets)])
        return (np.maximum if self._database is None else np.add).reduce(answers, dtype=np.uint32)

    def _count_here(self, sets: Ragged) -> np.ndarray:
        count = self._count
        assert count
        counts = self._job.threads.map(lambda _, piece: count(piece), sets.pieces(_PIECE))
        return np.concatenate([np.empty(0, np.uint32), *counts])

    def _check_transactions(self, database: Database) -> None:
        """Other data than the itemsets were mined from would give wrong rules without a sign."""
        itemsets = self._itemsets
        sample = np.arange(0, len(itemsets), len(itemsets) // _SAMPLE + 1)
        counts = self._count_everywhere(itemsets.sets.take(sample))
        if database.transactions != itemsets.catalog.transactions:
            raise InputError(
                f"the data has {database.transactions} transactions, but the itemsets were mined "
                f"from {itemsets.catalog.transactions}"
            )
        if not np.array_equal(counts, itemsets.counts[sample]):
            raise InputError("the itemsets have other counts in this data: they are not from it")

    def _refuse(self, subset: Ragged) -> None:
        labels = self._itemsets.catalog.vocabulary.labels[subset.items].tolist()
        if self._database is not None:
            raise InputError(f"no transaction holds {labels}: the itemsets are not from this data")
        raise InputError(
            f"rules need the count of {labels}, which is not among the itemsets: "
            "supply the transactions with data=..."
        )


def _determines_subsets(query: Query | None) -> bool:
    """Whether the itemsets are all the closed ones down to some count."""
    if query is None or query.target != "closed":
        return False
    return query.min_length == 1 and query.max_length is None and not query.include
