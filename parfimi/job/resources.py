"""A rank's fair share of its node."""

import os

from parfimi.cluster.team import Team


def fair_threads(team: Team) -> int:
    """Each core that this rank may use is divided among the ranks that may use it."""
    own = os.sched_getaffinity(0)
    masks = team.node.allgather(own)
    return max(1, int(sum(1 / sum(core in mask for mask in masks) for core in own) + 1e-6))


def fair_memory(team: Team) -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // team.node.size
