"""Kill a random rank at a random moment, again and again: `python -m apps.soak --kills 100`.

Each job is resumed on a different number of ranks until it ends, and its result must equal an
undisturbed run's. Linux only.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

import parfimi

MPIRUN = Path(sys.executable).with_name("mpirun")
SHAPE = "T200I0.1P100PL20TL50"
JOBS = [
    ["mine", "--min-support", "17%", "--target", "closed", "--min-length", "13"],
    ["count", "--min-support", "12%"],
    ["rules", "--min-support", "27%", "--min-confidence", "0.93", "--max-consequent", "2"],
    ["mine", "--min-support", "15%", "--min-length", "14"],
    ["mine", "--top-k", "200000", "--min-length", "12"],
]


def start(arguments: list, ranks: int, output: Path) -> subprocess.Popen:
    command = [
        MPIRUN if MPIRUN.exists() else "mpirun",
        "-n",
        ranks,
        sys.executable,
        "-m",
        "parfimi",
    ]
    words = [str(word) for word in (*command, *arguments, "-o", output, "--quiet")]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def ranks_of(pid: int) -> list[int]:
    """The leaves of the launcher's tree of processes."""
    children = []
    with suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [leaf for child in map(int, children) for leaf in ranks_of(child) or [child]]


def lines_of(path: Path) -> np.ndarray:
    """A hash of each line. An itemset's items come in the order of the search, which varies."""
    with path.open("rb") as file:
        lines = (
            frozenset(line.split()) if line.endswith(b")\n") and b"=>" not in line else line
            for line in file
        )
        return np.sort(np.fromiter(map(hash, lines), np.int64))


def last_save(folder: Path) -> int:
    with suppress(OSError):
        return (folder / "manifest.json").stat().st_mtime_ns
    return 0


def kill_a_rank(launch: subprocess.Popen, checkpoint: Path, rng: random.Random) -> bool:
    """Mostly a little after a new save, so that the job gets on; else at any time."""
    if rng.random() < 0.8:
        before = last_save(checkpoint)
        while launch.poll() is None and last_save(checkpoint) == before:
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.15))
    else:
        time.sleep(rng.uniform(0.2, 1.5))
    with suppress(IndexError, ProcessLookupError):
        if launch.poll() is None:
            os.kill(rng.choice(ranks_of(launch.pid)), signal.SIGKILL)
            return True
    return False


def soak(kills: int, seed: int, folder: Path) -> Counter:
    rng, data, output = random.Random(seed), folder / "data.dat", folder / "result.txt"
    parfimi.generate(SHAPE, data)
    checkpoint, expected, counts, ranks = folder / "checkpoint", {}, Counter(), 1
    while counts["kills"] < kills:
        number = counts["jobs"] % len(JOBS)
        job = [*JOBS[number], data]
        if number not in expected:
            start(job, 1, output).communicate()
            expected[number] = lines_of(output)
            if len(expected[number]) < 10:
                raise SystemExit(f"{job} has too few results to show anything")
        output.unlink()
        status = None
        while status != 0:
            ranks = rng.choice([count for count in (1, 2, 3, 4) if count != ranks])
            counts["resumed"] += bool(last_save(checkpoint))
            saving = [
                "--checkpoint",
                checkpoint,
                "--checkpoint-interval",
                "0.05",
                "--seed",
                rng.randrange(99),
            ]
            launch = start([*job, *saving], ranks, output)
            killed = counts["kills"] < kills and kill_a_rank(launch, checkpoint, rng)
            errors, status = launch.communicate(timeout=600)[1], launch.returncode
            counts["kills"] += killed and status != 0
            if (status and not killed) or "parfimi:" in errors:
                raise SystemExit(f"{job} failed by itself: {errors}")
            if output.exists() and not np.array_equal(lines_of(output), expected[number]):
                raise SystemExit(f"{job} gave other results than an undisturbed run")
        if not output.exists():
            raise SystemExit(f"{job} gave no result")
        counts["jobs"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        counts = soak(options.kills, options.seed, Path(folder))
    print("{kills} kills, {resumed} resumptions, {jobs} jobs, all right".format_map(counts))


if __name__ == "__main__":
    main()
