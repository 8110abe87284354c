"""Measuring jobs on more ranks than there are cores."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import parfimi

BYTES_PER_SECOND = 10e9 / 8
MPIRUN = Path(sys.executable).with_name("mpirun")


class Run(NamedTuple):
    stats: dict

    @property
    def steps(self) -> dict[str, float]:
        """Per step, the busiest rank's CPU time, plus its bytes at 10 Gbit/s."""
        busiest: dict[str, float] = {}
        for rank in self.stats["ranks"]:
            for name, step in rank["steps"].items():
                exchange = max(step["bytes_sent"], step["bytes_received"]) / BYTES_PER_SECOND
                busiest[name] = max(busiest.get(name, 0), step["cpu"] + exchange)
        return busiest

    @property
    def seconds(self) -> float:
        """Projected, were there a core for every rank."""
        return sum(self.steps.values())

    @property
    def itemsets(self) -> list[int]:
        return [rank["itemsets"] for rank in self.stats["ranks"]]


def measure(ranks: int, jobs: list[list], slowness: float = 1) -> list[Run]:
    """Count with each list of arguments, on one thread per rank, after loading the kernels."""
    with tempfile.TemporaryDirectory() as name:
        folder, commands = Path(name), []
        warm_ups = [*_warm_ups(folder)]
        for index, arguments in enumerate([*warm_ups, *jobs], -len(warm_ups)):
            settings = ["--threads", 1, "--quiet", "--stats", folder / f"{index}.json"]
            commands.append([str(word) for word in ("count", *arguments, *settings)])
        (folder / "jobs").write_text(json.dumps([commands, slowness]))
        worker = [sys.executable, "-m", "apps.parallel_fimi.worker", folder / "jobs"]
        launcher = [MPIRUN if MPIRUN.exists() else "mpirun", "-n", str(ranks)]
        subprocess.run([*launcher, *worker], check=True, stdout=subprocess.DEVNULL)
        return [Run(json.loads((folder / f"{n}.json").read_text())) for n in range(len(jobs))]


def _warm_ups(folder: Path) -> Iterator[list]:
    """Start-up is left out: a dense job and a sparse one load the kernels."""
    for shape, count, more in (
        ("T3I0.05P20PL5TL15", 300, []),
        ("T9I5P900PL4TL10", 9, ["--static"]),
    ):
        parfimi.generate(shape, folder / shape)
        yield [folder / shape, "--min-count", count, *more]
    yield [folder / shape, "--min-count", count, "--algorithm", "apriori"]


def quest(name: str, work: Path) -> Path:
    path = work / f"{name}.dat"
    if not path.exists():
        parfimi.generate(name, path)
    return path


def same_answer(first: Run, *others: Run) -> None:
    if any(sum(run.itemsets) != sum(first.itemsets) for run in others):
        raise SystemExit("the runs disagree on the number of itemsets")
