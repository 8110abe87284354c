"""A team of MPI ranks that wait asleep and fail together.

Every collective opens with a roll call, a tiny all-reduce of "all is well". A rank that has raised
answers the next roll call, whichever collective the others are entering, so all ranks learn of the
error with no message left in flight, and MPI can be shut down or used again.
"""

import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from mpi4py import MPI

from parfimi.cluster.team import Team
from parfimi.model.errors import ParfimiError

MAX_MESSAGE = 1 << 30
"""Bytes. Open MPI refuses counts from 2^31 on."""
REDUCE_PIECE = 1 << 22
"""Bytes. The library needs scratch space as large as what it reduces."""
PATIENCE = 15.0
"""Seconds that a failed rank waits for the others before it aborts the job."""
_SPINS = 20
_SHORTEST_NAP, _LONGEST_NAP = 5e-5, 0.01


class _AnotherRankFailed(Exception):
    pass


def wait(requests: list[MPI.Request], seconds: float = float("inf")) -> bool:
    """Wait asleep, since MPI's own waits spin. Naps grow with the time already waited."""
    if any(MPI.Request.Testall(requests) for _ in range(_SPINS)):
        return True
    start = time.monotonic()
    while not any(MPI.Request.Testall(requests) for _ in range(3)):
        waited = time.monotonic() - start
        if waited > seconds:
            return False
        time.sleep(min(waited / 2 + _SHORTEST_NAP, _LONGEST_NAP))
    return True


class MpiTeam(Team):
    def __init__(self, comm: MPI.Comm, world: MpiTeam | None = None) -> None:
        """With `world`, a part of that team; all of its parts enter their collectives together."""
        self.comm = comm if world else comm.Dup()
        self.world = world or self
        self.rank, self.size = comm.rank, comm.size
        self._interrupt: BaseException | None = None
        self._node = self if world else MpiTeam(self.comm.Split_type(MPI.COMM_TYPE_SHARED), self)

    @property
    def node(self) -> MpiTeam:
        return self._node

    def close(self) -> None:
        """Give back the communicators, of which a library has only a few thousand."""
        self.node.comm.Free()
        self.comm.Free()

    @contextmanager
    def together(self) -> Iterator[None]:
        try:
            yield
            self.barrier()
        except _AnotherRankFailed:
            raise self._first_error(None) from None
        except BaseException as error:
            if getattr(error, "known_to_all", False):  # It comes from an inner `together`.
                raise
            if not wait([self._answer_roll_call(np.ones(1, np.int8))], PATIENCE):
                print(f"parfimi: rank {self.rank}: {error}", file=sys.stderr, flush=True)
                self.comm.Abort(getattr(error, "status", 1))
            first = self._first_error(error)
            if first is error:
                raise
            raise first from None

    def barrier(self) -> None:
        interrupt, self.world._interrupt = self.world._interrupt, None
        if interrupt:
            raise interrupt
        failed = np.zeros(1, np.int8)
        self._finish([self._answer_roll_call(failed)])
        if failed[0]:
            raise _AnotherRankFailed

    def sum(self, array: np.ndarray) -> np.ndarray:
        self.barrier()
        flat, step = array.reshape(-1), max(1, REDUCE_PIECE // array.itemsize)
        for start in range(0, len(flat), step):
            self._finish([self.comm.Iallreduce(MPI.IN_PLACE, flat[start : start + step])])
        moved = 2 * array.nbytes * (self.size - 1) // self.size  # Reduce-scatter, then all-gather.
        self._account(moved, moved)
        return array

    def alltoall(self, values: Sequence[Any]) -> list[Any]:
        others = {id(value): value for rank, value in enumerate(values) if rank != self.rank}
        packed = {key: _pack(value) for key, value in others.items()}
        outgoing = [[] if r == self.rank else packed[id(value)] for r, value in enumerate(values)]
        self.barrier()
        received = self._exchange(outgoing)
        received[self.rank] = values[self.rank]
        return received

    def broadcast(self, value: Any, root: int = 0) -> Any:
        """By the library's tree, so that the root does not send once for every rank."""
        message = np.concatenate(
            [np.empty(0, np.uint8), *_pack(value if self.rank == root else None)]
        )
        size = np.array([len(message)])
        self.barrier()
        self._finish([self.comm.Ibcast(size, root)])
        if self.rank != root:
            message = np.empty(size[0], np.uint8)
        self._finish([self.comm.Ibcast(piece, root) for piece in _pieces(message)])
        self._account(len(message), len(message))
        return value if self.rank == root else _unpack(message)

    def _exchange(self, outgoing: list[list[np.ndarray]]) -> list[Any]:
        """Send each rank its parts. They arrive in one buffer, which the value's arrays share."""
        sizes = np.array([sum(map(len, parts)) for parts in outgoing], np.int64)
        expected = np.empty_like(sizes)
        self._finish([self.comm.Ialltoall(sizes, expected)])
        inbox = [np.empty(size, np.uint8) for size in expected]
        joined = {id(parts): parts for parts in outgoing if parts}
        messages = {key: np.concatenate(parts) for key, parts in joined.items()}
        requests = []
        for distance in range(1, self.size):  # Round-robin pairing: no rank is everyone's first.
            source, target = (self.rank - distance) % self.size, (self.rank + distance) % self.size
            requests += [self.comm.Irecv(piece, source) for piece in _pieces(inbox[source])]
            if outgoing[target]:
                message = messages[id(outgoing[target])]
                requests += [self.comm.Isend(piece, target) for piece in _pieces(message)]
        self._finish(requests)
        self._account(int(sizes.sum()), int(expected.sum()))
        return [_unpack(message) for message in inbox]

    def _finish(self, requests: list[MPI.Request]) -> None:
        """A collective cannot be left half done, so what a signal raises waits for a roll call."""
        while True:
            try:
                wait(requests)
                return
            except (KeyboardInterrupt, SystemExit, ParfimiError) as interrupt:
                self.world._interrupt = interrupt

    def _answer_roll_call(self, failed: np.ndarray) -> MPI.Request:
        self._answer = failed  # The request does not keep its buffer alive.
        return self.world.comm.Iallreduce(MPI.IN_PLACE, failed, MPI.MAX)

    def _first_error(self, own: BaseException | None) -> BaseException:
        errors = self.world.comm.allgather(_portable(own))
        rank = next(rank for rank, error in enumerate(errors) if error is not None)
        first = own if own is not None and rank == self.world.rank else errors[rank]
        first.known_to_all = True  # type: ignore[union-attr]
        return first

    def _account(self, sent: int, received: int) -> None:
        self.world.bytes_sent += sent
        self.world.bytes_received += received


def _portable(error: BaseException | None) -> BaseException | None:
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def _pieces(message: np.ndarray) -> list[np.ndarray]:
    return [message[start : start + MAX_MESSAGE] for start in range(0, len(message), MAX_MESSAGE)]


def _pack(value: Any) -> list[np.ndarray]:
    """A table of sizes, the pickle and its arrays' buffers, each padded to 8 bytes."""
    if value is None:
        return []
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    parts = [np.asarray(part) for part in (memoryview(skeleton), *(b.raw() for b in buffers))]
    table = np.array([len(parts), *map(len, parts)], np.int64).view(np.uint8)
    padding = np.zeros(8, np.uint8)
    return [table, *(piece for part in parts for piece in (part, padding[: -len(part) % 8]))]


def _unpack(message: np.ndarray) -> Any:
    if not len(message):
        return None
    words = message.view(np.int64)
    start, parts = 8 * (int(words[0]) + 1), []
    for size in words[1 : words[0] + 1].tolist():
        parts.append(message[start : start + size].data)
        start += size + -size % 8
    return pickle.loads(parts[0], buffers=parts[1:])
