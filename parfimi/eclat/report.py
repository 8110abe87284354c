"""The one reporter behind every target and representation."""

from typing import Any

from parfimi.eclat.state import MOST_LISTED, Record
from parfimi.model.families import (
    COUNT,
    HEADER,
    KEPT_FIXED,
    KEPT_OPTIONAL,
    NEW_FIXED,
    NEW_OPTIONAL,
)
from parfimi.native.jit import inline
from parfimi.native.pointers import f64, i64, u32


@inline
def report(search: Record, node: Record, support: int, weight: float) -> None:
    """Tally the node's family and, unless only counting, record how it differs from the last."""
    fixed, optional = node.fixed, node.optional
    if fixed + optional < search.shortest or fixed > search.longest:
        return
    i64(search.tally)[fixed * search.tally_stride + optional] += 1
    if not search.records:
        return
    record, names = u32(search.records + 4 * search.recorded), u32(search.names)
    kept_fixed, kept_optional, size = search.kept_fixed, search.kept_optional, HEADER
    new_fixed, new_optional = fixed - kept_fixed, optional - kept_optional
    write_header(record, support, (kept_fixed, new_fixed), (kept_optional, new_optional))
    size = _copy_names(names, u32(search.path), (kept_fixed, fixed), record, size)
    size = _copy_names(names, u32(search.perfect), (kept_optional, optional), record, size)
    search.recorded += size
    search.kept_fixed, search.kept_optional = fixed, optional
    note_work(search, node, weight, 1)


@inline
def write_header(
    record: Any, support: int, fixed: tuple[int, int], optional: tuple[int, int]
) -> None:
    record[COUNT] = support
    record[KEPT_FIXED], record[NEW_FIXED] = fixed
    record[KEPT_OPTIONAL], record[NEW_OPTIONAL] = optional


@inline
def note_work(search: Record, node: Record, weight: float, records: int) -> None:
    if search.most_optional == MOST_LISTED:
        search.work += 6 * records << node.optional  # What it takes to write them out.
    for _ in range(records if search.notes else 0):
        note = f64(search.notes + 16 * search.noted)
        note[0], note[1] = weight, search.unnoted_work
        search.noted, search.unnoted_work = search.noted + 1, 0.0


@inline
def _copy_names(names: Any, codes: Any, span: tuple[int, int], out: Any, at: int) -> int:
    for index in range(span[0], span[1]):
        out[at] = names[codes[index]]
        at += 1
    return at
