"""What an installation finds around it, and compiling its kernels ahead of a job."""

import platform
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numba import config

import parfimi
from parfimi.cluster.launch import find_launcher, mpi_library
from parfimi.job import pipeline
from parfimi.job.context import Job
from parfimi.job.estimate import estimate
from parfimi.job.output import Output
from parfimi.job.read import read
from parfimi.job.resources import usable_cores
from parfimi.model.errors import InputError
from parfimi.model.query import TARGETS, Query
from parfimi.model.reading import Reading
from parfimi.model.rules import RuleQuery
from parfimi.model.tuning import CHOICES, Tuning
from parfimi.native.bits import target_cpu

_VECTOR_FEATURES = ("sse4.2", "avx2", "bmi2", "avx512bw", "avx512vpopcntdq", "neon", "sve")


def findings(job: Job) -> dict[str, str]:
    """Collective."""
    launcher, (cpu, features) = find_launcher(), target_cpu()
    shares = job.team.allgather((len(usable_cores()), job.threads.count, job.memory >> 20))
    cores, threads, memory = (_span(values) for values in zip(*shares, strict=True))
    nodes = sum(job.team.allgather(job.team.node.rank == 0))
    libraries = (f"{name} {version(name)}" for name in ("numpy", "numba", "mpi4py", "pyarrow"))
    try:
        library = mpi_library()
    except InputError as error:
        library = f"not needed for one process; {error}"
    return {
        "parfimi": f"{parfimi.__version__}, in {Path(parfimi.__file__).parent}",
        "Python": f"{platform.python_version()}, with {', '.join(libraries)}",
        "MPI library": library,
        "launcher": launcher.name if launcher else "none",
        "ranks": f"{job.team.size}, on {nodes} node{'s' * (nodes > 1)}",
        "cores per rank": f"{cores} allowed, {threads} used",
        "memory per rank": f"{memory} MB",
        "CPU": cpu,
        "vector instructions": " ".join(f for f in _VECTOR_FEATURES if f in features) or "none",
        "compile cache": config.CACHE_DIR or "beside the source, or else the user's cache folder",
    }


def _span(values: tuple[int, ...]) -> str:
    return " to ".join(f"{value:,}" for value in sorted({min(values), max(values)}))


def warm_up(job: Job) -> None:
    """Run a tiny job of each kind. A node's ranks divide them, and each runs its own alone."""
    node = job.team.node
    with job.step("compile"), tempfile.TemporaryDirectory(prefix="parfimi-") as folder:
        exercises = list(_exercises(Path(folder)))[node.rank :: node.size]
        for done, exercise in enumerate(exercises, 1):
            exercise()
            job.progress.advance(done / len(exercises))
    job.team.barrier()


def _exercises(folder: Path) -> Iterator[Callable[[], object]]:
    rows = [np.flatnonzero(row) for row in np.random.default_rng(0).random((200, 12)) < 0.5]
    numbers, words = folder / "numbers.dat", folder / "words.dat"
    for path, prefix in ((numbers, ""), (words, "item")):
        path.write_text("".join(" ".join(f"{prefix}{i}" for i in row) + "\n" for row in rows))
    query = Query(min_count=10)

    def run(
        step: Callable[..., object], *args: object, path: Path = numbers, **how: object
    ) -> None:
        job = Job(Tuning(threads=2, **how))  # type: ignore[arg-type]
        step(read(path, Reading(), job), *args, job)

    def write(name: str, step: Callable[..., object], *queries: object) -> None:
        job = Job(Tuning(threads=2))
        with Output(folder / name, job) as output:
            step(read(numbers, Reading(), job), *queries, output, job)

    yield partial(run, pipeline.count_itemsets, query, path=words)
    yield partial(run, pipeline.collect_itemsets, Query(top_k=5))
    yield partial(run, estimate, query)
    yield partial(run, pipeline.count_itemsets, query, memory=1)  # Scatters, as many ranks do.
    for target in TARGETS:
        yield partial(run, pipeline.collect_itemsets, Query(min_count=10, target=target))
    for counter in CHOICES["counter"]:
        yield partial(run, pipeline.count_itemsets, query, algorithm="apriori", counter=counter)
    for name in ("out.txt", "out.csv", "out.parquet"):
        yield partial(write, name, pipeline.write_itemsets, query)
        yield partial(write, name, pipeline.write_rules, query, RuleQuery(0.5))
