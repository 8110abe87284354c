"""One complete result or none: from ranks, sorted, across checkpoints and under faults."""

import json
import os
import random
import resource
import stat
import threading
from concurrent.futures import CancelledError
from pathlib import Path

import numpy as np
import pytest

from parfimi.cluster.launch import open_team
from parfimi.job import output_stream, sort
from parfimi.job.context import Job
from parfimi.job.output import Output
from parfimi.job.output_place import whole_file
from parfimi.model.errors import InputError, LimitError, ParfimiError
from parfimi.model.families import Families
from parfimi.model.rules import RuleQuery
from parfimi.model.tuning import Tuning
from parfimi.native import lists
from tests.outputs import (
    NUMBERS,
    QUERY,
    SUFFIXES,
    TEXTS,
    by_length,
    distinct_itemsets,
    parse,
    random_rules,
    read_itemsets,
    write,
)
from tests.support import on_ranks


def write_everything(comm, folder):
    """Small chunks, runs and queues reach the paths that big results take."""
    sort.CHUNK_ITEMS, sort.RUN_BYTES, output_stream.QUEUED_BYTES = 500, 10_000, 1000
    lists._FEW_ROWS = 50
    blocks, _ = distinct_itemsets(0)
    rules = random_rules(random.Random(2), TEXTS._replace(transactions=640), 1500)
    with open_team(comm) as team:
        job = Job(Tuning(threads=2), team)
        share = blocks[team.rank :: team.size]
        own_rules = rules.take(np.arange(team.rank, len(rules), team.size))
        for suffix in [*SUFFIXES, ".txt.gz"]:
            write(f"{folder}/any{suffix}", share, job=job)
            write(f"{folder}/sorted{suffix}", share, job=job, sort=True)
            write(f"{folder}/parts{suffix}/", share, job=job, sort=True)
            path = f"{folder}/sorted-rules{suffix}"
            write(path, [own_rules], rules.catalog, job, RuleQuery(), sort=True)
        write(os.devnull, share, job=job)
        write(None, share, job=job, sort=True)
        write(None, blocks if team.rank == team.size - 1 else [], job=job)


def test_ranks_write_one_result_and_sorted_bytes_are_the_same(tmp_path):
    _, expected = distinct_itemsets(0)
    for ranks in (1, 3):
        folder = tmp_path / str(ranks)
        folder.mkdir()
        lines = on_ranks(ranks, write_everything, str(folder)).splitlines(keepends=True)
        assert "".join(lines[: len(expected)]) == (folder / "sorted.txt").read_text()
        assert sorted(lines[len(expected) :]) == sorted((folder / "any.txt").open())
        assert len(list(folder.iterdir())) == 20
        for suffix in [*SUFFIXES, ".txt.gz"]:
            assert by_length(read_itemsets(folder / f"any{suffix}", NUMBERS)) == expected
            assert read_itemsets(folder / f"sorted{suffix}", NUMBERS) == expected
            assert read_itemsets(folder / f"parts{suffix}", NUMBERS) == expected
            assert len(list((folder / f"parts{suffix}").iterdir())) == ranks
    sides = [(r["antecedent"], r["consequent"]) for r in parse(folder / "sorted-rules.jsonl")]
    assert len(sides) > 500
    assert sides == sorted(sides, key=lambda rule: [(len(side), side) for side in rule])
    for path in folder.glob("sorted*"):
        assert path.read_bytes() == (tmp_path / "1" / path.name).read_bytes()


CHECKPOINTED = [(name, s) for name in ("a.csv", "b.parquet", "c.parquet/") for s in (False, True)]


def stop_or_resume(comm, folder, resume):
    blocks, _ = distinct_itemsets(1)
    for case, (name, sorted_) in enumerate(CHECKPOINTED):
        marks = Path(folder, f"marks{case}")
        stop = Exception("stop")
        try:
            with open_team(comm) as team:
                job = Job(Tuning(checkpoint=f"{folder}/saved{case}"), team)
                with Output(f"{folder}/{case}{name}", job, sort=sorted_) as output:
                    output.begin(NUMBERS, QUERY)
                    if resume:
                        output.adopt(json.loads(marks.read_text()))
                        output.write(blocks[20:][team.rank :: team.size])
                        continue
                    for some in (blocks[:10], blocks[10:20]):
                        output.write(some[team.rank :: team.size])
                        parts = team.allgather(output.mark())
                    output.write(blocks[20:25])  # Never marked by this run, so never adopted.
                    output.mark()
                    if team.rank == 0:
                        marks.write_text(json.dumps(parts))
                    raise stop
        except Exception as error:
            assert error.args == stop.args, error


def test_marked_parts_are_adopted_on_other_ranks(tmp_path):
    on_ranks(3, stop_or_resume, str(tmp_path), False)
    assert not list(tmp_path.glob("[0-9]*"))
    on_ranks(2, stop_or_resume, str(tmp_path), True)
    for case, (name, sorted_) in enumerate(CHECKPOINTED):
        found = read_itemsets(tmp_path / f"{case}{name}", NUMBERS)
        assert (found if sorted_ else by_length(found)) == distinct_itemsets(1)[1]
        assert not list((tmp_path / f"saved{case}").iterdir())


@pytest.mark.parametrize("fault", ["flipped", "cut", "gone", "format"])
def test_a_damaged_part_is_refused(fault, tmp_path):
    job = Job(Tuning(checkpoint=str(tmp_path / "saved")))
    with pytest.raises(KeyboardInterrupt), Output(tmp_path / "sets.txt", job) as output:
        output.begin(NUMBERS, QUERY)
        output.write(distinct_itemsets(2)[0])
        name, length = output.mark()
        raise KeyboardInterrupt
    part = tmp_path / "saved" / name
    data = part.read_bytes()
    part.write_bytes({"flipped": data.replace(b"1", b"2", 1), "cut": data[:-1]}.get(fault, data))
    if fault == "gone":
        part.unlink()
    path, message = ("sets.csv", "another output") if fault == "format" else ("sets.txt", "damaged")
    with pytest.raises(InputError, match=message), Output(tmp_path / path, job) as output:
        output.begin(NUMBERS, QUERY)
        output.adopt([(name, length)])


@pytest.mark.parametrize("name", ["sets.txt", "sets.parquet", "sets/"])
def test_a_full_disk_spares_the_earlier_result(name, tmp_path):
    blocks, path = distinct_itemsets(3)[0], f"{tmp_path}/{name}"
    write(path, blocks[:1])
    earlier, limits = parse(Path(path)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(LimitError, match=f"cannot write to .*{name}"):
            write(path, blocks)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert parse(Path(path)) == earlier and list(tmp_path.iterdir()) == [Path(path)]
    write(path, blocks)
    assert len(parse(Path(path))) > len(earlier) and list(tmp_path.iterdir()) == [Path(path)]


def fail_on_one_rank(comm, folder):
    endless = Families(np.array([2, 0, 0, 0, 60, *range(60)], np.uint32))
    with pytest.raises(OverflowError), open_team(comm) as team:
        write(f"{folder}/sets.txt", map(lambda r: 2.0**10_000, [0] * team.rank), job=Job(team=team))
    if comm.rank == 0:
        os.mkfifo(f"{folder}/pipe")
        threading.Thread(target=lambda: open(f"{folder}/pipe", "rb").read(100)).start()  # noqa: SIM115
    with pytest.raises(ParfimiError, match="pipe was closed"), open_team(comm) as team:
        write(f"{folder}/pipe", [endless] * team.rank, job=Job(team=team))


def test_a_failed_rank_or_a_closed_pipe_ends_all_ranks(tmp_path):
    (tmp_path / "sets.txt").write_text("earlier")
    on_ranks(3, fail_on_one_rank, str(tmp_path), timeout=60)
    assert sorted(os.listdir(tmp_path)) == ["pipe", "sets.txt"]
    assert (tmp_path / "sets.txt").read_text() == "earlier" and (tmp_path / "pipe").is_fifo()


def test_cancel_ends_a_put_whose_reader_has_stalled(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(CancelledError), Output(tmp_path / "pipe", Job()) as output:
        output.begin(NUMBERS, QUERY)
        threading.Timer(0.3, output.cancel).start()
        output.put(Families(np.array([2, 0, 0, 0, 60, *range(60)], np.uint32)))
    os.close(reader)


def test_paths_that_must_not_be_replaced_are_refused_at_once(tmp_path):
    source = tmp_path / "in" / "part-00000.csv"
    source.parent.mkdir()
    source.write_text("a,b")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name, message in {
        "in/part-00000.csv": "overwrite the input",
        "soft.csv": "overwrite the input",
        "hard.csv": "overwrite the input",
        "in/": "overwrite the input",
        "in": "is a folder",
        "": "not an earlier result",
        "missing/sets.txt": "No such file",
        "hard.csv/": "Not a directory",
        "sets.xlsx": "not stored as .xlsx",
    }.items():
        for given in (source, source.parent):
            with pytest.raises(InputError, match=message):
                Output(f"{tmp_path}/{name}", Job(), [given]).__enter__()
    assert source.read_text() == "a,b"


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    path, link = tmp_path / "private.txt", tmp_path / "link.txt"
    path.touch(0o600)
    link.symlink_to(path)
    write(link, distinct_itemsets(4)[0])
    assert link.is_symlink() and parse(path) and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_whole_file_appears_only_when_complete(tmp_path):
    with whole_file(tmp_path / "page") as file:
        file.write(b"first")
        assert not (tmp_path / "page").exists()
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / "page") as file:
        file.write(b"second")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]
