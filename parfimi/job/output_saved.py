"""The parts of a result that live in a checkpoint's folder, and outlast a run."""

import json
import os
import re
import secrets
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from parfimi.cluster.team import Team
from parfimi.job.output_files import Part, Span
from parfimi.model.errors import InputError

_NAME = re.compile(r"results-[0-9a-f]{16}-\d+(\.[\w.]+)")
_SUMS = ".sums"


class SavedParts:
    """Beside each part, a file of checksums has a line for each time that it was marked."""

    def __init__(self, folder: Path, suffix: str, team: Team) -> None:
        self._folder, self._suffix, self._team = folder, suffix, team
        folder.mkdir(parents=True, exist_ok=True)
        self.own = Part(folder / f"results-{secrets.token_hex(8)}-{team.rank}{suffix}")
        self._marked = 0
        self._adopted: list[Span] = []

    @property
    def spans(self) -> list[Span]:
        """What this rank has to bring into the result."""
        return [*self._adopted, self.own.span]

    def mark(self) -> tuple[str, int]:
        span = self.own.span
        if span.length > self._marked:
            self.own.sync()
            with open(f"{span.path}{_SUMS}", "a") as sums:
                print([span.length, _checksum(span, self._marked)], file=sums, flush=True)
                os.fsync(sums.fileno())
            self._marked = span.length
        return span.path.name, span.length

    def adopt(self, parts: Sequence[tuple[str, int]]) -> None:
        for name, length in parts[self._team.rank :: self._team.size]:
            match = _NAME.fullmatch(name)
            if match and match[1] != self._suffix:
                raise InputError(
                    f"the checkpoint in {self._folder} was made for another output format, "
                    "or with another choice of --sort"
                )
            span = Span(self._folder / name, length)
            if not match or not _intact(span):
                raise InputError(f"the checkpoint in {self._folder} is damaged: {name} has changed")
            self._adopted.append(span)

    def remove(self) -> None:
        """Those of all runs, even the ones that were killed before they marked anything."""
        for path in self._folder.iterdir():
            if _NAME.fullmatch(path.name):
                path.unlink()


def _intact(span: Span) -> bool:
    if not span.length:
        return True
    try:
        marks = [(0, 0)]
        with open(f"{span.path}{_SUMS}") as sums:
            while marks[-1][0] < span.length:
                marks.append(json.loads(sums.readline()))
        return marks[-1][0] == span.length and all(
            _checksum(Span(span.path, stop), start) == expected
            for (start, _), (stop, expected) in pairwise(marks)
        )
    except OSError, ValueError, TypeError, LookupError:
        return False


def _checksum(span: Span, start: int) -> int:
    """A plain sum of words, as a CRC would take longer than writing them did."""
    total = 0
    for data in span.pieces(start):
        whole = len(data) // 8 * 8
        total += int(data[:whole].view(np.uint64).sum()) + int.from_bytes(data[whole:].tobytes())
    return total
