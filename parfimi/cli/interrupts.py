"""Signals become an error, so that every rank unwinds and removes its temporary files."""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from parfimi.model.errors import ParfimiError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP)
_RETRY = 0.003
_REPEAT = 0.5
"""Seconds after which the error is raised again: a callback from C swallows exceptions."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Afterwards the signals are ignored: all that is left is to say how the job ended."""
    received: list[str] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(signal.Signals(number).name)
        busy = sys.exception() is not None or _exchanging(frame)
        signal.setitimer(signal.ITIMER_REAL, _RETRY if busy else _REPEAT)
        if not busy:
            raise ParfimiError(f"interrupted by {received[0]}")

    # What was ignored stays so, as under nohup.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    for number in (signal.SIGALRM, *heeded):
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in (signal.SIGALRM, *heeded):
            signal.signal(number, signal.SIG_IGN)


def _exchanging(frame: FrameType | None) -> bool:
    """A rank that left a collective halfway could not tell the others of its error."""
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    return any(module.startswith("parfimi.cluster.") for module in modules)
