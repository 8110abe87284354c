"""From families to itemsets as arrays."""

from collections.abc import Iterable, Iterator

import numpy as np

from parfimi.model.families import COUNT, HEADER, Catalog, Families
from parfimi.model.itemsets import Itemsets
from parfimi.model.query import Query
from parfimi.native import vectors
from parfimi.native.bits import first_bits, popcount
from parfimi.native.jit import inline, kernel
from parfimi.native.lists import LANES, copy_vectors, fixed_order, take
from parfimi.native.threads import Threads
from parfimi.writers.packed import expand_in_order, fits_a_word
from parfimi.writers.split import MOST_OPTIONAL, Piece, copy_words, plain_pieces, read_header

Sets = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The items, offsets and counts of `Itemsets`."""


def expand(*blocks: Families) -> Sets:
    """Every itemset of the blocks, with its ids ascending."""
    return _expand_all(_pieces(blocks), *_size(blocks))


def expand_in_pieces(families: Families) -> Iterator[Sets]:
    return (_expand_all([piece], piece.sets, piece.items) for piece in plain_pieces(families))


def collect(
    blocks: Iterable[Families], catalog: Catalog, query: Query, threads: Threads | None = None
) -> Itemsets:
    """All itemsets of the blocks, in the fixed order."""
    blocks = list(blocks)
    if fits_a_word(catalog):
        return Itemsets(*expand_in_order(_pieces(blocks), _size(blocks), catalog), catalog, query)
    items, offsets, counts = expand(*blocks)
    threads = threads or Threads(1)
    order = fixed_order((items, offsets), threads=threads)
    return Itemsets(*take(items, offsets, order, threads), counts[order], catalog, query)


def _pieces(blocks: Iterable[Families]) -> Iterator[Piece]:
    return (piece for block in blocks for piece in plain_pieces(block))


def _size(blocks: Iterable[Families]) -> tuple[int, int]:
    """Sets and items. A pass of its own is far cheaper than joining arrays."""
    sizes = [(piece.sets, piece.items) for piece in _pieces(blocks)]
    return sum(sets for sets, _ in sizes), sum(items for _, items in sizes)


def _expand_all(pieces: Iterable[Piece], sets: int, items: int) -> Sets:
    ids = np.empty(items + 2 * LANES, np.uint32)
    offsets, counts = np.empty(sets + 1, np.int64), np.empty(sets, np.uint32)
    row = offsets[0] = 0
    for piece in pieces:
        stacks = np.empty(MOST_OPTIONAL + len(piece.records) + LANES, np.uint32)
        _expand(piece.records, stacks[MOST_OPTIONAL:], stacks, ids, offsets[row:], counts[row:])
        row += piece.sets
    return ids[:items], offsets, counts


@inline
def _rank(items: np.ndarray, start: int, length: int, item: int) -> int:
    """How many of these items are smaller than `item`."""
    rank = 0
    for index in range(0, length, LANES):
        smaller = vectors.below(vectors.load(items, start + index, LANES), item)
        rank += popcount(smaller & first_bits(length - index, LANES))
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
    position, row, end = 0, 0, offsets[0]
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
