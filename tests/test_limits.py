"""Results too large to hold are refused, or counted; and estimates."""

import random
from math import comb

import pytest

import parfimi
from parfimi.job.extrapolate import Guess, refine
from parfimi.model.errors import LimitError
from tests.support import DATA, command, needs_data

TWINS = [list(range(70))] * 2


def test_two_equal_baskets_are_counted_exactly():
    assert parfimi.count(TWINS, min_count=2) == {k: comb(70, k) for k in range(1, 71)}
    assert list(parfimi.mine(TWINS, min_count=2, target="closed")) == [(tuple(range(70)), 2)]
    assert len(parfimi.mine(TWINS, min_count=2, max_length=2)) == 70 + comb(70, 2)


@pytest.mark.parametrize("threshold", [{"min_count": 2}, {"top_k": 5}])
def test_two_equal_baskets_are_not_listed_in_memory(threshold):
    with pytest.raises(LimitError, match=r"closed.*count"):
        parfimi.mine(TWINS, **threshold)


@pytest.mark.parametrize("ranks", [None, 3])
def test_two_equal_baskets_are_not_written(tmp_path, ranks):
    (tmp_path / "twins.dat").write_text((" ".join(map(str, range(90))) + "\n") * 2)
    done = command(
        "mine", "twins.dat", "--min-count", 2, "-o", "out.txt", ranks=ranks, cwd=tmp_path
    )
    assert done.returncode == 3 and done.stderr.count("--target closed") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["twins.dat"]


@needs_data
def test_a_support_far_too_low_is_refused_and_spares_the_earlier_result(tmp_path):
    (tmp_path / "out.txt").write_text("earlier")
    done = command("mine", DATA / "chess.dat.gz", "--min-count", 30, "-o", tmp_path / "out.txt")
    assert done.returncode == 3 and "at least" in done.stderr
    assert (tmp_path / "out.txt").read_text() == "earlier"


@pytest.mark.parametrize("options", [{}, {"algorithm": "apriori"}, {"target": "generators"}])
def test_max_results_fails_the_job_rather_than_cut_it_short(options):
    rows = [[1, 2, 3], [1, 2], [2, 3], [1, 3]]
    assert len(parfimi.mine(rows, min_count=1, max_results=7, **options)) == 7
    with pytest.raises(LimitError, match="max-results"):
        parfimi.mine(rows, min_count=1, max_results=6, **options)


def test_a_large_job_is_estimated_within_its_range():
    """Each of 44 baskets lacks another item, so every set of up to 30 items occurs 14 times."""
    rows = [[item for item in range(44) if item != missing] for missing in range(44)]
    (chosen,) = (row for row in parfimi.estimate(rows, min_count=14) if row.chosen)
    true = sum(comb(44, k) for k in range(1, 31))
    assert not chosen.exact and chosen.low <= true <= chosen.high
    assert true / 2 < chosen.itemsets < true * 2


def test_without_a_threshold_small_jobs_are_counted_exactly():
    rng = random.Random(0)
    rows = [rng.sample(range(12), 6) for _ in range(300)]
    table = parfimi.estimate(rows)
    assert len(table) > 5 and table[-1].min_count == 1
    for row in table:
        assert row.exact and row.itemsets == sum(
            parfimi.count(rows, min_count=row.min_count).values()
        )


def test_refining_ends_when_a_later_search_is_cheaper_than_the_first():
    works = iter([900, 800, 700, 5000])

    def search(cutoff, limit):
        return Guess(next(works), min(cutoff / 2, 1e9))

    assert refine(search, lambda: 1000)[0].work == 5000
