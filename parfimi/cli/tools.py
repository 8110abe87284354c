"""The commands around mining."""

import json
from pathlib import Path
from typing import Any

from parfimi.job.context import Job
from parfimi.job.output_place import whole_file
from parfimi.job.text_file import check_writable
from parfimi.model.errors import InputError, ParfimiError
lazy from parfimi.cli.warm_up import warm_up
lazy from parfimi.cluster.launch import srun_plugin
lazy from parfimi.job.doctor import findings
lazy from parfimi.job.generate import write_baskets
lazy from parfimi.report.results import itemsets_page, rules_page
lazy from parfimi.report.timeline import stats_page
lazy from parfimi.results import Rules, load
lazy from parfimi.synthetic.shape import parse_shape

Options = dict[str, Any]


def generate(options: Options, job: Job) -> None:
    shape = parse_shape(options["name"], options.get("transactions"))
    write_baskets(shape, options.get("output"), options.get("blend"), job)
    job.progress.note(f"wrote {shape.transactions:,} transactions")


def doctor(options: Options, job: Job) -> None:
    if options.get("srun_mpi"):
        if job.team.rank == 0:
            print(srun_plugin())
        return
    found = findings(job)
    if job.team.rank == 0:
        print(*(f"{name + ':':21}{value}" for name, value in found.items()), sep="\n", flush=True)
    warm_up(job)
    job.progress.note("the kernels are compiled")


def report(options: Options, job: Job) -> None:
    try:
        from parfimi.report.page import render
    except ModuleNotFoundError as error:
        raise ParfimiError(f"{error}: install parfimi with its extra [report]") from None
    source, path = options["result"], options["output"]
    check_writable(path, [source])
    with job.step("report"):
        page = render(_page_of(source), Path(source).name)
    with whole_file(path, [source]) as file:
        file.write(page.encode(errors="backslashreplace"))


def _page_of(source: str) -> Any:
    if source.lower().endswith(".json"):
        try:
            return stats_page(json.loads(Path(source).read_bytes()))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{source} is not a --stats file: {error!r}") from None
    result = load(source)
    return rules_page(result.arrays) if isinstance(result, Rules) else itemsets_page(result.arrays)
