"""What the user sees on standard error: a bar on a terminal, and plain lines in a log."""

import os
import sys
import threading
import time

from parfimi.job.context import Progress

_BAR_CELLS = 24
_ERASE_LINE = "\r\x1b[K"


class Display(Progress):
    """A thread of its own draws, so that reporting progress costs the job one assignment."""

    REDRAW, LOG_EVERY = 0.25, 10.0
    """Seconds."""

    def __init__(self, bar: bool) -> None:
        self._bar = bar
        self._began = time.monotonic()
        self._step = "start"
        self._done: tuple[float, int | None] | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._keep_showing, daemon=True).start()

    def step(self, name: str) -> None:
        self._step, self._done = name, None

    def advance(self, fraction: float, results: int | None = None) -> None:
        self._done = min(max(fraction, 0), 1), results

    def note(self, message: str) -> None:
        self._write(f"parfimi: {message}\n")

    def close(self) -> None:
        self._closed.set()
        self._write("")

    def _keep_showing(self) -> None:
        while not self._closed.wait(self.REDRAW if self._bar else self.LOG_EVERY):
            if self._bar:
                columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                self._write(self._state()[: columns - 1])
            else:
                self.note(self._state())

    def _state(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        words = [f"{minutes}:{seconds:02}", self._step]
        if done := self._done:
            fraction, results = done
            if self._bar:
                words.append(f"[{'#' * int(fraction * _BAR_CELLS):.<{_BAR_CELLS}}]")
            words.append(f"{int(100 * fraction)}%")
            if results:
                words.append(f"({results:,} found)")
        return " ".join(words)

    def _write(self, text: str) -> None:
        with self._lock:
            late = self._closed.is_set()
            sys.stderr.write((_ERASE_LINE if self._bar else "") + ("" if late else text))
            sys.stderr.flush()
