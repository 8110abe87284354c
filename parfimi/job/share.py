"""A rank's share of the trimmed database, as the four phases see it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parfimi.balance.needs import Needs
from parfimi.eclat.costs import Prices
from parfimi.eclat.root import Root, dense_root, is_dense, sparse_root, to_bitmaps
from parfimi.eclat.task import Task
from parfimi.eclat.weighted import WeightedBlock, merge_equal_rows
from parfimi.model.database import Block
from parfimi.native.threads import Threads

_SPARSE_CELL_BYTES = 12
"""A cell, its occurrence, and its narrow form as sent and as received."""


def scan_costs(supports: np.ndarray, transactions: int) -> np.ndarray:
    """Per code, the cycles that its class takes at least: to count its rows' commoner items."""
    return 8 * supports * (np.cumsum(supports) / max(transactions, 1) + 2)


@dataclass
class Share:
    """All but `blocks` is the same on every rank."""

    blocks: list[WeightedBlock]
    supports: np.ndarray
    """By code."""
    transactions: int
    is_dense: bool
    """Whether rows travel, and are mined, as bitmaps."""
    whole_rows: bool

    @classmethod
    def of(
        cls,
        blocks: Iterable[Block],
        counts: tuple[np.ndarray, int, int],
        target: str,
        threads: Threads,
    ) -> Share:
        """`counts` are the items' supports, the number of transactions and the threshold."""
        dense = is_dense(*counts, Prices.of_this_cpu())
        whole_rows = target in ("closed", "maximal")
        return cls(merge_equal_rows(blocks, threads), *counts[:2], dense, whole_rows)

    def needs(self, takers: Sequence[Sequence[Task]]) -> Needs:
        return Needs(takers, len(self.supports), self.whole_rows)

    def encode(self, block: WeightedBlock) -> Any:
        return to_bitmaps(block, len(self.supports)) if self.is_dense else block

    def root(self, parts: list[Any], threads: Threads) -> Root:
        """From encoded blocks."""
        if self.is_dense:
            return dense_root(parts, self.supports)
        return sparse_root(parts, self.supports, threads)

    def whole_root(self, threads: Threads) -> Root:
        return self.root(threads.map(lambda _, block: self.encode(block), self.blocks), threads)

    def size(self) -> np.ndarray:
        """This rank's stored rows and cells."""
        rows = sum(len(block.weights) for block in self.blocks)
        return np.array([rows, sum(len(block.block.items) for block in self.blocks)], np.int64)

    def root_bytes(self, rows: Any, cells: Any) -> Any:
        """The memory that it takes to receive so much and to mine it."""
        if self.is_dense:
            return rows * len(self.supports) // 4
        return (cells + rows) * _SPARSE_CELL_BYTES
