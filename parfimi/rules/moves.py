"""The step of ap-genrules (Agrawal and Srikant): move one more item to a rule's consequent.

Items move in ascending order, so each rule is reached once. An itemset is a rule with an empty
consequent. Every move lowers the confidence or keeps it, so what falls short is not continued.
"""

from collections.abc import Generator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from parfimi.model.database import MAX_TRANSACTIONS
from parfimi.model.ragged import Ragged
from parfimi.native.jit import inline, kernel
from parfimi.native.lists import LANES
from parfimi.native.vectors import store
from parfimi.rules.table import (
    AHEAD,
    Buckets,
    Subset,
    SupportTable,
    fetch_bucket,
    fetch_items,
    fetch_likely_set,
    item_key,
    load_subset,
    probe,
    set_hash,
)

BLOCK = 1 << 15
"""Moves tried at a time: enough to hide the interpreter, few enough to stay in cache."""
MAY_STAY, MAY_MOVE = 1, 2
"""The bits of an item's role."""

type Asking[Result] = Generator[Ragged | None, np.ndarray, Result]
"""A computation that yields sets whose counts it lacks and is sent them; None is a mere pause."""


class Limits(NamedTuple):
    roles: np.ndarray
    """By id."""
    numerator: np.uint64
    denominator: np.uint64
    """Of the least confidence. Both fit 32 bits, so their products with counts are exact."""

    @classmethod
    def of(cls, roles: np.ndarray, confidence: Fraction) -> Limits:
        least = _round_up(confidence, MAX_TRANSACTIONS)
        return cls(roles, np.uint64(least.numerator), np.uint64(least.denominator))


class Stems(NamedTuple):
    """The rules that items are moved in: their antecedents, and the counts of both sides."""

    items: np.ndarray
    offsets: np.ndarray
    counts: np.ndarray
    cursors: np.ndarray
    """The first place in each antecedent whose item may still move."""

    @classmethod
    def of_itemsets(cls, sets: Ragged, counts: np.ndarray) -> Stems:
        return cls(sets.items, sets.offsets, counts, np.zeros(len(counts), np.uint32))


class Moves(NamedTuple):
    """Each is the antecedent of a stem without the item `moved`, which stood at `places`."""

    items: np.ndarray
    offsets: np.ndarray
    antecedent_counts: np.ndarray
    stems: np.ndarray
    places: np.ndarray
    moved: np.ndarray

    @property
    def antecedents(self) -> Ragged:
        return Ragged(self.items, self.offsets)

    def take(self, positions: np.ndarray) -> Moves:
        sets = self.antecedents.take(positions)
        return Moves(sets.items, sets.offsets, *(column[positions] for column in self[2:]))


def confident_moves(
    stems: Stems, start: int, table: SupportTable, limits: Limits
) -> Asking[tuple[Moves, int]]:
    """A block of the moves that keep the confidence, from stem `start` on, and the next stem."""
    moves, stop = _try_moves(stems, start, table, limits)
    if not moves.antecedent_counts.all():
        yield from complete(moves.antecedent_counts, moves.antecedents)
        kept = confident(stems.counts[moves.stems], moves.antecedent_counts, limits)
        moves = moves if kept.all() else moves.take(np.flatnonzero(kept))
    return moves, stop


def complete(counts: np.ndarray, sets: Ragged) -> Asking[np.ndarray]:
    """Ask for the counts that are 0, and fill them in."""
    if not counts.all():
        unknown = np.flatnonzero(counts == 0)
        counts[unknown] = yield (sets if len(unknown) == len(sets) else sets.take(unknown))
    return counts


def confident(count: np.ndarray, antecedent_count: np.ndarray, limits: Limits) -> np.ndarray:
    return count * limits.denominator >= antecedent_count * limits.numerator


_confident = inline(confident)


def _round_up(value: Fraction, largest: int) -> Fraction:
    """The least fraction of a denominator up to `largest` that is not below `value`."""
    near = value.limit_denominator(largest)
    if near >= value:
        return near
    # Its successor c/d in the Farey sequence has the largest d with c * b - a * d == 1.
    a, b = near.numerator, near.denominator
    d = largest - (largest + pow(a, -1, b)) % b
    return Fraction((1 + a * d) // b, d)


def _try_moves(stems: Stems, start: int, table: SupportTable, limits: Limits) -> tuple[Moves, int]:
    """Moves whose antecedent is not in the table are kept, with a count of 0."""
    longest = int(np.diff(stems.offsets[start : start + BLOCK + 1]).max())
    room = min(max(BLOCK * LANES // max(longest, LANES), longest), len(stems.items))
    items, offsets = np.empty(room * longest + LANES, np.uint32), np.empty(room + 1, np.int64)
    moves = Moves(items, offsets, *np.empty((4, room), np.uint32))
    stop, kept = _move(stems, start, table.buckets, limits, np.empty(room, np.uint64), moves)
    sizes = (offsets[kept], kept + 1, *[kept] * 4)
    return Moves(*map(_trimmed, moves, sizes, strict=True)), stop


def _trimmed(array: np.ndarray, size: np.int64) -> np.ndarray:
    """A view would keep the whole array alive."""
    return array[:size] if 2 * size > len(array) else array[:size].copy()


@kernel
def _move(
    stems: Stems, start: int, table: Buckets, limits: Limits, hashes: np.ndarray, moves: Moves
) -> tuple[int, np.int64]:
    stop, tried = _list_moves(stems, start, limits.roles, hashes, moves)
    # A look-up is three loads that each wait for the last, so each is started well before its turn.
    likely, last = moves.moved, tried - 1
    for at in range(min(2 * AHEAD, tried)):
        likely[at] = fetch_likely_set(table, hashes[at])
    for at in range(tried):
        fetch_bucket(table, hashes[np.uint64(min(at + 3 * AHEAD, last))])
        soon = np.uint64(min(at + 2 * AHEAD, last))
        likely[soon] = fetch_likely_set(table, hashes[soon])
        fetch_items(table, likely[np.uint64(min(at + AHEAD, last))])
        position = probe(table, hashes[at], _antecedent(stems, moves.stems[at], moves.places[at]))
        moves.antecedent_counts[at] = table.counts[np.uint64(position)] if position >= 0 else 0
    return stop, _keep_confident(stems, limits, moves, tried)


@inline
def _list_moves(
    stems: Stems, start: int, roles: np.ndarray, hashes: np.ndarray, moves: Moves
) -> tuple[int, int]:
    """List the moves of as many stems as fit, with the hashes of their antecedents."""
    tried, stop = 0, min(start + len(hashes), len(stems.counts))
    for stem in range(start, stop):
        first, end = stems.offsets[stem], stems.offsets[stem + 1]
        if tried + end - first > len(hashes):
            return stem, tried
        if end - first < 2:
            continue
        whole = set_hash(stems.items, first, end)
        for place in range(np.int64(stems.cursors[stem]), end - first):
            item, at = stems.items[np.uint64(first + place)], np.uint64(tried)
            hashes[at], moves.stems[at], moves.places[at] = whole - item_key(item), stem, place
            tried += (roles[item] & MAY_MOVE) != 0
            if not roles[item] & MAY_STAY:  # Moving a later item would leave this one for good.
                break
    return stop, tried


@inline
def _keep_confident(stems: Stems, limits: Limits, moves: Moves, tried: int) -> np.int64:
    kept, used = np.uint64(0), 0
    for at in range(tried):  # Every move is written, and kept by advancing, which needs no branch.
        count, stem, place = moves.antecedent_counts[at], moves.stems[at], moves.places[at]
        moves.antecedent_counts[kept], moves.stems[kept], moves.places[kept] = count, stem, place
        kept += np.uint64(_confident(stems.counts[stem], count, limits))
    moves.offsets[0] = 0
    for at in range(np.int64(kept)):
        antecedent, done = _antecedent(stems, moves.stems[at], moves.places[at]), 0
        while done < antecedent.length:
            store(moves.items, used + done, load_subset(antecedent, done))
            done += LANES
        moves.moved[at] = stems.items[np.uint64(antecedent.start + antecedent.gap)]
        used += antecedent.length
        moves.offsets[at + 1] = used
    return np.int64(kept)


@inline
def _antecedent(stems: Stems, stem: int, place: int) -> Subset:
    start, end = stems.offsets[stem], stems.offsets[np.uint64(stem + 1)]
    return Subset(stems.items, start, end - start - 1, np.int64(place))
