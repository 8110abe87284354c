"""What tests share: the reference data, and starting ranks."""

import csv
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("PARFIMI_TEST_DATA", ROOT.parent / "shared" / "data"))
MPIRUN = Path(sys.executable).parent / "mpirun"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the reference data sets are absent")


def reference_rows(name):
    """The rows of a table of reference answers; none where the data is absent."""
    if not DATA.is_dir():
        return []
    with (DATA / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def digest(lines):
    return hashlib.sha256("".join(sorted(f"{line}\n" for line in lines)).encode()).hexdigest()[:16]


def python(*args, ranks=None, timeout=300, env=None, **options):
    """Run the interpreter, under mpirun if `ranks` is given."""
    launcher = [MPIRUN, "-n", ranks] if ranks else []
    command = [str(word) for word in (*launcher, sys.executable, *args)]
    env = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
    return subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, env=env, **options
    )


def command(*args, **options):
    """Run the parfimi command."""
    return python("-m", "parfimi", *args, **options)


def on_ranks(ranks, function, *args, **options):
    """Call `function(comm, *args)`, from a test module, on each rank; it asserts what it checks."""
    script = (
        f"from mpi4py import MPI; from {function.__module__} import {function.__name__} as run; "
        f"run(MPI.COMM_WORLD, *{args!r})"
    )
    done = python("-m", "mpi4py", "-c", script, ranks=ranks, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
