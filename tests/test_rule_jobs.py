"""Rules from transactions to results: through the API, the command and several ranks."""

import json
import random

import pytest

import parfimi
from tests import naive, naive_rules
from tests.naive_rules import listed, random_case
from tests.support import DATA, command, digest, needs_data, on_ranks, reference_rows


def check_random_jobs(comm, seeds):
    rank, ranks = (comm.rank, comm.size) if comm else (0, 1)
    for seed in seeds:
        rows, what, which = random_case(random.Random(seed))
        found = parfimi.rules(rows[rank::ranks], comm=comm, threads=1 + seed % 2, **what, **which)
        expected = naive_rules.rules(rows, naive.itemsets(rows, **what), **which)
        whole = found.gather()
        if rank == 0:
            assert sorted(listed(whole.arrays)) == sorted(expected.items()), (seed, what, which)


def check_references(comm):
    for row in reference_rows("rules.tsv"):
        data = parfimi.read(DATA / row["file"], comm=comm)
        options = {"min_count": int(row["min_count"]), "min_confidence": row["min_confidence"]}
        single = parfimi.rules(data, max_consequent=1, comm=comm, **options).gather()
        every = parfimi.rules(data, comm=comm, **options).gather()
        if comm is None or comm.rank == 0:
            lines = [
                f"{' '.join(map(str, left))} => {' '.join(map(str, right))} ({both}/{antecedent})"
                for (left, right), (both, antecedent, _) in listed(every.arrays)
            ]
            assert len(single) == int(row["rules_one_consequent"]), row
            assert (len(lines), digest(lines)) == (int(row["rules_any_consequent"]), row["digest"])


def check_everything(comm, cases):
    check_random_jobs(comm, range(cases))
    check_references(comm)


def test_jobs_match_brute_force():
    check_random_jobs(None, range(1000, 1300))


@needs_data
def test_reference_answers():
    check_references(None)


@pytest.mark.parametrize(("ranks", "cases"), [(3, 40), (20, 2)])
def test_brute_force_and_reference_answers_on_ranks(ranks, cases):
    on_ranks(ranks, check_everything, cases)


def test_rules_from_mined_itemsets_match_brute_force():
    for seed in range(100):
        rows, what, which = random_case(random.Random(seed))
        found = parfimi.mine(rows, **what).rules(data=rows, **which)
        expected = naive_rules.rules(rows, naive.itemsets(rows, **what), **which)
        assert sorted(listed(found.arrays)) == sorted(expected.items()), (seed, what, which)


@pytest.fixture
def baskets(tmp_path):
    path = tmp_path / "baskets.dat"
    path.write_text("a b\n" * 4 + "a\nc\n")
    return path


@pytest.mark.parametrize("target", ["frequent", "closed", "maximal"])
def test_four_of_five_reaches_a_confidence_of_80_percent(baskets, target):
    done = command("rules", baskets, "--min-count", 1, "--min-confidence", 0.8, "--target", target)
    expected = ["a => b (4, 0.8000, 1.2000)", "b => a (4, 1.0000, 1.2000)"]
    assert sorted(done.stdout.splitlines()) == expected, done.stderr
    found = parfimi.rules(baskets, min_count=1, min_confidence=0.8, target=target)
    assert [rule.confidence for rule in found] == [0.8, 1]


def test_an_item_of_two_matching_rules_is_recommended_once(tmp_path):
    rules = parfimi.rules([["a", "c"], ["b", "c"]], min_count=1, min_confidence=1)
    assert rules.recommend([["a", "b"]]) == [["c"]]
    rules.write(tmp_path / "rules.csv")
    (tmp_path / "basket.dat").write_text("a b\n")
    names = [tmp_path / name for name in ("rules.csv", "basket.dat", "out.jsonl")]
    done = command("recommend", *names[:2], "-o", names[2])
    assert done.returncode == 0, done.stderr
    assert [json.loads(line)["item"] for line in names[2].read_text().splitlines()] == ["c"]


def test_rules_reach_standard_output_from_three_ranks(tmp_path):
    rng = random.Random(0)
    rows = [rng.sample(range(12), rng.randint(3, 9)) for _ in range(60)]
    path = tmp_path / "rows.dat"
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    options = ("--min-count", 2, "--min-confidence", 0.1, "--target", "closed", "--threads", 2)
    done = command("rules", path, *options, ranks=3)
    expected = naive_rules.rules(rows, naive.itemsets(rows, 2, "closed"), 0.1)
    assert sorted(line.split(" (")[0] for line in done.stdout.splitlines()) == sorted(
        " => ".join(" ".join(map(str, side)) for side in rule) for rule in expected
    ), done.stderr
