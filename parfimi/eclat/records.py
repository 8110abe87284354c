"""Looking into a block of families without expanding it."""

from typing import NamedTuple

import numpy as np

from parfimi.model.families import (
    COUNT,
    HEADER,
    KEPT_FIXED,
    KEPT_OPTIONAL,
    NEW_FIXED,
    NEW_OPTIONAL,
    Families,
)
from parfimi.model.ragged import Ragged
from parfimi.model.tally import Tally, family_size
from parfimi.native.jit import kernel

HUGE = 1e250
"""Stands for any larger number of itemsets, so that sums stay finite."""


class Shapes(NamedTuple):
    """Per family."""

    counts: np.ndarray
    fixed: np.ndarray
    optional: np.ndarray

    @classmethod
    def of(cls, families: Families) -> Shapes:
        columns = np.empty((3, len(families.records) // HEADER), np.int64)
        return cls(*columns[:, : _read_shapes(families.records, columns)])

    def tally(self) -> Tally:
        shapes, families = np.unique(self.fixed << 32 | self.optional, return_counts=True)
        keys = (divmod(shape, 1 << 32) for shape in shapes.tolist())
        return Tally(dict(zip(keys, families.tolist(), strict=True)))

    def sizes(self, shortest: int, longest: int) -> np.ndarray:
        """The number of itemsets in each family, as floats."""
        sizes = np.minimum(np.exp2(np.minimum(self.optional, 1000)), HUGE)
        cut = np.flatnonzero((self.fixed < shortest) | (self.fixed + self.optional > longest))
        if len(cut):
            shapes, kinds = np.unique(
                self.fixed[cut] << 32 | self.optional[cut], return_inverse=True
            )
            exact = (family_size(*divmod(s, 1 << 32), shortest, longest) for s in shapes.tolist())
            sizes[cut] = np.array([float(min(sets, HUGE)) for sets, _ in exact])[kinds]
        return sizes


def pick(families: Families, shapes: Shapes, chosen: np.ndarray) -> Families:
    """The families at these positions, which may repeat but never descend, each spelled out."""
    records = np.empty(int((HEADER + shapes.fixed + shapes.optional)[chosen].sum()), np.uint32)
    width = max(shapes.fixed.max(initial=0), shapes.optional.max(initial=0))
    _spell_out(families.records, chosen, np.empty((2, width), np.uint32), records)
    return families._replace(records=records)


def pick_items(families: Families, shapes: Shapes, chosen: np.ndarray) -> Ragged:
    """The fixed and then the optional items of the families at these positions."""
    lengths = (shapes.fixed + shapes.optional)[chosen]
    spelled = Ragged.from_lengths(pick(families, shapes, chosen).records, lengths + HEADER)
    headers = spelled.offsets[:-1, None] + np.arange(HEADER)
    return Ragged.from_lengths(np.delete(spelled.items, headers.ravel()), lengths)


@kernel
def _read_shapes(records: np.ndarray, columns: np.ndarray) -> int:
    at = family = 0
    while at < len(records):
        columns[0, family] = records[at + COUNT]
        columns[1, family] = records[at + KEPT_FIXED] + records[at + NEW_FIXED]
        columns[2, family] = records[at + KEPT_OPTIONAL] + records[at + NEW_OPTIONAL]
        at += HEADER + records[at + NEW_FIXED] + records[at + NEW_OPTIONAL]
        family += 1
    return family


@kernel
def _spell_out(records: np.ndarray, chosen: np.ndarray, lists: np.ndarray, out: np.ndarray) -> None:
    at = size = family = taken = 0
    while taken < len(chosen):
        header, at = at, at + HEADER
        for side in range(2):  # The fixed items, then the optional ones.
            kept, new = (
                records[header + KEPT_FIXED + 2 * side],
                records[header + NEW_FIXED + 2 * side],
            )
            for index in range(new):
                lists[side, kept + index] = records[at + index]
            at += new
        while taken < len(chosen) and chosen[taken] == family:
            start, size, taken = size, size + HEADER, taken + 1
            out[start + COUNT] = records[header + COUNT]
            for side in range(2):
                field = KEPT_FIXED + 2 * side
                length = records[header + field] + records[header + field + 1]
                out[start + field], out[start + field + 1] = 0, length
                for index in range(length):
                    out[size + index] = lists[side, index]
                size += length
        family += 1
