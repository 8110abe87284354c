"""Inputs that other miners get wrong, from the file or object to the itemsets."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import parfimi
from tests.reading import saved
from tests.support import command


def test_labels_keep_their_spelling_and_count_once(tmp_path):
    path = saved(tmp_path, "baskets.csv", "007,7,007,007\n7,007\n7\n")
    assert dict(parfimi.mine(path, min_count=2)) == {("007",): 2, ("7",): 3, ("007", "7"): 2}
    done = command("mine", path, "--min-count", 2, "--sort")
    assert done.stdout == "007 (2)\n7 (3)\n007 7 (2)\n"
    assert "read 3 transactions" in done.stderr


def test_rows_quoted_whole_are_refused(tmp_path):
    path = saved(tmp_path, "baskets.csv", '"tea,jam,rye"\n"tea,jam"\n')
    done = command("mine", path, "--min-count", 1)
    assert (done.returncode, done.stdout) == (2, "") and "remove the quotes" in done.stderr


def test_a_generator_of_mixed_labels():
    rows = (row for row in [[1, "a"], ["a", 1, 2]])
    assert dict(parfimi.mine(rows, min_count=2)) == {(1,): 2, ("a",): 2, (1, "a"): 2}


def test_padding_is_never_frequent():
    frame = pd.DataFrame([["a", "b", None], ["a", np.nan, None]])
    assert dict(parfimi.mine(frame, min_count=2)) == {("a",): 2}


def test_strings_are_no_transactions():
    with pytest.raises(ValueError, match="collection of items, not a string"):
        parfimi.mine(["milk", "eggs"], min_count=1)


def test_the_long_layout_is_never_made_dense():
    rows = np.arange(270_000)
    frame = pd.DataFrame({"order": rows // 2, "sku": rows % 35_000})
    parfimi.read(frame[:9], transaction="order", item="sku")  # Loads the kernels.
    tracemalloc.start()
    orders = parfimi.read(frame, transaction="order", item="sku", threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert orders.transactions == 135_000
    assert peak < 135_000 * 35_000 / 8 / 5  # A fifth of a matrix of single bits.
