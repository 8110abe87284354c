"""The ranks agree on one vocabulary, and put its ids in place of their own."""

import numpy as np

from parfimi.cluster.team import Team
from parfimi.job.context import Job
from parfimi.model.vocabulary import Vocabulary
from parfimi.readers.labels import Finder, LabelSet, cleaned, in_order, relabel, union
from parfimi.readers.pieces import Piece, threads_for

_FAN_IN = 8
_SMALL_RANGE, _CACHED = 1 << 16, 1 << 21


def agree_on_labels(pieces: list[Piece], spelled: bool, job: Job) -> Vocabulary:
    """Replaces the pieces one by one, so that the database is never held twice."""
    direct = [piece.block.items for piece in pieces if piece.labels is None]
    tables = {id(piece.labels): piece.labels for piece in pieces if piece.labels is not None}
    largest = max((int(items.max()) for items in direct if len(items)), default=-1)
    facts = job.team.allgather((largest, sum(map(len, direct)), len(tables)))
    overall, occurrences, any_tables = np.max(facts, axis=0).tolist()
    if not any_tables and overall < max(_SMALL_RANGE, min(occurrences, _CACHED), occurrences // 8):
        return Vocabulary(np.arange(overall + 1))  # Gaps cost less than a pass to close them.

    present = np.zeros(largest + 1, bool)
    while direct:
        present[direct.pop()] = True
    integers = np.flatnonzero(present)
    labels = {key: cleaned(table, spelled) for key, table in tables.items()}
    merged = _merge_on_first_rank(union([integers, *labels.values()]), job.team)
    vocabulary = job.team.broadcast(in_order(merged, spelled) if job.team.rank == 0 else None)

    finder = Finder(vocabulary, spelled)
    ids = {key: finder.ids(own) for key, own in labels.items()}
    integer_ids = finder.ids(integers)
    ids[id(None)] = np.zeros(largest + 1, integer_ids.dtype)
    ids[id(None)][integers] = integer_ids

    def replace(thread: int, at: int) -> None:
        block, own, keys = pieces[at]
        pieces[at] = Piece(relabel(block, ids[id(own)], len(vocabulary)), None, keys)

    threads_for(len(pieces), job.threads).map(replace, range(len(pieces)))
    return Vocabulary(vocabulary)


def _merge_on_first_rank(labels: LabelSet, team: Team) -> LabelSet:
    """Up a tree, so that no rank holds the labels of all the others at once."""
    span = 1
    while span < team.size:
        parent = team.rank - team.rank % (span * _FAN_IN)
        sends = team.rank % span == 0
        outgoing = [labels if sends and rank == parent else None for rank in range(team.size)]
        labels = union(part for part in team.alltoall(outgoing) if part is not None)
        span *= _FAN_IN
    return labels
