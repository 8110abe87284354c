"""Families expanded, and every format written and read back."""

import json
import math
import os
import random
import threading

import numpy as np
import pytest

from parfimi.job.context import Job
from parfimi.job.output import Output
from parfimi.model.families import UNLIMITED, Catalog, Families
from parfimi.model.itemsets import Itemsets
from parfimi.model.measures import MEASURES
from parfimi.model.ragged import Ragged
from parfimi.model.rules import RuleQuery
from parfimi.model.vocabulary import Vocabulary
from parfimi.native import lists
from parfimi.native.jit import kernel
from parfimi.native.threads import Threads
from parfimi.writers import split
from parfimi.writers.digits import write_real, write_rounded
from parfimi.writers.expand import collect, expand
from tests.outputs import (
    NUMBERS,
    QUERY,
    SUFFIXES,
    TEXTS,
    as_lists,
    by_length,
    catalog_of,
    parse,
    random_families,
    random_rules,
    read_itemsets,
    write,
)
from tests.support import python


@pytest.mark.parametrize("in_pieces", [False, True])
def test_expand_and_collect_agree_with_the_definition(in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(split, "PIECE_ITEMS", 40)
        monkeypatch.setattr(lists, "_FEW_ROWS", 20)
    for seed in range(40):
        shape = (4, 14) if seed % 10 == 0 else (30, 5)
        families, expected = random_families(random.Random(seed), NUMBERS, *shape)
        items, offsets, counts = expand(families)
        sets = map(tuple, as_lists(Ragged(items, offsets)))
        assert sorted(zip(sets, counts.tolist(), strict=True)) == expected
        found = collect([families], NUMBERS, QUERY, Threads(2))
        sets = list(map(tuple, as_lists(found.sets)))
        assert sets == [ids for ids, _ in by_length(expected)]
        assert sorted(zip(sets, found.counts.tolist(), strict=True)) == expected


def test_length_limits_prune_a_huge_family(tmp_path):
    records = np.array([2, 0, 0, 0, 90, *range(90)], np.uint32)
    assert write(tmp_path / "short.txt", [Families(records, 1, 2)]) == 90 + 90 * 89 // 2
    assert len(expand(Families(records, 89, UNLIMITED))[2]) == 91


def test_cancel_ends_the_put_of_a_huge_family():
    with pytest.raises(KeyboardInterrupt), Output(os.devnull, Job()) as output:
        output.begin(NUMBERS, QUERY)
        threading.Timer(0.05, output.cancel).start()
        assert 0 < output.put(Families(np.array([2, 0, 0, 0, 60, *range(60)], np.uint32))) < 2**59
        raise KeyboardInterrupt


@pytest.mark.parametrize("catalog", [NUMBERS, TEXTS], ids=["numbers", "texts"])
@pytest.mark.parametrize("suffix", [*SUFFIXES, ".csv.gz"])
def test_itemsets_are_read_back(suffix, catalog, tmp_path):
    rng, path = random.Random(suffix), tmp_path / f"sets{suffix}"
    cases = [random_families(rng, catalog) for _ in range(8)]
    cases.append(random_families(rng, catalog, 2, 14, limited=False))
    expected = sorted(pair for _, pairs in cases for pair in pairs)
    blocks = [families for families, _ in cases]
    for form in (blocks, [Itemsets(*expand(block), catalog, QUERY) for block in blocks]):
        assert write(path, form, catalog) == len(expected)
        assert sorted(read_itemsets(path, catalog)) == expected
    assert list(tmp_path.iterdir()) == [path]


def test_lines_are_spelled_as_documented(tmp_path):
    block = Families(np.array([3, 0, 2, 0, 0, 0, 1], np.uint32))
    for suffix, text in {
        ".txt": '=1+1 "rye bread" (3)\n',
        ".jsonl": '{"items":["=1+1","rye bread"],"count":3,"support":0.75}\n',
        ".csv": 'items,count,support\n"[""=1+1"",""rye bread""]",3,0.75\n',
    }.items():
        write(tmp_path / f"sets{suffix}", [block], catalog_of(["=1+1", "rye bread"], 4))
        assert (tmp_path / f"sets{suffix}").read_text() == text


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
def test_labels_longer_than_the_buffer(suffix, tmp_path):
    catalog, path = catalog_of([letter * 100_000 for letter in "abcd"]), tmp_path / f"sets{suffix}"
    block = Families(np.array([5, 0, 1, 0, 3, 0, 1, 2, 3], np.uint32))
    for form in (block, Itemsets(*expand(block), catalog, QUERY)):
        write(path, [form], catalog)
        assert [path.read_text().count(letter * 100_000) for letter in "abcd"] == [8, 4, 4, 4]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_rules_are_read_back(suffix, tmp_path):
    catalog, path = TEXTS._replace(transactions=640), tmp_path / f"rules{suffix}"
    rules = random_rules(random.Random(1), catalog)
    write(path, [rules], catalog, rule_query=RuleQuery())
    rows, labels = parse(path), catalog.vocabulary.labels
    assert [row["antecedent"] for row in rows] == as_lists(rules.antecedents, labels)
    assert [row["consequent"] for row in rows] == as_lists(rules.consequents, labels)
    assert [row["count"] for row in rows] == rules.counts.tolist()
    if suffix == ".txt":
        for name in ("confidence", "lift"):
            assert [row[name] for row in rows] == [f"{value:.4f}" for value in rules.measure(name)]
        return
    assert list(rows[0]) == ["antecedent", "consequent", "count", *MEASURES]
    for name in MEASURES:
        values = [math.inf if row[name] is None else row[name] for row in rows]
        np.testing.assert_allclose(values, rules.measure(name), rtol=1e-14)


@kernel
def spell_number(out, value, rounded):
    return write_rounded(out, 0, value) if rounded else write_real(out, 0, value)


def test_numbers_are_spelled_as_python_does():
    rng, out = random.Random(0), np.zeros(64, np.uint8)
    ties = [k / d for d in (32, 160, 20_000) for k in range(400)] + [4e9, 123456789.00005]
    for value in ties:
        assert out[: spell_number(out, value, True)].tobytes().decode() == f"{value:.4f}"
    reals = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 20) for _ in range(2000)]
    reals += [float(f"1e{power}") for power in range(-307, 300)] + [0.0, 1 - 2**-53, 5e-324]
    for value in reals:
        back = json.loads(out[: spell_number(out, value, False)].tobytes())
        assert isinstance(back, float) and math.isclose(back, value, rel_tol=1e-14)


@pytest.mark.parametrize("sorted_", [False, True])
@pytest.mark.parametrize("suffix", [*SUFFIXES, ".txt.gz"])
def test_an_empty_result_is_a_valid_file(suffix, sorted_, tmp_path):
    nothing = Catalog(Vocabulary(np.empty(0, object)), 0, 1)
    write(tmp_path / f"sets{suffix}", [], nothing, sort=sorted_)
    assert parse(tmp_path / f"sets{suffix}") == []


def test_polars_reads_the_parquet(tmp_path):
    import polars as pl

    write(tmp_path / "sets.parquet", [random_families(random.Random(3), TEXTS)[0]], TEXTS)
    rows = parse(tmp_path / "sets.parquet")
    assert rows and pl.read_parquet(tmp_path / "sets.parquet").to_dicts() == rows


def test_kernels_stay_in_bounds_on_a_plain_cpu(tmp_path):
    env = {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1"}
    chosen = "definition or (read_back and csv) or longer or as_python"
    done = python("-m", "pytest", "-q", __file__, "-k", chosen, "--basetemp", tmp_path, env=env)
    assert done.returncode == 0, done.stdout
