"""The ranks of a job, as the pipeline sees them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np


class Team:
    """A team of one, whose exchanges have nothing to do. `MpiTeam` is the team of many.

    Every method is collective: all ranks call the same ones in the same order, from the main
    thread. Values are any picklable objects; the NumPy arrays in them travel as raw buffers.
    """

    rank = 0
    size = 1
    bytes_sent = 0
    bytes_received = 0

    @property
    def node(self) -> Team:
        """The ranks that share this rank's memory."""
        return self

    @contextmanager
    def together(self) -> Iterator[None]:
        """If the body raises on any rank, raise that same error on all of them."""
        yield

    def barrier(self) -> None:
        pass

    def alltoall(self, values: Sequence[Any]) -> list[Any]:
        """Send `values[r]` to rank r, and return what each rank sent here. None costs nothing."""
        return list(values)

    def sum(self, array: np.ndarray) -> np.ndarray:
        """Add up a contiguous array over the ranks, in place."""
        return array

    def allgather[Value](self, value: Value) -> list[Value]:
        return self.alltoall([value] * self.size)

    def gather[Value](self, value: Value, root: int = 0) -> list[Value]:
        """Every rank's value on `root`, and an empty list elsewhere."""
        values = self.alltoall([value if rank == root else None for rank in range(self.size)])
        return values if self.rank == root else []

    def broadcast(self, value: Any, root: int = 0) -> Any:
        return value
