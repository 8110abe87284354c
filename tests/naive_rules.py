"""Rules by the definitions, and their inputs built by hand. It shares no logic with the package."""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np

from parfimi.model.database import Block, Database
from parfimi.model.families import Catalog
from parfimi.model.itemsets import Itemsets
from parfimi.model.vocabulary import Vocabulary
from tests import naive


def rules(
    rows,
    itemsets,
    min_confidence=0,
    min_lift=None,
    max_consequent=None,
    lhs=(),
    rhs=(),
    non_redundant=False,
    significance=None,
):
    """{(antecedent, consequent): (count, antecedent count, consequent count)}"""
    counts = naive.supports(rows)
    candidates = {}
    for itemset in itemsets:
        for size in range(1, min(len(itemset) - 1, max_consequent or len(itemset)) + 1):
            for right in combinations(itemset, size):
                left = tuple(item for item in itemset if item not in right)
                if set(left) <= set(lhs or left) and set(right) <= set(rhs or right):
                    candidates[left, right] = counts[itemset], counts[left], counts[right]
    passing = {
        (both, left, right)
        for both, left, right in set(candidates.values())
        if Fraction(both, left) >= Fraction(str(min_confidence))
        and Fraction(both * len(rows), left * right) >= Fraction(str(min_lift or 0))
        and (
            significance is None
            or _fisher(both, left, right, len(rows)) <= significance / len(candidates)
        )
    }
    found = {rule: triple for rule, triple in candidates.items() if triple in passing}
    if not non_redundant:
        return found
    confidence = {rule: Fraction(both, left) for rule, (both, left, _) in found.items()}
    return {
        (left, right): triple
        for (left, right), triple in found.items()
        if not any(
            confidence.get((part, right), -1) >= confidence[left, right]
            for size in range(1, len(left))
            for part in combinations(left, size)
        )
    }


def random_case(rng):
    """Rows, mostly with many items; options for itemsets; and options for rules."""
    databases = [naive.random_database(rng, max_items=7) for _ in range(4)]
    rows = max(databases, key=lambda rows: max(len(set(row)) for row in rows))
    items = sorted({item for row in rows for item in row}) or [0]

    def sometimes(chance, **options):
        return {name: value for name, value in options.items() if rng.random() < chance}

    def some(most):
        return tuple(rng.sample([*items, 99], rng.randint(1, min(most, len(items)))))

    target = rng.choice(["frequent", "frequent", "closed", "maximal", "generators"])
    ranked = target in ("frequent", "closed") and rng.random() < 0.2
    what = {"top_k": rng.randint(1, 60)} if ranked else {"min_count": rng.choice([1, 1, 2, 3, 6])}
    what |= sometimes(
        0.2, min_length=rng.randint(1, 3), max_length=rng.randint(3, 5), include=some(1)
    )
    what |= sometimes(0.2, exclude=tuple(set(some(2)) - set(what.get("include", ()))))
    which = {"min_confidence": rng.choice([0, 0.1, 0.25, 0.25, 0.5, 0.6, 0.75, 0.8, 0.9, 1])}
    which |= sometimes(
        0.2,
        min_lift=rng.choice([0.9, 1, 1.1, 1.25, 2]),
        max_consequent=rng.randint(1, 3),
        lhs=some(7),
        rhs=some(4),
        non_redundant=True,
    )
    return rows, {"target": target, **what}, which | sometimes(0.15, significance=0.937)


def as_database(rows, rank=0, ranks=1):
    """A rank's share of rows of integers, in blocks of seven."""
    labels = np.array(sorted({item for row in rows for item in row}), np.int64)
    own = rows[rank::ranks]
    runs = [own[start : start + 7] for start in range(0, len(own), 7)]
    blocks = [Block(_ids(run, labels), np.array(list(map(len, run)), np.uint16)) for run in runs]
    return Database(blocks, Vocabulary(labels), len(rows))


def as_itemsets(counts, transactions, query=None, rank=0, ranks=1):
    """A rank's share of {sorted tuple of integers: count}."""
    labels = np.array(sorted({item for itemset in counts for item in itemset}), np.int64)
    own = list(counts)[rank::ranks]
    offsets = np.cumsum([0, *map(len, own)])
    own_counts = np.array([counts[itemset] for itemset in own], np.uint32)
    catalog = Catalog(Vocabulary(labels), transactions, 1)
    return Itemsets(_ids(own, labels), offsets, own_counts, catalog, query)


def listed(rules):
    """The package's rules as a list of ((antecedent, consequent), counts)."""
    labels = rules.catalog.vocabulary.labels
    sides = [tuples(side, labels) for side in (rules.antecedents, rules.consequents)]
    counts = [c.tolist() for c in (rules.counts, rules.antecedent_counts, rules.consequent_counts)]
    return list(zip(zip(*sides, strict=True), zip(*counts, strict=True), strict=True))


def tuples(sets, labels):
    flat, offsets = labels[sets.items].tolist(), sets.offsets.tolist()
    return [tuple(flat[offsets[at] : offsets[at + 1]]) for at in range(len(offsets) - 1)]


def _fisher(both, left, right, total):
    shares = range(both, min(left, right) + 1)
    return sum(comb(left, n) * comb(total - left, right - n) for n in shares) / comb(total, right)


def _ids(rows, labels):
    return np.searchsorted(labels, [item for row in rows for item in row]).astype(np.uint32)
