"""Projected speed-ups. Each experiment yields the rows of a table."""

import re
from collections.abc import Iterator
from pathlib import Path

from apps.parallel_fimi.runs import measure, quest, same_answer

LONG_JOBS = {
    "T500I0.1P100PL20TL50": 22500,
    "T500I0.1P250PL10TL40": 12000,
    "T500I0.1P50PL10TL40": 10400,
    "T500I0.1P50PL20TL40": 7900,
    "T500I0.4P250PL10TL120": 100000,
    "T500I0.4P250PL20TL80": 12300,
    "T500I0.4P50PL10TL40": 3800,
    "T500I1P100PL20TL50": 3880,
}
"""The data sets of Table 2, and counts at which one rank needs about two minutes."""
SHORT_JOBS = {
    "T500I0.1P100PL20TL50": 45000,
    "T500I0.4P250PL20TL80": 22500,
    "T500I1P100PL20TL50": 5300,
}
"""Those of Figures 2 to 4, at a few seconds."""
RANKS = (2, 4, 6, 10, 16, 20)
PAPER = {
    "T500I0.1P100PL20TL50": {
        "coverage-seq": (1.062, 1.832, 2.413, 3.660, 5.349, 6.110),
        "coverage-par": (1.122, 1.932, 2.237, 3.869, 5.583, 5.885),
        "reservoir": (1.172, 2.071, 2.767, 3.802, 6.840, 8.967),
    },
    "T500I0.4P250PL20TL80": {
        "coverage-seq": (0.771, 1.471, 1.906, 2.928, 4.108, 4.703),
        "coverage-par": (0.945, 1.838, 2.882, 3.679, 4.813, 5.374),
        "reservoir": (1.453, 2.757, 3.965, 5.761, 6.208, 8.430),
    },
    "T500I1P100PL20TL50": {
        "coverage-seq": (1.020, 1.520, 1.824, 1.939, 2.281, 2.273),
        "coverage-par": (1.116, 1.498, 1.980, 1.697, 2.763, 2.051),
        "reservoir": (1.121, 1.923, 2.374, 2.841, 4.026, 5.753),
    },
}
"""Tables 5 to 7: average speed-ups at `RANKS`."""
AS_IN_THE_PAPER = ["--static", "--weigh", "count", "--algorithm", "eclat"]


def compare(jobs: list[list], modes: dict[str, list], ranks: int = 20) -> Iterator[dict]:
    """Each job on one rank, against many with each mode's options."""
    crowded = iter(measure(ranks, [[*job, *more] for job in jobs for more in modes.values()]))
    for alone in measure(1, jobs):
        runs = {mode: next(crowded) for mode in modes}
        same_answer(alone, *runs.values())
        yield {
            "itemsets": sum(alone.itemsets),
            "one rank, s": alone.seconds,
            **{mode: alone.seconds / run.seconds for mode, run in runs.items()},
            "phase 1, %": 100 * runs["default"].steps.get("sample", 0) / runs["default"].seconds,
            "peak MB": max(rank["peak_memory"] for rank in runs["default"].stats["ranks"]) >> 20,
            "steps": [run.steps for run in (alone, *runs.values())],
        }


def long_jobs(work: Path, only: str) -> Iterator[dict]:
    """The data sets of Table 2 on 20 ranks."""
    names = [name for name in LONG_JOBS if re.search(only, name)]
    jobs = [[quest(name, work), "--min-count", LONG_JOBS[name]] for name in names]
    for name, row in zip(
        names, compare(jobs, {"default": [], "static": ["--static"]}), strict=True
    ):
        yield {"data": name, "count": LONG_JOBS[name], **row}


def variants(work: Path, only: str) -> Iterator[dict]:
    """The paper's three variants, run its way, beside its Tables 5 to 7 and our defaults."""
    for name, count in SHORT_JOBS.items():
        if not re.search(only, name):
            continue
        job = [quest(name, work), "--min-count", count]
        (alone,) = measure(1, [job])
        for column, ranks in enumerate(RANKS):
            jobs = [[*job, *AS_IN_THE_PAPER, "--sampler", sampler] for sampler in PAPER[name]]
            runs = measure(ranks, [*jobs, job])
            same_answer(alone, *runs)
            for variant, run in zip([*PAPER[name], "default"], runs, strict=True):
                paper = PAPER[name][variant][column] if variant in PAPER[name] else None
                speedup = alone.seconds / run.seconds
                yield dict(data=name, ranks=ranks, variant=variant, speedup=speedup, paper=paper)


def sample_sizes(work: Path, only: str) -> Iterator[dict]:
    """Sizes from Tables 3 and 4, on 20 ranks."""
    name, count = next(job for job in SHORT_JOBS.items() if re.search(only, job[0]))
    job = [quest(name, work), "--min-count", count]
    sizes = [(10000, 19869), (10000, 33115), (14450, 13246), (14450, 39738), (20000, 26492)]
    jobs = [[*job, *AS_IN_THE_PAPER, "--db-sample", d, "--itemset-sample", f] for d, f in sizes]
    (alone,) = measure(1, [job])
    for (rows, sets), run in zip(sizes, measure(20, jobs), strict=True):
        same_answer(alone, run)
        speedup = alone.seconds / run.seconds
        yield {"data": name, "database sample": rows, "itemset sample": sets, "speedup": speedup}


def slow_rank(work: Path, only: str) -> Iterator[dict]:
    """One of 8 ranks burns four times the CPU for the same work."""
    name, count = next(job for job in SHORT_JOBS.items() if re.search(only, job[0]))
    job = [quest(name, work), "--min-count", count * 4 // 5]
    jobs = [job, [*job, "--static"]]
    for mode, even, slowed in zip(
        ("default", "static"), measure(8, jobs), measure(8, jobs, 4), strict=True
    ):
        same_answer(even, slowed)
        growth = slowed.seconds / even.seconds
        yield {"data": name, "schedule": mode, "even, s": even.seconds, "growth": growth}
