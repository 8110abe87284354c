"""Keeping count of a search's work, in rough cycles.

It paces the search. When sampling, it also predicts the work on the whole database: each step
counts by the weight of its node, and what it spends on rows by the node's scale too.
"""

from parfimi.eclat.state import Record
from parfimi.native.jit import inline


@inline
def spend(search: Record, node: Record, cycles: int, on_rows: int) -> None:
    search.work += cycles + on_rows
    if search.notes:
        search.unnoted_work += search.visit_weight * (cycles + on_rows * node.scale)
