"""Finding out how this process was started, and joining the other ranks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from parfimi.cluster.team import Team
from parfimi.model.errors import InputError

# In order of precedence: mpirun starts its daemons through srun, whose step then counts nodes.
_LAUNCHERS = (
    ("Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("a PMI launcher (MPICH's mpirun, or srun --mpi=pmi2)", "PMI_RANK", "PMI_SIZE"),
    ("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_RANK_ONLY = ("PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE", "MV2_COMM_WORLD_RANK")


class Launcher(NamedTuple):
    name: str
    rank: int
    size: int | None
    """None if it does not say."""


def find_launcher() -> Launcher | None:
    for name, rank, size in _LAUNCHERS:
        if rank in os.environ and size in os.environ:
            return Launcher(name, int(os.environ[rank]), int(os.environ[size]))
    for rank in _RANK_ONLY:
        if rank in os.environ:
            return Launcher(f"a launcher that sets {rank}", int(os.environ[rank]), None)
    return None


def join_ranks(launcher: Launcher | None) -> Team:
    """The team of all the ranks that were started. A lone process does not load MPI."""
    if launcher is None or launcher.size == 1:
        return Team()
    mpi = _load_mpi(initialize=True)
    if launcher.size not in (None, mpi.COMM_WORLD.size):
        raise InputError(
            f"{launcher.name} started {launcher.size} ranks, but the MPI library "
            f"({mpi_library()}) sees {mpi.COMM_WORLD.size}: start the job with that library's own "
            "mpirun, or with srun --mpi=pmi2 for MPICH and --mpi=pmix for Open MPI; "
            "or set MPI4PY_LIBMPI to the launcher's library"
        )
    from parfimi.cluster.mpi import MpiTeam

    return MpiTeam(mpi.COMM_WORLD)


@contextmanager
def open_team(comm: Any) -> Iterator[Team]:
    """The ranks of a user's communicator, failing together; for None, a team of one."""
    if comm is None:
        yield Team()
        return
    mpi = _load_mpi(initialize=True)
    if not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise InputError(f"comm must be an mpi4py communicator, not {comm!r}")
    from parfimi.cluster.mpi import MpiTeam

    team = MpiTeam(comm)
    try:
        with team.together():
            yield team
    finally:
        team.close()


def mpi_library() -> str:
    """The name and version of the library that mpi4py finds."""
    first_line = _load_mpi(initialize=False).Get_library_version().splitlines()[0]
    return " ".join(first_line.split(",")[0].replace("Version:", "").split())


def srun_plugin() -> str:
    """The `--mpi=` that srun needs for that library; nothing where the site's default is best."""
    library = mpi_library()
    return (
        "pmix" if library.startswith("Open MPI") else "pmi2" if library.startswith("MPICH") else ""
    )


def _load_mpi(initialize: bool) -> Any:
    import mpi4py

    mpi4py.rc(initialize=initialize, thread_level="funneled")
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"no MPI library was found ({str(error).splitlines()[0]}): load your site's MPI "
            "module, or install parfimi with its extra [mpich]"
        ) from None
    return MPI
