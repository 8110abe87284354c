"""Trimming transactions (section 2.4) to what longer frequent itemsets can use.

Two items are partners if a frequent set of the last level holds both. In a longer frequent set,
every item is a partner of all the others. So a row keeps only the items that have enough partners
in that row. This covers the paper's two rules: an item past the borderline id has no entry, and a
dead item has no partners.
"""

from typing import Any

import numpy as np

from parfimi.apriori.pages import Sheaf, paginate, stage
from parfimi.apriori.rows import BATCH, LANES, Arena, Rows, lane_mask, widen, words
from parfimi.model.database import Block
from parfimi.native.bits import popcount, signed
from parfimi.native.jit import inline, kernel
from parfimi.native.pointers import aligned_zeros
from parfimi.native.shuffles import permute
from parfimi.native.vectors import at_least, load, splat

_SHEAF_ITEMS = 1 << 18


class Trimming:
    """An item's partners are a vector of 512 bits, by code modulo 512.

    One permutation then tests 16 items of a row. Codes that share a bit only cause less trimming.
    """

    def __init__(self, sets: np.ndarray, shortest: int) -> None:
        """Keep the supports of frequent sets of `shortest` items or more, no fewer than `sets`'."""
        self._shortest, self._borderline = shortest, int(sets[-1, 0])
        self._partners = aligned_zeros((self._borderline + 2, LANES), np.uint32)
        _mark_partners(sets, self._partners)

    def trim(self, sheaves: list[Sheaf], arena: Arena) -> Sheaf:
        pages = [sheaf.skip_shorter(self._shortest) for sheaf in sheaves]
        items = np.concatenate([part.items for part in pages])
        rows, staged = stage(Block(items, np.concatenate([part.lengths for part in pages])), arena)
        size = _trim(rows, self._partners, self._shortest, staged)
        return paginate(staged[:size], rows.lengths, self._borderline + 1)


def bundles(sheaves: list[Sheaf]) -> list[list[Sheaf]]:
    """Sheaves that have shrunk are trimmed together, and so become one."""
    groups: list[list[Sheaf]] = []
    size = _SHEAF_ITEMS
    for sheaf in sheaves:
        if size >= _SHEAF_ITEMS:
            groups.append([])
            size = 0
        groups[-1].append(sheaf)
        size += len(sheaf.items)
    return groups


@kernel
def _mark_partners(sets: np.ndarray, partners: np.ndarray) -> None:
    """An item is its own partner too."""
    for itemset in sets:
        for code in itemset:
            for partner in itemset:
                partners[code, (partner >> 5) % LANES] |= 1 << (partner & 31)


@kernel
def _trim(rows: Rows, partners: np.ndarray, shortest: int, staged: np.ndarray) -> int:
    """Stage what is left of each row, and overwrite its length."""
    done = size = 0
    for first in range(0, len(rows.lengths), BATCH):
        done += widen(rows, first, done)
        start, lengths = 0, words(rows.lengths, first)
        for number in range(min(BATCH, len(rows.lengths) - first)):
            length = signed(lengths[number])
            kept = _trim_row(
                words(rows.batch, start), length, partners, shortest, words(staged, size)
            )
            kept *= kept >= shortest
            lengths[number] = kept
            start += length
            size += kept
    return size


@inline
def _trim_row(row: Any, length: int, partners: np.ndarray, shortest: int, out: Any) -> int:
    head, kept = load(row, 0, LANES), 0
    for place in range(length):
        code = out[kept] = row[place]
        own = load(words(partners, 0), LANES * min(signed(code), len(partners) - 1), LANES)
        present, tested = _count_partners(own, head, length), LANES
        while tested < length and present < shortest:
            present += _count_partners(own, load(row, tested, LANES), length - tested)
            tested += LANES
        kept += present >= shortest
    return kept


@inline
def _count_partners(partners: Any, codes: Any, count: int) -> int:
    bits = permute(partners, (codes >> 5) & (LANES - 1)) & splat(np.uint32(1), LANES) << (
        codes & 31
    )
    return popcount(at_least(bits, 1) & lane_mask(count))
