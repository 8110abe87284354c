"""A synthetic data set as a stream of text."""

from collections.abc import Iterator

import numpy as np

from parfimi.model.database import Database
from parfimi.model.errors import InputError
from parfimi.native.threads import Threads
from parfimi.synthetic.baskets import Basket, Blend, Model, Rows, blend_rows, fill_rows, spell_rows
from parfimi.synthetic.chance import AliasTable, chances
from parfimi.synthetic.patterns import draw_patterns
from parfimi.synthetic.shape import LARGEST, Shape

CHUNK_ITEMS = 1 << 19
"""Each chunk has a random stream of its own, so the bytes do not depend on the threads."""
MAX_EXCHANGED = 25


class Quest:
    """With a `real` database, blended as in section 4.1 of the pcApriori paper."""

    def __init__(self, shape: Shape, seed: int = 0, real: Database | None = None) -> None:
        self._shape, self._seed = shape, seed
        self._chunk_rows = max(1, int(CHUNK_ITEMS / shape.transaction_length))
        self.chunks = -(-shape.transactions // self._chunk_rows)
        patterns = draw_patterns(shape, np.random.default_rng(seed))
        labels = order = np.unique(patterns.items)
        self._blend = None
        if real is not None:
            exchanged = min(MAX_EXCHANGED, max(1, int(0.75 * shape.transaction_length)))
            heads = _most_frequent_items(real, exchanged)
            supports = patterns.expected_supports(shape.items)
            order = labels[np.argsort(-supports[labels], kind="stable")]
            labels = np.union1d(labels, heads.items)
            heads = Rows(_positions(heads.items, labels), heads.offsets)
            self._blend = Blend(heads, exchanged, _positions(order, labels))
        sizes = _poisson_weights(shape.transaction_length - 1)
        self._longest = len(sizes) + int(np.diff(patterns.offsets).max()) + MAX_EXCHANGED
        self._spellings = np.strings.add(labels.astype("S7"), b" ").astype("S8").view(np.uint64)
        self._model = Model(
            Rows(_positions(patterns.items, order), patterns.offsets),
            chances(patterns.confidences),
            AliasTable.of(patterns.weights),
            AliasTable.of(sizes),
        )

    def text(self, threads: Threads) -> Iterator[memoryview]:
        """The lines of `chunks` chunks, in order."""
        batch = 4 * threads.count
        for first in range(0, self.chunks, batch):
            chunks = range(first, min(first + batch, self.chunks))
            yield from threads.map(lambda _, chunk: self._chunk(chunk), chunks)

    def _chunk(self, chunk: int) -> memoryview:
        count = min(self._chunk_rows, self._shape.transactions - chunk * self._chunk_rows)
        state = np.random.SeedSequence(self._seed, spawn_key=[chunk]).generate_state(1, np.uint64)
        basket, rows = Basket.empty(len(self._spellings)), self._room_for(count)
        fill_rows(self._model, state, basket, rows)
        if self._blend is not None:
            plain, rows = rows, self._room_for(count)
            blend_rows(self._blend, state, basket, plain, rows)
        text = np.empty(8 * rows.offsets[-1], np.uint8)
        return text[: spell_rows(rows, self._spellings, text)].data

    def _room_for(self, count: int) -> Rows:
        return Rows(np.empty(count * self._longest, np.uint32), np.zeros(count + 1, np.int64))


def _positions(items: np.ndarray, order: np.ndarray) -> np.ndarray:
    sorter = np.argsort(order)
    return sorter[np.searchsorted(order, items, sorter=sorter)].astype(np.uint32)


def _poisson_weights(mean: float) -> np.ndarray:
    """In proportion to the chance of 0, 1, 2 ..., as far as it is not negligible."""
    ratios = max(mean, 1e-300) / np.arange(1, mean + 8 * mean**0.5 + 12)
    logs = np.concatenate(([0], np.cumsum(np.log(ratios))))
    return np.exp(logs - logs.max())


def _most_frequent_items(real: Database, count: int) -> Rows:
    """The ids of the `count` most frequent items in each transaction that has any."""
    labels = len(real.vocabulary)
    if not any(len(block.items) for block in real.blocks) or labels > LARGEST.items:
        raise InputError(f"--blend needs a file with 1 to {LARGEST.items:,} distinct items")
    lengths = np.concatenate([block.lengths for block in real.blocks]).astype(np.int64)
    items = np.concatenate([block.items for block in real.blocks]).astype(np.int64)
    cells = np.sort(np.repeat(np.arange(len(lengths)), lengths) * labels + items)
    rows, items = np.divmod(cells[np.diff(cells, prepend=-1) > 0], labels)
    items = items[np.lexsort((-np.bincount(items)[items], rows))]
    leading = np.arange(len(rows)) - np.searchsorted(rows, rows) < count
    starts = np.flatnonzero(np.diff(rows[leading], prepend=-1, append=len(lengths)))
    return Rows(items[leading], starts)
