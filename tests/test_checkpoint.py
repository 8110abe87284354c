"""Stopping and going on."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

import parfimi
from apps import soak
from parfimi.job.checkpoint import Checkpoint
from parfimi.model.errors import InputError, Stopped
from tests import naive
from tests.support import MPIRUN, ROOT, command


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "baskets.dat"
    parfimi.generate(soak.SHAPE, path)
    return path


@pytest.fixture(scope="module")
def small(data):
    return parfimi.read([line.split() for line in data.read_text().splitlines()[:3000]])


@pytest.fixture
def stop_at_every_round(monkeypatch):
    monkeypatch.setattr("parfimi.job.rounds._LONE_ROUND", 0.002)
    monkeypatch.setattr(Checkpoint, "wishes", lambda self: (True, True))


@pytest.mark.parametrize(
    "query",
    [
        {"min_support": 0.25},
        {"min_support": 0.25, "target": "closed", "include": "3", "memory": "1G"},
        {"min_support": 0.27, "target": "maximal"},
        {"min_support": 0.27, "target": "generators"},
        {"top_k": 30000, "min_length": 8},
    ],
)
def test_a_job_stopped_again_and_again_gives_each_result_once(small, tmp_path, request, query):
    query = {
        **query,
        "include": query.get("include") and next(iter(parfimi.mine(small, top_k=1)))[0],
    }
    expected, stops = parfimi.mine(small, **query).to_arrow(), 0
    request.getfixturevalue("stop_at_every_round")
    while True:
        try:
            found = parfimi.mine(small, checkpoint=tmp_path, threads=1 + stops % 3, **query)
            break
        except Stopped:
            stops += 1
            if stops == 6:
                request.getfixturevalue("monkeypatch").undo()
    assert stops and found.to_arrow() == expected
    assert [path.name for path in tmp_path.iterdir()] == ["lock"]


@pytest.fixture
def stopped(small, tmp_path, stop_at_every_round):
    with pytest.raises(Stopped):
        parfimi.mine(small, min_support=0.2, checkpoint=tmp_path)
    return tmp_path


def test_another_query_or_input_is_refused(small, stopped):
    with pytest.raises(InputError, match="another query"):
        parfimi.mine(small, min_support=0.21, checkpoint=stopped)
    with pytest.raises(InputError, match="another query"):
        parfimi.count(small, min_support=0.2, checkpoint=stopped)
    with pytest.raises(InputError, match="another input"):
        parfimi.mine([["1", "2"]], min_support=0.2, checkpoint=stopped)


def test_other_work_leaves_a_checkpoint_alone(small, stopped):
    before = {path: path.read_bytes() for path in stopped.iterdir()}
    parfimi.estimate([[1, 2]], min_count=1, checkpoint=stopped)
    assert {path: path.read_bytes() for path in stopped.iterdir()} == before


def test_the_same_items_in_other_baskets_are_another_input(tmp_path, stop_at_every_round):
    with pytest.raises(Stopped):
        parfimi.count([[1, 2], [3, 4]], min_count=1, checkpoint=tmp_path)
    with pytest.raises(InputError, match="another input"):
        parfimi.count([[1, 4], [3, 2]], min_count=1, checkpoint=tmp_path)


@pytest.mark.parametrize("damage", ["cut", "edited", "newer", "sets"])
def test_a_damaged_checkpoint_is_refused_and_kept(small, stopped, damage):
    path = next(stopped.glob("sets-*")) if damage == "sets" else stopped / "manifest.json"
    content = path.read_bytes()
    if damage in ("cut", "sets"):
        path.write_bytes(content[: len(content) // 2])
    else:
        record = json.loads(content)
        record["version"] += damage == "newer"
        record["state"]["search"]["tasks"].pop()
        path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="format version 2" if damage == "newer" else "damaged"):
        parfimi.mine(small, min_support=0.2, checkpoint=stopped)
    assert path.exists()


@pytest.mark.parametrize("algorithm", ["auto", "eclat", "apriori"])
def test_a_checkpoint_of_format_1_resumes(tmp_path, algorithm):
    """The folder was left by a job that a signal stopped, after its first results."""
    shutil.copytree(ROOT / "tests" / "checkpoint-1", tmp_path / "saved")
    rows = [[item for item in range(14) if item != missing] for missing in range(14)]
    found = parfimi.mine(rows, min_count=9, checkpoint=tmp_path / "saved", algorithm=algorithm)
    assert dict(found) == naive.itemsets(rows, 9)


def test_a_signal_saves_and_a_second_job_is_refused(data, tmp_path):
    job = ["count", data, "--min-support", "11%", "--checkpoint", tmp_path, "--quiet"]
    expected = command(*job).stdout
    for ranks, number in ((1, signal.SIGTERM), (3, signal.SIGUSR1)):
        launcher = [MPIRUN, "-n", ranks] if ranks > 1 else []
        words = [*launcher, sys.executable, "-m", "parfimi", *job]
        before = soak.last_save(tmp_path)
        launch = subprocess.Popen([*map(str, words), "--checkpoint-interval", "0.05"], cwd=ROOT)
        try:
            while soak.last_save(tmp_path) == before:
                assert launch.poll() is None
                time.sleep(0.005)
            with pytest.raises(InputError, match="in use"):
                parfimi.count(data, min_support="11%", checkpoint=tmp_path)
            launch.send_signal(number)
            assert launch.wait(60) == 75
        finally:
            launch.kill()
    assert command(*job, ranks=2).stdout == expected


@pytest.mark.skipif(sys.platform != "linux", reason="ranks are found through /proc")
def test_killed_ranks_lose_nothing(tmp_path):
    counts = soak.soak(kills=8, seed=1, folder=tmp_path)
    assert counts["resumed"] >= 4
