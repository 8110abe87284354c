"""Between arrays of ids and Python objects, Arrow or displays."""

import gc
import html
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import compute

from parfimi.model.ragged import Ragged
from parfimi.writers.stored import uniform_labels

_ARROW_ROWS = 1 << 18
"""Per chunk, whose offsets are 32 bits wide."""
_OBJECT_ROWS = 1 << 12
_MANY_OBJECTS = 100_000


def ascending(ids: np.ndarray, lengths: np.ndarray) -> Ragged:
    """Sets from outside, with each one's ids put in order."""
    keys = np.repeat(np.arange(len(lengths), dtype=np.uint64) << 32, lengths) | ids
    keys.sort()
    if not lengths.all() or (keys[1:] == keys[:-1]).any():
        raise ValueError("a list of items is empty, or repeats an item")
    return Ragged.from_lengths(keys.astype(np.uint32), lengths)


def shared(labels: np.ndarray, occurrences: int) -> np.ndarray:
    """As one Python object per label, where that is fewer than one per occurrence."""
    return labels.astype(object, copy=False) if len(labels) < occurrences else labels


def label_collections(sets: Ragged, labels: np.ndarray, kind: Callable = tuple) -> np.ndarray:
    """An object array with a tuple, or another kind of collection, for each set."""
    labels = shared(labels, len(sets.items))
    collections = np.empty(len(sets), object)
    with without_collector():
        for start in range(0, len(sets), _OBJECT_ROWS):
            piece = sets.between(start, start + _OBJECT_ROWS)
            items, lengths = iter(labels.take(piece.items).tolist()), piece.lengths
            rows: Iterator[Any] = map(islice, repeat(items), lengths.tolist())
            if lengths.min() == lengths.max() > 0:  # As in the fixed order: zip is faster.
                rows = zip(*[items] * lengths[0], strict=False)
            collections[start : start + len(piece)] = np.fromiter(map(kind, rows), object)
    return collections


@contextmanager
def without_collector() -> Iterator[None]:
    """It would search millions of new collections for cycles, again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            gc.freeze()  # With the next line, this ages them all without even one search.
            gc.unfreeze()
        if enabled:
            gc.enable()


def arrow_lists(sets: Ragged, labels: np.ndarray) -> Any:
    one_type = labels.dtype != object or len(set(map(type, labels))) == 1
    try:
        values = pa.array(labels if one_type else uniform_labels(labels)[0])
    except pa.ArrowException, OverflowError:  # Arrow has no such type.
        values = pa.array(uniform_labels(labels)[0])
    values = values if len(values) else values.cast(pa.int64() if one_type else pa.string())
    chunks = [
        pa.ListArray.from_arrays(
            piece.offsets.astype(np.int32), compute.take(values, piece.items, boundscheck=False)
        )
        for piece in sets.pieces(_ARROW_ROWS)
    ]
    return pa.chunked_array(chunks, pa.list_(values.type))


def text_table(title: str, names: Sequence[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(names, *rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (names, *rows))
    return "\n".join([title, *lines])


def html_table(title: str, names: Sequence[str], rows: list[list[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    return (  # The classes keep a notebook from setting labels with dollar signs as formulas.
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(title)}</caption>'
        f"<thead>{line(names, 'th')}</thead>"
        f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"
    )
