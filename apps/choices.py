"""`auto` beside every forced algorithm and counter: `python -m apps.choices --work DIR`.

DIR holds the inputs that `apps.benchmark` made. Times are CPU seconds on one thread.
"""

import argparse
import multiprocessing
import os
import signal
import time
from pathlib import Path

import parfimi
from apps.benchmark.cases import GROUPS

FORCED = {
    "algorithm": ("eclat", "apriori"),
    "counter": ("replicated", "partitioned", "shared"),
}


def seconds(data, options: dict, cap: float = 0) -> float:
    """The best of a few runs, in a process that ends if the first takes over `cap` seconds."""

    def run() -> None:
        signal.setitimer(signal.ITIMER_PROF, cap)
        times = []
        while sum(times) < 0.6 and len(times) < 9:
            began = time.process_time()
            try:
                parfimi.count(data, threads=1, **options)
            except parfimi.LimitError:
                os._exit(0)
            times.append(time.process_time() - began)
            signal.setitimer(signal.ITIMER_PROF, 0)
        best.value = min(times)

    context = multiprocessing.get_context("fork")
    best = context.Value("d", float("inf"))
    process = context.Process(target=run)
    process.start()
    process.join()
    return best.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"))
    work = parser.parse_args().work
    forced = [{name: choice} for name, choices in FORCED.items() for choice in choices]
    for options in [{}, *forced, *({"algorithm": "apriori", **own} for own in forced[2:])]:
        parfimi.count(work / "retail.dat", min_count=20, **options)  # Loads the kernels.
    parfimi.count(work / "connect.dat", min_count=60000)
    print("| Case | auto |", " | ".join(sum(FORCED.values(), ())), "| auto over the best |")
    print("|---" * (len(forced) + 3) + "|")
    for case in GROUPS["count"]:
        data = parfimi.read(work / f"{case.data}.dat")
        auto = seconds(data, case.options)
        times = [seconds(data, case.options | options, 1.5 * auto + 0.1) for options in forced]
        cells = (f"{own:.3g}".replace("inf", "stopped") for own in (auto, *times))
        print(f"| {case.data} |", " | ".join(cells), f"| {auto / min(times):.2f} |", flush=True)


if __name__ == "__main__":
    main()
