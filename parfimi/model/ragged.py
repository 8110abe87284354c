"""Sets of item ids, stored end to end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

lazy from parfimi.native.lists import take


@dataclass(frozen=True, eq=False)
class Ragged:
    """Set i is `items[offsets[i] : offsets[i + 1]]`. The offsets start at 0."""

    items: np.ndarray
    """uint32."""
    offsets: np.ndarray
    """int64."""

    @classmethod
    def from_lengths(cls, items: np.ndarray, lengths: np.ndarray) -> Ragged:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
        return cls(items, offsets)

    @classmethod
    def concatenate(cls, parts: Sequence[Ragged]) -> Ragged:
        if len(parts) == 1:
            return parts[0]
        items = np.concatenate([np.empty(0, np.uint32), *(part.items for part in parts)])
        lengths = np.concatenate([np.empty(0, np.int64), *(part.lengths for part in parts)])
        return cls.from_lengths(items, lengths)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def nbytes(self) -> int:
        return self.items.nbytes + self.offsets.nbytes

    def between(self, start: int, stop: int) -> Ragged:
        """The sets from `start` up to `stop`, without copying their items."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.items[offsets[0] : offsets[-1]], offsets - offsets[0])

    def pieces(self, size: int) -> Iterator[Ragged]:
        return (self.between(start, start + size) for start in range(0, len(self), size))

    def take(self, positions: np.ndarray) -> Ragged:
        return Ragged(*take(self.items.astype(np.uint32, copy=False), self.offsets, positions))

    def take_run(self, positions: np.ndarray) -> Ragged:
        """Like `take` for one or more ascending positions, but free if they have no gaps."""
        first, last = positions[0], positions[-1]
        return (
            self.between(first, last + 1) if last - first < len(positions) else self.take(positions)
        )

    def tally(self, flags: np.ndarray) -> np.ndarray:
        """How many items of each set are flagged; `flags` is indexed by id."""
        running = self.from_lengths(self.items, flags[self.items]).offsets
        return np.diff(running[self.offsets])
