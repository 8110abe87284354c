"""Transactions in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parfimi.model.vocabulary import Vocabulary

MAX_TRANSACTIONS = 2**32 - 1
"""Supports are 32 bits wide."""


def narrowest(largest: int | np.integer) -> np.dtype:
    """The smallest unsigned type that holds `largest`."""
    return np.min_scalar_type(int(largest))


class Block(NamedTuple):
    """A run of transactions, small enough to work on in cache: up to about a million items.

    Both arrays have the narrowest unsigned type that fits. Kernels take the `widened` form, so
    that each has one signature.
    """

    items: np.ndarray
    lengths: np.ndarray

    @classmethod
    def concatenate(cls, blocks: Sequence[Block]) -> Block:
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    def widened(self) -> tuple[np.ndarray, np.ndarray]:
        """Items as uint32, and the int64 offsets at which transactions start and the last ends."""
        offsets = np.zeros(len(self.lengths) + 1, np.int64)
        np.cumsum(self.lengths, dtype=np.int64, out=offsets[1:])
        return self.items.astype(np.uint32, copy=False), offsets


@dataclass
class Database:
    """One rank's share of the transactions, as read: items in any order, and perhaps repeated."""

    blocks: list[Block]
    vocabulary: Vocabulary
    """The same on every rank."""
    transactions: int
    """Over all ranks, the empty ones included."""
    description: str = ""
    """One line on how the input was read."""
    disposable: bool = False
    """Whether a job may free each block once it has converted it."""
