"""Rules under a checkpoint: the itemsets are stored, and then which of them are done."""

import base64
import zlib
from collections.abc import Callable

import numpy as np

from parfimi.job.checkpoint import Checkpoint
from parfimi.job.context import Job
from parfimi.job.output import Output
from parfimi.job.rules import derive
from parfimi.model.database import Database
from parfimi.model.itemsets import Itemsets
from parfimi.model.rules import RuleQuery

_PIECE = 1 << 17
"""Itemsets in a file: few enough to deal out evenly among more ranks."""


def store_itemsets(itemsets: Itemsets, checkpoint: Checkpoint) -> None:
    """From here on the checkpoint holds these itemsets instead of the search. Collective."""
    names = []
    for start in range(0, len(itemsets), _PIECE):
        sets, counts = (
            itemsets.sets.between(start, start + _PIECE),
            itemsets.counts[start:][:_PIECE],
        )
        names.append(checkpoint.store(items=sets.items, offsets=sets.offsets, counts=counts))
    done = {name: "" for own in checkpoint.team.allgather(names) for name in own}
    checkpoint.state["rules"] = {"min_count": itemsets.catalog.min_count, "done": done, "parts": {}}
    checkpoint.save(search=None)


def write_saved_rules(
    like: Itemsets, rule_query: RuleQuery, database: Database | None, output: Output, job: Job
) -> int:
    """Derive the rules of the stored itemsets, `like` but for their arrays, that are not done."""
    checkpoint, team = job.checkpoint, job.team
    assert checkpoint
    saved = checkpoint.state["rules"]
    names = list(saved["done"])[team.rank :: team.size]
    catalog = like.catalog._replace(min_count=saved["min_count"])
    pieces = [
        Itemsets(**checkpoint.load(name), catalog=catalog, query=like.query) for name in names
    ]
    sizes = [len(piece) for piece in pieces]
    flags = [_decode(saved["done"][name], size) for name, size in zip(names, sizes, strict=True)]
    skip = np.concatenate([np.empty(0, bool), *flags])
    itemsets = Itemsets.concatenate(pieces or [Itemsets.empty(catalog, like.query)])
    del pieces
    output.begin(catalog, like.query, rule_query)
    output.adopt(list(saved["parts"].items()))

    def saver(done: np.ndarray) -> Callable[[], None]:
        def save() -> None:
            own = dict(zip(names, map(_encode, np.split(done, np.cumsum(sizes))), strict=False))
            for flags, (part, length) in team.gather((own, output.mark())):
                saved["done"].update(flags)
                saved["parts"][part] = length
            checkpoint.save()

        return save

    def between_rounds(done: np.ndarray | None) -> None:
        wishes = np.array(team.allgather(checkpoint.wishes()))
        if done is not None:
            checkpoint.grant(wishes, saver(done))
        elif wishes[:, 1].any():  # Some itemset is half done, so the last save has to stand.
            raise checkpoint.stopped()

    with checkpoint.guarding(saver(np.ones(len(itemsets), bool))):
        return derive(
            itemsets, rule_query, database, job, output.put, output.relaying, between_rounds, skip
        )


def _encode(flags: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(np.packbits(flags).tobytes())).decode()


def _decode(text: str, size: int) -> np.ndarray:
    if not text:
        return np.zeros(size, bool)
    packed = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
    return np.unpackbits(packed, count=size).view(bool)
