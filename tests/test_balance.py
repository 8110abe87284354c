"""Samples, classes and schedules, without MPI."""

import random
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy import stats

from parfimi.balance.classes import partition
from parfimi.balance.lpt import lpt_schedule
from parfimi.balance.needs import Needs
from parfimi.balance.qkp import qkp_schedule
from parfimi.balance.reservoir import Sampler, hypergeometric_draw, merge
from parfimi.balance.sizes import database_sample_size, itemset_sample_size
from parfimi.eclat.records import Shapes
from parfimi.eclat.weighted import WeightedBlock
from parfimi.model.database import Block
from parfimi.model.families import Families
from parfimi.model.ragged import Ragged
from parfimi.model.tuning import Tuning


def ragged(sets):
    items = np.array([item for itemset in sets for item in itemset], np.uint32)
    return Ragged.from_lengths(items, np.array([*map(len, sets)], np.int64))


def tuples(sets):
    return [tuple(sets.items[start:end].tolist()) for start, end in pairwise(sets.offsets)]


def subsets(items):
    return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]


def members(task):
    items = task.items.tolist()
    own = [task.prefix] if task.with_prefix else []
    leads = range(task.first, len(items))
    rest = [(*task.prefix, items[j], *more) for j in leads for more in subsets(items[:j])]
    return [frozenset(itemset) for itemset in own + rest]


def test_default_sample_sizes_are_near_table_4():
    tuning = Tuning()
    assert database_sample_size(tuning.db_epsilon, tuning.db_delta) == pytest.approx(1e4, rel=0.05)
    size = itemset_sample_size(tuning.itemset_epsilon, tuning.itemset_delta, tuning.rho)
    assert size == pytest.approx(19869, rel=0.05)


def test_merged_reservoirs_are_uniform_and_without_repeats():
    """Three unequal ranks see blocks of families of 1 to 16 sets."""
    ranks = [[[0, 4], [1], [0, 0, 2]], [[0]], [[3, 3], [1, 0]]]
    seen, rng, size, runs = Counter(), np.random.default_rng(0), 6, 1500
    for run in range(runs):
        reservoirs, name = [], 100
        for rank, blocks in enumerate(ranks):
            sampler = Sampler(size, [run, rank])
            for block in blocks:
                records = []
                for optional in block:
                    name += 1
                    records += [1, 0, 1, 0, optional, name, *range(optional)]
                families = Families(np.array(records, np.uint32))
                shapes = Shapes.of(families)
                sampler.add(families, shapes, shapes.sizes(1, 99))
            reservoirs.append(sampler.reservoir)
        sample = tuples(merge(rng, reservoirs, size).sets)
        assert len(set(sample)) == size
        seen.update(sample)
    assert len(seen) == sum(2**n for blocks in ranks for block in blocks for n in block)
    assert stats.chisquare(list(seen.values())).pvalue > 0.001


def test_populations_beyond_numpys_limit_are_drawn_in_proportion():
    draws = hypergeometric_draw(np.random.default_rng(0), [1e30, 3e30, 5], 40000)
    assert draws[2] == 0 and sum(draws) == 40000
    assert stats.binomtest(draws[0], 40000, 0.25).pvalue > 0.001


def random_partition(rng, codes):
    seen = rng.sample(range(codes), rng.randint(1, codes))
    sample = [rng.sample(seen, rng.randint(0, len(seen))) for _ in range(rng.choice([1, 300]))]

    def supports_with(prefix, items):
        return np.array([rng.random() for _ in items])

    limit = rng.choice([0.01, 0.1, 0.5])
    return partition(ragged(sample), np.full(codes, 0.01 / codes), limit, supports_with)


@pytest.mark.parametrize("seed", range(30))
def test_classes_hold_every_itemset_once(seed):
    rng = random.Random(seed)
    codes = rng.randint(1, 8)
    tasks = random_partition(rng, codes)
    found = Counter(itemset for task in tasks for itemset in members(task))
    assert found == Counter(map(frozenset, subsets(range(codes))[1:]))


def test_classes_are_split_below_the_limit_and_their_shares_are_right():
    sample = subsets(range(11))[1:]
    tasks = partition(ragged(sample), np.zeros(11), 0.02, lambda _, items: np.zeros(len(items)))
    for task in tasks:
        assert task.share == pytest.approx(len(members(task)) / len(sample))
        assert len(members(task._replace(first=len(task.items) - 1))) <= 0.02 * len(sample)


@pytest.mark.parametrize("seed", range(20))
def test_a_taker_gets_the_rows_of_any_of_its_prefixes(seed):
    rng = random.Random(seed)
    rows = [sorted(rng.sample(range(7), rng.randint(2, 7))) for _ in range(40)]
    tasks = random_partition(rng, 7)
    takers = [tasks[::3], tasks[1::3], tasks[2::3]]
    block = Block(ragged(rows).items, ragged(rows).lengths.astype(np.uint8))
    needed = Needs(takers, 7, False).measure(WeightedBlock(block, np.full(40, 2, np.uint8)))[0]
    for own, count in zip(takers, needed, strict=True):
        sets = [itemset for task in own for itemset in members(task)]
        assert count == 2 * sum(any(itemset <= set(row) for itemset in sets) for row in rows)


def test_lpt_is_within_four_thirds_of_the_best_schedule():
    rng, worst = random.Random(0), 0
    cases = [[rng.randint(1, 9) for _ in range(7)] for _ in range(40)] + [[5, 5, 4, 4, 3, 3, 3]]
    for shares in cases:
        best = min(np.bincount(owners, shares).max() for owners in product(range(3), repeat=7))
        worst = max(worst, np.bincount(lpt_schedule(shares, 3), shares).max() / best)
    assert 1 < worst <= 4 / 3


def test_qkp_keeps_tasks_with_the_same_rows_together():
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(4), 6))
    covers = (np.uint64(0xFFFF) << (16 * groups).astype(np.uint64))[:, None]
    owners = qkp_schedule(np.full(24, 1 / 24), covers, 4)
    assert len(set(zip(groups.tolist(), owners, strict=True))) == len(set(owners)) == 4
