"""Figures 4 to 7 of the pcApriori paper, on this machine: `python -m apps.pcapriori`.

Needs pyfim and matplotlib. Times are wall-clock, of single runs, and leave out imports.
Borgelt's Apriori gets its lists ready-made, while parfimi reads the file and loads its kernels.
Memory is the process's peak, less that of a run that stops after the items.
"""

import argparse
import functools
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

lazy import fim
lazy from matplotlib.figure import Figure

from apps.benchmark.inputs import read_rows
from apps.benchmark.measure import run

COUNTERS = ("replicated", "partitioned", "shared")
PERCENTS = {
    "quest-retail": (0.1, 0.06, 0.03, 0.02),
    "quest-kosarak": (0.1, 0.05, 0.02, 0.01),
    "quest-BMS-POS": (0.1, 0.05, 0.02, 0.01),
}
SUPPORT, THREADS = "minimum support (%)", "threads"


class Outcome(NamedTuple):
    itemsets: int
    seconds: float
    counting: float
    """The seconds after the conversion."""
    megabytes: float


class Panel(NamedTuple):
    title: str
    x_label: str
    y_label: str
    xs: tuple[float, ...]
    curves: dict[str, list[float]]


class Data(NamedTuple):
    path: Path
    transactions: int

    def min_count(self, percent: float) -> int:
        return max(2, round(self.transactions * percent / 100))


def parfimi_command(*words: Any, **options: Any) -> list[str]:
    flags = (f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value)
    return [sys.executable, "-m", "parfimi", *map(str, words), *flags]


def run_to_end(command: list[str]) -> str:
    done = run(command, os.sched_getaffinity(0), None)
    if done.status:
        raise SystemExit(done.printed)
    return done.printed


@functools.cache
def apriori(data: Data, percent: float, **options: Any) -> Outcome:
    stats = data.path.with_suffix(".json")
    options.update(min_count=data.min_count(percent), algorithm="apriori", stats=stats)
    printed = run_to_end(parfimi_command("count", data.path, "--quiet", **options))
    (rank,) = json.loads(stats.read_text())["ranks"]
    walls = {step: costs["wall"] for step, costs in rank["steps"].items()}
    itemsets, megabytes = int(printed.split()[-1]), rank["peak_memory"] / 1e6
    return Outcome(itemsets, sum(walls.values()), walls["count"], megabytes)


def borgelt(data: Data, percents: tuple[float, ...]) -> list[tuple[int, float]]:
    """For each support, the number of itemsets and the seconds."""
    rows, outcomes = list(read_rows(data.path)), []
    for percent in percents:
        began = time.perf_counter()
        spectrum = fim.apriori(rows, supp=-data.min_count(percent), report="#")
        outcomes.append((int(sum(spectrum.values())), time.perf_counter() - began))
    return outcomes


def figure_4(name: str, data: Data) -> Panel:
    percents = PERCENTS[name]
    ours = [apriori(data, percent, threads=1) for percent in percents]
    with ProcessPoolExecutor(1) as apart:  # Its lists would count in every later peak.
        itemsets, seconds = zip(*apart.submit(borgelt, data, percents).result(), strict=True)
    if list(itemsets) != [outcome.itemsets for outcome in ours]:
        raise SystemExit(f"the answers differ on {name}")
    curves = {"parfimi": [outcome.seconds for outcome in ours], "Borgelt's Apriori": list(seconds)}
    return Panel(f"4: {name}, one thread", SUPPORT, "seconds", percents, curves)


def counters_panel(title: str, data: Data, runs: dict[float, dict[str, Any]], meter: str) -> Panel:
    """`runs` maps each x, a support or a number of threads, to the options of its runs."""

    def value(counter: str, options: dict[str, Any]) -> float:
        outcome = apriori(data, **options, counter=counter)
        if outcome.itemsets != apriori(data, **options, counter=COUNTERS[0]).itemsets:
            raise SystemExit(f"the counters disagree with {options}")
        if meter != "megabytes":
            return getattr(outcome, meter)
        return outcome.megabytes - apriori(data, **{**options, "max_length": 1}).megabytes

    curves = {counter: [value(counter, run) for run in runs.values()] for counter in COUNTERS}
    x_label = SUPPORT if len({run["percent"] for run in runs.values()}) > 1 else THREADS
    y_label = "megabytes" if meter == "megabytes" else "seconds"
    return Panel(title, x_label, y_label, tuple(runs), curves)


def figures_5_to_7(data: Data) -> Iterator[Panel]:
    cores = len(os.sched_getaffinity(0))
    threads = [1 << power for power in range(max(2 * cores, 8).bit_length())]
    pairs = {p: {"percent": p, "threads": cores, "max_length": 2} for p in PERCENTS["quest-retail"]}
    yield counters_panel(f"5a: pairs, {cores} threads", data, pairs, "counting")
    yield counters_panel(f"5b: pairs, {cores} threads", data, pairs, "megabytes")
    for figure, percent in (("6a", 0.06), ("6b", 0.03)):
        pairs = {t: {"percent": percent, "threads": t, "max_length": 2} for t in threads}
        yield counters_panel(f"{figure}: pairs at {percent}%", data, pairs, "counting")
    whole: dict[float, dict[str, Any]] = {t: {"percent": 0.03, "threads": t} for t in threads}
    yield counters_panel("7a: all levels at 0.03%", data, whole, "seconds")
    yield counters_panel("7b: all levels at 0.03%", data, whole, "megabytes")


def plot(panels: list[Panel], title: str, path: Path) -> None:
    figure = Figure(figsize=(12, 9.5), layout="constrained")
    figure.suptitle(title)
    for axes, panel in zip(figure.subplots(3, 3).flat, panels, strict=True):
        for (name, values), marker in zip(panel.curves.items(), "os^", strict=False):
            axes.plot(panel.xs, values, marker=marker, label=name)
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label, xscale="log")
        axes.set_xticks(panel.xs, map(str, panel.xs))
        axes.xaxis.set_inverted(panel.x_label == SUPPORT)
        axes.set_ylim(bottom=0)
        axes.minorticks_off()
        axes.legend()
    figure.savefig(path, dpi=90)


def measure(folder: Path, transactions: int, retail: Path | None) -> Iterator[Panel]:
    inputs = {name: Data(folder / f"{name}.dat", transactions) for name in PERCENTS}
    for name, data in inputs.items():
        blend = retail if name == "quest-retail" else None
        options = {"output": data.path, "transactions": transactions, "blend": blend}
        run_to_end(parfimi_command("generate", name, **options))
        apriori(data, PERCENTS[name][0], counter="partitioned")  # Compiles, off the clock.
        yield figure_4(name, data)
    yield from figures_5_to_7(inputs["quest-retail"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transactions", type=int, default=2_000_000, help="in each data set")
    parser.add_argument("--retail", type=Path, help="the real retail data, to blend in")
    parser.add_argument("--plot", type=Path, default=Path("docs/pcapriori.png"))
    arguments, panels = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for panel in measure(Path(folder), arguments.transactions, arguments.retail):
            panels.append(panel)
            print(f"\nFigure {panel.title}: {panel.y_label} by {panel.x_label}")
            for name, values in {"": panel.xs, **panel.curves}.items():
                print(f"{name:20}", *(f"{value:9.3g}" for value in values), flush=True)
    cores = len(os.sched_getaffinity(0))
    title = f"{arguments.transactions:,} transactions, {cores} cores; 5 to 7 on quest-retail"
    plot(panels, title, arguments.plot)


if __name__ == "__main__":
    main()
