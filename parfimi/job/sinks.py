"""Where a search's itemsets go: nowhere, to the output, or into memory."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parfimi.eclat.crew import Crew
from parfimi.eclat.records import Shapes, pick
from parfimi.job.context import Job
from parfimi.job.output import Output
from parfimi.job.problem import Problem
from parfimi.job.rounds import Watcher
from parfimi.model.families import Catalog, Families

Parts = dict[str, int]
"""Files in a checkpoint's folder, and how many of their bytes count."""

_SET_BYTES, _ITEM_BYTES = 24, 8
"""An itemset in memory is held twice while it is put in order."""


class Room(NamedTuple):
    """How much a sink can take, over all ranks."""

    size: float
    place: str
    set_bytes: float
    item_bytes: float


class Sink(Watcher):
    """This one only counts."""

    listing = False
    room: Room | None = None
    is_final = True
    """Whether each itemset put is a result of the job."""

    def put(self, families: Families) -> None:
        """From any thread. The records are valid only during the call."""

    def put_all(self, blocks: list[Families]) -> None:
        """Collective."""
        for families in blocks:
            self.put(families)

    def follow(self, crew: Crew) -> None:
        """The crew that is about to fill this sink."""

    def cancel(self) -> None:
        """Free any thread that waits in `put`."""

    def save(self) -> Parts:
        """Make durable what this rank has put, while no `put` runs."""
        return {}

    def restore(self, parts: Parts) -> None:
        """Take back what all ranks of earlier runs saved. Collective."""


class Streaming(Sink):
    listing = True

    def __init__(self, output: Output, catalog: Catalog, job: Job) -> None:
        self._output = output
        if (free := job.team.broadcast(output.free_bytes)) is not None:
            set_bytes, item_bytes = output.bytes_per(catalog)
            least = float(item_bytes.min()) if len(item_bytes) else 0.0
            self.room = Room(free, "free on the output's disk", set_bytes, least)

    def put(self, families: Families) -> None:
        self._output.put(families)

    def put_all(self, blocks: list[Families]) -> None:
        self._output.write(blocks)

    def cancel(self) -> None:
        self._output.cancel()

    def state(self) -> Sequence[float]:
        return (self._output.pending,)

    def attend(self, states: np.ndarray) -> bool:
        if states.any():
            self._output.relay()
        return bool(states.any())

    def save(self) -> Parts:
        return dict([self._output.mark()])

    def restore(self, parts: Parts) -> None:
        self._output.adopt(list(parts.items()))


class Keeping(Sink):
    """Families are kept as they are, so a result too large is refused before it is expanded."""

    listing = True

    def __init__(self, job: Job, is_final: bool) -> None:
        self.blocks: list[Families] = []
        self.is_final = is_final
        self.room = Room(sum(job.team.allgather(job.memory)), "of memory", _SET_BYTES, _ITEM_BYTES)
        self._job, self._saved = job, 0

    def put(self, families: Families) -> None:
        self.blocks.append(families._replace(records=families.records.copy()))

    def save(self) -> Parts:
        assert self._job.checkpoint
        fresh, self._saved = self.blocks[self._saved :], len(self.blocks)
        parts = {}
        for window in {block[1:] for block in fresh}:
            records = np.concatenate([block.records for block in fresh if block[1:] == window])
            parts[self._job.checkpoint.store(records=records, window=np.array(window))] = 0
        return parts

    def restore(self, parts: Parts) -> None:
        assert self._job.checkpoint
        for name in list(parts)[self._job.team.rank :: self._job.team.size]:
            arrays = self._job.checkpoint.load(name)
            self.put(Families(arrays["records"], *arrays["window"].tolist()))
        self._saved = len(self.blocks)


class TopK(Keeping):
    """The threshold rises to the k-th largest count found so far, on any rank."""

    def __init__(self, problem: Problem, job: Job) -> None:
        super().__init__(job, is_final=False)
        self.room, self.min_count = None, problem.catalog.min_count
        self._k = problem.query.top_k or 0
        self._histogram = np.empty((2, 0))
        self._has_news = False
        self._crew: Crew | None = None
        self._lock = threading.Lock()

    def follow(self, crew: Crew) -> None:
        self._crew, crew.min_count = crew, self.min_count

    def put(self, families: Families) -> None:
        shapes = Shapes.of(families)
        with self._lock:
            found = np.stack([shapes.counts, shapes.sizes(*families[1:])])
            self._histogram, self._has_news = self._raise_threshold([self._histogram, found]), True
        self.blocks.append(self._sift(families, shapes))

    def state(self) -> Sequence[float]:
        return (self._has_news,)

    def attend(self, states: np.ndarray) -> bool:
        if states.any():
            self._share_threshold()
        return False

    def finish(self) -> list[Families]:
        """This rank's share of the answer. Collective."""
        self._share_threshold()
        return [self._sift(families, Shapes.of(families)) for families in self.blocks]

    def _share_threshold(self) -> None:
        self._has_news = False
        histograms = self._job.team.allgather(self._histogram)
        with self._lock:
            self._raise_threshold(histograms)

    def _raise_threshold(self, histograms: list[np.ndarray]) -> np.ndarray:
        """Returns their sum: the counts that can still make it, and the itemsets with each."""
        counts, sizes = np.hstack(histograms)
        counts, kinds = np.unique(counts, return_inverse=True)
        sizes = np.bincount(kinds, sizes, len(counts))
        enough = counts[np.cumsum(sizes[::-1])[::-1] >= self._k]
        self.min_count = int(enough.max(initial=self.min_count))
        if self._crew:
            self._crew.min_count = self.min_count
        return np.stack([counts, sizes])[:, counts >= self.min_count]

    def _sift(self, families: Families, shapes: Shapes) -> Families:
        return pick(families, shapes, np.flatnonzero(shapes.counts >= self.min_count))
