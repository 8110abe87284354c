"""The search alone, against brute force, with prices that force every representation."""

import random
from itertools import combinations

import numpy as np
import pytest

from parfimi.eclat.costs import Prices
from parfimi.eclat.goal import Goal
from parfimi.eclat.miner import Miner
from parfimi.eclat.root import dense_root, sparse_root, to_bitmaps
from parfimi.eclat.task import Task
from parfimi.eclat.weighted import merge_equal_rows
from parfimi.model.database import Block
from parfimi.model.query import TARGETS
from parfimi.native import cpu
from parfimi.native.threads import Threads
from tests import naive
from tests.support import python

FREE, DEAR = 1e-9, 1e9
PRICES = [
    Prices(),
    Prices(row_pair=FREE, table_row=DEAR),
    Prices(row_pair=DEAR, table_row=DEAR, squeeze=FREE, merge=DEAR),
    Prices(table_row=DEAR, merge=FREE),
    Prices(vector=DEAR, merge=DEAR),
    Prices(word_candidate=FREE, squeeze=FREE, table_row=DEAR),
]


def coded(rows, min_count):
    counts = {item: sum(item in row for row in rows) for item in set().union(*rows)}
    names = sorted((item for item in counts if counts[item] >= min_count), key=lambda i: -counts[i])
    codes = [[code for code, item in enumerate(names) if item in row] for row in rows]
    return codes, np.array(names, np.uint32), np.array([counts[item] for item in names], np.int64)


def build_root(rng, rows, supports, copies):
    cut, threads = rng.randint(0, len(rows)), Threads(rng.randint(1, 2))
    blocks = [
        Block(np.array([c for r in part for c in r], np.uint16), np.array([*map(len, part)], "u1"))
        for part in (rows[:cut], rows[cut:])
    ]
    parts = merge_equal_rows(blocks, threads)
    parts = [part._replace(weights=part.weights.astype(np.uint32) * copies) for part in parts]
    if rng.random() < 0.5:
        return dense_root([to_bitmaps(part, len(supports)) for part in parts], supports)
    return sparse_root(parts, supports, threads)


def expand(families):
    words, fixed, optional = families.records.tolist(), [], []
    while words:
        count, kept_fixed, new_fixed, kept_optional, new_optional, *words = words
        fixed = fixed[:kept_fixed] + words[:new_fixed]
        optional = optional[:kept_optional] + words[new_fixed : new_fixed + new_optional]
        words = words[new_fixed + new_optional :]
        for size in range(len(optional) + 1):
            if families.shortest <= len(fixed) + size <= families.longest:
                for chosen in combinations(optional, size):
                    yield tuple(sorted([*fixed, *chosen])), count


def search(rng, root, goal, codes):
    """Mine with work given away, or dropped and restarted, at random moments."""
    miner, tasks, found = Miner(root, goal, rng.choice(PRICES)), [Task.of_root(0, codes)], []
    restless = rng.choice([0, 0.1, 0.5])
    while tasks:
        miner.start(tasks.pop())
        done = False
        while not done:
            done = miner.advance(rng.choice([1, 500, 5000]))
            found += expand(miner.families) if goal.listing else []
            if not done and rng.random() < restless:
                if done := rng.random() < 0.3:
                    tasks += miner.remaining()
                elif task := miner.split():
                    tasks.append(task)
    return found, miner.tally().by_length(goal.shortest, goal.longest)


def check_random_search(seed):
    rng = random.Random(seed)
    rows = naive.random_database(rng, 11, rng.choice([8, 60]))
    if seed % 10 == 0:  # Enough distinct rows for many vectors.
        rows = [[item for item in range(11) if rng.random() < 0.75] for _ in range(6000)]
        rows += [[*row, 11, 12] for row in rows[:1500]]
    min_count, target = rng.randint(1, len(rows) // 4 + 1), rng.choice(TARGETS)
    shortest, longest = rng.choice([(1, 99), (1, 99), (1, 2), (3, 99), (2, 4)])
    codes, names, supports = coded([set(row) for row in rows], min_count)
    copies = rng.choice([1, 1, 3, 70_000])  # Of each row: supports then pass 16 bits.
    goal = Goal(target, copies * min_count, names, len(names), shortest, longest)
    root = build_root(rng, codes, copies * supports, copies)
    expected = naive.itemsets(rows, min_count, target, shortest, longest)
    found, _ = search(rng, root, goal, len(names))
    found = [(itemset, count / copies) for itemset, count in found]
    assert len(found) == len(dict(found))
    if target == "generators":  # The search gives candidates, for a later step to sift.
        frequent = naive.itemsets(rows, min_count)
        assert expected.items() <= dict(found).items() <= frequent.items()
        return
    assert dict(found) == expected
    _, by_length = search(rng, root, goal._replace(listing=False), len(names))
    lengths = [len(itemset) for itemset in expected]
    assert by_length == {length: lengths.count(length) for length in set(lengths)}


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_search_agrees_with_brute_force(first):
    for seed in range(first, first + 50):
        check_random_search(seed)


@pytest.mark.parametrize(
    ("name", "features"), [("generic", ""), ("x86-64", "+avx2,+bmi2,+popcnt")], ids=["any", "avx2"]
)
def test_search_is_right_on_lesser_cpus(name, features):
    if features and not cpu.HAS_AVX512:
        pytest.skip("this CPU has no more than AVX2")
    script = "from tests.test_eclat import *; [check_random_search(seed) for seed in range(120)]"
    done = python("-c", script, env={"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features})
    assert done.returncode == 0, done.stderr
