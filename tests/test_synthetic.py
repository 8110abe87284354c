import gzip
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

import parfimi
from parfimi.native.threads import Threads
from parfimi.synthetic import quest
from parfimi.synthetic.chance import CERTAIN, AliasTable
from parfimi.synthetic.patterns import draw_patterns
from parfimi.synthetic.shape import Shape, parse_shape


def text(name, seed=0, threads=1):
    return b"".join(quest.Quest(parse_shape(name), seed).text(Threads(threads)))


def rows_of(data):
    return [[int(word) for word in line.split(b" ")] for line in data.splitlines()]


def test_names():
    assert parse_shape("T500I0.1P100PL20TL50") == Shape(500_000, 100, 100, 20, 50)
    assert parse_shape("quest-bms-pos", 7) == Shape(7, 2000, 10_000, 4, 7)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("T10I4D100K", "not a data set"),
        ("T0I1P10PL4TL10", "transactions must be from 1"),
        ("T1I1P0PL4TL10", "patterns must be from 1"),
        ("T1I99999P10PL4TL10", "items must be from 1"),
        ("T1I0.005P10PL4TL10", "too few"),
        ("T1I1P1000000PL900TL10", "in all"),
    ],
)
def test_bad_names(name, cause):
    with pytest.raises(parfimi.InputError, match=cause):
        parse_shape(name)


def test_the_bytes_depend_on_the_seed_alone(monkeypatch):
    monkeypatch.setattr(quest, "CHUNK_ITEMS", 1000)
    name = "T3I1P200PL4TL10"
    assert text(name) == text(name, threads=3) != text(name, seed=1)
    lines = text(name).splitlines()
    assert lines[:100] != lines[100:200]


@pytest.mark.parametrize("name", ["T5I1P500PL4TL10", "T2I0.4P250PL10TL120", "T1I9000P900PL1TL3"])
def test_rows_have_the_shape(name):
    shape, rows = parse_shape(name), rows_of(text(name))
    assert len(rows) == shape.transactions
    assert all(row == sorted(set(row)) and 0 <= row[0] <= row[-1] < shape.items for row in rows)
    assert np.mean([len(row) for row in rows]) == pytest.approx(shape.transaction_length, rel=0.1)


def test_too_few_pattern_items_for_the_length():
    assert len(rows_of(text("T1I1P1PL1TL50"))) == 1000


def test_patterns_follow_the_model():
    patterns = draw_patterns(Shape(1, 10**6, 20_000, 10, 10), np.random.default_rng(0))
    sets = [set(items) for items in np.split(patterns.items, patterns.offsets[1:-1])]
    assert np.mean([len(items) for items in sets]) == pytest.approx(10, rel=0.02)
    assert 0.35 < np.mean([len(a & b) / len(b) for a, b in pairwise(sets)]) < 0.5
    assert patterns.weights.std() == pytest.approx(patterns.weights.mean(), rel=0.05)
    assert np.median(patterns.confidences) == pytest.approx(0.75, abs=0.01)


def test_common_pairs_come_from_patterns():
    name = "T20I5P200PL4TL10"
    patterns = draw_patterns(parse_shape(name), np.random.default_rng(0))
    sets = [set(items) for items in np.split(patterns.items, patterns.offsets[1:-1])]
    pairs = Counter(pair for row in rows_of(text(name)) for pair in combinations(row, 2))
    assert all(any({*pair} <= items for items in sets) for pair, _ in pairs.most_common(30))


def test_an_alias_table_holds_the_weights():
    weights = np.random.default_rng(0).exponential(size=50)
    table = AliasTable.of(weights)
    kept = np.minimum(table.keep / CERTAIN, 1)
    chances = (kept + np.bincount(table.alias, 1 - kept, 50)) / 50
    assert chances == pytest.approx(weights / weights.sum(), abs=1e-8)


def test_blending_exchanges_the_most_frequent_items(tmp_path):
    # Item i is in 40 - i rows, and a length of 4 exchanges three items.
    (tmp_path / "real.dat").write_text(
        "".join(" ".join(map(str, range(last, -1, -1))) + "\n" for last in range(40))
    )
    name, path = "T5I900P300PL3TL4", tmp_path / "blended.dat.gz"
    parfimi.generate(name, path, blend=tmp_path / "real.dat")
    rows = rows_of(gzip.decompress(path.read_bytes()))
    assert {tuple(item for item in row if item < 40) for row in rows} == {(0,), (0, 1), (0, 1, 2)}
    plain = rows_of(text(name))
    supports = Counter(item for row in plain for item in row)
    kept = [supports[item] for row in rows for item in row if item >= 40]
    assert len(kept) == pytest.approx(sum(max(0, len(row) - 3) for row in plain), rel=0.1)
    assert np.mean(kept) < 0.7 * np.mean([supports[item] for row in plain for item in row])
