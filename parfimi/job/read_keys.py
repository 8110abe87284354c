"""Brings together the rows of a transaction in the long layout, wherever they were read."""

from itertools import pairwise

import numpy as np

from parfimi.job.context import Job
from parfimi.model.database import Block, narrowest
from parfimi.readers.interner import Interner, Strings
from parfimi.readers.pieces import Piece, cut, group, narrow_block, offsets_of


def join_by_key(pieces: list[Piece], job: Job) -> list[Block]:
    """Transactions in the order of their first rows, on the rank that their key's hash picks."""
    if job.team.size > 1:
        pieces = job.team.alltoall(_address(pieces, job.team.size))
    keys, numbers, blocks = _number_keys(pieces)
    count = len(keys.starts)
    del keys
    return list(cut(*_join(numbers, blocks, count)))


def _number_keys(pieces: list[Piece]) -> tuple[Strings, list[np.ndarray], list[Block]]:
    """The distinct keys, and which of them each row has. Empties `pieces` as it goes."""
    interner, numbers, blocks = Interner(), [], []
    pieces.reverse()
    while pieces:
        block, _, keys = pieces.pop()
        if keys is not None:
            numbers.append(interner.intern(keys))
            blocks.append(block)
    return interner.strings, numbers, blocks


def _join(
    numbers: list[np.ndarray], blocks: list[Block], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The items and lengths of `count` transactions, given the number of each row's."""
    lengths = np.zeros(count, np.int64)
    for own, block in zip(numbers, blocks, strict=True):
        np.add.at(lengths, own, block.lengths.astype(np.int64))
    pairs = (
        (np.repeat(own, block.lengths), block.items)
        for own, block in zip(numbers, blocks, strict=True)
    )
    return group(pairs, lengths), lengths


def _address(pieces: list[Piece], ranks: int) -> list[Piece]:
    """Join what is here, so that each key travels once, and make a piece for each rank."""
    keys, numbers, blocks = _number_keys(pieces)
    # The low bits pick a slot in the receiver's table, so they must not pick the receiver.
    targets = ((keys.fingerprints() >> np.uint64(40)) % np.uint64(ranks)).astype(narrowest(ranks))
    order = np.argsort(targets, kind="stable")
    positions = np.empty(len(order), np.uint32)
    positions[order] = np.arange(len(order))
    items, lengths = _join([positions[own] for own in numbers], blocks, len(order))
    offsets, outgoing = offsets_of(lengths), []
    for first, last in pairwise(offsets_of(np.bincount(targets, minlength=ranks))):
        packed, chosen = Interner(), order[first:last]
        packed.intern(Strings(keys.data, keys.starts[chosen], keys.ends[chosen]))
        rows = narrow_block(items[offsets[first] : offsets[last]], lengths[first:last])
        outgoing.append(Piece(rows, None, packed.strings))
    return outgoing
