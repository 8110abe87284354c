"""The commands that read transactions on all ranks."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from parfimi.job import pipeline
from parfimi.job.context import Job
from parfimi.job.output_place import whole_file
from parfimi.job.session import database_of
from parfimi.job.signals import listening
from parfimi.job.text_file import check_writable, text_file, text_format
from parfimi.model.database import Database
from parfimi.model.estimate import Estimate
lazy from parfimi.job.describe import describe_database
lazy from parfimi.job.estimate import estimate_thresholds
lazy from parfimi.job.output import Output

Options = dict[str, Any]


def mine(options: Options, job: Job) -> None:
    def write(output: Any) -> int:
        return pipeline.write_itemsets(
            _read(options, job, once=True), options["query"], output, job
        )

    _write_results("itemsets", write, options, job)


def rules(options: Options, job: Job) -> None:
    def write(output: Any) -> int:
        queries = options["query"], options["rule_query"]
        return pipeline.write_rules(_read(options, job, once=True), *queries, output, job)

    _write_results("rules", write, options, job)


def count(options: Options, job: Job) -> None:
    with listening(job), _recording_stats(options, job), _lines(options, job) as lines:
        counts = pipeline.count_itemsets(_read(options, job, once=True), options["query"], job)
        lines += [f"{length}\t{sets}" for length, sets in sorted(counts.items())]
        lines.append(f"total\t{sum(counts.values())}")


def estimate(options: Options, job: Job) -> None:
    with _lines(options, job) as lines:
        rows = estimate_thresholds(_read(options, job), options.get("query"), job)
        lines += _estimate_table(rows)


def describe(options: Options, job: Job) -> None:
    with _lines(options, job) as lines:
        database = database_of(options["inputs"], options, job)
        lines.append(describe_database(database, job).rstrip("\n"))


def _read(options: Options, job: Job, once: bool = False) -> Database:
    database = database_of(options["inputs"], options, job)
    database.disposable = once
    job.progress.note(database.description)
    return database


def _write_results(what: str, write: Callable[[Any], int], options: Options, job: Job) -> None:
    began = time.perf_counter()
    output = Output(options.get("output"), job, options["inputs"], options.get("sort", False))
    with listening(job), _recording_stats(options, job), output:
        results = write(output)
    where = f" to {options['output']}" if "output" in options else ""
    job.progress.note(f"wrote {results:,} {what} in {time.perf_counter() - began:.1f} s{where}")


@contextmanager
def _recording_stats(options: Options, job: Job) -> Iterator[None]:
    path = options.get("stats")
    if path is not None and job.team.rank == 0:
        check_writable(path, options["inputs"])
    yield
    if path is not None:
        stats = job.stats.gather()
        if job.team.rank == 0:
            with whole_file(path, options["inputs"]) as file:
                file.write(json.dumps(stats, indent=1, default=lambda n: n.item()).encode() + b"\n")


@contextmanager
def _lines(options: Options, job: Job) -> Iterator[list[str]]:
    """What the body adds to the list is the output, from rank 0."""
    path, lines = options.get("output"), list[str]()
    if job.team.rank == 0:
        text_format(path)
        check_writable(path, options["inputs"])
    yield lines
    if job.team.rank == 0:
        with text_file(path, options["inputs"]) as write:
            write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))


def _estimate_table(estimates: list[Estimate]) -> Iterable[str]:
    rows = [("", "min-count", "support", "itemsets", "range", "output", "core-hours")]
    rows += [
        (
            "*" * row.chosen,
            str(row.min_count),
            f"{100 * float(row.support):.3g}%",
            _number(row.itemsets, 1e15 if row.exact else 1e6),
            "exact" if row.exact else f"{_number(row.low)} to {_number(row.high)}",
            _size(row.output_bytes),
            f"{row.core_hours:.2g}",
        )
        for row in estimates
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.rjust, row, widths, strict=True)) for row in rows)


def _number(number: float, in_full_below: float = 1e6) -> str:
    return f"{number:,.0f}" if number < in_full_below else f"{number:.1e}"


def _size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} PB"
