"""All the rules of a run of itemsets: depth first over consequents, a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from parfimi.model.errors import LimitError
from parfimi.model.ragged import Ragged
from parfimi.model.rules import Rules
from parfimi.rules.candidates import count_candidates, count_splits, item_roles
from parfimi.rules.moves import (
    BLOCK,
    MAY_STAY,
    Asking,
    Limits,
    Moves,
    Stems,
    complete,
    confident,
    confident_moves,
)
from parfimi.rules.table import SupportTable

Put = Callable[[Rules], object]

ENDLESS_BITS = 40
"""An itemset that is sure to give about two to this power rules is refused."""
_ROUNDING = 1e-12
_RULES_PER_RUN = 1 << 24
_SHORTEST_RUN = 64


class RuleMaker:
    """Threads share one."""

    def __init__(self, template: Rules, table: SupportTable) -> None:
        """`template` has the catalog and the queries."""
        assert template.rule_query
        self.query, vocabulary = template.rule_query, template.catalog.vocabulary
        self.limits = Limits.of(item_roles(vocabulary, self.query), self.query.min_confidence)
        self.critical_value: float | None = None
        """The highest p-value that a rule may have."""
        self._template, self._table = template, table
        self._forced = (self.limits.roles & MAY_STAY) == 0
        self._item_counts = table.counts_of(_rows(np.arange(len(vocabulary), dtype=np.uint32), 1))

    def walk(self, sets: Ragged, counts: np.ndarray, put: Put) -> Asking[None]:
        for at in np.flatnonzero(sets.lengths > ENDLESS_BITS).tolist():
            yield from self._refuse_endless(sets.between(at, at + 1), counts[at])
        # Each entry: stems, their consequents as a matrix, and the first stem not yet tried.
        stack = [(Stems.of_itemsets(sets, counts), np.empty((len(sets), 0), np.uint32), 0)]
        while stack:
            stems, consequents, start = stack.pop()
            moves, stop = yield from confident_moves(stems, start, self._table, self.limits)
            if stop < len(stems.counts):
                stack.append((stems, consequents, stop))
            if len(moves.moved):
                grown, both = _grown(consequents, moves), stems.counts.take(moves.stems)
                put(self._filter((yield from self._rules(moves, grown, both))))
                if grown.shape[1] != self.query.max_consequent:
                    stack.append((Stems(moves.items, moves.offsets, both, moves.places), grown, 0))
            yield None

    def _rules(self, moves: Moves, consequents: np.ndarray, counts: np.ndarray) -> Asking[Rules]:
        if self.query.lhs:
            finished = np.flatnonzero(moves.antecedents.tally(self._forced) == 0)
            moves, consequents, counts = (
                moves.take(finished),
                consequents[finished],
                counts[finished],
            )
        sets = _rows(consequents.ravel(), consequents.shape[1])
        return replace(
            self._template,
            antecedents=moves.antecedents,
            consequents=sets,
            counts=counts,
            antecedent_counts=moves.antecedent_counts,
            consequent_counts=(yield from self._counts_of(sets)),
        )

    def _counts_of(self, sets: Ragged) -> Asking[np.ndarray]:
        if len(sets.items) == len(sets):
            counts = self._item_counts.take(sets.items)
            if not counts.all():
                self._item_counts[sets.items] = yield from complete(counts, sets)
            return counts
        return (yield from complete(self._table.counts_of(sets), sets))

    def _filter(self, rules: Rules) -> Rules:
        if self.query.min_lift:
            rules = keep(rules, _reach_lift(rules, self.query.min_lift))
        if self.critical_value is not None:
            rules = keep(rules, rules.measure("p_value") <= self.critical_value)
        return rules

    def _refuse_endless(self, itemset: Ragged, count: np.ndarray) -> Asking[None]:
        """If one item alone is a confident antecedent, so is every antecedent that holds it."""
        candidates = count_candidates(itemset, self.limits.roles, self.query.max_consequent)
        if candidates >> ENDLESS_BITS:
            singles = _rows(itemset.items[~self._forced[itemset.items]], 1)
            if confident(count, (yield from self._counts_of(singles)), self.limits).any():
                raise LimitError(
                    f"an itemset of {len(itemset.items)} items gives about "
                    f"2^{candidates.bit_length() - 1} rules: use --max-consequent 1, --rhs or "
                    "--max-length"
                )


def runs(sets: Ragged, positions: np.ndarray, max_consequent: int | None) -> Iterator[np.ndarray]:
    """Split the positions into runs of about a block of moves; fewer where these may multiply."""
    for start in range(0, len(positions), BLOCK):
        stretch = positions[start : start + BLOCK]
        longest = int((sets.offsets[1:].take(stretch) - sets.offsets.take(stretch)).max(initial=2))
        splits = count_splits(min(longest, ENDLESS_BITS), 0, longest, max_consequent)
        size = max(1, min(BLOCK // longest, max(_SHORTEST_RUN, _RULES_PER_RUN // splits)))
        yield from (stretch[first : first + size] for first in range(0, len(stretch), size))


def keep(rules: Rules, flags: np.ndarray) -> Rules:
    return rules if flags.all() else rules.take(np.flatnonzero(flags))


def _rows(items: np.ndarray, length: int) -> Ragged:
    return Ragged(items, np.arange(0, len(items) + 1, length))


def _grown(consequents: np.ndarray, moves: Moves) -> np.ndarray:
    if not consequents.shape[1]:
        return moves.moved[:, None]
    wider = np.empty((len(consequents), consequents.shape[1] + 1), np.uint32)
    wider[:, :-1] = consequents
    grown = wider.take(moves.stems, axis=0)
    grown[:, -1] = moves.moved
    return grown


def _reach_lift(rules: Rules, least: Fraction) -> np.ndarray:
    """Floats decide, except within their rounding of the threshold; there integers do."""
    total = rules.catalog.transactions
    lifts, threshold = rules.measure("lift"), float(min(least, Fraction(total + 1)))
    flags = lifts >= threshold
    close = np.flatnonzero(np.abs(lifts - threshold) <= threshold * _ROUNDING)
    both, left, right = (
        column[close].astype(object)
        for column in (rules.counts, rules.antecedent_counts, rules.consequent_counts)
    )
    flags[close] = both * (total * least.denominator) >= left * right * least.numerator
    return flags
