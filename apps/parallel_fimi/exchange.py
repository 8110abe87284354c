"""Phase 3's exchange beside the library's: `mpirun -n P python -m apps.parallel_fimi.exchange`."""

import time
from collections.abc import Callable

import numpy as np
from mpi4py import MPI

from parfimi.cluster.mpi import MpiTeam, wait

_RUNS = 5


def by_library(team: MpiTeam, parts: list[np.ndarray]) -> None:
    sizes = np.array([len(part) for part in parts])
    expected = np.empty_like(sizes)
    team.barrier()
    wait([team.comm.Ialltoall(sizes, expected)])
    outbox, inbox = np.concatenate(parts), np.empty(expected.sum(), np.uint8)
    wait([team.comm.Ialltoallv([outbox, sizes], [inbox, expected])])


def best(exchange: Callable[[MpiTeam, list], object], team: MpiTeam, parts: list) -> float:
    times = []
    for _ in range(_RUNS):
        team.barrier()
        began = time.perf_counter()
        exchange(team, parts)
        times.append(max(team.allgather(time.perf_counter() - began)))
    return min(times)


def main() -> None:
    team = MpiTeam(MPI.COMM_WORLD)
    for megabytes in (1, 16):
        parts = [np.ones((megabytes << 20) // team.size, np.uint8) for _ in range(team.size)]
        own, library = (best(way, team, parts) for way in (MpiTeam.alltoall, by_library))
        if team.rank == 0:
            print(f"{megabytes} MB a rank: round-robin {own:.3f} s, the library's {library:.3f} s")


if __name__ == "__main__":
    main()
