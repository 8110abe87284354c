"""What an installation finds around it."""

import platform
from importlib.metadata import version
from pathlib import Path

from numba import config

import parfimi
from parfimi.cluster.launch import find_launcher, mpi_library
from parfimi.job.context import Job
from parfimi.job.resources import usable_cores
from parfimi.model.errors import InputError
from parfimi.native import cpu

_VECTOR_FEATURES = ("sse4.2", "avx2", "bmi2", "avx512bw", "avx512vpopcntdq", "neon", "sve")


def findings(job: Job) -> dict[str, str]:
    """Collective."""
    launcher = find_launcher()
    shares = job.team.allgather((len(usable_cores()), job.threads.count, job.memory >> 20))
    cores, threads, memory = (_span(values) for values in zip(*shares, strict=True))
    nodes = sum(job.team.allgather(job.team.node.rank == 0))
    libraries = (f"{name} {version(name)}" for name in ("numpy", "numba", "mpi4py", "pyarrow"))
    try:
        library = mpi_library()
    except InputError as error:
        library = f"not needed for one process; {error}"
    vectors = [feature for feature in _VECTOR_FEATURES if feature in cpu.FEATURES]
    return {
        "parfimi": f"{parfimi.__version__}, in {Path(parfimi.__file__).parent}",
        "Python": f"{platform.python_version()}, with {', '.join(libraries)}",
        "MPI library": library,
        "launcher": launcher.name if launcher else "none",
        "ranks": f"{job.team.size}, on {nodes} node{'s' * (nodes > 1)}",
        "cores per rank": f"{cores} allowed, {threads} used",
        "memory per rank": f"{memory} MB",
        "CPU": cpu.NAME,
        "vector instructions": " ".join(vectors) or "none",
        "compile cache": config.CACHE_DIR or "beside the source, or else the user's cache folder",
    }


def _span(values: tuple[int, ...]) -> str:
    return " to ".join(f"{value:,}" for value in sorted({min(values), max(values)}))
