"""The Python entry points."""

import os
import signal
import threading
from dataclasses import fields

import pytest

import parfimi
from parfimi.model.options import RuleOptions
from parfimi.model.query import Query
from parfimi.model.reading import Reading
from parfimi.model.rules import RuleQuery
from parfimi.model.tuning import Tuning
from tests import naive
from tests.support import on_ranks, python

ROWS = [["a", "b", "c"], ["a", "b"], ["a", "b"], ["a", "c"], ["d"]]


def test_the_keywords_are_the_fields_of_the_model():
    names = {field.name for kind in (Query, Reading, RuleQuery, Tuning) for field in fields(kind)}
    assert names == RuleOptions.__annotations__.keys()


def test_names_load_lazily_and_without_mpi():
    script = """
import sys, parfimi
assert "numpy" not in sys.modules and "mine" in dir(parfimi)
import parfimi.rules.genrules
assert len(parfimi.rules([[1, 2]], min_count=1, min_confidence=1)) == 2
assert all(getattr(parfimi, name).__name__ == name for name in parfimi.__all__)
assert "mpi4py" not in sys.modules
"""
    done = python("-c", script)
    assert done.returncode == 0, done.stderr


def test_read_once_and_mine_many_times():
    orders = parfimi.read(ROWS)
    assert len(orders) == 5 and orders.supporting(["a", "c"]).tolist() == [0, 3]
    for min_count in (3, 1, 2):
        assert dict(parfimi.mine(orders, min_count=min_count)) == naive.itemsets(ROWS, min_count)
        assert parfimi.count(orders, min_count=2) == {1: 3, 2: 2}
    (chosen,) = (row for row in parfimi.estimate(orders, min_count=2) if row.chosen)
    assert chosen.itemsets == 5


def test_rules_of_maximal_sets_need_no_data():
    found = parfimi.mine(iter(ROWS), min_count=2, target="maximal").rules(min_confidence=0.7)
    direct = parfimi.rules(ROWS, min_count=2, target="maximal", min_confidence=0.7)
    assert list(found) == list(direct) and [rule.confidence for rule in found] == [0.75, 1, 1]


def test_a_result_spares_its_input(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("1 2\n")
    for data in (path, [str(path)], parfimi.read(path)):
        with pytest.raises(ValueError, match="overwrite"):
            parfimi.mine(data, min_count=1).write(path)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (ROWS, {"minsupport": 0.5}, "did you mean min_support="),
        (ROWS, {"min_count": 1, "min_confidence": 0.5}, "min_confidence="),
        (ROWS, {"min_count": 1, "comm": "world"}, "communicator"),
        (ROWS, {}, "one threshold"),
        (["milk", "eggs"], {"min_count": 1}, "not a string"),
    ],
)
def test_bad_options(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        parfimi.mine(data, **options)


def test_nothing_frequent_is_logged(caplog):
    assert len(parfimi.mine(ROWS, min_count=5)) == 0
    assert "4" in caplog.records[-1].getMessage()


def test_ctrl_c(tmp_path):
    parfimi.generate("T20I0.1P100PL20TL50", tmp_path / "dense.dat")
    data, threads = parfimi.read(tmp_path / "dense.dat"), threading.active_count()
    parfimi.count(data, min_support=0.3)
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        parfimi.count(data, min_count=20, threads=2)
    timer.join()
    assert threading.active_count() == threads
    assert parfimi.count(ROWS, min_count=2) == {1: 3, 2: 2}


def shares_in_memory(comm):
    share = ROWS[comm.rank :: comm.size]
    assert dict(parfimi.mine(share, min_count=2, comm=comm).gather()) == naive.itemsets(ROWS, 2)
    with pytest.raises(ValueError, match="not a string"):
        parfimi.count([["a"], "b"] if comm.rank == 1 else share, min_count=1, comm=comm)
    with pytest.raises(ValueError, match="same comm"):
        parfimi.count(parfimi.read(share), min_count=1, comm=comm)
    orders = parfimi.read(share, comm=comm)
    with pytest.raises(ValueError, match="same comm"):
        parfimi.count(orders, min_count=1)
    assert parfimi.count(orders, min_count=2, comm=comm) == {1: 3, 2: 2}


def test_with_a_communicator():
    on_ranks(3, shares_in_memory)
