"""Deriving rules from given itemsets, against brute force."""

import random
from dataclasses import asdict
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from parfimi.job import rule_rows, supports
from parfimi.job.context import Job
from parfimi.job.generators import keep_generators
from parfimi.job.rules import collect, derive, needs_data, push_down
from parfimi.model.errors import InputError, LimitError
from parfimi.model.query import Query
from parfimi.model.rules import RuleQuery
from parfimi.model.tuning import Tuning
from parfimi.rules import genrules, moves
from tests import naive, naive_rules
from tests.naive_rules import as_database, as_itemsets, listed, random_case, tuples
from tests.support import on_ranks


def shrink(patch, blocks=False, memory=False):
    """Reach with small inputs what large ones do: many blocks and rounds, nothing copied."""
    if blocks:
        patch.setattr(moves, "BLOCK", 24)
        patch.setattr(genrules, "BLOCK", 48)
        patch.setattr(supports, "ROUND_SECONDS", 0)
    if memory:
        patch.setattr(supports, "MEMORY_PARTS", 1 << 60)
        patch.setattr(rule_rows, "MEMORY_PARTS", 1 << 60)


def check_random_rules(seed, job):
    rng, team = random.Random(seed), job.team
    rows, what, which = random_case(rng)
    expected = naive_rules.rules(rows, naive.itemsets(rows, **what), **which)
    database = as_database(rows, team.rank, team.size)
    query = push_down(Query(**what), RuleQuery(**which), database.vocabulary)
    options = {name: value for name, value in asdict(query).items() if value is not None}
    itemsets = as_itemsets(naive.itemsets(rows, **options), len(rows), query, team.rank, team.size)
    all_closed = query.target == "closed" and not {"min_length", "max_length", "include"} & {*what}
    if not needs_data(query) or (all_closed and query == Query(**what) and seed % 2):
        database = None
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, blocks=rng.random() < 0.3, memory=rng.random() < 0.5)
        own = listed(collect(itemsets, RuleQuery(**which), database, job))
    assert own == sorted(own, key=lambda rule: [(len(side), side) for side in rule[0]])
    found = sorted(rule for share in team.allgather(own) for rule in share)
    assert found == sorted(expected.items()), (seed, what, which)
    return len(found)


def check_random_generators(seed, job):
    rng, team = random.Random(seed), job.team
    rows = naive.random_database(rng)
    expected = naive.itemsets(rows, 2, "generators")
    frequent = naive.itemsets(rows, 2)
    candidates = {s: count for s, count in frequent.items() if s in expected or rng.random() < 0.6}
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, blocks=rng.random() < 0.3, memory=rng.random() < 0.5)
        kept = keep_generators(as_itemsets(candidates, len(rows), None, team.rank, team.size), job)
    own = list(zip(tuples(kept, kept.catalog.vocabulary.labels), kept.counts.tolist(), strict=True))
    assert sorted(s for share in team.allgather(own) for s in share) == sorted(expected.items())


@pytest.mark.parametrize("threads", [1, 3])
def test_rules_match_brute_force(threads):
    job = Job(Tuning(threads=threads))
    assert sum(check_random_rules(seed + 1000 * threads, job) for seed in range(400)) > 5000


def test_generators_match_brute_force():
    for seed in range(100):
        check_random_generators(seed, Job(Tuning(threads=2)))


def check_on_ranks(comm, cases):
    from parfimi.cluster.mpi import MpiTeam

    job = Job(Tuning(threads=1 + comm.rank % 2), MpiTeam(comm))
    assert sum(check_random_rules(seed, job) for seed in range(cases)) > 10 * cases
    for seed in range(cases // 5):
        check_random_generators(seed, job)
    check_resuming(job, non_redundant=True)
    maximal = as_itemsets({(1, 2): 1}, 1, None, comm.rank, comm.size)
    with pytest.raises(InputError, match="data="), job.team.together():
        collect(maximal, RuleQuery(), None, job)


def test_rules_and_generators_on_three_ranks():
    on_ranks(3, check_on_ranks, 80)


def check_resuming(job, non_redundant):
    """Stop at a round where a checkpoint is possible, then skip what was done."""
    rng, team = random.Random(4), job.team
    rows = [rng.sample(range(7), rng.randint(2, 6)) for _ in range(40)]
    frequent, which = naive.itemsets(rows), {"min_confidence": 0.4, "non_redundant": non_redundant}
    itemsets = as_itemsets(frequent, len(rows), None, team.rank, team.size)
    blocks, checkpoints = [], []

    def save(done):
        if done is not None:
            checkpoints.append((done.copy(), len(blocks)))

    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, blocks=True)
        patch.setattr(job, "tuning", Tuning(checkpoint="unused"))
        total = derive(itemsets, RuleQuery(**which), None, job, blocks.append, between_rounds=save)
    done, kept = checkpoints[len(checkpoints) // 2]
    del blocks[kept:]
    rest = derive(itemsets, RuleQuery(**which), None, job, blocks.append, skip=done)
    own = [rule for block in blocks for rule in listed(block)]
    found = sorted(rule for share in team.allgather(own) for rule in share)
    assert found == sorted(naive_rules.rules(rows, frequent, **which).items())
    assert 0 < rest < total == len(found)


@pytest.mark.parametrize("non_redundant", [False, True])
def test_a_resumed_run_gives_each_rule_once(non_redundant):
    check_resuming(Job(Tuning(threads=2)), non_redundant)


def rules_of(rows, **which):
    itemsets = as_itemsets(naive.itemsets(rows), len(rows))
    return dict(listed(collect(itemsets, RuleQuery(**which), None, Job())))


def test_thresholds_are_exact():
    rows = [[1, 2]] * 4 + [[1], [3]]
    tiny = Fraction(1, 10**40)
    for name, exactly in (("min_confidence", Fraction(4, 5)), ("min_lift", Fraction(6, 5))):
        assert ((1,), (2,)) in rules_of(rows, **{name: float(exactly)})
        assert ((1,), (2,)) in rules_of(rows, **{name: exactly - tiny})
        assert ((1,), (2,)) not in rules_of(rows, **{name: exactly + tiny})
    assert rules_of(rows, min_lift="1e300") == {}


def test_thresholds_are_exact_for_billions_of_transactions():
    most = 2**32 - 1
    itemsets = as_itemsets({(1,): most, (2,): most - 1, (1, 2): most - 1}, most)
    exactly = Fraction(most - 1, most)
    for least, expected in ((exactly, 2), (exactly + Fraction(1, 10**30), 1)):
        assert len(collect(itemsets, RuleQuery(least, min_lift=1), None, Job())) == expected


def test_itemsets_longer_than_a_vector():
    whole = tuple(range(40))
    rows = [list(whole)] * 3 + [[item for item in whole if item != gap] for gap in (0, 16, 17, 39)]
    itemsets = as_itemsets({whole: 3}, len(rows))
    found = listed(collect(itemsets, RuleQuery(0.75, max_consequent=2), as_database(rows), Job()))
    expected = {}
    for right in [*combinations(whole, 1), *combinations(whole, 2)]:
        left = tuple(item for item in whole if item not in right)
        counts = [sum(set(side) <= set(row) for row in rows) for side in (left, right)]
        if counts[0] <= 4:
            expected[left, right] = (3, *counts)
    assert dict(found) == expected


def test_endless_rules_are_refused_at_once():
    rows = [list(range(70))] * 2
    itemsets = as_itemsets({tuple(range(70)): 2}, 2, Query(min_count=2, target="closed"))
    with pytest.raises(LimitError, match="--max-consequent"):
        collect(itemsets, RuleQuery(0.9), as_database(rows), Job())
    assert len(collect(itemsets, RuleQuery(0.9, max_consequent=1), None, Job())) == 70


def test_limits_on_results_and_memory():
    itemsets = as_itemsets(naive.itemsets([[1, 2, 3]]), 1)
    assert len(collect(itemsets, RuleQuery(), None, Job(Tuning(max_results=12)))) == 12
    with pytest.raises(LimitError, match="--max-results"):
        collect(itemsets, RuleQuery(), None, Job(Tuning(max_results=11)))
    with pytest.raises(LimitError, match="--memory"):
        collect(itemsets, RuleQuery(), None, Job(Tuning(memory=500)))


def test_missing_subsets_need_the_right_data():
    rows = [[1, 2], [1, 2], [1]]
    maximal = as_itemsets({(1, 2): 2}, 3, Query(min_count=1, target="maximal"))
    with pytest.raises(InputError, match=r"count of \[2\].*data="):
        collect(maximal, RuleQuery(), None, Job())
    with pytest.raises(InputError, match="has 4 transactions"):
        collect(maximal, RuleQuery(), as_database([*rows, [3]]), Job())
    with pytest.raises(InputError, match="other counts"):
        collect(maximal, RuleQuery(), as_database([[1, 2], [2], [1]]), Job())


def test_an_unknown_number_of_transactions_comes_from_the_data():
    rows = [[1, 2], [1, 2], [3]]
    loaded = as_itemsets(naive.itemsets(rows), 0)
    assert collect(loaded, RuleQuery(), as_database(rows), Job()).measure("lift")[0] == 1.5
    with pytest.raises(InputError, match="number of transactions"):
        collect(loaded, RuleQuery(), None, Job())
    with pytest.raises(InputError, match="other counts"):
        collect(loaded, RuleQuery(), as_database(rows * 2), Job())


def test_constraints_narrow_the_search():
    vocabulary, query = as_database([[1, 2, 3, 4]]).vocabulary, Query(min_count=1)
    assert push_down(query, RuleQuery(rhs=["3"]), vocabulary).include == ("3",)
    narrowed = push_down(query, RuleQuery(lhs=[1, 2], rhs=[3]), vocabulary)
    assert (narrowed.exclude, narrowed.max_length) == ((4,), 3)


def test_noise_is_not_significant():
    rng = np.random.default_rng(1)
    rows = [np.flatnonzero(row).tolist() for row in rng.random((2000, 7)) < 0.3]
    assert not rules_of(rows, significance=0.05)
    planted = rules_of(rows + [[0, 1]] * 300, significance=0.05, max_consequent=1)
    assert ((0,), (1,)) in planted


@pytest.mark.parametrize(
    "option",
    [
        {"min_confidence": 80},
        {"min_confidence": -0.1},
        {"min_confidence": float("nan")},
        {"min_lift": -1},
        {"max_consequent": 0},
        {"significance": 0},
        {"significance": 5},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match="--" + next(iter(option)).replace("_", "-")):
        RuleQuery(**option)
