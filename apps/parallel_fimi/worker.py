"""Runs several commands in one launch: `mpirun -n P python -m apps.parallel_fimi.worker FILE`.

FILE holds the commands' arguments as JSON, and how many times the CPU the last rank is to burn.
"""

import json
import os
import sys
import time
from pathlib import Path

from parfimi.cli.run import run_on_all_ranks
from parfimi.cluster.launch import find_launcher
from parfimi.eclat.miner import Miner


def slow_down(factor: float) -> None:
    advance = Miner.advance

    def slowly(miner: Miner, budget: int) -> bool:
        began = time.thread_time()
        done = advance(miner, budget)
        until = began + factor * (time.thread_time() - began)
        while time.thread_time() < until:
            pass
        return done

    Miner.advance = slowly


def main() -> None:
    commands, slowness = json.loads(Path(sys.argv[1]).read_text())
    launcher = find_launcher()
    if slowness > 1 and launcher and launcher.rank == launcher.size - 1:
        slow_down(slowness)
    cores = sorted(os.sched_getaffinity(0))
    if launcher and launcher.size and launcher.size > len(cores):
        # Left to move, ranks get unequal shares of the cores, which would count as imbalance.
        os.sched_setaffinity(0, {cores[launcher.rank % len(cores)]})
    for arguments in commands:
        if status := run_on_all_ranks(arguments):
            sys.exit(status)


if __name__ == "__main__":
    main()
