"""One-hot matrices, dense or sparse: the true cells of a row are its items."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from parfimi.model.errors import InputError
from parfimi.native.bits import prefetch, trailing_zeros
from parfimi.native.jit import kernel
from parfimi.native.pointers import address, u8
from parfimi.native.threads import Threads
from parfimi.native.vectors import at_least, load
from parfimi.readers.interner import Interner
from parfimi.readers.iterables import encode_objects
from parfimi.readers.pieces import BLOCK_ITEMS, Piece, cut, group, spread

Place = Callable[[int], str]
"""Where a row is, in the user's terms."""

_SHORTEST_RUN = 1 << 13
"""Rows of a tile when memory runs down the columns; shorter runs defeat the prefetcher."""


def row_in_memory(row: int, top: int = 0) -> str:
    return f"row {top + row}"


class OneHot:
    """The columns of a one-hot table, which name its items."""

    def __init__(self, names: Sequence[Any], place: Place) -> None:
        self.names, self.place = names, place
        self._ids, self._labels = encode_objects(list(names), Interner())

    def from_pairs(self, rows: np.ndarray, columns: np.ndarray, height: int) -> list[Piece]:
        lengths = np.bincount(rows, minlength=height)
        blocks = cut(group([(rows, self._ids.take(columns))], lengths), lengths)
        return [Piece(block, self._labels) for block in blocks]

    def from_entries(
        self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, height: int
    ) -> list[Piece]:
        """The stored entries of a sparse matrix, which may include zeros."""
        true = self._truth(values, lambda at: (rows[at[0]], columns[at[0]]))
        if not true.all():
            rows, columns = rows[true], columns[true]
        return self.from_pairs(rows, columns, height)

    def from_dense(self, matrix: np.ndarray, threads: Threads) -> list[Piece]:
        """A tile of rows at a time, in the order in which the cells lie in memory."""
        height = max(4 * BLOCK_ITEMS // max(matrix.shape[1], 1), 1)
        if matrix.strides[0] == matrix.itemsize:
            height = max(height, _SHORTEST_RUN // matrix.itemsize)

        def read_tile(thread: int, top: int) -> list[Piece]:
            tile = self._truth(matrix[top : top + height], lambda at: (top + at[0], at[1]))
            return self.from_pairs(*_true_cells(tile), len(tile))

        return spread(threads, read_tile, range(0, len(matrix), height))

    def refusal(self, row: int, column: int, value: Any) -> InputError:
        return InputError(
            f"{self.place(row)}: column {self.names[column]!r} holds {value!r}, and one-hot cells "
            "are 0 or 1: name an id column with --transaction, and turn quantities into 0 or 1"
        )

    def _truth(self, values: np.ndarray, cell_at: Callable[[Any], Any]) -> np.ndarray:
        if values.dtype == bool:
            return values
        true = values == 1
        if np.count_nonzero(true) != np.count_nonzero(values != 0):
            wrong = np.argwhere((values != 0) & ~true & (values == values))  # NaN is missing.
            if len(wrong):
                row, column = cell_at(wrong[0])
                raise self.refusal(row, column, values[tuple(wrong[0])].item())
        return true


def _true_cells(tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their rows and columns."""
    if tile.strides[1] != 1 and tile.shape[1] > 1:
        if tile.strides[0] == 1:
            return _true_cells(tile.T)[::-1]
        tile = np.ascontiguousarray(tile)
    parts: list[np.ndarray] = []
    line, (lines, width) = 0, tile.shape
    while line < lines or not parts:
        found = np.empty((2, min(tile.size, BLOCK_ITEMS) + width), np.uint32)
        line, count = _scan(address(tile), tile.strides[0], lines, width, line, found[0], found[1])
        parts.append(found[:, :count])
    rows, columns = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
    return rows, columns


@kernel
def _scan(
    start: int, stride: int, lines: int, width: int, line: int, ys: np.ndarray, xs: np.ndarray
) -> tuple[int, int]:
    """List the non-zero bytes from `line` on, for as many lines as are sure to fit."""
    count = 0
    while line < lines and count + width <= len(xs):
        cells, first = u8(start + line * stride), count
        for at in range(0, width - 63, 64):
            prefetch(start + (line + 1) * stride + at)
            true = at_least(load(cells, at, 64), 1)
            while true:
                xs[np.uint64(count)] = at + trailing_zeros(true)
                count += 1
                true &= true - np.uint64(1)
        for at in range(width - width % 64, width):
            xs[np.uint64(count)] = at
            count += cells[at] != 0
        for found in range(first, count):
            ys[np.uint64(found)] = line
        line += 1
    return line, count
