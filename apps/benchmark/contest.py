"""One case: parfimi, then each peer, whose time counts only if its answer is the same."""

import importlib.util
import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from apps.benchmark import libraries, measure
from apps.benchmark.cases import Case
from apps.benchmark.inputs import FORMS
from apps.benchmark.programs import PROGRAMS
from apps.benchmark.trial import Answer, Trial, command_answer

Result = dict[str, Any]
Attempt = Callable[[float | None], Result]
"""Runs a miner for at most so many seconds."""

_LEAST_CAP = 1.0


class Settings(NamedTuple):
    mode: str
    data: Path
    work: Path
    scratch: Path
    programs: dict[str, Path]
    peers: list[str]
    cap: float
    stop_at: float

    @property
    def cores(self) -> set[int]:
        usable = os.sched_getaffinity(0)
        return {max(usable)} if self.mode == "core" else usable


def hold(case: Case, settings: Settings) -> dict[str, Any]:
    trial = _prepare(case, settings)
    own = _parfimi(trial, settings)
    if own["outcome"] != "done":
        return {"case": case.name, "parfimi": own, "peers": []}
    trial = trial._replace(min_count=trial.min_count or own["answer"]["min_count"])
    limit = min(settings.cap, max(_LEAST_CAP, settings.stop_at * own["seconds"]))
    caps: dict[str, float] = {}
    peers = []
    for rivals, peer, miner, attempt in _peers(trial, settings):
        if peer not in settings.peers or case.options.get("algorithm", miner) != miner:
            continue
        trial.clear_output()
        result = attempt(caps.setdefault(rivals, limit))
        if result["outcome"] == "done" and _differ(own["answer"], result["answer"]):
            result["outcome"] = "differs"
        if result["outcome"] == "done":
            caps[rivals] = min(caps[rivals], max(_LEAST_CAP, result["seconds"]))
        peers.append({"peer": peer, "miner": miner, **result})
    return {"case": case.name, "parfimi": own, "peers": peers}


def _differ(own: Answer, other: Answer) -> bool:
    return any(own[fact] != other[fact] for fact in {"results", *(own.keys() & other.keys())})


def _prepare(case: Case, settings: Settings) -> Trial:
    making = ["apps.benchmark.inputs", settings.data, settings.work, case.data, case.form]
    subprocess.run([sys.executable, "-m", *making], check=True)
    return Trial(
        case,
        str(settings.work / f"{case.data}{FORMS[case.form].suffix}"),
        str(settings.scratch / case.output) if case.output else os.devnull,
        len(settings.cores),
        min_count=case.options.get("min_count"),
        **json.loads((settings.work / f"{case.data}.json").read_text()),
    )


def _parfimi(trial: Trial, settings: Settings) -> Result:
    if settings.mode == "core" or trial.case.job in ("python", "frame", "recommend"):
        attempt = partial(_library, trial, settings, "parfimi", "")
    else:
        ranks = [str(Path(sys.executable).with_name("mpirun")), "-n", str(trial.threads)]
        start = [*ranks * trial.case.mpi, sys.executable, "-m", "parfimi"]
        own = trial._replace(threads=1) if trial.case.mpi else trial
        command = [*start, *own.arguments(trial.case.job)]
        attempt = partial(_program, command, command_answer, trial, settings)
    if settings.mode == "command":
        attempt(None)  # Fills the compile cache.
    return attempt(None)


def _peers(trial: Trial, settings: Settings) -> Iterator[tuple[str, str, str, Attempt]]:
    """A miner is stopped once the best of its rivals has finished: it can no longer be fastest."""
    for name, program in PROGRAMS.items():
        if name in settings.programs and (arguments := program.arguments(trial)):
            command = [str(settings.programs[name]), *arguments]
            answer = partial(lambda read, printed: read(printed, trial), program.answer)
            yield "C", program.peer, name, partial(_program, command, answer, trial, settings)
    for peer, (module, miners) in libraries.MINERS.items():
        if libraries.takes(peer, trial.case) and importlib.util.find_spec(module):
            for miner in miners:
                yield peer, peer, miner, partial(_library, trial, settings, peer, miner)


def _library(trial: Trial, settings: Settings, name: str, miner: str, cap: float | None) -> Result:
    per_core = settings.mode == "core"
    task = pickle.dumps((trial, name, miner, cap, per_core))
    command = [sys.executable, "-m", "apps.benchmark.worker"]
    process = measure.run(command, settings.cores, None if per_core else cap, task)
    if process.status:
        return _unfinished(process, cap)
    seconds, answer = json.loads(process.printed.rpartition("measured: ")[2].splitlines()[0])
    return _finished(process._replace(seconds=seconds) if per_core else process, answer, trial)


def _program(
    command: list[str],
    answer: Callable[[str], Answer],
    trial: Trial,
    settings: Settings,
    cap: float | None,
) -> Result:
    runs = [measure.run(command, settings.cores, cap)]
    if runs[0].status:
        return _unfinished(runs[0], cap)
    while not measure.enough_runs([run.seconds for run in runs]):
        trial.clear_output()
        runs.append(measure.run(command, settings.cores, None))
    best = min(run for run in runs if not run.status)
    return _finished(best, answer(best.printed), trial)


def _finished(process: measure.Process, answer: Answer, trial: Trial) -> Result:
    written = Path(trial.output)
    if written.suffix == ".txt" and written.is_file():
        answer["digits"] = _digits(written)
    measured = {"seconds": process.seconds, "peak_memory": process.peak_memory}
    return {"outcome": "done", **measured, "answer": answer}


def _unfinished(process: measure.Process, cap: float | None) -> Result:
    if process.capped:
        return {"outcome": "stopped", "seconds": cap}
    return {"outcome": "failed", "status": process.status, "printed": process.printed[-500:]}


def _digits(path: Path) -> list[int]:
    """How often each digit occurs: a checksum of items and counts that ignores their order."""
    tally = dict.fromkeys(b"0123456789", 0)
    with path.open("rb") as file:
        while lines := file.readlines(1 << 18):
            text = b"".join(line for line in lines if not line.lstrip().startswith(b"("))
            for digit in tally:
                tally[digit] += text.count(digit)
    return list(tally.values())
