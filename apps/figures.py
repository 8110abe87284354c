"""Figures that involve no peer: `python -m apps.figures NAME... --work DIR`. Linux only.

DIR holds the inputs that `apps.benchmark` made; larger ones are added to it. Times are wall-clock.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import parfimi
from apps.benchmark.cases import GROUPS
from apps.benchmark.inputs import FORMS, read_rows
from apps.benchmark.inputs import main as make_input
from apps.benchmark.libraries import parfimi_command
from apps.benchmark.measure import run

COMMAND = [sys.executable, "-m", "parfimi"]
MPIRUN = Path(sys.executable).with_name("mpirun")
LONG_JOB = ("T500I0.1P100PL20TL50.dat", "--min-count", 34000)


def command(*words, launcher: tuple = (), status: int = 0):
    """The whole process, start-up included."""
    done = run([*map(str, (*launcher, *COMMAND, *words))], os.sched_getaffinity(0), None)
    if done.status != status:
        raise SystemExit(f"{words} ended with {done.status}: {done.printed}")
    return done


def cost(done) -> str:
    return f"{done.seconds:.2f} s, {done.peak_memory / 2**20:,.0f} MB"


def best(work: Callable[[], object], runs: int = 5) -> float:
    """The first run loads the kernels."""
    times = []
    for _ in range(runs + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times[1:])


def two_cores(work: Path) -> Iterator[str]:
    job = ("count", work / LONG_JOB[0], *LONG_JOB[1:])
    alone = command(*job, "--threads", 1).seconds
    yield f"one thread: {alone:.1f} s"
    yield f"two threads: {alone / command(*job, '--threads', 2).seconds:.2f}x"
    ranks = command(*job, "--threads", 1, launcher=(MPIRUN, "-n", 2))
    yield f"two ranks: {alone / ranks.seconds:.2f}x"


def parsing(work: Path) -> Iterator[str]:
    path = work / "T10000I17P10000PL4TL10.dat"
    one, two = (best(partial(parfimi.read, path, threads=threads)) for threads in (1, 2))
    yield f"{path.stat().st_size / one / 1e9:.2f} GB/s on one thread, {one / two:.2f}x on two"


def quest_retail(work: Path) -> Iterator[str]:
    for name, rows in (("quest-retail-tenth", 8_600_000), ("quest-retail", 86_000_000)):
        path = work / f"{name}.dat"
        if not path.exists():
            parfimi.generate("quest-retail", path, transactions=rows, blend=work / "retail.dat")
        command("describe", path)  # Brings the file into the page cache.
        for threads in (2, 1):
            done = command("count", path, "--min-support", "0.042%", "--threads", threads)
            yield f"{rows:,} baskets, {threads} threads: {cost(done)}"


def _write_orders(path: Path, rows: int) -> None:
    """Orders of about four rows, over 350,000 products of skewed popularity."""
    rng, step = np.random.default_rng(0), 5_000_000
    schema = pa.schema({"order": pa.string(), "product": pa.string()})
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    with pyarrow.csv.CSVWriter(path, schema, write_options=options) as writer:
        for first in range(0, rows, step):
            orders = first + np.cumsum(rng.random(step) < 0.27)
            products = (350_000 * rng.random(step) ** 4).astype(int)
            columns = [
                pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
                for prefix, numbers in (("ORD-", orders), ("product name ", products))
            ]
            writer.write(pa.table(columns, schema))


def long_layout(work: Path) -> Iterator[str]:
    for rows in (10_000_000, 100_000_000):
        path = work / f"orders-{rows}.csv"
        if not path.exists():
            with ProcessPoolExecutor(1) as pool:  # A command's peak memory starts at this one's.
                pool.submit(_write_orders, path, rows).result()
        reading = ("--transaction", "order", "--item", "product")
        runs = [command("count", path, *reading, "--min-support", "0.1%") for _ in range(2)]
        yield f"{rows:,} rows: {cost(min(runs))}"


def tenfold(work: Path) -> Iterator[str]:
    """In one process and on one thread, so that no start-up hides the growth."""
    sparse, narrow = "T{}I17P10000PL4TL10", "T{}I0.1P50PL10TL40"
    shapes = [(sparse, form, 100, 0.001) for form in FORMS if form != "onehot"]
    shapes += [(narrow, "onehot", 20, 0.3), (sparse, "dat", 1000, 0.0003)]
    for shape, form, thousands, support in shapes:
        times = []
        for name in (shape.format(thousands), shape.format(10 * thousands)):
            make_input(work, work, name, form)
            path, reading = work / f"{name}{FORMS[form].suffix}", FORMS[form].reading
            count = partial(parfimi.count, path, min_support=support, threads=1, **reading)
            times.append(best(count, 2))
        yield f"{form}, from {1000 * thousands:,} transactions: {times[1] / times[0]:.1f}x"


def start_up(work: Path) -> Iterator[str]:
    job, cores = ("count", work / "chess.dat", "--min-count", 2400), os.sched_getaffinity(0)
    yield f"--help: {min(command('--help').seconds for _ in range(5)):.2f} s"
    warm = min(command(*job).seconds for _ in range(7))
    bare = min(run([sys.executable, "-c", "import numba"], cores, None).seconds for _ in range(7))
    yield f"a small job: {warm:.2f} s, {warm / bare:.2f}x a bare import of Numba"
    with tempfile.TemporaryDirectory() as cache:
        cold = command(*job, launcher=("env", f"NUMBA_CACHE_DIR={cache}"))
    yield f"from a cold cache: {cold.seconds:.0f} s"


def parquet(work: Path) -> Iterator[str]:
    output = Path("/dev/shm") / f"figures-{os.getpid()}.parquet"
    for name, count in (("chess", 1000), ("retail", 3)):
        job = ["mine", work / f"{name}.dat", "--min-count", count, "--threads", 1, "-o", output]
        seconds = best(partial(parfimi_command, [*map(str, job)]), 2)
        sets = sum(parfimi.count(work / f"{name}.dat", min_count=count).values())
        yield f"{name} at {count}: {sets / seconds / 1e6:.1f} million itemsets a second"
        output.unlink()


def top_k(work: Path) -> Iterator[str]:
    for name in ("retail", "chess"):
        for target in ("frequent", "closed"):
            mine = partial(parfimi.mine, work / f"{name}.dat", target=target, threads=1)
            cut = int(mine(top_k=1000)["count"].min())
            top, told = best(partial(mine, top_k=1000), 20), best(partial(mine, min_count=cut), 20)
            yield f"{name}, {target}: {top * 1e3:.1f} ms, {top / told:.2f}x the run given {cut}"


def rules(work: Path) -> Iterator[str]:
    job = ("rules", work / "chess.dat", "--min-count", 2450, "--min-confidence", 0.8)
    before = len(parfimi.rules(work / "chess.dat", min_count=2450, min_confidence=0.8))
    done = min(command(*job, "--non-redundant", "--threads", 1, "-o", os.devnull) for _ in range(2))
    yield f"--non-redundant on {before:,} rules: {cost(done)}"
    found = parfimi.rules(work / "retail.dat", min_count=20, min_confidence=0.2, threads=1)
    baskets = list(read_rows(work / "retail.dat"))
    rate = len(baskets) / best(partial(found.recommend, baskets), 2)
    yield f"recommend against {len(found):,} rules: {rate:,.0f} baskets a second"


def estimates(work: Path) -> Iterator[str]:
    ratios, times = [], []
    for case in (case for case in GROUPS["count"] + GROUPS["write"] if case.job != "rules"):
        data, began = parfimi.read(work / f"{case.data}.dat"), time.perf_counter()
        (row,) = (row for row in parfimi.estimate(data, **case.options) if row.chosen)
        times.append(time.perf_counter() - began)
        ratios.append(row.itemsets / sum(parfimi.count(data, **case.options).values()))
    yield (
        f"{len(ratios)} cases: from {min(ratios):.2f} to {max(ratios):.2f} times the true count, "
        f"{sum(0.5 <= ratio <= 2 for ratio in ratios)} within 2x, in at most {max(times):.1f} s"
    )


def refusals(work: Path) -> Iterator[str]:
    (work / "twins.dat").write_text((" ".join(map(str, range(90))) + "\n") * 2)
    for name, count in (("chess.dat", 30), ("twins.dat", 2)):
        done = command("mine", work / name, "--min-count", count, "-o", work / "out.txt", status=3)
        yield f"{name} at {count}: refused in {done.seconds:.1f} s"


def checkpoints(work: Path) -> Iterator[str]:
    saved, output = work / "checkpoint", work / "out.txt"
    shutil.rmtree(saved, ignore_errors=True)
    job = ("mine", work / LONG_JOB[0], *LONG_JOB[1:], "--min-length", 21, "-o", output, "--quiet")
    plain = command(*job).seconds
    saving = command(*job, "--checkpoint", saved).seconds
    yield f"{plain:.2f} s plain and {saving:.2f} s with a checkpoint, {output.stat().st_size:,} B"
    began = time.perf_counter()
    launch = subprocess.Popen([*map(str, (*COMMAND, *job, "--checkpoint", saved))])
    time.sleep(plain / 2)
    signalled = time.perf_counter()
    launch.send_signal(signal.SIGUSR1)
    status, ended = launch.wait(), time.perf_counter()
    extra = ended - began + command(*job, "--checkpoint", saved).seconds - saving
    yield f"status {status} {ended - signalled:.2f} s after a signal; resuming added {extra:.2f} s"
    output.unlink()


FIGURES = {
    figure.__name__.replace("_", "-"): figure
    for figure in (
        *(two_cores, parsing, quest_retail, long_layout, tenfold, start_up, parquet),
        *(top_k, rules, estimates, refusals, checkpoints),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=FIGURES)
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"))
    options = parser.parse_args()
    for name in options.names:
        for line in FIGURES[name](options.work):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
