"""Phase 2, the partitioning (section 7.2): prefix-based equivalence classes of bounded size."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from parfimi.eclat.task import Task
from parfimi.model.ragged import Ragged

SupportsWith = Callable[[tuple[int, ...], np.ndarray], np.ndarray]
"""In the database sample, the support of a prefix joined with each of some items."""

_GRAINS = 3
"""Small sibling classes are bundled into tasks of about the limit over this."""
_FEWEST_SAMPLES = 8
"""With fewer in a class, the sample says nothing about its parts."""
_MOST_SPLITS = 20_000


def partition(
    sample: Ragged, background: np.ndarray, limit: float, supports_with: SupportsWith
) -> list[Task]:
    """Tasks that hold every itemset once, with their classes split until each is below `limit`.

    `background` is a share of the work per item's class that the sample does not account for, and
    covers all items frequent in the whole database, so a class that no sample hit has an owner.
    """
    sample = sample.take(np.flatnonzero(sample.lengths))
    unit = (1 - background.sum()) / max(len(sample), 1)
    codes = len(background)
    tasks: list[Task] = []
    open_classes = [(Task.of_root(0, codes), sample, background)]
    for splits, (whole, members, base) in enumerate(open_classes):
        leads = _leads(members, whole.items, codes)
        hits = np.bincount(leads + 1, minlength=len(whole.items) + 1)[1:]
        shares = base + unit * hits
        is_large = (shares > limit) & (hits >= _FEWEST_SAMPLES) & (splits < _MOST_SPLITS)
        is_large[:1] = False  # The first class has no extensions to split by.
        for lead in np.flatnonzero(is_large).tolist():
            prefix, items = (*whole.prefix, int(whole.items[lead])), whole.items[:lead]
            items = items[np.argsort(-supports_with(prefix, items), kind="stable")]
            inside = members.take(np.flatnonzero(leads == lead))
            part = Task(prefix, items, 0, with_prefix=True)
            open_classes.append((part, inside, np.full(lead, base[lead] / lead)))
        shares[:1] += unit * np.count_nonzero(leads < 0)
        tasks += _bundles(whole, shares, is_large, limit / _GRAINS)
    return tasks


def _leads(sets: Ragged, items: np.ndarray, codes: int) -> np.ndarray:
    """For each set, the last of `items` that it holds, which heads its class; or -1."""
    places = np.full(codes, -1, np.int32)
    places[items] = np.arange(len(items))
    if not len(sets):
        return np.empty(0, np.int32)
    return np.maximum.reduceat(places[sets.items], sets.offsets[:-1])


def _bundles(whole: Task, shares: np.ndarray, is_split: np.ndarray, grain: float) -> Iterator[Task]:
    kept = np.where(is_split, 0, shares)
    ends = np.cumsum(kept)
    # A bundle ends where the running sum passes a multiple of the grain, and around a split class.
    breaks = (np.diff(ends // grain) > 0) | is_split[1:] | is_split[:-1]
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(shares)]
    for first, end in pairwise(bounds):
        if first < end and not is_split[first]:
            share = float(ends[end - 1] - ends[first] + kept[first])
            own = whole.with_prefix and first == 0
            yield Task(whole.prefix, whole.items[:end], first, share, own)
