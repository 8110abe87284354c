"""The sink for `--top-k`."""

import threading
from collections.abc import Sequence

import numpy as np

from parfimi.eclat.crew import Crew
from parfimi.eclat.records import Shapes, pick
from parfimi.eclat.weighted import column_hashes
from parfimi.job.context import Job
from parfimi.job.problem import Problem
from parfimi.job.recode import Recoded
from parfimi.job.sinks import Keeping
from parfimi.model.families import Families


class TopK(Keeping):
    """The threshold rises to the k-th largest count found so far, on any rank."""

    def __init__(self, problem: Problem, job: Job) -> None:
        super().__init__(job, is_final=False)
        self._k = problem.query.top_k or 0
        self.room, self.min_count = None, problem.catalog.min_count
        query, recoded = problem.query, problem.recoded
        if query.target == "closed" and query.min_length == 1 and not query.max_length:
            self.min_count = _kth_closure(recoded, self._k, job)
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
        return [
            self._sift(families, Shapes.of(families)) for families in Families.joined(self.blocks)
        ]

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


def _kth_closure(recoded: Recoded, k: int, job: Job) -> int:
    """A first threshold: items with different rows have different closures, of their support."""
    hashes = job.team.sum(column_hashes(recoded.blocks(), len(recoded.supports)))
    distinct = np.sort(np.unique(hashes, return_index=True)[1])
    return int(recoded.supports[distinct[k - 1]]) if k <= len(distinct) else recoded.min_count
