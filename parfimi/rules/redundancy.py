"""Redundant rules: those that a more general rule matches or beats in confidence (Bayardo et al.).

A more general rule has the same consequent and part of the antecedent, so it comes from a shorter
itemset. Whatever a redundant rule would drop, the rule that dropped it drops too. So rules are
judged in the order of their itemsets' lengths, against the survivors alone.
"""

from typing import NamedTuple

import numpy as np

from parfimi.model.measures import confidence
from parfimi.model.rules import Rules
from parfimi.native.jit import inline, kernel
from parfimi.rules.forest import Forest, contained, plant
from parfimi.rules.table import SupportTable

_confidence = inline(confidence)


class _Generals(NamedTuple):
    """A tree for each consequent. The counts are by node, and 0 where no rule ends."""

    forest: Forest
    counts: np.ndarray
    antecedent_counts: np.ndarray


class _Suspects(NamedTuple):
    items: np.ndarray
    offsets: np.ndarray
    counts: np.ndarray
    antecedent_counts: np.ndarray
    roots: np.ndarray


class Survivors:
    """The non-redundant rules of the lengths so far. Threads may ask it at once."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._levels: list[tuple[SupportTable, _Generals]] = []

    def add(self, rules: Rules) -> None:
        if not len(rules):
            return
        consequents = SupportTable(rules.consequents, rules.consequent_counts)
        scores = rules.measure("confidence")
        forest, ends = plant(rules.antecedents, consequents.firsts, len(rules), scores)
        counts = np.zeros((2, len(forest.items)), np.uint32)
        counts[:, ends] = rules.counts, rules.antecedent_counts
        self._levels.append((consequents, _Generals(forest, *counts)))
        self.nbytes += rules.nbytes + counts.nbytes + sum(array.nbytes for array in forest)

    def spare(self, rules: Rules) -> np.ndarray:
        """Flag the rules that no survivor makes redundant."""
        spared = np.ones(len(rules), np.bool_)
        held = np.zeros(len(rules.catalog.vocabulary), np.bool_)
        sides = rules.antecedents.items, rules.antecedents.offsets
        for consequents, generals in self._levels:
            roots = consequents.find(rules.consequents)
            suspects = _Suspects(*sides, rules.counts, rules.antecedent_counts, roots)
            _judge(generals, suspects, held, np.empty(len(generals.counts) + 1, np.uint32), spared)
        return spared


@kernel
def _judge(
    generals: _Generals, rules: _Suspects, held: np.ndarray, found: np.ndarray, spared: np.ndarray
) -> None:
    for at in range(len(spared)):
        if not spared[at] or rules.roots[at] < 0:
            continue
        antecedent = rules.items[rules.offsets[at] : rules.offsets[at + 1]]
        both, left = np.uint64(rules.counts[at]), np.uint64(rules.antecedent_counts[at])
        for item in antecedent:
            held[item] = True
        # Rounding keeps the order of confidences, so floats may prune; integers decide.
        floor = _confidence(both, left, 0, 0)
        nodes = contained(
            generals.forest, np.int64(rules.roots[at]), antecedent, held, floor, found
        )
        for node in found[:nodes]:
            count = generals.counts[node]
            if count and count * left >= generals.antecedent_counts[node] * both:
                spared[at] = False
        for item in antecedent:
            held[item] = False
