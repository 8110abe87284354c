"""Results on disk: each rank appends to a part of its own, and parts are joined at the end."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parfimi.cluster.team import Team
from parfimi.job.output_place import FOLDER, Place, make_staging, rename_into_place
from parfimi.writers.formats import Encoder

_COPY_BYTES = 1 << 22


@dataclass(frozen=True)
class Span:
    """The first bytes of a file. A slice maps only those, so that memory stays bounded."""

    path: Path
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, window: slice) -> np.ndarray:
        start, stop, _ = window.indices(self.length)
        return np.asarray(np.memmap(self.path, np.uint8, "r", start, stop - start))

    def pieces(self, start: int = 0) -> Iterator[np.ndarray]:
        return (self[at : at + _COPY_BYTES] for at in range(start, self.length, _COPY_BYTES))


class Part:
    """A file that any thread may append to."""

    def __init__(self, path: Path, mode: str = "x+b") -> None:
        self.path, self.length = path, 0
        self._file = path.open(mode, buffering=0)
        self._lock = threading.Lock()

    @property
    def span(self) -> Span:
        return Span(self.path, self.length)

    def append(self, *pieces: Any) -> None:
        with self._lock:
            offset = self.length
            self.length += sum(map(len, pieces))
        for piece in pieces:
            self.write_at(offset, piece)
            offset += len(piece)

    def write_at(self, offset: int, data: Any) -> None:
        rest = memoryview(data)
        while rest:
            done = os.pwrite(self._file.fileno(), rest, offset)
            rest, offset = rest[done:], offset + done

    def copy_in(self, offset: int, span: Span, consume: bool) -> None:
        """Copies from the end, so that a consumed part gives back its room as it goes."""
        with span.path.open("r+b" if consume else "rb") as source:
            for start in reversed(range(0, span.length, _COPY_BYTES)):
                size = min(_COPY_BYTES, span.length - start)
                data = os.pread(source.fileno(), size, start)
                if len(data) < size:
                    raise OSError(f"{span.path} was cut short")
                self.write_at(offset + start, data)
                if consume:
                    source.truncate(start)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


class Files:
    """One file or a folder of parts, built beside its final name. Constructing is collective."""

    def __init__(self, place: Place, suffix: str, team: Team) -> None:
        self._place, self._team = place, team
        self._in_file = Team() if place.kind == FOLDER else team
        """The ranks that share this rank's final file."""
        self._suffix = suffix
        self._part: Part | None = None
        self.staging: Path | None = None

    def open(self, encoder: Encoder) -> None:
        rank = self._team.rank
        if rank == 0:
            self.staging = make_staging(self._place)
            if self._place.kind == FOLDER:
                (self.staging / "result").mkdir()
        staging = self.staging = self._team.broadcast(self.staging)
        self._encoder, self._final = encoder, staging / "result"
        if self._place.kind == FOLDER:
            self._final /= f"part-{rank:05}{self._suffix}"
        self._part = Part(staging / str(rank) if self._in_file.rank else self._final)
        if self._in_file.rank == 0:
            self._part.append(encoder.header)

    def append(self, piece: Any) -> None:
        assert self._part
        self._part.append(piece)

    def publish(self, saved: list[Span]) -> None:
        """`saved` holds more of this rank's pieces, in files that stay as they are. Collective."""
        assert self._part and self.staging
        own, sharers, encoder = self._part.span, self._in_file, self._encoder
        lengths = sharers.allgather(own.length + sum(span.length for span in saved))
        offset = sum(lengths[: sharers.rank])
        skipped = 0 if sharers.rank else len(encoder.header)
        index = encoder.index(own, offset, skipped)
        if sharers.rank:
            self._part.close()
            self._part = Part(self._final, "r+b")
            self._part.copy_in(offset, own, consume=True)
        offset += own.length
        for span in saved:
            index += encoder.index(span, offset)
            self._part.copy_in(offset, span, consume=False)
            offset += span.length
        if indexes := sharers.gather(index):
            whole_index = [entry for index in indexes for entry in index]
            self._part.write_at(sum(lengths), encoder.footer(whole_index))
        self._part.sync()
        self._part.close()
        self._team.barrier()
        if self._team.rank == 0:
            rename_into_place(self.staging, self._place)
        self._team.barrier()

    def close(self) -> None:
        """Remove all that is unfinished. A failed rank leaves the others' files to rank 0."""
        if self._part:
            with suppress(OSError):
                self._part.close()
        if self.staging and self._team.rank == 0:
            shutil.rmtree(self.staging, ignore_errors=True)
