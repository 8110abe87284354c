"""The public result classes, and loading them back."""

import datetime
import json
import random
import re
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import parfimi
from parfimi.model.measures import MEASURES
from tests import naive
from tests.outputs import ODD_LABELS, SUFFIXES
from tests.support import ROOT, on_ranks

SHOP = [["bread", "milk"]] * 4 + [["bread"], ["tea"], ["bread", "jam", "milk"], ["jam", "tea"]]
LABELS = {
    "numbers": [-5, 0, 7, 10, 2**62],
    "text": [label for label in ODD_LABELS if label],
    "digits": ["007", "7", "10", "2024-01-01"],
    "mixed": [1, 20, 2.5, "one", "a,b"],
}


def baskets_of(labels, seed=0):
    rng = random.Random(seed)
    return [rng.sample(labels, rng.randint(1, 4)) for _ in range(37)]


def test_itemsets_iterate_in_the_fixed_order():
    for seed in range(10):
        rows = naive.random_database(random.Random(seed))
        expected = sorted(naive.itemsets(rows, 2).items(), key=lambda p: (len(p[0]), p[0]))
        found = parfimi.mine(rows, min_count=2)
        assert list(found) == expected and len(found) == len(expected)
        table, frame = found.to_arrow(), found.to_pandas()
        assert table.column_names == list(frame) == ["items", "count", "support"]
        assert table["items"].to_pylist() == [list(items) for items, _ in expected]
        assert list(zip(frame["items"], frame["count"], strict=True)) == expected
        assert frame["support"].tolist() == [count / len(rows) for _, count in expected]


def test_rows_are_selected_and_sorted():
    found = parfimi.mine(SHOP, min_count=1)
    rows = list(found)
    assert found[0] == (("bread",), 6) and found[-1] == rows[-1] and type(found[0][1]) is int
    assert list(found[::-2]) == rows[::-2] and list(found[[2, -1]]) == [rows[2], rows[-1]]
    assert list(found[found["count"] > 4]) == [row for row in rows if row[1] > 4]
    assert list(found.sort()) == sorted(rows, key=lambda row: -row[1])
    assert list(found.sort(["length", "count"]).head(2)) == [rows[-1], (("bread", "milk"), 5)]
    chosen = found.filter(include="milk", exclude=["jam", "unknown"], min_length=2, max_support=0.7)
    assert list(chosen) == [(("bread", "milk"), 5)]
    assert not found.filter(include=["milk", "unknown"]) and not found[[]]
    with pytest.raises(IndexError):
        found[len(found)]
    for wrong in ({"min_lift": 1}, {"count": 1}, {"min_items": 1}):
        with pytest.raises(ValueError):
            found.filter(**wrong)


def test_rules_iterate_filter_and_recommend():
    rules = parfimi.mine(SHOP, min_count=1).rules(min_confidence=0.5)
    assert rules[0] == (("bread",), ("milk",), 5, 5 / 8, 5 / 6, 8 / 6)
    assert list(rules) == list(parfimi.rules(SHOP, min_count=1, min_confidence=0.5))
    assert rules.to_arrow().column_names == ["antecedent", "consequent", "count", *MEASURES]
    chosen = rules.filter(antecedent="jam", consequent="milk", min_confidence=1)
    assert [rule.antecedent for rule in chosen] == [("bread", "jam")]
    assert rules.recommend([["bread", "jam"], [], ["new"]]) == [["milk", "tea"], [], []]
    assert rules.recommend([["bread", "jam"]], top=1) == [["milk"]]
    assert rules.recommend([["bread"]], explain=True) == [[("milk", rules[0])]]
    assert rules.filter(exclude="milk").recommend([["bread", "jam"]]) == [["tea"]]


@pytest.mark.parametrize("target", ["closed", "maximal"])
def test_rules_come_from_sets_without_their_subsets(target, tmp_path):
    expected = list(parfimi.rules(SHOP, min_count=1, min_confidence=0.1, target=target))
    found = parfimi.mine(SHOP, min_count=1, target=target)
    assert expected and list(found.rules(0.1)) == expected
    for suffix in SUFFIXES:
        found.write(tmp_path / f"sets{suffix}")
        loaded = parfimi.load(tmp_path / f"sets{suffix}")
        assert list(loaded.rules(0.1, data=SHOP)) == expected
        if (target, suffix) == ("closed", ".parquet"):
            assert list(loaded.rules(0.1)) == expected
        else:
            with pytest.raises(ValueError, match="data="):
                loaded.rules(0.1)


def test_parquet_holds_the_query_until_rows_are_dropped(tmp_path):
    path, found = tmp_path / "sets.parquet", parfimi.mine(SHOP, min_support="10%", target="closed")
    found.write(path)
    facts = json.loads(pq.read_metadata(path).metadata[b"parfimi"])
    assert (facts["format_version"], facts["transactions"]) == (1, 8)
    assert parfimi.load(path).arrays.query.min_support == Fraction(1, 10)
    table = pq.read_table(path)
    pq.write_table(table.filter(pc.field("count") < 6), path)
    assert parfimi.load(path).arrays.query is None
    pq.write_table(table.replace_schema_metadata({"parfimi": '{"format_version": 2}'}), path)
    with pytest.raises(ValueError, match="newer parfimi"):
        parfimi.load(path)
    found.filter(max_count=5).write(path)
    assert parfimi.load(path).arrays.query is None


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet", "a.csv.zst", "a.parquet/"])
def test_results_load_back_whole(name, labels, tmp_path):
    itemsets, path = parfimi.mine(baskets_of(LABELS[labels]), min_count=1), f"{tmp_path}/{name}"
    for result in (itemsets, itemsets.rules(0.3)):
        result.sort().write(path)
        loaded = parfimi.load(path)
        assert len(result) and type(loaded) is type(result) and list(loaded) == list(result)
        assert loaded.to_arrow().equals(result.to_arrow())


@pytest.mark.parametrize("labels", ["numbers", "text", "digits"])
@pytest.mark.parametrize("name", ["a.txt", "a.txt.xz", "a.bz2"])
def test_plain_text_loads_back_what_it_shows(name, labels, tmp_path):
    baskets, path = baskets_of(LABELS[labels]), tmp_path / name
    itemsets = parfimi.mine(baskets, min_count=1)
    itemsets.write(path)
    loaded = parfimi.load(path)
    assert list(loaded) == list(itemsets) and list(loaded.to_pandas()) == ["items", "count"]
    with pytest.raises(ValueError, match="transaction count"):
        loaded.write(tmp_path / "sets.csv")
    rules = itemsets.rules(0.3)
    rules.write(path)
    loaded = parfimi.load(path)
    assert list(loaded) == [
        rule._replace(support=None, confidence=round(rule.confidence, 4), lift=round(rule.lift, 4))
        for rule in rules
    ]
    assert loaded.recommend(baskets) == rules.recommend(baskets) and "lift" in repr(loaded)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_nothing_frequent_has_the_usual_type_and_columns(suffix, tmp_path):
    nothing, some = parfimi.mine(SHOP, min_count=9), parfimi.mine(SHOP, min_count=1)
    pairs = {"itemsets": (nothing, some), "rules": (nothing.rules(0.5), some.rules(0.5))}
    for kind, (empty, usual) in pairs.items():
        assert empty.to_arrow().schema == usual.to_arrow().schema
        empty.write(tmp_path / f"none{suffix}")
        for result in (empty, parfimi.load(tmp_path / f"none{suffix}", kind)):
            assert type(result) is type(usual) and list(result.sort()) == []
            assert list(result.to_pandas()) == usual.columns and repr(result).startswith("0 ")
    assert result.recommend([["bread"]]) == [[]]


def test_typed_labels_keep_their_types_in_memory():
    day = datetime.date(2024, 1, 1)
    found = parfimi.mine([[day]], min_count=1)
    assert list(found) == [((day,), 1)] and found.to_arrow()["items"].type == pa.list_(pa.date32())


def test_labels_stay_text_in_a_notebook():
    found = parfimi.mine([["<script>", "&"], *([[str(n)] for n in range(30)])], min_count=1)
    page = found._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page and page.count("<tr>") == 12
    assert repr(found).startswith("33 itemsets from 31 transactions\n")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("sets.txt", "1 2 3\n", "neither an itemset nor a rule"),
        ("sets.txt", "1 2 (3)\n1 => 2 (3, 0.5, 1.0)\n", "not all itemsets"),
        ("sets.txt", "1 1 (3)\n", "repeats an item"),
        ("sets.txt", "1 (0)\n", "count in row 1"),
        ("sets.csv", "order,sku\n1,2\n", "columns of itemsets"),
        ("sets.csv", 'items,count,support\n"[1]",1,0.33\n', "support in row 1"),
        ("sets.csv", 'items,count,support\n"[1]",1,0.5\n"[2]",1,0.25\n', "different numbers"),
        ("sets.jsonl", '{"basket": [1]}\n', "columns of itemsets"),
        ("sets.jsonl", '{"items": [1], "count": 2, "supp', "cannot be read"),
        ("sets.parquet", "PAR1", "cannot be read"),
    ],
)
def test_what_is_no_result_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(parfimi.InputError, match=f"{name}.*{message}"):
        parfimi.load(tmp_path / name)


def test_write_spares_the_input(tmp_path):
    (tmp_path / "baskets.txt").write_text("1 2\n")
    found = parfimi.mine(tmp_path / "baskets.txt", min_count=1)
    for result in (found, found.head().rules(0.5)):
        with pytest.raises(ValueError, match="overwrite the input"):
            result.write(tmp_path / "baskets.txt")


def use_shares(comm, folder):
    baskets = baskets_of(LABELS["text"])
    whole = parfimi.mine(baskets, min_count=2, target="closed")
    share = parfimi.mine(baskets[comm.rank :: comm.size], min_count=2, target="closed", comm=comm)
    assert comm.allreduce(len(share)) == len(whole) and list(share.gather()) == list(whole)
    assert list(share.gather(root=1)) == (list(whole) if comm.rank == 1 else [])
    rules, expected = share.rules(0.2), whole.rules(0.2)
    assert len(expected) and list(rules.gather()) == list(expected)
    own = baskets[: 2 * comm.rank]
    assert rules.recommend(own) == expected.recommend(own)
    for name in ("sets.parquet", "parts.parquet/"):
        share.write(f"{folder}/{name}")
        assert list(parfimi.load(f"{folder}/{name}").rules(0.2)) == list(expected)
    assert parfimi.load(f"{folder}/parts.parquet/part-00000.parquet").arrays.query is None
    assert np.array_equal(rules.gather()["p_value"], expected["p_value"])


def test_ranks_hold_shares(tmp_path):
    on_ranks(3, use_shares, str(tmp_path))


def test_the_manual_s_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    assert names["frame"]["antecedent"].tolist() == [("milk",), ("bread",)]
