"""Run an experiment and print its table: `python -m apps.parallel_fimi EXPERIMENT --work DIR`."""

import argparse
import json
from pathlib import Path

from apps.parallel_fimi import balance, plots, speedup

EXPERIMENTS = {
    "long-jobs": speedup.long_jobs,
    "variants": speedup.variants,
    "sample-sizes": speedup.sample_sizes,
    "slow-rank": speedup.slow_rank,
    "load-error": balance.load_error,
    "replication": balance.replication,
    "simulation": balance.simulation,
    "characteristics": balance.characteristics,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=[*EXPERIMENTS, "job"])
    parser.add_argument("--work", type=Path, default=Path("build"), help="for data and results")
    parser.add_argument("--only", default="", help="a pattern for the names of data sets")
    parser.add_argument("--plot", type=Path, help="a PNG file to draw")
    parser.add_argument("--ranks", type=int, default=20, help="for `job`")
    options, job = parser.parse_known_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if options.experiment == "job":  # Any other arguments are those of `parfimi count`.
        results = speedup.compare([job], {"default": []}, options.ranks)
    else:
        results = EXPERIMENTS[options.experiment](options.work, options.only)
    rows = []
    for row in results:
        cells = {name: value for name, value in row.items() if not isinstance(value, list)}
        if not rows:
            print("| " + " | ".join(cells) + " |\n" + "|---" * len(cells) + "|")
        print("| " + " | ".join(map(_cell, cells.values())) + " |", flush=True)
        rows.append(row)
        (options.work / f"{options.experiment}.json").write_text(json.dumps(rows))
    if options.plot:
        plots.plot(options.experiment, rows, options.plot)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value or "")


if __name__ == "__main__":
    main()
