"""From families to itemsets as arrays."""

from collections.abc import Iterable, Iterator

import numpy as np

from parfimi.model.families import COUNT, HEADER, Catalog, Families
from parfimi.model.itemsets import Itemsets
from parfimi.model.query import Query
from parfimi.model.ragged import Ragged
from parfimi.native import vectors
from parfimi.native.bits import popcount
from parfimi.native.jit import inline, kernel
from parfimi.native.lists import LANES, copy_vectors
from parfimi.writers.split import MOST_OPTIONAL, copy_words, plain_pieces, read_header

Sets = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The items, offsets and counts of `Itemsets`."""


def expand(families: Families) -> Sets:
    """Every itemset of the block, with its ids ascending."""
    pieces = list(expand_in_pieces(families))
    sets = Ragged.concatenate([Ragged(items, offsets) for items, offsets, _ in pieces])
    counts = np.concatenate([np.empty(0, np.uint32), *(counts for _, _, counts in pieces)])
    return sets.items, sets.offsets, counts


def expand_in_pieces(families: Families) -> Iterator[Sets]:
    for piece in plain_pieces(families):
        items = np.empty(piece.items + 2 * LANES, np.uint32)
        offsets, counts = np.empty(piece.sets + 1, np.int64), np.empty(piece.sets, np.uint32)
        stacks = np.empty(MOST_OPTIONAL + len(piece.records) + LANES, np.uint32)
        _expand(piece.records, stacks[MOST_OPTIONAL:], stacks, items, offsets, counts)
        yield items[: piece.items], offsets, counts


def collect(blocks: Iterable[Families | Sets], catalog: Catalog, query: Query) -> Itemsets:
    """All itemsets of the blocks, expanded already or not, in the fixed order."""
    found = Itemsets.concatenate(
        [
            Itemsets(*sets, catalog, query)
            for block in blocks
            for sets in (expand_in_pieces(block) if isinstance(block, Families) else [block])
        ]
        or [Itemsets.empty(catalog, query)]
    )
    return found.take(found.order())


@inline
def _rank(items: np.ndarray, start: int, length: int, item: int) -> int:
    """How many of these items are smaller than `item`."""
    rank = 0
    for index in range(0, length, LANES):
        smaller = vectors.below(vectors.load(items, start + index, LANES), item)
        rank += popcount(smaller & np.uint64((1 << min(length - index, LANES)) - 1))
    return rank


@kernel
def _expand(
    records: np.ndarray,
    fixed: np.ndarray,
    optional: np.ndarray,
    items: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Sort a plain family's fixed items; then each optional item doubles the family's sets."""
    position = row = end = 0
    offsets[0] = 0
    while position < len(records):
        kept, new, kept_optional, new_optional = read_header(records, position)
        copy_words(fixed, kept, records, position + HEADER, new)
        copy_words(optional, kept_optional, records, position + HEADER + new, new_optional)
        count, first = records[position + COUNT], row
        position += HEADER + new + new_optional

        for index in range(kept + new):
            item = fixed[np.uint64(index)]
            items[np.uint64(end + _rank(fixed, 0, kept + new, item))] = item
        end += kept + new
        counts[row], offsets[row + 1] = count, end
        row += 1

        for index in range(kept_optional + new_optional):
            item = optional[index]
            for source in range(first, row):
                start = offsets[np.uint64(source)]
                length = offsets[np.uint64(source + 1)] - start
                rank = _rank(items, start, length, item)
                copy_vectors(items, end, items, start, rank)
                copy_vectors(items, end + rank + 1, items, start + rank, length - rank)
                items[np.uint64(end + rank)] = item
                end += length + 1
                counts[np.uint64(row)], offsets[np.uint64(row + 1)] = count, end
                row += 1
