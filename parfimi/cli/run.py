"""However many ranks run a command, rank 0 speaks and all end with the same status."""

import io
import signal
import sys
import time
import traceback
from contextlib import redirect_stdout

from parfimi.cli.interrupts import interruptible
from parfimi.cli.parser import parse
from parfimi.cluster.launch import find_launcher, join_ranks
from parfimi.cluster.team import Team
from parfimi.model.errors import LimitError, ParfimiError, Stopped
lazy from parfimi.cli.commands import execute

_GRACE = 2.0
"""Seconds that ranks without MPI give each other: launchers kill a job when one rank fails."""
_FORESEEN = (ParfimiError, OSError, MemoryError)


def run_on_all_ranks(arguments: list[str]) -> int:
    launcher = find_launcher()
    try:
        team = join_ranks(launcher)
    except ParfimiError as error:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # It would take the place of the status.
        if launcher is None or launcher.rank == 0:
            _explain(error)
        time.sleep(_GRACE)
        return error.status
    try:
        with interruptible(), team.together():
            _run(arguments, team)
    except Exception as error:
        if team.rank == 0:
            _explain(error)
        team.barrier()
        return LimitError.status if isinstance(error, MemoryError) else getattr(error, "status", 1)
    return 0


def _run(arguments: list[str], team: Team) -> None:
    try:
        with redirect_stdout(io.StringIO() if team.rank else sys.stdout):
            command, options = parse(arguments)
    except SystemExit:  # The help or the version has been printed.
        return
    try:
        execute(command, options, team)
    except Exception as error:
        if team.rank and not isinstance(error, _FORESEEN):  # Only notes travel with an error.
            error.add_note(f"On rank {team.rank}: {traceback.format_exc()}")
        raise


def _explain(error: Exception) -> None:
    if not isinstance(error, _FORESEEN):
        traceback.print_exception(error)
        return
    cause = f"out of memory. {error}".strip() if isinstance(error, MemoryError) else error
    kind = "" if isinstance(error, Stopped) else "error: "
    print(f"parfimi: {kind}{cause}", file=sys.stderr, flush=True)
