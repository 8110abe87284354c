"""Random draws inside kernels."""

from typing import NamedTuple

import numpy as np

from parfimi.native.bits import GOLDEN
from parfimi.native.jit import inline

CERTAIN = 2**32
"""Chances are whole numbers out of this."""


class AliasTable(NamedTuple):
    """Walker's table: any discrete distribution for the price of one random word."""

    keep: np.ndarray
    alias: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> AliasTable:
        heights = (weights * len(weights) / weights.sum()).tolist()
        alias = list(range(len(heights)))
        low = [column for column in alias if heights[column] < 1]
        high = [column for column in alias if heights[column] >= 1]
        while low and high:
            filled = low.pop()
            alias[filled] = high[-1]
            heights[high[-1]] -= 1 - heights[filled]
            if heights[high[-1]] < 1:
                low.append(high.pop())
        return cls(chances(np.array(heights)), np.array(alias, np.int64))


def chances(probabilities: np.ndarray) -> np.ndarray:
    return (probabilities * CERTAIN).astype(np.int64)


@inline
def _random_word(state: np.ndarray) -> np.uint64:
    """SplitMix64."""
    state[0] += GOLDEN
    word = state[0]
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def random_below(state: np.ndarray, bound: int) -> np.int64:
    """For a bound of at most `CERTAIN`."""
    return np.int64((_random_word(state) >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))


@inline
def pick(state: np.ndarray, table: AliasTable) -> np.int64:
    column = random_below(state, len(table.keep))
    alias = table.alias[column]
    return column if random_below(state, CERTAIN) < table.keep[column] else alias
