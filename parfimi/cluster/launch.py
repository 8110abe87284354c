"""Finding out how this process was started, and joining the other ranks."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from parfimi.cluster.team import Team
from parfimi.model.errors import InputError
lazy from parfimi.cluster.mpi import MpiTeam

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
    mpi = _load_mpi()
    only_pmix = "PMIX_RANK" in os.environ and "PMI_RANK" not in os.environ
    if only_pmix and _is_mpich_without_pmix():  # Its start-up would abort, with no remedy given.
        raise _mismatch(launcher)
    if not mpi.Is_initialized():
        mpi.Init_thread(mpi.THREAD_FUNNELED)
    if launcher.size not in (None, mpi.COMM_WORLD.size):
        raise _mismatch(launcher)
    return MpiTeam(mpi.COMM_WORLD)


@contextmanager
def open_team(comm: Any) -> Iterator[Team]:
    """The ranks of a user's communicator, failing together; for None, a team of one."""
    if comm is None:
        yield Team()
        return
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise InputError(f"comm must be an mpi4py communicator, not {comm!r}")
    team = MpiTeam(comm)
    try:
        with team.together():
            yield team
    finally:
        team.close()


def mpi_library() -> str:
    """The name and version of the library that mpi4py finds."""
    first_line = _load_mpi().Get_library_version().splitlines()[0]
    return " ".join(first_line.split(",")[0].replace("Version:", "").split())


def srun_plugin() -> str:
    """The `--mpi=` that srun needs for that library; nothing where the site's default is best."""
    if mpi_library().startswith("Open MPI"):
        return "pmix"
    return "pmi2" if _is_mpich_without_pmix() else ""


def _is_mpich_without_pmix() -> bool:
    build = _load_mpi().Get_library_version()
    return build.startswith("MPICH") and not re.search(r"--with-pmi(x|=pmix)", build)


def _mismatch(launcher: Launcher) -> InputError:
    return InputError(
        f"{launcher.name} started {launcher.size or 'the'} ranks, but the MPI library "
        f"({mpi_library()}) cannot connect them: use that library's own mpirun, or srun with "
        "--mpi=pmi2 for MPICH and --mpi=pmix for Open MPI; or point MPI4PY_LIBMPI at the "
        "launcher's library"
    )


def _load_mpi() -> Any:
    """The library, not yet initialized."""
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    try:
        with warnings.catch_warnings(action="ignore"):  # Every rank would warn of a mismatch.
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"no MPI library was found ({str(error).splitlines()[0]}): load your site's MPI "
            "module, or install parfimi with its extra [mpich]"
        ) from None
    return MPI
