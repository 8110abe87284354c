"""One rank's output that is plain text: counts, estimates, descriptions and generated data."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from parfimi.job.output_place import FILE, FOLDER, locate, make_staging, whole_file
from parfimi.model.errors import InputError
from parfimi.writers.formats import Format


def check_writable(path: Any, inputs: Iterable[Any]) -> None:
    """Fail before the work, not after it."""
    place = locate(path, inputs)
    if place.kind == FOLDER:
        raise InputError(f"{place.name} names a folder, and a file is needed")
    if place.kind == FILE:
        make_staging(place).rmdir()


def text_format(path: Any) -> Format:
    stored = Format.of(os.fsdecode(path or ""))
    if stored.kind != "text":
        raise InputError(f"{path}: this command writes plain text, not {stored.kind}")
    return stored


@contextmanager
def text_file(path: Any, inputs: Iterable[Any]) -> Iterator[Callable[[Any], Any]]:
    """A function that appends bytes, compressed as the name says. None is standard output."""
    stored = text_format(path)
    with whole_file(path, inputs) as file:
        yield lambda text: file.write(stored.compress(text))
