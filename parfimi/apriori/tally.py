"""The three counters (section 3), as kernels use them.

A kernel only produces positions in a table. They gather in pages, and the counters differ in what
becomes of a full page. The replicated and the shared counter add it to the table at once. The
partitioned one is the multiple-producer, multiple-consumer scheme of section 3.2: the page floats
to its partition's work queue, to the worker who owns that partition, and back to the empty pages.

No worker ever waits for a partition's owner, who may be descheduled or done: one that finds no
empty page consumes other workers' queues. The only lock is held while a queue is consumed, during
which nothing is awaited. So there is no deadlock.
"""

from typing import Any, NamedTuple

import numpy as np

from parfimi.apriori.rows import LANES
from parfimi.native.atomics import exchange, fetch_add, fetch_add_u32, nap, read, replace
from parfimi.native.bits import prefetch, signed
from parfimi.native.jit import inline, kernel, routine
from parfimi.native.pointers import LINE, i64, u8, u32
from parfimi.native.vectors import store

KINDS = ("replicated", "partitioned", "shared")
REPLICATED, PARTITIONED, SHARED = range(3)
_NO_PAGE = 0
_PAGE_BITS = 0xFFFFFFFF
_EMPTY_PAGES, _PAGES_ISSUED, _NEXT_TO_HELP, _LOCK = 0, 8, 16, 8
"""Offsets in the pool's cache line, and of the lock in a queue's."""
_MEMORY_PAGE = 4096
_AHEAD = 48
"""Positions by which prefetching runs ahead of counting."""
_NEARBY_CELLS = 1 << 16
"""A table of this size needs no prefetching."""


class Tally(NamedTuple):
    """One worker's view of a counter. All that workers share starts as zeros."""

    kind: int
    table: int
    low_bytes: int
    """A byte per cell, which spills into the table as it wraps: caches hold four times as many."""
    cells: int
    shift: int
    """A position's partition is its high bits."""
    partitions: int
    worker: int
    workers: int
    cursors: int
    """The local buffers: for each partition, where in `pages` its next position goes."""
    pages: int
    page_shift: int
    floating: int = 0
    """Pages beyond those of the local buffers. Pages are numbered from 1."""
    pool: int = 0
    queues: int = 0
    """A cache line per partition: its newest full page, and its lock."""
    backlogs: int = 0
    """A cache line per worker: how many pages wait in its queues."""
    links: int = 0
    """For each page, the next in its queue or among the empty ones."""
    fills: int = 0


@inline
def tally_run(tally: Tally, anchor: int, positions: Any, count: int) -> None:
    """Count a vector's first positions. A position must always come with the same anchor."""
    partition, cursors = anchor >> tally.shift, i64(tally.cursors)
    store(u32(tally.pages), cursors[partition], positions)
    _advance(tally, partition, count)


@routine
def tally_each(tally: Tally, positions: Any, count: int) -> None:
    if tally.kind != PARTITIONED:
        _increment(tally, positions, count)
        return
    for index in range(count):
        partition = signed(positions[index]) >> tally.shift
        u32(tally.pages)[i64(tally.cursors)[partition]] = positions[index]
        _advance(tally, partition, 1)


@kernel
def claim(tally: Tally) -> None:
    """Touch this worker's partitions before others do, which puts them in its NUMA node."""
    first, last = _own_partitions(tally)
    end = min(last << tally.shift, tally.cells)
    for cell in range(first << tally.shift, end, _MEMORY_PAGE // 4):
        # A write that changes nothing, since others may have begun. LLVM makes adding 0 a read.
        replace(tally.table + 4 * cell, 0, 0)
        replace(tally.low_bytes + cell, 0, 0)


@kernel
def finish(tally: Tally) -> None:
    """Once every worker has returned from this, the table is complete."""
    for partition in range(tally.partitions):
        _hand_in(tally, partition)
    if tally.kind == PARTITIONED:
        first, _ = _own_partitions(tally)
        for step in range(tally.partitions):
            partition = (first + step) % tally.partitions
            if read(tally.queues + LINE * partition) != _NO_PAGE:
                while not _consume(tally, partition):
                    nap(50)


@inline
def _advance(tally: Tally, partition: int, count: int) -> None:
    cursor, size = i64(tally.cursors)[partition] + count, 1 << tally.page_shift
    i64(tally.cursors)[partition] = cursor
    prefetch(tally.pages + 4 * cursor + 2 * LINE)  # The CPU cannot follow so many streams.
    if cursor & (size - 1) >= size - LANES:
        _turn_page(tally, partition)


@routine
def _turn_page(tally: Tally, partition: int) -> None:
    _hand_in(tally, partition)
    page = 0
    if tally.kind == PARTITIONED:
        # Consuming comes first, but in batches: a partition is loaded into the cache only once.
        if 4 * tally.workers * read(tally.backlogs + LINE * tally.worker) >= 3 * tally.floating:
            first, last = _own_partitions(tally)
            for own in range(first, last):
                _consume(tally, own)
        page = _empty_page(tally)
    i64(tally.cursors)[partition] = page << tally.page_shift


@routine
def _hand_in(tally: Tally, partition: int) -> None:
    cursor = i64(tally.cursors)[partition]
    page, fill = cursor >> tally.page_shift, cursor & ((1 << tally.page_shift) - 1)
    if tally.kind != PARTITIONED:
        _increment(tally, u32(tally.pages), fill)
    elif fill:
        i64(tally.fills)[page] = fill
        fetch_add(_backlog(tally, partition), 1)
        _push(tally, tally.queues + LINE * partition, page)


@routine
def _consume(tally: Tally, partition: int) -> bool:
    """Count the pages in a partition's queue, unless another worker is at it."""
    queue = tally.queues + LINE * partition
    if exchange(queue + _LOCK, 1):
        return False
    page = exchange(queue, _NO_PAGE) & _PAGE_BITS
    while page != _NO_PAGE:
        following = i64(tally.links)[page]
        for line in range(4):
            prefetch(_page_address(tally, following) + line * LINE)
        _increment(tally, u32(_page_address(tally, page)), i64(tally.fills)[page])
        _push(tally, tally.pool + _EMPTY_PAGES, page)
        fetch_add(_backlog(tally, partition), -1)
        page = following
    exchange(queue + _LOCK, 0)
    return True


@routine
def _increment(tally: Tally, positions: Any, count: int) -> None:
    if tally.kind == SHARED:
        for index in range(count):
            fetch_add_u32(tally.table + 4 * signed(positions[index]), 1)
    else:
        prefetched = max(count - _AHEAD, 0) if tally.cells > _NEARBY_CELLS else 0
        for index in range(prefetched):
            prefetch(tally.low_bytes + positions[index + _AHEAD])
            _add_one(tally, positions[index])
        for index in range(prefetched, count):
            _add_one(tally, positions[index])


@inline
def _add_one(tally: Tally, cell: int) -> None:
    low = u8(tally.low_bytes)[cell] = np.uint8(u8(tally.low_bytes)[cell] + 1)
    if low == 0:
        u32(tally.table)[cell] += 256


@inline
def _empty_page(tally: Tally) -> int:
    attempts = 0
    while True:
        page = _pop(tally, tally.pool + _EMPTY_PAGES)
        if page != _NO_PAGE:
            return page
        issued = fetch_add(tally.pool + _PAGES_ISSUED, 1)
        if issued < tally.floating:
            return 1 + tally.workers * tally.partitions + issued
        _consume(tally, fetch_add(tally.pool + _NEXT_TO_HELP, 1) % tally.partitions)
        attempts += 1
        if attempts % (2 * tally.partitions) == 0:
            nap(50)


@inline
def _push(tally: Tally, stack: int, page: int) -> None:
    while True:
        top = read(stack)
        i64(tally.links)[page] = top & _PAGE_BITS
        if replace(stack, top, _new_top(top, page)):
            return


@inline
def _pop(tally: Tally, stack: int) -> int:
    while True:
        top = read(stack)
        page = top & _PAGE_BITS
        if page == _NO_PAGE or replace(stack, top, _new_top(top, i64(tally.links)[page])):
            return page


@inline
def _new_top(top: int, page: int) -> int:
    """The high bits count changes, so that a page that left and came back is noticed."""
    return (top | _PAGE_BITS) + 1 + page


@inline
def _page_address(tally: Tally, page: int) -> int:
    return tally.pages + (4 * page << tally.page_shift)


@inline
def _own_partitions(tally: Tally) -> tuple[int, int]:
    first = -(-tally.worker * tally.partitions // tally.workers)
    return first, -(-(tally.worker + 1) * tally.partitions // tally.workers)


@inline
def _backlog(tally: Tally, partition: int) -> int:
    return tally.backlogs + LINE * (partition * tally.workers // tally.partitions)
