"""The potentially frequent itemsets from which transactions are put together."""

import random
from typing import NamedTuple

import numpy as np

from parfimi.synthetic.shape import Shape

CORRELATION = 0.5
"""The mean fraction of a pattern's items that come from the pattern before it."""
CONFIDENCE_MEAN, CONFIDENCE_VARIANCE = 0.75, 0.1
"""One less the corruption level: the defaults of IBM's program, which made the published sets."""


class Patterns(NamedTuple):
    items: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    """The chance that a pattern is the next one picked."""
    confidences: np.ndarray
    """A picked pattern loses one item after another until a uniform draw falls below this."""

    def expected_supports(self, items: int) -> np.ndarray:
        """In proportion to how often each item is picked."""
        lengths = np.diff(self.offsets)
        odds = (1 - self.confidences) / np.maximum(self.confidences, 1e-9)
        lost = np.minimum(lengths, odds * (1 - (1 - self.confidences) ** lengths))
        return np.bincount(
            self.items, np.repeat(self.weights * (1 - lost / lengths), lengths), items
        )


def draw_patterns(shape: Shape, rng: np.random.Generator) -> Patterns:
    lengths = 1 + rng.poisson(shape.pattern_length - 1, shape.patterns)
    offsets = np.concatenate(([0], np.cumsum(lengths)))
    popularity = rng.exponential(size=shape.items)
    items = rng.choice(shape.items, offsets[-1], p=popularity / popularity.sum())
    _correlate(items, offsets, rng)
    weights = rng.exponential(size=shape.patterns)
    confidences = rng.normal(CONFIDENCE_MEAN, CONFIDENCE_VARIANCE**0.5, shape.patterns)
    # Above zero, so that even a lone pattern gives items.
    return Patterns(items, offsets, weights / weights.sum(), confidences.clip(0.01, 1))


def _correlate(items: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> None:
    """Begin each pattern with an exponentially distributed fraction taken from the one before."""
    lengths = np.diff(offsets)
    wanted = np.rint(lengths[1:] * rng.exponential(CORRELATION, len(lengths) - 1)).astype(np.int64)
    shared = np.minimum(wanted, np.minimum(lengths[1:], lengths[:-1]))
    sample = random.Random(int(rng.integers(2**63))).sample
    starts = offsets.tolist()
    for before, start, count in zip(starts, starts[1:], shared.tolist(), strict=False):
        items[start : start + count] = items[sample(range(before, start), count)]
