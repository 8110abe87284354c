"""Results for standard output, a pipe or a device, which only rank 0 writes to."""

import fcntl
import select
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from parfimi.cluster.team import Team
from parfimi.job.output_files import Span
from parfimi.job.output_place import NULL, Place, open_stream
from parfimi.writers.formats import Encoder

QUEUED_BYTES = 1 << 25
"""Over all ranks, since rank 0 receives every queue at once."""
_PIPE_BYTES = 1 << 20
_PATIENCE = 0.05
"""Seconds between looks at whether a stalled write has been cancelled."""


class Stream:
    """Every rank writes to the null device itself. For the rest, other ranks queue their pieces."""

    def __init__(self, place: Place, team: Team) -> None:
        self._team = Team() if place.kind == NULL else team
        self.relayed = self._team.size > 1
        self._file = None if self._team.rank else _Pipe(place)
        self._changed = threading.Condition()
        self._queue: list[np.ndarray] = []
        self._room = QUEUED_BYTES // self._team.size
        self._cancelled = False
        self._index: list[np.ndarray] = []
        self._length = 0

    @property
    def pending(self) -> int:
        return len(self._queue)

    def open(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._write(encoder.header)

    def append(self, piece: Any) -> None:
        with self._changed:
            if self._file:
                self._index += self._encoder.index(piece, self._length)
                self._write(piece)
                return
            if threading.current_thread() is not threading.main_thread():  # That one relays.
                self._changed.wait_for(self._has_room)
            self._queue.append(np.frombuffer(piece, np.uint8).copy())

    def _has_room(self) -> bool:
        return self._cancelled or sum(map(len, self._queue)) < self._room

    def relay(self) -> None:
        if not self.relayed:
            return
        queue = []
        if not self._file:
            with self._changed:
                queue, self._queue = self._queue, []
                self._changed.notify_all()
        for pieces in self._team.gather(queue):
            for piece in pieces:
                self.append(piece)

    def cancel(self) -> None:
        self._cancelled = True
        if not self._file:
            with self._changed:
                self._changed.notify_all()

    def publish(self, saved: list[Span]) -> None:
        self.relay()
        for spans in self._team.gather(saved):
            for span in spans:
                self._index += self._encoder.index(span, self._length)
                for piece in span.pieces():
                    self._write(piece)
        self._write(self._encoder.footer(self._index))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, data: Any) -> None:
        self._length += len(data)
        if self._file and len(data) and not self._cancelled:
            self._file.write(data, lambda: self._cancelled)


class _Pipe:
    """A reader may stall for ever, and nothing interrupts a thread's write. So a daemon thread does
    the writing, and whoever waits for it can give up."""

    def __init__(self, place: Place) -> None:
        self._file = open_stream(place, buffering=0)
        self._tasks: SimpleQueue[Any] = SimpleQueue()
        self._outcomes: SimpleQueue[Exception | None] = SimpleQueue()
        self._may_stall = place.kind != NULL
        if self._may_stall:
            with suppress(OSError, AttributeError):  # Only Linux's pipes can be widened.
                fcntl.fcntl(self._file, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            threading.Thread(target=self._serve, daemon=True).start()

    def write(self, data: Any, cancelled: Callable[[], bool]) -> None:
        if not self._may_stall:
            return self._write_all(data)
        self._tasks.put(data)
        while not cancelled():
            with suppress(Empty):
                if error := self._outcomes.get(timeout=_PATIENCE):
                    raise error
                return

    def close(self) -> None:
        self._tasks.put(None)
        with suppress(OSError):
            self._file.close()

    def _serve(self) -> None:
        while (data := self._tasks.get()) is not None:
            try:
                self._write_all(data)
                self._outcomes.put(None)
            except Exception as error:
                self._outcomes.put(error)

    def _write_all(self, data: Any) -> None:
        rest = memoryview(data)
        while rest:
            done = self._file.write(rest)
            if done is None:  # Whoever started us left the pipe non-blocking.
                select.select([], [self._file], [])
            rest = rest[done or 0 :]
