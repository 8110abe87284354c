"""A rank's fair share of its node, within what cgroups and SLURM grant."""

import functools
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from parfimi.cluster.team import Team

CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_cores(process: int = 0) -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(process)
    return set(range(os.cpu_count() or 1))  # macOS does not bind processes.


def fair_threads(team: Team) -> int:
    """Each core that this rank may use is divided among the ranks that may use it."""
    own = usable_cores()
    masks = team.node.allgather(own)
    share = sum(1 / sum(core in mask for mask in masks) for core in own)
    return max(1, int(min(share, _granted_cores() / team.node.size) + 1e-6))


def fair_memory(team: Team) -> int:
    granted = min(
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        _cgroup_memory(),
        _slurm("MEM_PER_NODE") * 2**20,
        _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE") * 2**20,
    )
    return int(granted) // team.node.size


def binding_warning(team: Team, threads: int, launched: bool) -> str | None:
    """What to tell the user if binding starves threads or leaves most cores idle. Collective."""
    own = usable_cores()
    used = len(set().union(*team.node.allgather(own)))
    offered = min(len(usable_cores(os.getppid())), _granted_cores()) if launched else used
    remedy = "use mpirun --bind-to none, or srun --cpus-per-task"
    if threads > len(own) and len(own) < (os.cpu_count() or 1):
        return f"{threads} threads are bound to {len(own)} of the node's cores: {remedy}"
    if 2 * used <= offered:
        return f"binding confines the ranks of a node to {used} of {offered:.0f} cores: {remedy}"
    return None


def _granted_cores() -> float:
    return min(_cgroup_cores(), _slurm("CPUS_ON_NODE"))


def _slurm(name: str) -> float:
    """A part of SLURM's grant. Zero asks for all there is."""
    return int(os.environ.get(f"SLURM_{name}") or 0) or math.inf


@functools.cache
def _cgroup_memory() -> float:
    limits = _cgroup_files("memory", "memory.max", "memory.limit_in_bytes")
    return min((int(words[0]) for words in limits if words[0].isdigit()), default=math.inf)


@functools.cache
def _cgroup_cores() -> float:
    quotas = _cgroup_files("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    cores = (math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdigit())
    return min(cores, default=math.inf)


def _cgroup_files(controller: str, version_2: str, *version_1: str) -> Iterator[list[str]]:
    """The words of a limit's files, in this process's cgroup and in each one above it."""
    for line in CGROUP_MEMBERSHIP.read_text().splitlines() if CGROUP_MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group, names = Path(path.lstrip("/")), version_1 if controllers else (version_2,)
        for level in (group, *group.parents):
            with suppress(OSError):  # A container sees only some of the levels.
                folder = CGROUP_ROOT / controllers / level
                yield " ".join((folder / name).read_text() for name in names).split()
