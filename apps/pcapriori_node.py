"""A node's memory for one table of pairs, by ranks: `python -m apps.pcapriori_node`.

It samples the ranks' summed proportional set size, in which a shared page counts once. The table's
part is the peak, less that of a run on as many ranks with only 100 items.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from apps.pcapriori import parfimi_command

_ROWS, _ROW_ITEMS = 400_000, 20


def proportional_bytes(marker: Path) -> int:
    """Of all processes whose command line names a file."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # It has ended meanwhile.
            if bytes(marker) in (process / "cmdline").read_bytes():
                total += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return 1024 * total


def peak_megabytes(ranks: int, path: Path) -> float:
    mpirun = [str(Path(sys.executable).with_name("mpirun")), "-n", str(ranks)]
    options = {"min_count": 100, "max_length": 2, "algorithm": "apriori", "threads": 1}
    count = parfimi_command("count", path, "--quiet", **options)
    peak = 0
    with subprocess.Popen([*mpirun, *count], stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            peak = max(peak, proportional_bytes(path))
            time.sleep(0.005)
    if job.returncode:
        raise SystemExit(job.returncode)
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000, help="10,000 make a 200 MB table")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 20])
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        wide, narrow = Path(folder, "wide.dat"), Path(folder, "narrow.dat")
        rows = rng.integers(arguments.items, size=(_ROWS, _ROW_ITEMS))
        np.savetxt(wide, rows, "%d")
        np.savetxt(narrow, rows % 100, "%d")
        for ranks in arguments.ranks:
            without, whole = (peak_megabytes(ranks, path) for path in (narrow, wide))
            print(f"{ranks} ranks: {whole:.0f} MB, of which the table takes {whole - without:.0f}")


if __name__ == "__main__":
    main()
