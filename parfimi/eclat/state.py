"""The records in which a search keeps its state, so that it can stop and resume anywhere.

Fields described as arrays are addresses; `Workspace` owns the memory behind them.
"""

from typing import Any

import numpy as np

Record = Any
"""One element of a structured array, which kernels pass by reference."""

FREQUENT, CLOSED, MAXIMAL, GENERATORS = range(4)
"""In the order of `model.query.TARGETS`."""
ROWS, BITMAPS, WORD, SETTLED = range(4)
DONE, PAUSED, NEEDS_MEMORY = range(3)

PLANES = 32
"""Equal rows are merged into one with a weight, which is stored once in plane p for each bit p."""
MAX_TABLE_ITEMS, MAX_LISTED_TABLE_ITEMS = 20, 16
"""A table that is listed writes all of its records into one block."""
WORD_ROWS = 64
MOST_LISTED = 20
"""Optional items in a family that is to be written out, so that no block takes long to write."""
UNRANKED = 1 << 31


def _record(integers: list[str], floats: list[str]) -> np.dtype:
    fields = [(name, np.int64) for name in integers] + [(name, np.float64) for name in floats]
    return np.dtype(fields, align=True)


NODE = _record(
    [
        "kind",
        # Entries are the items still frequent here: the extensions, then the blockers, which this
        # branch may no longer add but which closed and maximal sets must be tested against.
        "extensions",
        "entries",
        "items",  # u32 per entry: its code
        "supports",  # u32 per entry: that of the node's itemset plus the entry
        "columns",  # i64 per entry: the address of its occurrences or bitmap, or its word
        # The children from `next` up to `end` are yet to be visited. Child j adds extension j, and
        # may go on to add those before it.
        "next",
        "end",
        "fixed",  # the length of the node's itemset on the search's `path`
        "optional",  # how many of the search's `perfect` extensions are this node's
        "cover",  # BITMAPS: u64 per word, the rows that hold the itemset
        "words",  # BITMAPS
        "weights",  # BITMAPS: u64 per word, what each of its rows weighs
        "merged_at",  # BITMAPS: how many items told rows apart when they were last merged
        "cells",  # ROWS: u32, each row's entries plus one, then a 0
        "planes",  # ROWS
        "plane_ends",  # ROWS: i64 per plane, the cell at which it ends
        "descending",  # ROWS: whether each row lists its entries in descending order
        "memory",  # this depth's arena
        "capacity",
    ],
    [
        "weight",  # when sampling, the inverse of the probability of having come here
        "scale",  # when sampling, the rows that this node would store for each one it does
    ],
)

SEARCH = _record(
    [
        "target",
        "min_count",
        "shortest",
        "longest",
        "depth",
        "work",  # roughly, cycles spent
        "wanted",  # bytes that the next depth's arena must have, after NEEDS_MEMORY
        "entering",  # how many items of the task's prefix are yet to be descended through
        "top",  # the depth of the task's own node
        "first_lead",
        "with_prefix",
        "most_optional",  # further perfect extensions are searched like any other extension
        "lists_tables",  # whether a table's sets are recorded, rather than only tallied
        "ranks",  # u32 per code: its place in the task's order, or UNRANKED
        "path",  # u32: the codes of the current itemset
        "perfect",  # u32: the codes of its perfect extensions
        "tally",  # i64 [fixed, optional]: families found
        "tally_stride",
        "records",  # u32: the `Families` being written; 0 when only counting
        "recorded",
        "records_limit",
        "kept_fixed",  # how much of `path` is as the last record left it
        "kept_optional",
        "names",  # u32 per code: the id that records use
        "notes",  # f64 [record, 2]: its weight, and weighted work since the last; 0 unless sampling
        "noted",
        "random",
        "samples_work",
        # Scratch space.
        "found",  # u64: support << 32 | entry of the parent
        "keys",  # u64
        "counts",  # u32 per entry plus one; all zero between visits
        "dirty",  # u8 per 32 counts; all zero between visits
        "marks",  # u64 per entry plus one; all zero between visits
        "words",  # u64 per entry
        "gathered",  # u32: the cells of the rows that hold the pivot
        "filtered",  # u32: the same, as the child will have them
        "gathered_rows",
        "gathered_ends",  # i64 per plane
        "plane_rows",  # i64 per plane
        "transposed",  # 64 vectors: the masks of one vector's rows
        "spare_cover",
        "masks",  # u64 per row, twice
        "mask_weights",  # u32 per row
        "slots",  # u64 [slot, 2]: the hash table that merges rows; weights are zero between uses
        "table",  # u16 or u32 per subset: its support
        "lacking",  # u32 per subset: a bit for each entry that one of its rows lacks
        "chosen",  # a bit per subset
    ],
    [
        "cutoff",  # when sampling, subtrees expected to be smaller are entered at random
        "largest_gamble",  # the largest of them so far
        "visit_weight",
        "unnoted_work",
        "perfect_rate",  # lately, the part of the frequent extensions that were perfect
        # Prices in cycles: see `Prices`.
        "vector",
        "candidate",
        "word_candidate",
        "squeeze",
        "merge",
        "table_row",
        "table_cell",
        "row_pair",
        "correlation",
    ],
)
