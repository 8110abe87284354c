"""Compiling the kernels ahead of a batch job, by running a tiny job of each kind."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np

from parfimi.cli.commands import execute
from parfimi.cli.parser import parse
from parfimi.cluster.team import Team
from parfimi.job.context import Job

_DENSE = "dense.dat --min-count 10"
_RULES = f"rules {_DENSE} --min-confidence 0.5"
_JOBS = (
    f"mine {_DENSE} -o out.txt --sort",
    f"mine {_DENSE} -o out.parquet --target generators",
    f"mine {_DENSE} -o out.csv --checkpoint saved",
    f"count {_DENSE} -o out.txt --algorithm apriori --counter partitioned",
    f"count {_DENSE} -o out.txt --algorithm apriori --counter replicated --target closed",
    f"count {_DENSE} -o out.txt --algorithm apriori --counter shared",
    "count words.txt --top-k 5 -o out.txt",
    "count long.csv --transaction order --item item --min-count 10 -o out.txt",
    "count sparse.dat --min-count 2 -o out.txt --algorithm eclat",
    # Short of memory, one rank cuts its rows as it would to scatter them among many.
    "count sparse.dat --min-count 2 -o out.txt --algorithm eclat --memory 64K",
    f"estimate {_DENSE} -o out.txt",
    "describe dense.dat -o out.txt",
    f"{_RULES} -o out.parquet --target maximal",
    f"{_RULES} -o out.csv --non-redundant",
    f"{_RULES} -o rules.txt; recommend rules.txt dense.dat -o out.txt",
)


def warm_up(job: Job) -> None:
    """Collective. The ranks of a node divide the jobs, and each runs its own alone."""
    own = _JOBS[job.team.node.rank :: job.team.node.size]
    scratch = tempfile.TemporaryDirectory(prefix="parfimi-")
    with job.step("compile"), scratch as folder, contextlib.chdir(folder):
        _write_inputs()
        for done, lines in enumerate(own, 1):
            for line in lines.split(";"):
                execute(*parse([*line.split(), "--quiet", "--threads=2"]), Team())
            job.progress.advance(done / len(own))
    job.team.barrier()


def _write_inputs() -> None:
    rng = np.random.default_rng(0)
    dense = [np.flatnonzero(row) for row in rng.random((200, 12)) < 0.5]
    sparse = rng.integers(5000, size=(5000, 3))
    for name, lines in {
        "dense.dat": (" ".join(map(str, row)) for row in dense),
        "sparse.dat": (" ".join(map(str, row)) for row in sparse),
        "words.txt": (" ".join(f"item{item}" for item in row) for row in dense),
        "long.csv": [
            "order,item",
            *(f"{n},i{item}" for n, row in enumerate(dense) for item in row),
        ],
    }.items():
        Path(name).write_text("\n".join(lines) + "\n")
