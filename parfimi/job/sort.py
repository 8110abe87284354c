"""`--sort`: a sample sort over all ranks' sorted runs on disk, in bounded memory.

The sample is the *landmarks*: rows chosen by a hash of their items, so the same ones on any number
of ranks. They bound the ranks' buckets, and they cut the result into the chunks that are encoded
one by one, which makes even a Parquet file's bytes independent of the ranks.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from parfimi.cluster.team import Team
from parfimi.job.output_files import Part, Span
from parfimi.native.bits import GOLDEN
from parfimi.writers.columns import (
    Table,
    between,
    concatenate,
    from_arrays,
    in_fixed_order,
    list_columns,
    slices,
    to_arrays,
)

CHUNK_ITEMS = 1 << 20
"""On average, between two landmarks."""
RUN_BYTES = 1 << 26
_ENOUGH_ROUNDS = 32
"""Each round visits every run, so beyond this many, buckets rather grow as far as memory allows."""
_COPIES = 8
"""Of a bucket, while it is exchanged, sorted and encoded."""

Key = list[tuple[int, list[int]]]


def save_run(table: Table, part: Part) -> None:
    """Append the rows in order: their arrays' sizes, then the arrays, each padded to 8 bytes."""
    arrays = [array.view(np.uint8) for array in to_arrays(in_fixed_order(table))]
    sizes = np.array([len(array) for array in arrays], np.int64).tobytes()
    part.append(sizes, *(piece for array in arrays for piece in (array, bytes(-len(array) % 8))))


class Runs:
    """One rank's sorted runs: those in files, and a last one in memory."""

    def __init__(self, spans: Sequence[Span], rest: Table) -> None:
        self._spans, self.rest = spans, in_fixed_order(rest)

    def __iter__(self) -> Iterator[Table]:
        types = [array.dtype for array in to_arrays(self.rest)]
        for span in self._spans:
            position = 0
            while position < span.length:
                sizes = span[position : position + 8 * len(types)].view(np.int64)
                starts = np.cumsum([sizes.nbytes, *(sizes + -sizes % 8)]).tolist()
                run = span[position : position + starts[-1]]
                places = zip(starts, sizes, types, strict=False)
                yield from_arrays(self.rest, [run[at:][:size].view(t) for at, size, t in places])
                position += len(run)
        yield self.rest


def sorted_buckets(runs: Runs, team: Team, writers: int, memory: int) -> Iterator[list[Table]]:
    """Each of the first `writers` ranks gets a stretch of the order, a list of chunks at a time.

    Collective, and as many times on every rank.
    """
    found = [key for run in runs for key in _landmarks(run)]
    shares = team.allgather((found, sum(run.nbytes for run in runs)))
    landmarks = sorted(key for keys, _ in shares for key in keys)
    share = sum(size for _, size in shares) // writers
    memory = min(team.allgather(memory))
    rounds = max(min(share // RUN_BYTES, _ENOUGH_ROUNDS), share * _COPIES // memory) + 1
    buckets = rounds * writers
    firsts = [(len(landmarks) + 1) * bucket // buckets for bucket in range(buckets + 1)]
    bounds = [landmarks[first - 1] if first else [] for first in firsts[1:-1]]
    cuts = [_cuts(run, bounds) for run in runs]
    for round_ in range(rounds):
        outgoing: list[list[list[np.ndarray]]] = [[] for _ in range(team.size)]
        for run, cut in zip(runs, cuts, strict=True):
            for writer, bucket in enumerate(range(round_, buckets, rounds)):
                rows = between(run, cut[bucket], cut[bucket + 1])
                outgoing[writer].append([array.copy() for array in to_arrays(rows)])
        parts = [from_arrays(runs.rest, part) for sent in team.alltoall(outgoing) for part in sent]
        if not parts:
            yield []
            continue
        del outgoing
        rows = parts.pop() if len(parts) == 1 else in_fixed_order(concatenate(parts))
        bucket = team.rank * rounds + round_
        inner = _cuts(rows, landmarks[firsts[bucket] : firsts[bucket + 1]])
        yield [between(rows, start, stop) for start, stop in pairwise(inner) if start < stop]


def _key(table: Table, row: int) -> Key:
    lists = (s.items[s.offsets[row] : s.offsets[row + 1]] for s in list_columns(table).values())
    return [(len(ids), ids.tolist()) for ids in lists]


def _cuts(run: Table, keys: list[Key]) -> list[int]:
    """From 0 to the run's length, by way of the place of each key."""
    places = (bisect_left(range(len(run)), key, key=lambda row: _key(run, row)) for key in keys)
    return [0, *places, len(run)]


def _landmarks(run: Table) -> Iterator[Key]:
    """A row's chance to be one goes with its length, so that chunks are alike in bytes."""
    ids = np.arange(1, len(run.catalog.vocabulary) + 1, dtype=np.uint64)
    weights = _scramble(_scramble(ids))
    for rows in slices(run, 1 << 15):
        hashes, lengths = np.zeros(len(rows), np.uint64), 0
        for sets in list_columns(rows).values():
            hashes = _scramble(
                hashes + np.add.reduceat(weights.take(sets.items), sets.offsets[:-1])
            )
            lengths += sets.lengths
        for row in np.flatnonzero((hashes >> 32).view(np.int64) < lengths * 2**32 // CHUNK_ITEMS):
            yield _key(rows, int(row))


def _scramble(words: np.ndarray) -> np.ndarray:
    words = words * GOLDEN
    return (words ^ words >> 29) * 0xBF58476D1CE4E5B9
