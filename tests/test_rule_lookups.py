"""The structures behind rules, each against a plain Python version."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from parfimi.model.ragged import Ragged
from parfimi.rules import table as table_module
from parfimi.rules.moves import _round_up
from parfimi.rules.table import SupportTable, distinct, partition
from parfimi.rules.vertical import count_rows, first_rows, transpose
from tests.naive_rules import tuples

IDS = np.arange(1000)


def ragged(sets):
    items = np.array([item for itemset in sets for item in itemset], np.uint32)
    return Ragged.from_lengths(items, np.array(list(map(len, sets)), np.int64))


def random_sets(rng, count, items=60, longest=40):
    lengths = [rng.choice([1, 2, 3, rng.randint(1, longest)]) for _ in range(count)]
    return [tuple(sorted(rng.sample(range(items), length))) for length in lengths]


def test_the_table_finds_exactly_its_sets():
    rng = random.Random(1)
    counts = {itemset: rng.randint(1, 99) for itemset in random_sets(rng, 100_000, 200, 20)}
    known, asked = list(counts), random_sets(rng, 5000) + rng.sample(list(counts), 5000)
    table = SupportTable(ragged(known[:100]), np.array(list(counts.values())[:100], np.uint32))
    for start, stop in ((100, 110), (110, 120), (120, 3000), (3000, len(known))):
        table.remember(ragged(known[start:stop]), [counts[s] for s in known[start:stop]], 1 << 30)
    assert table.counts_of(ragged(asked)).tolist() == [counts.get(s, 0) for s in asked]
    table.remember(ragged([(999,)]), [5], 1000)
    assert np.count_nonzero(table.counts_of(ragged([*known, (999,)]))) == 101


def test_equal_hashes_are_told_apart(monkeypatch):
    monkeypatch.setattr(table_module, "_hashes", lambda s: np.zeros(len(s), np.uint64))
    sets = random_sets(random.Random(2), 300)
    sets += [(*itemset[:-1], 999) for itemset in sets]
    unique, positions = distinct(ragged(sets))
    assert tuples(unique, IDS) == list(dict.fromkeys(sets))
    assert tuples(unique.take(positions), IDS) == sets


def test_parts_are_even():
    sets = ragged([(first, second) for second in range(150) for first in range(second)])
    parts = partition(sets, 8)
    assert sorted(np.concatenate(parts)) == list(range(len(sets)))
    assert max(map(len, parts)) < 1.1 * len(sets) / 8


@pytest.mark.parametrize("spare_bytes", [0, 5000, 10_000])
def test_rows_are_counted_in_bitmaps_and_lists(spare_bytes):
    rng = random.Random(3)
    weights = [1 / (item + 1) ** 1.5 for item in range(80)]
    rows = [rng.choices(range(80), weights, k=rng.randint(0, 12)) for _ in range(1500)]
    codes = np.where(np.arange(80) == 5, -1, np.arange(80))
    vertical = transpose(lambda: ragged(rows).pieces(700), codes, 80, spare_bytes)
    assert (vertical.sizes < 0).any() and (vertical.sizes > 0).any()
    asked = random_sets(rng, 200, 30, 4) + [tuple(sorted({*row})) for row in rows[::5] if row]
    held = [set(row) - {5} for row in rows]
    holders = [[at for at, row in enumerate(held) if row.issuperset(s)] for s in asked]
    assert count_rows(vertical, ragged(asked)).tolist() == list(map(len, holders))
    assert first_rows(vertical, ragged(asked)).tolist() == [h[0] + 1 if h else 0 for h in holders]


def test_a_threshold_rounds_up_to_the_next_possible_confidence():
    rng = random.Random(4)
    for _ in range(500):
        value, largest = Fraction(rng.randint(0, 1000), 1000), rng.randint(1, 50)
        possible = (Fraction(math.ceil(value * d), d) for d in range(1, largest + 1))
        assert _round_up(value, largest) == min(possible)
