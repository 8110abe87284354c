"""What the command and the Python functions both do around the pipeline."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from parfimi.job.context import Job
from parfimi.job.read import read
from parfimi.model.database import Database
from parfimi.model.errors import InputError
from parfimi.model.options import given
from parfimi.model.reading import Reading
from parfimi.native.jit import compile_listeners


def database_of(data: Any, options: Mapping[str, Any], job: Job) -> Database:
    """Read `data`, unless that has been done. Collective."""
    reading = given(Reading, options)
    if not isinstance(data, Database):
        return read(data, Reading(**reading), job)
    for name in reading:
        raise InputError(f"{name}= belongs to parfimi.read: this data has been read already")
    rows = np.array([sum(len(block.lengths) for block in data.blocks)], np.int64)
    if job.team.sum(rows)[0] != data.transactions:
        raise InputError("give the same comm= as parfimi.read was given")
    return data


@contextmanager
def announcing_compiles(say: Callable[[str], None]) -> Iterator[None]:
    """Explain the wait, once, if the body has to compile."""
    unsaid = ["compiling kernels for this CPU; later runs find them in the cache"]

    def listen(kernel: str) -> None:
        if unsaid:
            say(unsaid.pop())

    compile_listeners.append(listen)
    try:
        yield
    finally:
        compile_listeners.remove(listen)
