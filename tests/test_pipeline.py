"""Whole jobs against brute force and the reference answers, on threads and ranks."""

import random
from collections import Counter

import pytest

import parfimi
from parfimi.model.query import TARGETS
from parfimi.model.tuning import CHOICES
from tests import naive
from tests.support import DATA, digest, needs_data, on_ranks, reference_rows


def random_query(rng, rows):
    items = [*sorted(set().union(*rows)), 999]
    query = {"target": rng.choice(TARGETS), "min_count": rng.randint(1, len(rows) // 3 + 1)}
    if query["target"] in ("frequent", "closed") and rng.random() < 0.25:
        query = {"target": query["target"], "top_k": rng.randint(1, 60)}
    if rng.random() < 0.5:
        rng.shuffle(items)
        query["min_length"] = rng.randint(1, 3)
        query["max_length"] = rng.choice([None, query["min_length"] + rng.randint(0, 2)])
        query["include"], query["exclude"] = (
            items[: rng.randint(0, 2)],
            items[2 : rng.randint(2, 4)],
        )
    return query


def random_tuning(rng):
    tuning = {name: rng.choice(choices) for name, choices in CHOICES.items()}
    tuning.update(threads=rng.randint(1, 3), seed=rng.randrange(99), static=rng.random() < 0.5)
    tuning["alpha"] = rng.choice([0.01, 0.1, 1])
    if rng.random() < 0.4:  # Samples too small to be of any use.
        tuning.update(db_sample=rng.randint(1, 3), itemset_sample=rng.choice([1, 2, 500]))
    return tuning


def check_random_jobs(comm, first, end):
    for seed in range(first, end):
        rng = random.Random(seed)
        rows = naive.random_database(rng)
        if seed % 3 == 0:  # Sparse, so that rows are mined and sent as rows.
            rows += [rng.sample(range(400), rng.randint(2, 5)) for _ in range(600)]
        query = random_query(rng, rows[:20])
        expected = naive.itemsets(rows, **query)
        own = rows[comm.rank :: comm.size] if comm else rows
        found = list(parfimi.mine(own, comm=comm, **query, **random_tuning(rng)))
        found = [pair for share in comm.allgather(found) for pair in share] if comm else found
        assert sorted(found) == sorted(expected.items()), (seed, query)
        counts = parfimi.count(own, comm=comm, **query, **random_tuning(rng))
        assert counts == Counter(map(len, expected)), (seed, query)


def test_random_jobs_on_threads():
    check_random_jobs(None, 0, 300)


@pytest.mark.parametrize(("ranks", "jobs"), [(2, 90), (5, 40)])
def test_random_jobs_on_ranks(ranks, jobs):
    on_ranks(ranks, check_random_jobs, 1000 * ranks, 1000 * ranks + jobs)


def check_references(comm, varied=False):
    rng = random.Random(0)
    for row in reference_rows("itemsets.tsv"):
        job = {"min_count": int(row["min_count"]), "target": row["target"], "comm": comm}
        if varied:
            job.update(random_tuning(rng), algorithm="eclat", threads=1)
        if row["digest"] == "-":
            counts = parfimi.count(DATA / row["file"], **job)
            assert sum(counts.values()) == int(row["itemsets"]), row
            continue
        found = parfimi.mine(DATA / row["file"], **job)
        lines = [f"{' '.join(map(str, items))} ({count})" for items, count in found]
        shares = comm.gather(lines) if comm else [lines]
        assert not shares or digest(line for own in shares for line in own) == row["digest"], row


@needs_data
def test_reference_answers_alone():
    check_references(None)


@needs_data
@pytest.mark.parametrize(("ranks", "varied"), [(3, True), (20, False)])
def test_reference_answers_on_ranks(ranks, varied):
    on_ranks(ranks, check_references, varied, timeout=900)
