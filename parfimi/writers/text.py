"""Plain text, JSON Lines and CSV."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from parfimi.model.families import Catalog, Families
from parfimi.writers.columns import Table, brief_measure_names, list_columns, measure_names
from parfimi.writers.family_lines import FamilyLines
from parfimi.writers.formats import Encoder, Format
from parfimi.writers.row_lines import RowStyle, row_lines
from parfimi.writers.spelling import STYLES, ascii_words, spell_labels


class TextEncoder(Encoder):
    def __init__(self, format_: Format, like: Table) -> None:
        style, brief = STYLES[format_.kind], format_.kind == "text"
        self._measures = brief_measure_names(like) if brief else measure_names(like)
        lists, numbers = list(list_columns(like)), ["count", *self._measures]
        labels = spell_labels(like.catalog.vocabulary, style)
        self._style = RowStyle(
            labels,
            int(np.diff(labels.starts).max(initial=1)),
            ascii_words(style.punctuation(lists, numbers)),
            ascii_words([style.infinity]),
            brief,
        )
        self._compress, self._transactions = format_.compress, like.catalog.transactions
        self._thread = threading.local()
        names = ",".join(lists + numbers) + "\n"
        self.header = self._compress(names.encode() if format_.kind == "csv" else b"")

    def pieces(self, block: Families | Table) -> Iterator[tuple[Any, int]]:
        if isinstance(block, Families):
            for text, lines in self._family_lines().pieces(block):
                yield self._compress(text), lines
        else:
            for text, lines in row_lines(block, self._measures, self._style):
                yield self._compress(text), lines

    def _family_lines(self) -> FamilyLines:
        if not hasattr(self._thread, "lines"):
            style = self._style
            self._thread.lines = FamilyLines(style.labels, style.punctuation, self._transactions)
        return self._thread.lines


def itemset_bytes(kind: str, catalog: Catalog) -> tuple[int, np.ndarray]:
    """The least that a line takes besides its items, and what each item adds."""
    numbers = {"count": str(catalog.min_count)} | ({} if kind == "text" else {"support": "0.5"})
    words = [*STYLES[kind].punctuation(["items"], list(numbers)), *numbers.values()]
    return len("".join(words)) - 1, np.diff(spell_labels(catalog.vocabulary, STYLES[kind]).starts)
