import os
import random
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

from parfimi.apriori import counters, pages
from parfimi.apriori.counters import Node, Plan
from parfimi.apriori.handover import Workload, prefers_eclat
from parfimi.apriori.level import Level
from parfimi.apriori.tally import PARTITIONED
from parfimi.cluster import node
from parfimi.job import count as counting
from parfimi.job import count_tables
from parfimi.job.context import Job
from parfimi.job.count import count_levels
from parfimi.job.pipeline import collect_itemsets
from parfimi.job.read import read
from parfimi.job.recode import recode
from parfimi.model.errors import LimitError
from parfimi.model.query import TARGETS, Query
from parfimi.model.reading import Reading
from parfimi.model.tuning import Tuning
from parfimi.native.caches import Caches
from tests import naive
from tests.support import DATA, digest, needs_data, on_ranks, python, reference_rows
from tests.test_recode import database_of, rows_of

COUNTERS = ["replicated", "partitioned", "shared"]
SPARSE = [
    row
    for row in reference_rows("itemsets.tsv")
    if row["digest"] != "-" and row["file"].startswith(("retail", "T10", "BMS", "online"))
]


def run(database, query, team=None, stop_at=None, **tuning):
    """The sets that Apriori reports, by sorted labels, with where it stopped and what it left."""
    job = Job(Tuning(**{"algorithm": "apriori", **tuning}), team)
    recoded = recode(database, query, job)
    levels = count_levels(recoded, query, job, stop_at)
    labels, found = database.vocabulary.labels[recoded.ids], {}
    for sets, counts in levels.sets:
        found.update(zip(map(tuple, np.sort(labels[sets]).tolist()), counts.tolist(), strict=True))
    assert len(found) == sum(len(counts) for _, counts in levels.sets)
    return found, levels.next_length, recoded


def check_random_case(seed, team=None):
    rng = random.Random(seed)
    rows = naive.random_database(rng)
    options = {
        "min_count": rng.choice([1, 2, rng.randint(1, len(rows))]),
        "target": rng.choice(TARGETS),
        "max_length": rng.choice([None, None, 1, 2, 3]),
    }
    share = (team.rank, team.size) if team else (0, 1)
    database = database_of(rows, *share, block_rows=rng.randint(2, 30))
    threads = rng.randint(1, 8) if team is None else 1 + (seed + team.rank) % 3
    found, next_length, _ = run(
        database, Query(**options), team, threads=threads, counter=rng.choice(COUNTERS)
    )
    assert (found, next_length) == (naive.itemsets(rows, **options), 0), seed


def test_every_target_and_counter_agrees_with_brute_force():
    for seed in range(250):
        check_random_case(seed)


@pytest.mark.parametrize("target", ["frequent", "closed", "maximal"])
@pytest.mark.parametrize("stop_at", [1, 2, 3, 4])
def test_a_hand_over_reports_the_shorter_sets_and_spares_the_longer(target, stop_at):
    for seed in range(25):
        rng = random.Random(seed)
        rows, min_count = naive.random_database(rng), rng.randint(1, 8)
        query = Query(min_count=min_count, target=target)
        found, next_length, recoded = run(database_of(rows), query, stop_at=stop_at, threads=1)
        left = [recoded.ids[row].tolist() for row in rows_of(recoded)]
        assert next_length in (0, stop_at)
        if next_length:
            found.update(naive.itemsets(left, min_count, target, min_length=next_length))
        assert found == naive.itemsets(rows, min_count, target)


def test_whole_jobs_are_right_wherever_auto_hands_over(monkeypatch):
    rng = random.Random(7)
    monkeypatch.setattr(counting, "FEW_ITEMS", 0)
    monkeypatch.setattr(counting, "prefers_eclat", lambda *_: rng.random() < 0.35)
    for _ in range(300):
        monkeypatch.setattr(counting, "_MAX_CANDIDATE_ITEMS", rng.choice([30, 2**26]))
        rows = naive.random_database(rng)
        options = {
            "min_count": rng.randint(1, 6),
            "target": rng.choice(TARGETS),
            "min_length": rng.choice([1, 1, 2]),
            "max_length": rng.choice([None, None, 2, 4]),
            "include": rng.choice([(), (), rows[0][:1]]),
        }
        found = collect_itemsets(database_of(rows), Query(**options), Job(Tuning(threads=1)))
        labels, ends = found.catalog.vocabulary.labels[found.items].tolist(), found.offsets.tolist()
        sets = [tuple(labels[start:end]) for start, end in pairwise(ends)]
        expected = naive.itemsets(rows, **options)
        assert sorted(zip(sets, found.counts.tolist(), strict=True)) == sorted(expected.items())


@pytest.mark.parametrize(
    ("codes", "rows", "length", "ranks", "room", "expected"),
    [
        (120, 5e5, 50, 1, 2**33, True),
        (120, 5e9, 50, 1, 2**30, True),
        (100_000, 2e6, 6, 1, 2**33, True),
        (5000, 5e5, 10, 1, 2**33, True),
        (5000, 5e6, 12, 1, 2**29, False),
        (5000, 5e6, 12, 20, 2**33, False),
        (5000, 1e8, 10, 1, 2**35, False),
    ],
)
def test_only_large_sparse_data_stays_for_the_pairs(codes, rows, length, ranks, room, expected):
    items = Level(np.arange(codes, dtype=np.uint32)[:, None], np.ones(codes, np.uint32))
    pairs = rows * length * (length - 1) / 2
    work, machine = Workload(rows, rows * length, pairs, pairs), Node(1, 1, Caches(), room)
    assert prefers_eclat(items, work, 0.5, machine, ranks) == expected


def test_trimming_drops_items_without_enough_partners_in_their_row():
    rows = [[0, 1, 2], [0, 1, 2, 3], [3, 4], [3, 4, 0], [5, 1], [5, 2]]
    *_, recoded = run(database_of(rows), Query(min_count=2), stop_at=3)
    assert [recoded.ids[row].tolist() for row in rows_of(recoded)] == [[0, 1, 2]] * 2


def subsets_up_to(longest, rows, min_count):
    counts = Counter(
        subset
        for row in rows
        for size in range(1, longest + 1)
        for subset in combinations(sorted(set(row)), size)
    )
    return {subset: count for subset, count in counts.items() if count >= min_count}


def wide_rows(seed, items=3000):
    """Long rows and short, and items with a few partners, with dozens and with hundreds."""
    rng = random.Random(seed)
    rows = [rng.sample(range(items), rng.choice([2, 5, 16, 17, 40])) for _ in range(60)]
    rows += [[items, *rng.sample(range(items), 12)] for _ in range(40)]
    return rows + rng.sample(rows, 70)


@pytest.mark.parametrize("counter", COUNTERS)
def test_long_rows_wide_nodes_small_tasks_and_slices(counter, monkeypatch):
    monkeypatch.setattr(pages, "TASK_LOAD", 3000)
    monkeypatch.setattr(counters, "MAX_CELLS", 100_000)
    monkeypatch.setattr(count_tables, "PIECE", 30_000)
    rows = wide_rows(1)
    found, *_ = run(database_of(rows), Query(min_count=2, max_length=3), counter=counter, threads=3)
    assert found == subsets_up_to(3, rows, 2)


def test_more_frequent_items_than_16_bits_can_number():
    rows = [[item, item + 1, item + 2] for item in range(0, 66_000, 3)]
    found, *_ = run(database_of(rows, block_rows=10**5), Query(min_count=1), memory="2G")
    assert found == subsets_up_to(3, rows, 1)


def test_candidates_beyond_memory_are_refused():
    with pytest.raises(LimitError, match="--algorithm auto"):
        run(database_of([list(range(70))] * 2), Query(min_count=2), memory="32M")


def tiny_pages(cells, node):
    """Pages of 16 positions, and one to spare."""
    return Plan(PARTITIONED, cells, max(cells.bit_length() - 3, 6), 5, 1)


def check_stress(team=None):
    rng = np.random.default_rng(5)
    present = rng.random((30_000, 48)) < 0.3
    expected = present.T.astype(float) @ present
    rows = [np.flatnonzero(row).tolist() for row in present]
    database = database_of(rows, *((team.rank, team.size) if team else (0, 1)), block_rows=500)
    query = Query(min_count=1, max_length=2)
    found, *_ = run(database, query, team, counter="partitioned", threads=3 if team else 8)
    assert len(found) == 48 * 49 // 2
    assert all(count == expected[itemset[0], itemset[-1]] for itemset, count in found.items())


def test_tiny_pages_and_a_dry_pool_lose_no_count(monkeypatch):
    monkeypatch.setattr(counters, "_plan_partitions", tiny_pages)
    check_stress()


def check_reference(row, team=None, **tuning):
    database = read(str(DATA / row["file"]), Reading(), Job(team=team))
    query = Query(min_count=int(row["min_count"]), target=row["target"])
    found, *_ = run(database, query, team, **tuning)
    lines = (f"{' '.join(map(str, itemset))} ({count})" for itemset, count in found.items())
    assert (team and team.rank) or digest(lines) == row["digest"]


@needs_data
@pytest.mark.parametrize("case", range(len(SPARSE)))
def test_reference_answers(case):
    check_reference(SPARSE[case], counter=COUNTERS[case % 3], threads=1 + case % 8)


def check_on_ranks(comm):
    from parfimi.cluster.mpi import MpiTeam

    team = MpiTeam(comm)
    for seed in range(10):
        check_random_case(100 * team.size + seed, team)
    for counter, row in zip(COUNTERS, SPARSE[team.size :: 4], strict=False):
        check_reference(row, team, counter=counter, threads=2)

    memory = node.shared_zeros(team, 64)
    memory[team.node.rank] = 1
    team.barrier()
    assert memory.sum() == team.node.size

    counters._plan_partitions, count_tables.PIECE = tiny_pages, 500
    check_stress(team)
    if team.rank == team.size - 1:
        node._open = lambda path, expected: None
    assert node.shared_zeros(team, 64) is None
    check_stress(team)


@pytest.mark.parametrize(("ranks", "nodes"), [(2, 1), (5, 2)])
def test_ranks_and_nodes(ranks, nodes):
    on_ranks(ranks, check_on_ranks, env={"MPIR_CVAR_NUM_CLIQUES": str(nodes)})


def test_auto_replicates_only_what_the_caches_hold():
    alone = Node(workers=1, threads=1, caches=Caches(1 << 20, 32 << 20), room=1 << 32)
    assert counters.choose_counter(4_000_000, alone) == "replicated"
    assert counters.choose_counter(4_000_000, alone._replace(workers=64)) == "partitioned"
    assert counters.choose_counter(200_000_000, alone) == "partitioned"


def test_a_node_holds_about_as_much_for_20_workers_as_for_one():
    def size(workers):
        plan = counters.plan_counter("auto", 50_000_000, Node(workers, 1, Caches(), 1 << 32))
        return sum(plan.regions(workers).values())

    assert size(20) < 1.1 * size(1)


def test_the_counter_of_the_largest_table_is_recorded():
    job = Job(Tuning(algorithm="apriori", counter="shared"))
    query = Query(min_count=1)
    count_levels(recode(database_of([[0, 1]]), query, job), query, job)
    assert job.stats.job["counter"] == "shared"


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names an x86 CPU")
def test_kernels_are_right_without_avx512():
    script = (
        "from tests.test_counting import *; rows = wide_rows(2) + [list(range(40)) * 9];"
        "found, *_ = run(database_of(rows), Query(min_count=2, max_length=3));"
        "assert found == subsets_up_to(3, rows, 2)"
    )
    done = python("-c", script, env={"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""})
    assert done.returncode == 0, done.stderr
