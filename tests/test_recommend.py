"""Recommendations against a scan of all rules."""

import random

import pytest

from parfimi.job.context import Job
from parfimi.job.recommend import Recommender, supporting
from parfimi.job.rules import collect
from parfimi.model.errors import InputError
from parfimi.model.rules import RuleQuery
from parfimi.native.threads import Threads
from tests import naive
from tests.naive_rules import as_database, as_itemsets, listed, tuples


def rules_of(rows, **which):
    itemsets = as_itemsets(naive.itemsets(rows), len(rows))
    return collect(itemsets, RuleQuery(**which), None, Job())


def recommended(rules, database, by="confidence", top=None):
    """For each basket, (item, position of its rule)."""
    found = Recommender(rules, by).recommend(database, Threads(2), top)
    items, positions = tuples(found, rules.catalog.vocabulary.labels), iter(found.rules.tolist())
    return [[(item, next(positions)) for item in basket] for basket in items]


def scanned(rules, baskets, by, top):
    merits = -rules.measure(by) if by == "p_value" else rules.measure(by)
    keys = [*zip(merits, *map(rules.measure, ("confidence", "lift", "support")), strict=True)]
    ranked = sorted(enumerate(listed(rules)), key=lambda entry: keys[entry[0]], reverse=True)
    for basket in map(set, baskets):
        best = {}
        for position, ((left, right), _) in ranked:
            for item in right if basket.issuperset(left) else ():
                best.setdefault(item, position)
        yield [entry for entry in best.items() if entry[0] not in basket][:top]


def test_recommendations_match_a_scan():
    suggestions = 0
    for seed in range(60):
        rng = random.Random(seed)
        wide = [rng.choices(range(40), k=rng.randint(1, 4)) for _ in range(80)]
        rows = wide if seed % 2 else naive.random_database(rng, max_items=6)
        rules = rules_of(rows, min_confidence=rng.choice([0, 0.3, 0.9]))
        baskets = [row[: rng.randint(0, 5)] + rng.choice([[], [77]]) for row in rows]
        by, top = rng.choice(["confidence", "lift", "p_value"]), rng.choice([None, 1, 3])
        found = recommended(rules, as_database(baskets), by, top)
        assert found == list(scanned(rules, baskets, by, top)), seed
        suggestions += sum(map(len, found))
    assert suggestions > 3000


def test_more_suggestions_than_a_buffer_holds():
    rules = rules_of([[0, item] for item in range(1, 20_000)], lhs=[0])
    baskets = [[0, item] for item in range(1, 8)]
    assert recommended(rules, as_database(baskets)) == [*scanned(rules, baskets, "lift", None)]


def test_an_item_of_two_matching_rules_is_recommended_once():
    rules = rules_of([[1, 3], [1, 3], [2, 3], [2]], rhs=[3])
    [[(item, position)]] = recommended(rules, as_database([[1, 2]]))
    assert (item, listed(rules)[position][0]) == (3, ((1,), (3,)))


def test_no_rules_and_no_baskets():
    assert recommended(rules_of([[1], [2]]), as_database([[1], []])) == [[], []]
    assert recommended(rules_of([[1, 2]]), as_database([])) == []


def test_bad_options_are_refused():
    with pytest.raises(InputError, match="confidence, lift"):
        Recommender(rules_of([[1, 2]]), by="charm")
    with pytest.raises(InputError, match="--top"):
        recommended(rules_of([[1, 2]]), as_database([[1]]), top=0)


def test_supporting_transactions():
    for seed in range(40):
        rng = random.Random(seed)
        rows = naive.random_database(rng)
        wanted = rng.sample([*rng.choice(rows), *rng.choice(rows), 99, 99], rng.randint(0, 2))
        expected = [at for at, row in enumerate(rows) if set(wanted) <= set(row)]
        assert supporting(as_database(rows), wanted, Job()).tolist() == expected
