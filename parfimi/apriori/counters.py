"""Choosing a counter, and laying out its table, pages and queues."""

import itertools
from typing import NamedTuple

import numpy as np

from parfimi.apriori.tally import KINDS, PARTITIONED, REPLICATED, Tally
from parfimi.native.caches import Caches
from parfimi.native.pointers import LINE, address, aligned_zeros

MAX_CELLS = 1 << 28
"""Of a table of pairs. More are counted in slices."""
_CELL_BYTES = 5
_MAX_PARTITIONS = 512
"""A producer keeps a cache line open for each."""
_SMALLEST_PAGE, _LARGEST_PAGE, _DIRECT_PAGE = 8, 13, 11
"""Powers of two of positions."""


class Node(NamedTuple):
    """What a counter is planned for."""

    workers: int
    """Threads, over all of the node's ranks."""
    threads: int
    """Of one rank."""
    caches: Caches
    room: int
    """Bytes that a rank may still take."""


class Plan(NamedTuple):
    kind: int
    cells: int
    shift: int = 32
    page_shift: int = _DIRECT_PAGE
    floating: int = 0

    @property
    def partitions(self) -> int:
        return (max(self.cells - 1, 0) >> self.shift) + 1

    def regions(self, workers: int) -> dict[str, int]:
        """The bytes of all that workers share, by the field of `Tally` that points there."""
        sizes = {"table": 4 * self.cells, "low_bytes": self.cells}
        if self.kind == PARTITIONED:
            pages = 1 + workers * self.partitions + self.floating
            sizes.update(pages=4 * pages << self.page_shift, links=8 * pages, fills=8 * pages)
            sizes.update(pool=LINE, queues=LINE * self.partitions, backlogs=LINE * workers)
        return {name: size + -size % LINE for name, size in sizes.items()}


def most_cells(counter: str, node: Node) -> int:
    """The largest table that leaves room for its pages or replicas, and for the results."""
    copies = node.threads if counter == "replicated" else 1
    return min(MAX_CELLS, node.room // (2 * _CELL_BYTES * copies))


def plan_counter(counter: str, cells: int, node: Node) -> Plan:
    kind = KINDS.index(choose_counter(cells, node) if counter == "auto" else counter)
    return _plan_partitions(cells, node) if kind == PARTITIONED else Plan(kind, cells)


def choose_counter(cells: int, node: Node) -> str:
    """Replicas are fastest while the caches hold them all. The shared table never is."""
    cached = cells <= node.caches.private + node.caches.shared // (2 * node.workers)
    return "replicated" if cached and cells <= most_cells("replicated", node) else "partitioned"


def _plan_partitions(cells: int, node: Node) -> Plan:
    """A partition fills half a core's cache, and pages take two bytes per cell.

    A sweep through the table then brings about 32 increments to each cache line that it loads.
    """
    partition = min(node.caches.private // 2, cells // node.workers)
    shift = max(partition, 2 * cells // _MAX_PARTITIONS, LINE).bit_length() - 1
    plan = Plan(PARTITIONED, cells, shift)
    buffers, positions = node.workers * plan.partitions, cells // 2
    page_shift = (positions // (2 * buffers)).bit_length() - 1
    page_shift = min(max(page_shift, _SMALLEST_PAGE), _LARGEST_PAGE)
    floating = max((positions >> page_shift) - buffers, buffers)
    return plan._replace(page_shift=page_shift, floating=floating)


class Counter:
    """A table, and this rank's workers on it."""

    def __init__(self, plan: Plan, workers: int, common: np.ndarray | None = None) -> None:
        """`common` is zeroed memory for `plan.regions`, where several ranks work on one table."""
        self.plan, self._workers = plan, workers
        self._tables: list[np.ndarray] = []
        self._private: list[np.ndarray] = []
        self._common = None if plan.kind == REPLICATED else self._lay_out(common)

    def enlist(self, worker: int) -> Tally:
        plan, addresses = self.plan, dict(self._common or self._lay_out(None))
        cursors = aligned_zeros((plan.partitions + LINE // 8,), np.int64)
        if plan.kind == PARTITIONED:
            pages = 1 + worker * plan.partitions + np.arange(plan.partitions)
            cursors[: plan.partitions] = pages << plan.page_shift
        else:
            addresses["pages"] = self._keep(np.empty(1 << plan.page_shift, np.uint32))
        return Tally(
            **plan._asdict(),
            **addresses,
            partitions=plan.partitions,
            worker=worker,
            workers=self._workers,
            cursors=self._keep(cursors),
        )

    def counts(self, start: int, stop: int) -> np.ndarray:
        """A piece of the finished table, summed over its replicas."""
        pieces = [table[start:stop] for table in self._tables]
        return sum(pieces[1:], pieces[0])

    def _lay_out(self, memory: np.ndarray | None) -> dict[str, int]:
        """Add a table. Returns the addresses of its regions."""
        regions, cells = self.plan.regions(self._workers), self.plan.cells
        if memory is None:
            memory = aligned_zeros((sum(regions.values()),), np.uint8)
        self._tables += [memory[: 4 * cells].view(np.uint32), memory[regions["table"] :][:cells]]
        starts = itertools.accumulate(regions.values(), initial=self._keep(memory))
        return dict(zip(regions, starts, strict=False))

    def _keep(self, array: np.ndarray) -> int:
        self._private.append(array)
        return address(array)
