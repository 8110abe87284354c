"""A job's output, from any thread of any rank: one complete result, or none."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from parfimi.job import sort as sorting
from parfimi.job.context import Job
from parfimi.job.output_files import Files, Part
from parfimi.job.output_place import FILE, FOLDER, locate, make_staging, writing
from parfimi.job.output_saved import SavedParts
from parfimi.job.output_stream import Stream
from parfimi.model.families import Catalog, Families
from parfimi.model.itemsets import Itemsets
from parfimi.model.query import Query
from parfimi.model.rules import RuleQuery, Rules
from parfimi.writers.batches import Batches
from parfimi.writers.columns import Table
from parfimi.writers.formats import Encoder, Format
from parfimi.writers.text import TextEncoder, itemset_bytes
lazy from parfimi.writers.parquet import ParquetEncoder

_RELAY_SECONDS = 0.002
_COMPRESSED_SHARE = 0.05
"""Of plain text's bytes: a compressed file, or Parquet, is hardly ever smaller."""


class Output:
    """A context manager. It and its methods are collective, unless they say otherwise."""

    def __init__(self, path: Any, job: Job, inputs: Iterable[Any] = (), sort: bool = False) -> None:
        self._job, self._team, self._sort = job, job.team, sort
        self._place = job.team.broadcast(None if job.team.rank else locate(path, inputs))
        self._format = Format.of(self._place.name)
        self._saved: SavedParts | None = None
        self._batches: Batches | None = None
        self._cancelled = self._abandoned = self._begun = False
        self._cleanup = ExitStack()
        self.when_published: list[Callable[[], None]] = []
        """Called on each rank, before the parts in the checkpoint's folder are removed."""

    def __enter__(self) -> Output:
        self._target: Files | Stream
        if self._place.kind in (FILE, FOLDER):
            if self._team.rank == 0:
                make_staging(self._place).rmdir()  # So that a bad path fails before the work.
            self._target = Files(self._place, self._format.suffix, self._team)
        else:
            self._target = Stream(self._place, self._team)
        self._cleanup.callback(self._target.close)
        return self

    def __exit__(self, error_type: Any, *_: Any) -> None:
        with self._cleanup, writing(self._place.name):
            if error_type:
                self.cancel()
            elif self._begun:
                with self._job.step("write"):
                    self._publish()

    def begin(
        self, catalog: Catalog, query: Query | None, rule_query: RuleQuery | None = None
    ) -> None:
        """Once, before the first `put`."""
        if rule_query is None:
            self.begin_like(Itemsets.empty(catalog, query))
        else:
            self.begin_like(Rules.empty(catalog, query, rule_query))

    def begin_like(self, empty: Table) -> None:
        self._encoder, self._begun = self._make_encoder(empty), True
        run_bytes = min(sorting.RUN_BYTES, self._job.memory // (16 * self._job.threads.count))
        if batch_bytes := run_bytes if self._sort else self._encoder.batch_bytes:
            self._batches = Batches(empty, batch_bytes)
        with writing(self._job.tuning.checkpoint or self._place.name):
            if folder := self._job.tuning.checkpoint:
                suffix = ".runs" if self._sort else self._format.suffix
                self._saved = SavedParts(Path(folder), suffix, self._team)
                self._spool = self._saved.own
            else:
                self._target.open(self._encoder)
                if self._sort:
                    self._spool = Part(self._scratch_folder() / f"runs-{self._team.rank}")
        if self._saved or self._sort:
            self._cleanup.callback(self._spool.close)

    def put(self, block: Families | Table) -> int:
        """Write a block, from any thread, and return its number of results. Not collective."""
        if self._abandoned:
            raise CancelledError
        results = 0
        with writing(self._place.name):
            for added in self._gather(block) if self._batches else self._encode(block):
                results += added
                if self._cancelled:
                    break
        return results

    def write(self, blocks: Iterable[Families | Table]) -> int:
        """Put each of this rank's blocks, however many the others have."""
        return self.relaying(lambda: sum(map(self.put, blocks)))

    def relaying[Result](self, work: Callable[[], Result]) -> Result:
        """Run `work`, which puts blocks and makes no collective call, and relay meanwhile."""
        if not self.relayed:
            return work()
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            try:
                while True:
                    if future.done():
                        future.result()
                    busy, pending = self._team.sum(np.array([not future.done(), self.pending]))
                    if pending:
                        self.relay()
                    elif not busy:
                        return future.result()
                    elif not future.done():
                        wait([future], _RELAY_SECONDS)
            except BaseException:
                self._abandoned = True
                self.cancel()
                raise

    @property
    def relayed(self) -> bool:
        """Whether `put` may queue bytes for rank 0. Not collective."""
        streamed = isinstance(self._target, Stream) and self._target.relayed
        return streamed and not (self._sort or self._job.tuning.checkpoint)

    @property
    def pending(self) -> int:
        """The pieces that wait on this rank for `relay`. Not collective."""
        return self._target.pending if isinstance(self._target, Stream) else 0

    def relay(self) -> None:
        if isinstance(self._target, Stream):
            with writing(self._place.name):
                self._target.relay()

    def cancel(self) -> None:
        """Make every `put` return at once, from any thread. Nothing is published after this."""
        self._cancelled = True
        if isinstance(self._target, Stream):
            self._target.cancel()

    @property
    def free_bytes(self) -> int | None:
        """The room on the result's disk, or None for a stream. Not collective."""
        if isinstance(self._target, Stream):
            return None
        return shutil.disk_usage(self._place.path.parent).free

    def bytes_per(self, catalog: Catalog) -> tuple[float, np.ndarray]:
        """A low estimate of what an itemset takes, and each of its items. Not collective."""
        kind, compression = self._format
        per_set, per_item = itemset_bytes("text" if kind == "parquet" else kind, catalog)
        share = _COMPRESSED_SHARE if compression or kind == "parquet" else 1.0
        return share * per_set, share * per_item

    def mark(self) -> tuple[str, int]:
        """Make all that this rank has put durable, while no `put` runs. Not collective."""
        assert self._saved and not self._cancelled
        with writing(self._job.tuning.checkpoint):
            self._flush()
            return self._saved.mark()

    def adopt(self, parts: Sequence[tuple[str, int]]) -> None:
        """Take earlier runs' marked parts into the result."""
        assert self._saved
        self._saved.adopt(parts)

    def _make_encoder(self, empty: Table) -> Encoder:
        if self._format.kind != "parquet":
            return TextEncoder(self._format, empty)
        return ParquetEncoder(empty, self._team.size if self._place.kind == FOLDER else 1)

    def _scratch_folder(self) -> Path:
        if isinstance(self._target, Files) and self._target.staging:
            return self._target.staging
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="parfimi-")))

    def _encode(self, block: Families | Table) -> Iterator[int]:
        append = self._spool.append if self._saved else self._target.append
        for piece, results in self._encoder.pieces(block):
            append(piece)
            yield results

    def _gather(self, block: Families | Table) -> Iterator[int]:
        assert self._batches
        for results, batch in self._batches.add(block):
            self._store(batch)
            yield results

    def _flush(self) -> None:
        if self._batches:
            self._store(self._batches.drain())

    def _store(self, batch: Table) -> None:
        if self._sort and len(batch):
            sorting.save_run(batch, self._spool)
        elif len(batch):
            sum(self._encode(batch))

    def _publish(self) -> None:
        if self._cancelled:
            raise CancelledError("the output was cancelled, so it is incomplete")
        if self._saved:
            self._target.open(self._encoder)
        if self._sort:
            self._write_sorted()
        else:
            self._flush()
        self._target.publish(self._saved.spans if self._saved and not self._sort else [])
        for callback in self.when_published:
            callback()
        if self._saved:
            self._spool.close()
            self._team.barrier()
            if self._team.rank == 0:
                self._saved.remove()

    def _write_sorted(self) -> None:
        """A file holds the ranks' parts in turn. A stream gets everything from rank 0."""
        assert self._batches
        spans = self._saved.spans if self._saved else [self._spool.span]
        runs = sorting.Runs(spans, self._batches.drain())
        writers = (
            1 if isinstance(self._target, Stream) and self._target.relayed else self._team.size
        )

        def encode(thread: int, chunk: Table) -> bytes:
            return b"".join([bytes(piece) for piece, _ in self._encoder.pieces(chunk)])

        for chunks in sorting.sorted_buckets(runs, self._team, writers, self._job.memory // 2):
            for encoded in self._job.threads.map(encode, chunks):
                self._target.append(encoded)
