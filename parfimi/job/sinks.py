"""Where a search's itemsets go: nowhere, to the output, or into memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parfimi.eclat.crew import Crew
from parfimi.job.context import Job
from parfimi.job.output import Output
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

    listing = is_streamed = False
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
    listing = is_streamed = True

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
        store = self._job.checkpoint.store
        return {
            store(records=block.records, window=block[1:]): 0 for block in Families.joined(fresh)
        }

    def restore(self, parts: Parts) -> None:
        assert self._job.checkpoint
        for name in list(parts)[self._job.team.rank :: self._job.team.size]:
            arrays = self._job.checkpoint.load(name)
            self.put(Families(arrays["records"], *arrays["window"].tolist()))
        self._saved = len(self.blocks)
