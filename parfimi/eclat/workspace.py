"""The memory behind a search's addresses."""

import numpy as np

from parfimi.eclat.goal import Goal
from parfimi.eclat.masks import SLOT_BITS
from parfimi.eclat.root import Root
from parfimi.eclat.state import MAX_LISTED_TABLE_ITEMS, MAX_TABLE_ITEMS, NODE, PLANES, SEARCH
from parfimi.eclat.subsets import BLOCK
from parfimi.model.families import HEADER
from parfimi.native.pointers import LINE, address, aligned_bytes

RECORD_WORDS = 1 << 16
"""A block of records stays in cache until it is written."""
_FIRST_DEPTHS, _FIRST_ARENA = 24, 1 << 16


class Workspace:
    """Scratch space is sized for the worst case; pages that are never touched cost nothing."""

    def __init__(self, root: Root, goal: Goal) -> None:
        self.state, self.nodes = np.zeros(1, SEARCH), np.zeros(goal.width + 2, NODE)
        self.arrays: dict[str, np.ndarray] = {}
        """By the field of the search that points to each."""
        self.arenas: dict[int, np.ndarray] = {}
        """By depth."""
        self.included = len(goal.names) - root.codes
        self._goal = goal
        self._allocate_scratch(root)
        self._allocate_results(root.codes)
        for depth in range(1, min(_FIRST_DEPTHS, len(self.nodes))):
            self.grow(depth, _FIRST_ARENA)

    def grow(self, depth: int, size: int) -> None:
        """Give a depth a new arena, and the tally room for the itemsets found there."""
        self.arenas[depth] = arena = aligned_bytes(size + LINE)
        self.nodes[depth]["memory"], self.nodes[depth]["capacity"] = address(arena), size
        tally = self.arrays["tally"]
        deepest = depth if self._goal.target in ("frequent", "generators") else self._goal.width
        lengths = self.included + deepest + MAX_TABLE_ITEMS + 2
        if lengths > len(tally):
            self._attach("tally", np.zeros((2 * lengths, tally.shape[1]), np.int64))
            self.arrays["tally"][: len(tally)] = tally

    def _allocate_scratch(self, root: Root) -> None:
        rows, entries = root.rows + 64 * (PLANES + 2), root.codes + 64
        subsets = max(1 << min(MAX_TABLE_ITEMS, root.codes), BLOCK)
        for name, size in {
            "ranks": 4 * entries,
            "found": 8 * entries,
            "keys": 16 * entries,
            "gathered": 4 * root.cells + 2 * LINE,
            "filtered": 4 * root.cells + 2 * LINE,
            "gathered_ends": 8 * PLANES,
            "plane_rows": 8 * PLANES,
            "transposed": 64 * LINE,
            "spare_cover": rows // 8 + LINE,
            "masks": 16 * rows,
            "mask_weights": 4 * rows,
            "lacking": 4 * subsets,
            "chosen": subsets // 8,
        }.items():
            self._attach(name, aligned_bytes(size + -size % LINE).view(np.uint32))
        # A block is compared with the cells up to half a block before it.
        self._attach("table", aligned_bytes(4 * (BLOCK + subsets))[4 * BLOCK :])
        self._attach("marks", np.zeros(entries, np.uint64))
        self._attach("words", np.empty(entries + 1, np.uint64)[1:])  # Row ends count as entry -1.
        self._attach("counts", np.zeros(entries, np.uint32))
        self._attach("slots", np.zeros((min(4 * rows, 1 << SLOT_BITS), 2), np.uint64))
        self._attach("dirty", np.zeros(entries // 32 + LINE, np.uint8))

    def _allocate_results(self, codes: int) -> None:
        goal = self._goal
        length = goal.width + self.included + 2
        self._attach("names", goal.names.astype(np.uint32))
        self._attach("path", np.empty(length + LINE, np.uint32))
        self._attach("perfect", np.empty(length + LINE, np.uint32))
        self.arrays["path"][: self.included] = np.arange(codes, len(goal.names))
        self._attach("tally", np.zeros((0, length if goal.target == "frequent" else 1), np.int64))
        self.state["tally_stride"] = self.arrays["tally"].shape[1]
        most = RECORD_WORDS + 2 * (HEADER + length) + (HEADER + 1 << MAX_LISTED_TABLE_ITEMS)
        if goal.listing:
            self._attach("records", np.empty(most, np.uint32))
            self.state["records_limit"] = RECORD_WORDS
        if goal.roulette:
            self._attach("notes", np.empty((most // HEADER, 2)))

    def _attach(self, name: str, array: np.ndarray) -> None:
        self.arrays[name], self.state[name] = array, address(array)
