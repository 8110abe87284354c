"""Iterables, data frames and matrices."""

import datetime
import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import parfimi
from parfimi.model.errors import InputError
from parfimi.readers import matrices, pieces, tables
from tests.reading import baskets, load, rows_of

MATRIX = np.random.default_rng(0).random((150, 70)) < 0.1
MATRIX[3] = False
POSITIONS = [set(np.flatnonzero(row).tolist()) for row in MATRIX]
NAMES = [f"item {n * 7 % 70}" for n in range(70)][:10] + [f"sku{n}" for n in range(60)]
NAMED = [{NAMES[column] for column in row} for row in POSITIONS]
FRAME = pd.DataFrame(MATRIX, columns=NAMES)
DAY = datetime.date(2020, 1, 2)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in (pieces, matrices):
        monkeypatch.setattr(module, "BLOCK_ITEMS", 200)
    monkeypatch.setattr(matrices, "_SHORTEST_RUN", 100)
    monkeypatch.setattr(tables, "BLOCK_ITEMS", 200)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], []),
        ([[], None, [3, 1, 3]], [[], [], [3, 1, 3]]),
        ([[1, "1"], ("a", 2.5)], [[1, "1"], ["a", 2.5]]),
        ([["007", "7"], [" 7 ", ""]], [["007", "7"], ["7"]]),
        ([["a", None, float("nan"), pd.NA, pd.NaT, np.float32("nan")]], [["a"]]),
        ([[5, -1], [10**12]], [[5, -1], [10**12]]),
        ([[1, 2**70]], [[1, 2**70]]),
        ([["a\0b", "e\u0301", "x\ny"]], [["a\0b", "é", "x\ny"]]),
        ([[("a", 1), ("a", "b")], [DAY, b"x"]], [[("a", 1), ("a", "b")], [DAY, b"x"]]),
        ([np.array([4, 5]), range(2), [np.int64(4)]], [[4, 5], [0, 1], [4]]),
    ],
)
def test_iterables(rows, expected):
    for source in (rows, iter(rows), pd.Series(rows, dtype=object)):
        assert repr(rows_of(load(source))) == repr(expected)


def test_labels_are_ordered_numbers_first():
    assert load([["b", 10, "a", 9, 9.5]]).vocabulary.labels.tolist() == [9, 9.5, 10, "a", "b"]


def test_a_generator_may_reuse_its_list():
    def refill(row):
        for item in range(3):
            row[:] = [item]
            yield row

    assert baskets(refill([])) == [{0}, {1}, {2}]


def test_many_long_labels():
    rng = random.Random(0)
    rows = [
        ["x" * rng.randrange(70) + str(rng.randrange(300)) for _ in "abc"] for _ in range(20_000)
    ]
    assert rows_of(load(rows)) == rows


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX,
        np.asfortranarray(MATRIX),
        np.repeat(MATRIX, 2, axis=1)[:, ::2],
        MATRIX[::-1].copy()[::-1],
        MATRIX.astype(np.int8),
        np.where(MATRIX, 1, np.nan),
        sparse.csr_matrix(MATRIX),
        sparse.csc_array(MATRIX.astype(float)),
        sparse.coo_array((MATRIX.ravel() * 1, np.indices(MATRIX.shape).reshape(2, -1))),
        pd.DataFrame(MATRIX),
        MATRIX.tolist(),
    ],
    ids=range(11),
)
def test_matrices(matrix):
    assert baskets(matrix, threads=2) == POSITIONS


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype(int),
        FRAME.astype({"sku1": int, "sku2": float, "sku3": object}),
        FRAME.astype("boolean").where(FRAME),
        FRAME.astype(pd.SparseDtype(bool, False)),
        FRAME.astype(pd.SparseDtype(bool, True)),
        FRAME.astype(float).where(FRAME).astype(pd.SparseDtype(float)),
        pa.Table.from_pandas(FRAME),
        pl.from_pandas(FRAME).lazy(),
        FRAME.to_dict("records"),
    ],
    ids=range(10),
)
def test_onehot_frames(frame):
    assert baskets(frame, threads=2) == NAMED


def test_an_id_column_is_no_item():
    assert baskets(FRAME.assign(id=range(150)), transaction="ID") == NAMED


@pytest.mark.parametrize(
    "labels", [NAMES, range(70), range(-5, 10**14, 10**12), [DAY, 2.5, *NAMES]]
)
def test_long_and_list_frames(labels):
    rows = [[labels[column] for column in row] for row in POSITIONS if row]
    pairs = [(n / 2, row[at]) for at in range(70) for n, row in enumerate(rows) if row[at:]]
    long = pd.DataFrame(pairs * 12, columns=["order", "sku"])
    frames = [long, long.set_index("order"), long.to_dict("list"), long.itertuples()]
    lists = [pd.DataFrame({"id": range(len(rows)), "items": rows})]
    if labels[0] != DAY:
        frames += [long.astype("category"), pa.Table.from_pandas(long), pl.from_pandas(long)]
        lists += [pa.array([[], *rows])[1:], pl.Series(rows), pl.DataFrame({"items": rows})]
    for frame in frames:
        assert baskets(frame, transaction="order", item="sku", threads=2) == list(map(set, rows))
    for frame in lists:
        assert baskets(frame) == list(map(set, rows))


@pytest.mark.parametrize(
    "rows", [[["a", "b", "c"], ["b"], [], ["c", "a"]], [[1, 2, 3], [2], [3, 1]]]
)
def test_padding_is_no_item(rows):
    frame = pd.DataFrame([*row, *[None] * (3 - len(row))] for row in rows)
    for source in (frame, frame.to_numpy(), frame.add_prefix("item")):
        assert repr(rows_of(load(source))) == repr(rows)


def test_binned_columns():
    frame = pd.DataFrame({"age": pd.cut([1, 5, 99], [0, 2, 9])})
    assert baskets(frame, layout="table") == [{"age=(0, 2]"}, {"age=(2, 9]"}, set()]


def test_missing_cells():
    frame = pd.DataFrame({"o": [1, 1, 2, None], "i": ["a", None, None, None], "n": [1, 2, None, 1]})
    assert baskets(frame, transaction="o", item="i") == [{"a"}, set()]
    assert baskets(frame[["i", "n"]], layout="table") == [{"i=a", "n=1"}, {"n=2"}, set(), {"n=1"}]
    assert baskets(pa.array([["a", None], None])) == [{"a"}, set()]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (["milk", "eggs"], {}, "a transaction is a collection of items, not a string"),
        ([["milk"], "eggs"], {}, "a transaction is a collection of items, not a string"),
        (pd.Series(["milk", "eggs"]), {}, "not a string"),
        ([1, 2], {}, "a transaction is a collection"),
        ([[["a"]]], {}, "an item is a label"),
        (7, {}, "cannot read"),
        ({"t1": ["a"]}, {}, "values"),
        (np.array([[1, 2], [3, 4]]), {}, "--layout basket"),
        (sparse.csr_array([[0, 1], [3, 0]]), {}, "row 1: column 0 holds 3"),
        (pd.DataFrame({"a": [1, 2]}), {"layout": "onehot"}, "row 1: column 'a' holds 2"),
        (pd.DataFrame({"order": [1, 1], "sku": ["a", "b"]}), {}, "'order', 'sku'"),
        (
            pd.DataFrame({"o": [None], "i": ["a"]}),
            {"transaction": "o", "item": "i"},
            "no transaction",
        ),
    ],
    ids=range(12),
)
def test_refusals(source, options, message):
    with pytest.raises(InputError, match=message):
        load(source, **options)


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2], (), {3}, frozenset([2, 4])],
        [[1, 2], [True, 3], [2**40]],
        [[1], [(2, 3), 4], range(2)],
        [[1, -2], [3.5, "abc"], np.array([7])],
    ],
)
def test_rows_that_only_begin_as_plain_integers(rows):
    found = dict(parfimi.mine(rows, min_count=1, max_length=1))
    assert found == Counter((item,) for row in rows for item in set(row))
