import random
from collections import Counter

import numpy as np
import pytest

from parfimi.job.context import Job
from parfimi.job.recode import recode
from parfimi.model.database import Block, Database, narrowest
from parfimi.model.query import Query
from parfimi.model.tuning import Tuning
from parfimi.model.vocabulary import Vocabulary


def database_of(rows, rank=0, ranks=1, block_rows=300):
    """A rank's share of rows of small integers, each of which is its own id."""
    own, blocks = rows[rank::ranks], []
    for start in range(0, len(own), block_rows):
        part = own[start : start + block_rows]
        columns = [item for row in part for item in row], [len(row) for row in part]
        blocks.append(Block(*(np.array(c, narrowest(max(c, default=0))) for c in columns)))
    items = max((item for row in rows for item in row), default=-1) + 1
    return Database(blocks, Vocabulary(np.arange(items)), len(rows))


def rows_of(recoded):
    rows = []
    for block in recoded.blocks():
        items, offsets = block.widened()
        rows += [row.tolist() for row in np.split(items, offsets[1:-1])]
    return sorted(rows)


@pytest.mark.parametrize("counter", ["auto", "partitioned", "shared"])
@pytest.mark.parametrize(
    ("items", "longest", "min_count"),
    [(1, 20, 1), (16, 40, 1), (256, 18, 2), (257, 300, 1), (5000, 200, 14), (200_000, 400, 1)],
)
def test_rows_become_their_distinct_frequent_codes_in_order(items, longest, min_count, counter):
    rng = random.Random(items)
    rows = [rng.choices(range(items), k=rng.randint(0, longest)) for _ in range(700)]
    rows[:300] = (sorted(set(row)) for row in rows[:300])
    rows[300:600] = map(sorted, rows[300:600])
    supports = Counter(item for row in rows for item in set(row))
    ids = sorted((i for i in supports if supports[i] >= min_count), key=lambda i: (-supports[i], i))
    code_of = {id_: code for code, id_ in enumerate(ids)}
    expected = [sorted({code_of[item] for item in row if item in code_of}) for row in rows]

    job = Job(Tuning(threads=3, counter=counter))
    recoded = recode(database_of(rows), Query(min_count=min_count), job)

    assert recoded.ids.tolist() == ids
    assert recoded.supports.tolist() == [supports[id_] for id_ in ids]
    assert rows_of(recoded) == sorted(filter(None, expected))
    assert {block.items.dtype for block in recoded.blocks()} == {narrowest(len(ids) - 1)}


ROWS = [[0, 1, 2, 2], [2, 1], [2], [], [3, 0], [1, 3, 2]]


def test_included_items_select_rows_and_leave_them():
    recoded = recode(database_of(ROWS), Query(min_count=1, include=2, exclude=3), Job())
    assert (recoded.transactions, recoded.included.tolist()) == (4, [2])
    assert recoded.ids.tolist() == [1, 0]
    assert rows_of(recoded) == [[0], [0], [0, 1]]


def test_generators_keep_every_row_and_the_included_items():
    recoded = recode(database_of(ROWS), Query(min_count=1, include=2, target="generators"), Job())
    assert (recoded.transactions, recoded.ids.tolist()) == (6, [2, 1, 0, 3])


def test_an_unknown_included_label_leaves_nothing():
    recoded = recode(database_of(ROWS), Query(min_count=1, include="tea"), Job())
    assert (recoded.transactions, len(recoded.ids), rows_of(recoded)) == (0, 0, [])


@pytest.mark.parametrize(
    ("options", "min_count"),
    [({}, 3), ({"exclude": 2}, 2), ({"min_length": 2}, 1), ({"target": "closed"}, 1)],
)
def test_top_k_starts_from_the_items_where_they_rank(options, min_count):
    assert recode(database_of(ROWS), Query(top_k=2, **options), Job()).min_count == min_count


def test_nothing_frequent_still_tells_the_highest_support():
    recoded = recode(database_of(ROWS), Query(min_count=2**40), Job())
    assert (recoded.highest_support, rows_of(recoded)) == (4, [])
    assert recode(database_of([]), Query(min_count=1), Job()).highest_support == 0


@pytest.mark.parametrize("disposable", [False, True])
def test_only_a_disposable_database_loses_its_blocks(disposable):
    database = database_of(ROWS)
    database.disposable = disposable
    recode(database, Query(min_count=1), Job())
    assert len(database.blocks) == (0 if disposable else 1)
