"""The read step: each rank reads its share, and the ranks agree on one vocabulary."""

import os
from typing import Any

import numpy as np

from parfimi.job.context import Job
from parfimi.job.read_files import read_files
from parfimi.job.read_keys import join_by_key
from parfimi.job.read_labels import agree_on_labels
from parfimi.model.database import MAX_TRANSACTIONS, Database
from parfimi.model.errors import InputError, LimitError
from parfimi.model.reading import Reading
from parfimi.readers.objects import read_object


def read(source: Any, reading: Reading, job: Job) -> Database:
    """Read paths, "-" for standard input, or this rank's share in memory. Collective."""
    with job.step("read"):
        paths = as_paths(source)
        if paths:
            pieces, description, spelled = read_files(paths, reading, job)
        else:
            pieces, layout = read_object(source, reading, job.threads)
            description, spelled = f"{type(source).__name__}: {layout}", False
        vocabulary = agree_on_labels(pieces, spelled, job)
        if reading.layout == "long":
            blocks = join_by_key(pieces, job)
        else:
            blocks = [piece.block for piece in pieces if len(piece.block.lengths)]
        own = sum(len(block.lengths) for block in blocks)
        transactions = int(job.team.sum(np.array([own], np.int64))[0])
    if transactions > MAX_TRANSACTIONS:
        raise LimitError(
            f"the input has {transactions:,} transactions, and the limit is {MAX_TRANSACTIONS:,}"
        )
    description = f"read {transactions:,} transaction{'s' * (transactions != 1)} from {description}"
    return Database(blocks, vocabulary, transactions, description)


def as_paths(source: Any) -> list[str]:
    """The paths that `source` is, or none if it is data."""
    if isinstance(source, str | os.PathLike):
        return [os.fspath(source)]
    if not isinstance(source, list | tuple):
        return []
    if not all(isinstance(path, str | os.PathLike) for path in source):
        return []
    if source and not any(map(_may_be_path, source)):
        raise InputError(
            f"{source[0]}: no such file; and a transaction is a collection of items, not a string"
        )
    return list(map(os.fspath, source))


def _may_be_path(word: Any) -> bool:
    return (
        not isinstance(word, str) or word == "-" or bool({*"./"} & {*word}) or os.path.exists(word)
    )
