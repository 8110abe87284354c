"""Blocks of any size and form, as arrays of about one size."""

import threading
from collections.abc import Iterator

from parfimi.model.families import Families
from parfimi.writers.columns import Table, concatenate, from_arrays, slices, to_arrays
from parfimi.writers.expand import expand_in_pieces


class Batches:
    """Any thread may add blocks."""

    def __init__(self, empty: Table, batch_bytes: int) -> None:
        self._empty, self._batch_bytes = empty, batch_bytes
        self._waiting: list[Table] = []
        self._waiting_bytes = 0
        self._lock = threading.Lock()

    def add(self, block: Families | Table) -> Iterator[tuple[int, Table]]:
        """For each piece of the block, its number of rows and a batch: empty until one is full."""
        if isinstance(block, Families):
            for sets in expand_in_pieces(block):
                yield self._add(from_arrays(self._empty, sets), borrowed=False)
        else:
            for rows in slices(block, len(block) * self._batch_bytes // block.nbytes + 1):
                yield self._add(rows, borrowed=True)

    def drain(self, least_bytes: int = 0) -> Table:
        with self._lock:
            if not self._waiting or self._waiting_bytes < least_bytes:
                return self._empty
            parts, self._waiting, self._waiting_bytes = self._waiting, [], 0
        return concatenate(parts)

    def _add(self, rows: Table, borrowed: bool) -> tuple[int, Table]:
        if rows.nbytes >= self._batch_bytes:
            return len(rows), rows
        if borrowed:
            rows = from_arrays(rows, [array.copy() for array in to_arrays(rows)])
        with self._lock:
            self._waiting.append(rows)
            self._waiting_bytes += rows.nbytes
        return len(rows), self.drain(self._batch_bytes)
