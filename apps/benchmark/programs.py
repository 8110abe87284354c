"""The command lines of the C and C++ peers, and reading what they print."""

import re
from collections.abc import Callable
from typing import NamedTuple

from apps.benchmark.libraries import BORGELT_TARGETS
from apps.benchmark.trial import Answer, Trial, borgelt_answer, by_length


class Program(NamedTuple):
    peer: str
    arguments: Callable[[Trial], list[str] | None]
    """None for a case that it cannot do."""
    answer: Callable[[str, Trial], Answer]


def _can(trial: Trial, targets: tuple[str, ...], *options: str) -> bool:
    case = trial.case
    known = case.options.keys() <= {"min_count", "target", *options}
    as_text = case.job in ("count", "mine") and trial.output.endswith(("null", ".txt"))
    return known and as_text and case.target in targets


def _flags(trial: Trial, **flags: str) -> list[tuple[str, str]]:
    options = trial.case.options
    return [(flag, str(options[name])) for name, flag in flags.items() if name in options]


def _files(trial: Trial, *between: str) -> list[str]:
    return [trial.input, *between, *[trial.output] * (trial.case.job != "count")]


def _borgelt(trial: Trial) -> list[str] | None:
    case, support = trial.case, f"-s-{trial.min_count}"
    if case.form not in ("dat", "words", "basket"):
        return None
    if case.job == "rules" and case.options.get("max_consequent") == 1:
        confidence = f"-c{100 * case.options['min_confidence']}"
        return ["-tr", "-o", "-m2", support, confidence, "-v (%a, %4c, %4l)", *_files(trial)]
    if not _can(trial, tuple(BORGELT_TARGETS), "min_length", "max_length"):
        return None
    lengths = map("".join, _flags(trial, min_length="-m", max_length="-n"))
    return [f"-t{BORGELT_TARGETS[case.target]}", support, *lengths, "-Z", "-v (%a)", *_files(trial)]


def _borgelt_answer(printed: str, trial: Trial) -> Answer:
    if rules := re.search(r"\[(\d+) rule\(s\)\]", printed):
        return {"results": int(rules[1])}
    counts = re.findall(r"^ *(\d+): (\d+)$", printed, re.MULTILINE)
    return borgelt_answer({int(length): int(count) for length, count in counts}, trial)


def _fimi(target: str) -> Callable[[Trial], list[str] | None]:
    """The arguments of the FIMI workshops' programs: INPUT COUNT [OUTPUT]."""

    def arguments(trial: Trial) -> list[str] | None:
        able = _can(trial, (target,)) and trial.case.form == "dat"
        return _files(trial, str(trial.min_count)) if able else None

    return arguments


def _lcm5(trial: Trial) -> list[str] | None:
    targets = ("frequent", "closed", "maximal")
    if not _can(trial, targets, "min_length", "max_length") or trial.case.form != "dat":
        return None
    lengths = [word for pair in _flags(trial, min_length="-l", max_length="-u") for word in pair]
    return [f"{trial.case.target[0].upper()}f", *lengths, *_files(trial, str(trial.min_count))]


def _column(first_length: int) -> Callable[[str, Trial], Answer]:
    """Reads a count per line. LCM begins with the total and the empty set."""

    def answer(printed: str, _: Trial) -> Answer:
        counts = re.findall(r"^\d+$", printed, re.MULTILINE)
        return by_length(pair for pair in enumerate(map(int, counts), first_length) if pair[0] > 0)

    return answer


PROGRAMS = {
    "freqmine": Program("freqmine", _fimi("frequent"), _column(1)),
    "fim_all": Program("lcm3", _fimi("frequent"), _column(-1)),
    "fim_closed": Program("lcm3", _fimi("closed"), _column(-1)),
    "fim_maximal": Program("lcm3", _fimi("maximal"), _column(-1)),
    "fpgrowth": Program("borgelt", _borgelt, _borgelt_answer),
    "eclat": Program("borgelt", _borgelt, _borgelt_answer),
    "lcm": Program("lcm5", _lcm5, _column(-1)),
    "apriori": Program("borgelt", _borgelt, _borgelt_answer),
}
"""By the name of the executable file."""
