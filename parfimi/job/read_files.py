"""Shares out files: each rank takes byte ranges or row groups, and streams are dealt out."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from threading import Event

from parfimi.job.context import Job
from parfimi.model.errors import InputError
from parfimi.model.reading import Reading
from parfimi.readers.files import read_share
from parfimi.readers.inspection import inspect, reopen
from parfimi.readers.labels import named
from parfimi.readers.pieces import Piece, threads_for
from parfimi.readers.plans import Plan
from parfimi.readers.scratch import Scratch
from parfimi.readers.shares import Share, own_ranges, stream_shares
from parfimi.readers.sources import find_sources
from parfimi.readers.text import OpenQuote, Parsed

Streams = dict[int, Iterator[bytes]]


def read_files(paths: list[str], reading: Reading, job: Job) -> tuple[list[Piece], str, bool]:
    """This rank's pieces in the order of the input, how they were read, and whether from text."""
    plans, held = _plan(paths, reading, job)
    reader = _Reader(plans, job)
    error = reader.read_all(held, reading)
    if isinstance(error, OpenQuote) and not held:
        # Byte ranges are cut at any line break, and one fell inside quotes.
        plans = [plan._replace(streamed=plan.streamed or bool(plan.separator)) for plan in plans]
        reader = _Reader(plans, job)
        error = reader.read_all(held, reading)
    if job.team.rank == 0:
        for plan in plans:
            plan.source.check_unchanged()
    job.team.barrier()
    if error:
        raise error
    return reader.pieces(), _describe(plans), any(plan.format == "text" for plan in plans)


def _plan(paths: list[str], reading: Reading, job: Job) -> tuple[list[Plan], Streams]:
    """Rank 0 plans for all, and holds on to the inputs that cannot be opened twice."""
    given = job.team.gather(paths)
    plans, held = [], {}
    if job.team.rank == 0:
        paths = paths if all(own == paths for own in given) else list(chain(*given))
        for index, source in enumerate(chain.from_iterable(map(find_sources, paths))):
            plan, stream = inspect(source, reading)
            plans.append(plan)
            if stream is not None:
                held[index] = stream
    if held:  # There is no second try for these, so take no chance with quotes in the others.
        plans = [plan._replace(streamed=plan.streamed or bool(plan.separator)) for plan in plans]
    plans, indices = job.team.broadcast((plans, list(held)))
    return plans, {index: held.get(index, iter(())) for index in indices}


def _describe(plans: list[Plan]) -> str:
    ways = dict.fromkeys(f"{plan.description}, {plan.layout}" for plan in plans)
    more = f" and {len(plans) - 1:,} more" if len(plans) > 1 else ""
    return f"{plans[0].source.name}{more}: {'; '.join(islice(ways, 3))}"


class _Reader:
    def __init__(self, plans: list[Plan], job: Job) -> None:
        self.plans, self.job, self.team = plans, job, job.team
        self.scratch: dict[int, Scratch] = {}
        self.parsed: dict[tuple[int, int], Parsed] = {}
        self.errors: dict[tuple[int, int], InputError] = {}

    def read_all(self, held: Streams, reading: Reading) -> InputError | None:
        """Returns the first error in the order of the input, the same on every rank."""
        ranges = own_ranges(self.plans, self.team.rank, self.team.size)
        self._parse(self._reporting(ranges), len(ranges))
        streamed = [index for index, plan in enumerate(self.plans) if plan.streamed]
        if streamed:
            owners = 1 if held else min(len(streamed), self.team.size)
            own = streamed[self.team.rank :: owners] if self.team.rank < owners else []
            streams = (self._stream(index, held, reading) for index in own)
            if owners == self.team.size and len(own) >= self.job.threads.count:
                self._parse_apart(list(streams))
            else:
                self._deal(chain.from_iterable(streams), owners)
        errors = dict(chain.from_iterable(self.team.allgather(list(self.errors.items()))))
        return errors[min(errors)] if errors else None

    def _reporting(self, ranges: list[Share]) -> Iterator[Share]:
        for done, share in enumerate(ranges):
            self.job.progress.advance(done / len(ranges))
            yield share

    def _stream(self, index: int, held: Streams, reading: Reading) -> Iterator[Share]:
        plan = self.plans[index]
        blocks = held[index] if index in held else reopen(plan.source, reading)
        if plan.is_text:
            yield from stream_shares(index, plan, blocks)
        else:
            yield Share(index, plan.start, plan.stop, b"".join(blocks))

    def _deal(self, stream: Iterator[Share], owners: int) -> None:
        """Each of the first ranks decompresses, and deals out to its part of the others."""
        team, hand = self.team, self.job.threads.count
        if owners == team.size:
            first = list(islice(stream, hand))
            return self._parse(chain(first, stream), len(first))
        while True:
            outgoing: list[list[Share] | None] = [None] * team.size
            for rank in range(team.rank, team.size, owners) if team.rank < owners else ():
                outgoing[rank] = list(islice(stream, hand)) or None
            dealt = team.alltoall(outgoing)[team.rank % owners] or []
            self._parse(dealt, len(dealt))
            states = team.allgather((bool(dealt), bool(self.errors)))
            if not any(busy for busy, _ in states) or any(failed for _, failed in states):
                return None

    def _parse(self, work: Iterable[Share], count: int) -> None:
        threads = threads_for(count, self.job.threads)
        threads.map(self._parse_one, takewhile(lambda _: not self.errors, work))

    def _parse_apart(self, streams: list[Iterator[Share]]) -> None:
        """Each thread decompresses files of its own."""
        queue = iter(streams)

        def drain(thread: int, cancelled: Event) -> None:
            for share in chain.from_iterable(queue):
                if self.errors or cancelled.is_set():
                    return
                self._parse_one(thread, share)

        self.job.threads.run(drain)

    def _parse_one(self, thread: int, share: Share) -> None:
        if thread not in self.scratch:
            self.scratch[thread] = Scratch()
        order = share.input, share.start
        try:
            self.parsed[order] = read_share(self.plans[share.input], share, self.scratch[thread])
        except InputError as error:
            self.errors[order] = error

    def pieces(self) -> list[Piece]:
        """With the labels that each file's `@ITEM` lines give, whichever rank met them."""
        names: dict[int, dict[str, str]] = {}
        own = [(order, parsed.names) for order, parsed in self.parsed.items() if parsed.names]
        for (index, _), pairs in sorted(chain.from_iterable(self.team.allgather(own))):
            names.setdefault(index, {}).update(pairs)
        return [
            named(piece, names[index]) if index in names else piece
            for (index, _), parsed in sorted(self.parsed.items())
            for piece in parsed.pieces
        ]
