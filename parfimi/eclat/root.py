"""The data that all of a rank's searches start from, and only read."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parfimi.eclat.bitmaps import LINE_WORDS
from parfimi.eclat.costs import Prices, prefers_rows
from parfimi.eclat.rows import LANES, NO_MORE, count_cells, list_occurrences, set_bits
from parfimi.eclat.state import BITMAPS, NODE, ROWS
from parfimi.eclat.weighted import WeightedBlock, write_plane
from parfimi.model.errors import LimitError
from parfimi.native.jit import kernel
from parfimi.native.pointers import address, aligned_zeros, u32, u64
from parfimi.native.threads import Threads

MAX_CELLS = 2**32 - 2**26
"""Occurrences are 32-bit positions."""
_CACHED_BYTES, _UNCACHED_CYCLES = 1 << 20, 2.5
"""Larger bitmaps come from beyond the core's own caches, at this much more per vector."""


class Bitmaps(NamedTuple):
    """A block in vertical form."""

    columns: np.ndarray
    """[code, word]"""
    weights: np.ndarray
    """Per word, ascending."""

    def planes(self) -> Iterator[Bitmaps]:
        bounds = np.unique(self.weights, return_index=True)[1].tolist()
        for first, end in pairwise([*bounds, len(self.weights)]):
            yield Bitmaps(self.columns[:, first:end], self.weights[first:end])


class Root(NamedTuple):
    node: np.ndarray
    arrays: tuple[np.ndarray, ...]
    """The memory that the node points into."""
    rows: int
    cells: int

    @property
    def codes(self) -> int:
        return int(self.node["entries"][0])


def is_dense(supports: np.ndarray, transactions: int, min_count: int, prices: Prices) -> bool:
    """Whether the root should be bitmaps. It needs only the items' counts, so ranks agree."""
    if len(supports) * transactions // 8 > _CACHED_BYTES:
        prices = prices._replace(vector=prices.vector + _UNCACHED_CYCLES)
    return not prefers_rows(prices, len(supports), transactions, int(supports.sum()), min_count)


def to_bitmaps(rows: WeightedBlock, codes: int) -> Bitmaps:
    plane_rows, plane_cells = rows.plane_sizes()
    words = [-(-count // 64) for count in plane_rows]
    columns = np.zeros((codes + 1, sum(words) | LINE_WORDS), np.uint64)
    padded, weights = rows.padded(), rows.weights.astype(np.uint32)
    for plane, size in enumerate(plane_cells):
        cells = np.empty(size, np.uint32)
        write_plane(*padded, weights, plane, cells)
        _set_bits(cells, address(columns) + 8 * sum(words[:plane]), columns.shape[1])
    planes = np.repeat(np.arange(len(words), dtype=np.uint32), words)
    return Bitmaps(np.ascontiguousarray(columns[1:, : sum(words)]), np.uint32(1) << planes)


def dense_root(parts: list[Bitmaps], supports: np.ndarray) -> Root:
    words = sum(len(part.weights) for part in parts)
    stride = (words + LINE_WORDS) & -LINE_WORDS | LINE_WORDS
    parts = sorted((plane for part in parts for plane in part.planes()), key=lambda p: p.weights[0])
    matrix = aligned_zeros((len(supports) + 2, stride), np.uint64)
    cover, weights, columns = matrix[0], matrix[1], matrix[2:]
    cover[:words] = ~np.uint64(0)
    if parts:
        np.concatenate([part.weights for part in parts], out=weights[:words])
        np.concatenate([part.columns for part in parts], axis=1, out=columns[:, :words])
    starts = address(columns) + 8 * stride * np.arange(len(supports))
    fields = {"cover": address(cover), "weights": address(weights), "words": words}
    node, arrays = _node(supports, starts, kind=BITMAPS, merged_at=len(supports), **fields)
    return Root(node, (matrix, *arrays), 64 * words, 0)


def sparse_root(parts: list[WeightedBlock], supports: np.ndarray, threads: Threads) -> Root:
    sizes = threads.map(lambda _, part: part.plane_sizes(), parts)
    planes = max([1, *(len(rows) for rows, _ in sizes)])
    grid = np.zeros((planes, len(parts)), np.int64)
    for index, (_, plane_cells) in enumerate(sizes):
        grid[: len(plane_cells), index] = plane_cells
    if grid.sum() + len(supports) > MAX_CELLS:
        raise LimitError(f"one rank would hold over {MAX_CELLS:,} items: use more ranks")
    ends = grid.cumsum().reshape(grid.shape)
    padded = np.zeros(grid.sum() + 2 * LANES, np.uint32)
    cells = padded[LANES:-LANES]

    def write(_: int, index: int) -> None:
        rows, weights = parts[index].padded(), parts[index].weights.astype(np.uint32)
        for plane in np.flatnonzero(grid[:, index]).tolist():
            end = ends[plane, index]
            write_plane(*rows, weights, plane, cells[end - grid[plane, index] : end])

    threads.map(write, range(len(parts)))
    lists, starts = _index(cells, len(supports), threads)
    plane_ends = grid.sum(axis=1).cumsum()
    fields = {"cells": address(padded) + 4 * LANES, "plane_ends": address(plane_ends)}
    node, arrays = _node(supports, starts, kind=ROWS, planes=planes, descending=1, **fields)
    rows = sum(sum(plane_rows) for plane_rows, _ in sizes)
    return Root(node, (padded, lists, plane_ends, *arrays), rows, len(cells))


def _index(cells: np.ndarray, codes: int, threads: Threads) -> tuple[np.ndarray, np.ndarray]:
    """Every item's occurrences, and the address of each list. Threads take a span of cells each."""
    bounds = np.linspace(0, len(cells), threads.count + 1).astype(np.int64).tolist()
    spans = list(enumerate(pairwise(bounds)))
    counts = np.zeros((threads.count, codes + 1), np.uint32)
    threads.map(lambda _, span: _count_cells(cells, span[1], counts[span[0]]), spans)
    ends = (counts.sum(axis=0, dtype=np.int64) + 1).cumsum()
    cursors = (ends - 1 - counts[::-1].cumsum(axis=0, dtype=np.int64)[::-1]).astype(np.uint32, "C")
    lists = np.empty(ends[-1] + LANES, np.uint32)
    lists[ends - 1] = NO_MORE
    threads.map(lambda _, span: _list_occurrences(cells, span[1], cursors[span[0]], lists), spans)
    return lists, address(lists) + 4 * ends[:-1]


def _node(
    supports: np.ndarray, columns: np.ndarray, **fields: int
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    codes = len(supports)
    arrays = {"items": np.arange(codes, dtype=np.uint32), "supports": supports.astype(np.uint32)}
    arrays["columns"] = columns
    fields.update({name: address(array) for name, array in arrays.items()})
    node = np.zeros(1, NODE)
    for name, value in {**fields, "extensions": codes, "entries": codes}.items():
        node[name] = value
    return node, tuple(arrays.values())


@kernel
def _set_bits(cells: np.ndarray, bitmaps: int, stride: int) -> None:
    set_bits(u32(cells.ctypes.data), (0, len(cells)), u64(bitmaps), stride)


@kernel
def _count_cells(cells: np.ndarray, span: tuple[int, int], counts: np.ndarray) -> None:
    count_cells(u32(cells.ctypes.data), span, counts)


@kernel
def _list_occurrences(
    cells: np.ndarray, span: tuple[int, int], cursors: np.ndarray, lists: np.ndarray
) -> None:
    list_occurrences(u32(cells.ctypes.data), span, cursors, lists)
