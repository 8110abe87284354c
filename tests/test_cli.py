"""The command, as a process."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from dataclasses import fields

import pyarrow.parquet
import pytest

from parfimi.cli.commands import execute
from parfimi.cli.parser import parse
from parfimi.cli.progress import Display
from parfimi.cluster.team import Team
from parfimi.model.errors import InputError
from parfimi.model.query import Query
from parfimi.model.reading import Reading
from parfimi.model.rules import RuleQuery
from parfimi.model.tuning import Tuning
from tests.sandbox import wait_for
from tests.support import MPIRUN, ROOT, command, python

BASKETS = "a b c\na b\na b\na c\nd\n"
SETS = "a (4)\nb (3)\nc (2)\na b (3)\na c (2)\n"
COUNTS = "1\t3\n2\t2\ntotal\t5\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.dat").write_text(BASKETS)
    return tmp_path


def run(line):
    """In this process, which is quicker."""
    execute(*parse(line.split()), Team())


def loaded_by(*arguments):
    done = python("-X", "importtime", "-m", "parfimi", *arguments)
    return set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


def test_every_field_of_the_model_is_an_option(capsys):
    with pytest.raises(SystemExit):
        parse(["rules", "--help"])
    flags = set(re.findall(r"--([\w-]+)", capsys.readouterr().out))
    names = {field.name for kind in (Query, Reading, RuleQuery, Tuning) for field in fields(kind)}
    assert {name.replace("_", "-") for name in names} <= flags


def test_help_and_bad_options_do_not_load_numba():
    for arguments in (["--help"], ["mine"], ["mine", "in.dat", "--min-support", "5"]):
        modules = loaded_by(*arguments)
        assert "parfimi.cli.parser" in modules and "numba" not in modules


def test_a_lone_process_loads_neither_mpi_nor_arrow():
    modules = loaded_by("mine", "in.dat", "--min-count", "2")
    assert "numba" in modules and not modules & {"mpi4py", "pyarrow"}


@pytest.mark.parametrize("ranks", [None, 3])
def test_everything_appears_once(ranks):
    assert command("--help", ranks=ranks).stdout.count("usage:") == 1
    done = command("mine", "in.dat", "--min-support", "40%", "--sort", ranks=ranks)
    assert (done.returncode, done.stdout) == (0, SETS)
    assert done.stderr.count("read 5 transactions") == done.stderr.count("wrote 5 itemsets") == 1
    done = command(
        "count", "-", "--min-count=2", "-q", "--stats=s.json", input=BASKETS, ranks=ranks
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, COUNTS, "")
    with open("s.json") as file:
        stats = json.load(file)
    assert stats.keys() >= {"counter", "sampler", "scheduler", "classes", "replication"}
    assert [own["peak_memory"] > 0 for own in stats["ranks"]] == [True] * (ranks or 1)
    assert stats["ranks"][0]["steps"]["read"].keys() >= {"wall", "cpu", "bytes_sent"}


@pytest.mark.parametrize("ranks", [None, 20])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.dat --min-count 2", "absent.dat"),
        ("junk.dat --min-count 2", "junk.dat"),
        ("in.dat --min-support 5", "5% or --min-count 5"),
    ],
)
def test_bad_input_gives_one_line(folder, ranks, arguments, cause):
    (folder / "junk.dat").write_bytes(bytes(range(256)) * 50)
    done = command("mine", *arguments.split(), "-o", "out.txt", ranks=ranks)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "") and cause in line
    assert sorted(os.listdir()) == ["in.dat", "junk.dat"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("mine in.dat", "one threshold"),
        ("mine in.dat --min-count 2 --top-k 2", "one threshold"),
        ("mine in.dat --min-count 1.5", "--min-count"),
        ("mine in.dat --min-support nan", "above 0 and at most 1"),
        ("mine in.dat --min-support -0.1", "above 0 and at most 1"),
        ("mine in.dat --min-count 2 --checkpoint saved", "needs -o"),
        ("mine in.dat --min-count 2 -o in.dat", "overwrite"),
        ("mine in.dat --min-count 2 --stats in.dat", "overwrite"),
        ("mine in.dat --min-count 2 -o out --stats ./out", "same file"),
        ("mine in.dat --min-count 2 --stats absent/stats.json", "absent/stats.json"),
        ("count in.dat --min-count 2 -o in.dat", "overwrite"),
        ("count in.dat --min-count 2 -o counts.parquet", "plain text"),
        ("rules in.dat --min-count 2", "--min-confidence"),
        ("generate T1I1P9PL2TL3 --blend in.dat -o in.dat", "overwrite"),
        ("report in.dat -o in.dat", "overwrite"),
        ("report absent.json -o page.html", "absent.json"),
    ],
)
def test_bad_usage_changes_nothing(folder, line, cause):
    with pytest.raises(InputError, match=cause):
        run(line)
    assert os.listdir() == ["in.dat"] and (folder / "in.dat").read_text() == BASKETS


def test_a_limit_gives_status_3():
    done = command("mine", "in.dat", "--min-count=1", "--max-results=2", "-o", "out.txt")
    assert done.returncode == 3 and "--max-results" in done.stderr
    assert os.listdir() == ["in.dat"]


def test_a_missing_mpi_library_matters_only_to_ranks():
    arguments, env = ["count", "in.dat", "--min-count=2"], {"MPI4PY_LIBMPI": "/absent/libmpi.so"}
    assert command(*arguments, env=env, ranks=1).stdout == COUNTS
    done = command(*arguments, env=env, ranks=2)
    assert (done.returncode, done.stderr.count("[mpich]")) == (2, 1)


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_and_spares_an_earlier_result(folder, ranks, number):
    run("generate T20I0.1P100PL20TL50 -o dense.dat")
    (folder / "out.txt").write_text("earlier")
    words = ["-m", "parfimi", "mine", "dense.dat", "--min-count=20", "--target=maximal"]
    words = [*([MPIRUN, "-n", str(ranks)] if ranks else []), sys.executable, *words, "-oout.txt"]
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(words, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: any(path.stat().st_size for path in folder.glob("*.unfinished-*/*")))
            process.send_signal(number)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 1 and said.count(f"interrupted by {number.name}") == 1
    assert sorted(os.listdir()) == ["dense.dat", "in.dat", "out.txt"]
    assert (folder / "out.txt").read_text() == "earlier"


def test_progress_in_a_log(monkeypatch, capsys):
    monkeypatch.setattr(Display, "LOG_EVERY", 0.01)
    display = Display(bar=False)
    display.step("mine")
    display.advance(0.5, 1234)
    said = []
    wait_for(lambda: said.append(capsys.readouterr().err) or "found" in "".join(said), 20)
    display.close()
    assert re.search(r"^parfimi: 0:\d\d mine 50% \(1,234 found\)$", "".join(said), re.MULTILINE)


def test_progress_on_a_terminal(monkeypatch):
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stderr, open(screen, "rb", buffering=0) as shown:
        monkeypatch.setattr(sys, "stderr", stderr)
        display = Display(bar=True)
        display.advance(0.25)
        assert b"[######..................] 25%" in shown.read(200)
        display.close()
        time.sleep(0.05)
        assert shown.read(2000).endswith(b"\r\x1b[K")


def test_describe_and_estimate(capfd):
    run("describe in.dat")
    assert "5 transactions" in capfd.readouterr().out
    run("estimate in.dat --min-count 2")
    (chosen,) = (line for line in capfd.readouterr().out.splitlines() if "*" in line)
    assert chosen.split()[:4] == ["*", "2", "40%", "5"]


def test_recommend(folder, capfd):
    (folder / "new.dat").write_text("a\nd\nb c\n")
    run("rules in.dat --min-count 2 --min-confidence 0.5 -o rules.txt")
    run("recommend rules.txt new.dat")
    run("recommend rules.txt new.dat --top 1")
    assert capfd.readouterr().out == "b c\n\na\n" + "b\n\na\n"
    for suffix in ("csv", "jsonl", "parquet"):
        run(f"recommend rules.txt new.dat -o advice.{suffix}")
    rows = pyarrow.parquet.read_table("advice.parquet").to_pylist()
    assert [tuple(row.values())[:7] for row in rows] == [
        (1, 1, "b", ["a"], ["b"], 3, 0.75),
        (1, 2, "c", ["a"], ["c"], 2, 0.5),
        (3, 1, "a", ["b"], ["a"], 3, 1.0),
    ]
    with open("advice.jsonl") as lines, open("advice.csv") as table:
        assert list(map(json.loads, lines)) == rows
        assert [{k: json.loads(v) for k, v in row.items()} for row in csv.DictReader(table)] == rows


def test_after_doctor_jobs_do_not_compile():
    done = command("doctor", ranks=2, timeout=600)
    assert done.returncode == 0, done.stderr
    assert re.search(r"MPI library: +MPICH", done.stdout) and "2, on 1 node" in done.stdout
    done = command("rules", "in.dat", "--min-count=1", "--min-confidence=0", "--sort", ranks=2)
    assert done.returncode == 0 and "compiling" not in done.stderr


def test_a_cold_cache_is_explained_once(folder):
    arguments = ["generate", "T0.01I0.1P5PL2TL3"]
    cold, warm = (command(*arguments, env={"NUMBA_CACHE_DIR": str(folder)}) for _ in range(2))
    assert (cold.stderr.count("compiling"), warm.stderr.count("compiling")) == (1, 0)
    assert cold.stdout == warm.stdout and cold.stdout.count("\n") == 10
