"""Times one miner of a library, in a process of its own. Its task comes on standard input."""

import json
import pickle
import signal
import sys
import time

from apps.benchmark import libraries
from apps.benchmark.measure import enough_runs


def main() -> None:
    trial, library, miner, cap, repeat = pickle.load(sys.stdin.buffer)
    run = getattr(libraries, library)(trial, miner)
    if repeat and library == "parfimi":
        run()  # Loads the kernels.
    times: list[float] = []
    while not times or (repeat and not enough_runs(times)):
        trial.clear_output()
        # Left to its default, the alarm ends the process even inside a peer's compiled code.
        signal.setitimer(signal.ITIMER_REAL, 0 if times else cap or 0)
        began = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - began)
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(f"\nmeasured: {json.dumps([min(times), answer])}")


if __name__ == "__main__":
    main()
