"""Applying results to transactions: recommendations, and the transactions behind an itemset."""

from typing import Any, NamedTuple

import numpy as np

from parfimi.job.context import Job
from parfimi.model.database import Block, Database
from parfimi.model.query import check_whole, label_tuple
from parfimi.model.ragged import Ragged
from parfimi.model.rules import Rules
from parfimi.native.threads import Threads
from parfimi.rules.advice import Advisor

_BASKETS = 1 << 13


class Recommendations(NamedTuple):
    """Basket i's are those from `offsets[i]` up to `offsets[i + 1]`, best first."""

    offsets: np.ndarray
    items: np.ndarray
    """Ids in the rules' vocabulary."""
    rules: np.ndarray
    """The position of the best rule that suggests each."""


class Recommender:
    """An index of rules, ranked by a measure; then by confidence, lift, count and fixed order."""

    def __init__(self, rules: Rules, by: str = "confidence") -> None:
        merits = -rules.measure(by) if by == "p_value" else rules.measure(by)
        keys = (rules.counts, rules.measure("lift"), rules.measure("confidence"), merits)
        worst_first = rules.order()[::-1]
        worst_first = worst_first[np.lexsort([key[worst_first] for key in keys])]
        self._vocabulary, self._advisor = (
            rules.catalog.vocabulary,
            Advisor(rules, worst_first[::-1]),
        )

    def recommend(
        self, database: Database, threads: Threads, top: int | None = None
    ) -> Recommendations:
        """For each transaction of this rank, the items that it lacks and a rule suggests."""
        check_whole(top, "--top")
        advisor = self._advisor
        codes = np.append(advisor.codes, np.uint32(len(advisor.codes)))  # Id -1 finds the last.
        codes = codes[self._vocabulary.find(database.vocabulary.labels.tolist())]

        def advise(thread: int, baskets: Ragged) -> Ragged:
            return advisor.offers(Ragged(codes[baskets.items], baskets.offsets), top)

        blocks = (Ragged(*block.widened()) for block in database.blocks)
        pieces = (piece for block in blocks for piece in block.pieces(_BASKETS))
        offers = Ragged.concatenate(threads.map(advise, pieces))
        items, rules = advisor.offered_items[offers.items], advisor.offering_rules[offers.items]
        return Recommendations(offers.offsets, items, rules)


def supporting(database: Database, labels: Any, job: Job) -> np.ndarray:
    """The positions, among this rank's transactions, of those that hold all the labels."""
    ids = database.vocabulary.find(label_tuple(labels))

    def holders(thread: int, block: Block) -> np.ndarray:
        items, offsets = block.widened()
        held = np.zeros((len(ids), len(block.lengths)), np.bool_)
        for rows, id_ in zip(held, ids.tolist(), strict=True):
            rows[np.searchsorted(offsets, np.flatnonzero(items == id_), "right") - 1] = True
        return np.logical_and.reduce(held)

    flags = job.threads.map(holders, database.blocks)
    return np.flatnonzero(np.concatenate([np.empty(0, np.bool_), *flags]))
