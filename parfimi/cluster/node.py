"""Memory that the ranks of a node share."""

import ctypes
import mmap
import os

import numpy as np

from parfimi.cluster.team import Team

_CLOSE_ON_EXEC = 1


def shared_zeros(team: Team, size: int) -> np.ndarray | None:
    """The same bytes on all ranks of a node. Collective over the whole team.

    The memory is a nameless file: a small /dev/shm does not limit it, and it goes with its last
    user, however the job ends. Where some rank cannot open it, as with a container per rank, all
    ranks get None.
    """
    # Portable builds of Python lack `os.memfd_create`, so it is taken from the C library.
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    if create is None:  # macOS
        return None
    with open(create(b"parfimi", _CLOSE_ON_EXEC), "r+b") as own:
        own.truncate(max(size, 1))  # An empty file cannot be mapped.
        offer = f"/proc/{os.getpid()}/fd/{own.fileno()}", os.fstat(own.fileno())
        memory = _open(*team.node.broadcast(offer))
        opened_by_all = all(team.allgather(memory is not None))
    return memory if opened_by_all else None


def _open(path: str, expected: os.stat_result) -> np.ndarray | None:
    try:
        if not os.path.samestat(os.stat(path), expected):
            return None
        with open(path, "r+b") as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint8)
    except OSError:
        return None
