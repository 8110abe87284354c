"""One case, made ready to be put to any miner, and the form of a miner's answer."""

import re
from collections.abc import Iterable
from math import comb
from pathlib import Path
from typing import Any, NamedTuple

from apps.benchmark.cases import Case
from apps.benchmark.inputs import FORMS

Answer = dict[str, Any]
"""Facts about a result, such as the number of `results`. Those that two miners give must agree."""


class Trial(NamedTuple):
    case: Case
    input: str
    output: str
    threads: int
    transactions: int
    universal: int
    """The number of items that are in every transaction."""
    min_count: int | None
    """For top-k, peers are given the threshold that parfimi has found."""

    @property
    def options(self) -> dict[str, Any]:
        return {**self.case.options, **FORMS[self.case.form].reading, "threads": self.threads}

    @property
    def min_support(self) -> float:
        """Half a transaction lower, for miners that round a float."""
        return ((self.min_count or 1) - 0.5) / self.transactions

    def clear_output(self) -> None:
        """Freeing the last run's file is no part of the next."""
        if self.case.output:
            Path(self.output).unlink(missing_ok=True)

    def arguments(self, command: str) -> list[str]:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]
        return [command, self.input, *flags, *["-o", self.output] * (command in ("mine", "rules"))]


def by_length(counts: Iterable[tuple[int, int]]) -> Answer:
    lengths = {str(length): int(count) for length, count in sorted(counts) if length and count}
    return {"results": sum(lengths.values()), "lengths": lengths}


def borgelt_answer(counts: dict[int, int], trial: Trial) -> Answer:
    """Borgelt's miners lose the sets made only of items that are in every transaction."""
    lost = trial.universal if trial.case.target == "frequent" else 0
    lengths = {*counts, *range(lost + 1)}
    return by_length((length, counts.get(length, 0) + comb(lost, length)) for length in lengths)


def command_answer(printed: str) -> Answer:
    """From the lines of `count`, or from the summary of another of parfimi's commands."""
    if counts := re.findall(r"^(\d+)\t(\d+)$", printed, re.MULTILINE):
        return by_length((int(length), count) for length, count in counts)
    summary = re.search(r"([\d,]+) (itemsets|rules) in ", printed)
    return {"results": int(summary[1].replace(",", ""))} if summary else {}
