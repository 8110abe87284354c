"""`--checkpoint`: a folder from which the same command goes on, on any number of ranks.

Files that hold results are only added or appended to. One manifest, replaced atomically, says which
of them count and what work is left, so a job may die at any moment.
"""

import fcntl
import hashlib
import json
import os
import secrets
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from parfimi.cluster.team import Team
from parfimi.eclat.weighted import column_hashes
from parfimi.job.output_place import writing
from parfimi.model.database import Database
from parfimi.model.errors import InputError, Stopped
from parfimi.model.query import Query
lazy from parfimi.job.recode import Recoded

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
_WORTH_SAVING = 2.0
"""Seconds of work that are saved at the end of a step, even before a save is due."""


class Checkpoint:
    """Methods are collective, but for `wishes`, `store` and `load`."""

    def __init__(self, folder: str, interval: float, team: Team) -> None:
        self.folder, self.team = Path(folder), team
        self.signalled = False
        self.is_guarded = False
        """Whether a signal can wait for the next round, which saves."""
        self._interval, self._saved_at = interval, time.monotonic()
        self._is_ours = False
        self._lock: IO[str] | None = None
        self.state: dict[str, Any] = team.broadcast(None if team.rank else self._open())

    def close(self) -> None:
        if self._lock:
            self._lock.close()

    def identify(self, database: Database, recoded: Recoded, query: Query, purpose: str) -> None:
        """Refuse to go on from another job's work. The rows count, not the files that held them."""
        labels = repr(database.vocabulary.labels[recoded.ids].tolist()).encode()
        rows = self.team.sum(column_hashes(recoded.blocks(), len(recoded.ids))).astype("<u8")
        identity = {
            "query": f"{purpose} {query!r}",
            "input": [database.transactions, hashlib.sha256(labels + rows.tobytes()).hexdigest()],
        }
        for name, value in identity.items():
            if self.state.setdefault(name, value) != value:
                raise InputError(
                    f"the checkpoint in {self.folder} was made for another {name}: "
                    "run the command that made it, or name another folder"
                )
        self._is_ours = True

    @contextmanager
    def guarding(self, save: Callable[[], None]) -> Iterator[None]:
        """Around work that calls `grant` often."""
        self.is_guarded, self._saved_at = True, time.monotonic()
        try:
            yield
            is_due = time.monotonic() - self._saved_at > min(_WORTH_SAVING, self._interval)
            self.grant(np.array(self.team.allgather((is_due, self.signalled))), save)
        finally:
            self.is_guarded = False

    def wishes(self) -> tuple[bool, bool]:
        """Whether this rank would save now, and whether it would stop."""
        return time.monotonic() - self._saved_at > self._interval, self.signalled

    def grant(self, wishes: np.ndarray, save: Callable[[], None]) -> None:
        if wishes.any():
            save()
            self._saved_at = time.monotonic()
        if wishes[:, 1].any():
            raise self.stopped()

    def stopped(self) -> Stopped:
        return Stopped(f"stopped by a signal; the same command goes on from {self.folder}")

    def save(self, **changes: Any) -> None:
        """Rank 0's changes count. All files that they name are durable already."""
        if self.team.rank == 0:
            self.state.update(changes)
            body = json.dumps(self.state)
            record = {"version": FORMAT_VERSION, "sha256": _digest(body), "state": self.state}
            with self._durable(self.folder / f"{_MANIFEST}.new") as file:
                file.write(json.dumps(record).encode())
            with writing(self.folder):
                os.replace(file.name, self.folder / _MANIFEST)
                _sync(self.folder)
        self.team.barrier()

    def store(self, **arrays: Any) -> str:
        """Write arrays durably under a new name."""
        with self._durable(self.folder / f"sets-{secrets.token_hex(8)}.npz") as file:
            np.savez(file, **arrays)
        return Path(file.name).name

    def load(self, name: str) -> dict[str, np.ndarray]:
        try:
            with np.load(self.folder / Path(name).name) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise self._damaged(f"{name}: {error}") from None

    def discard(self) -> None:
        """The job is done. Only rank 0 acts, and only on what `identify` found to be its own."""
        if self.team.rank == 0 and self._is_ours:
            for pattern in (_MANIFEST, f"{_MANIFEST}.new", f"sets-{'[0-9a-f]' * 16}.npz"):
                for path in self.folder.glob(pattern):
                    path.unlink()

    def _open(self) -> dict[str, Any]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = (self.folder / "lock").open("a")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"the checkpoint in {self.folder} is in use by another job") from None
        except OSError as error:
            raise InputError(
                f"cannot use {self.folder} as a checkpoint: {error.strerror}"
            ) from None
        if not (self.folder / _MANIFEST).exists():
            return {}
        try:
            record = json.loads((self.folder / _MANIFEST).read_bytes())
            version, state, digest = record["version"], record.get("state"), record.get("sha256")
        except ValueError, KeyError, TypeError:
            raise self._damaged(f"{_MANIFEST} cannot be read") from None
        if version != FORMAT_VERSION:
            raise InputError(
                f"the checkpoint in {self.folder} has format version {version}, and this release "
                f"reads version {FORMAT_VERSION}: upgrade parfimi"
            )
        if digest != _digest(json.dumps(state)):
            raise self._damaged(f"{_MANIFEST} has changed")
        return dict(state)

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"the checkpoint in {self.folder} is damaged: {cause}")

    @contextmanager
    def _durable(self, path: Path) -> Iterator[IO[bytes]]:
        with writing(self.folder), path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
