"""Running a command. Each loads only the modules that it needs."""

import importlib
import os
import sys
from contextlib import ExitStack, closing
from typing import Any

from parfimi.cli.progress import Display
from parfimi.cluster.launch import find_launcher
from parfimi.cluster.team import Team
from parfimi.job.context import Job
from parfimi.job.resources import binding_warning
from parfimi.model.errors import InputError
from parfimi.model.options import given
from parfimi.model.query import Query
from parfimi.model.reading import Reading
from parfimi.model.rules import RuleQuery
from parfimi.model.tuning import Tuning
lazy from parfimi.job.session import announcing_compiles

_ON_ONE_RANK = ("generate", "recommend", "report")
"""Their work is small or sequential: under a launcher, the other ranks wait."""
_MODULES = {"generate": "tools", "report": "tools", "doctor": "tools", "recommend": "recommend"}


def execute(command: str, options: dict[str, Any], team: Team) -> None:
    tuning = Tuning(**given(Tuning, options))
    _check(command, options)
    if command in _ON_ONE_RANK:
        if team.rank:
            return
        team = Team()
    with ExitStack() as stack:
        speaks = team.rank == 0 and sys.stderr and not options.get("quiet")
        display = stack.enter_context(closing(Display(_bar_fits(options)))) if speaks else None
        job = Job(tuning, team, display)
        if warning := binding_warning(team, job.threads.count, find_launcher() is not None):
            job.progress.note(warning)

        stack.enter_context(announcing_compiles(job.progress.note))
        module = _MODULES.get(command, "mining")
        getattr(importlib.import_module(f"parfimi.cli.{module}"), command)(options, job)


def _check(command: str, options: dict[str, Any]) -> None:
    """Refuse bad options before Numba is loaded."""
    Reading(**given(Reading, options))
    if command in ("mine", "count", "rules") or given(Query, options):
        options["query"] = Query(**given(Query, options))
    if command == "rules":
        if not options.keys() & {"min_confidence", "min_lift", "significance"}:
            raise InputError("give --min-confidence, such as 60%; 0 keeps every rule")
        options["rule_query"] = RuleQuery(**given(RuleQuery, options))
    if "checkpoint" in options and "output" not in options and command != "count":
        raise InputError("--checkpoint needs -o: what went to standard output cannot be taken back")
    written = [os.path.realpath(options[name]) for name in ("stats", "output") if name in options]
    if len(set(written)) < len(written) and os.devnull not in written:
        raise InputError("--stats and -o name the same file")


def _bar_fits(options: dict[str, Any]) -> bool:
    """A bar would be drawn into results that go to the same terminal."""
    return sys.stderr.isatty() and ("output" in options or not sys.stdout.isatty())
