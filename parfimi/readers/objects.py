"""Reads data that is already in memory, whatever library holds it."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any

from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.native.threads import Threads
from parfimi.readers.interner import Interner
from parfimi.readers.iterables import read_iterable
from parfimi.readers.pieces import Piece


def read_object(data: Any, reading: Reading, threads: Threads) -> tuple[list[Piece], str]:
    """The pieces, and how they were read. No library is imported just to recognise its types."""
    if not isinstance(data, Iterable):
        raise InputError(f"cannot read transactions from {type(data).__name__}")
    return list(read_iterable(data, Interner())), "memory"
