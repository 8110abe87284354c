"""Choosing a node's representation by what its subtree is predicted to cost."""

from typing import Any, NamedTuple

from parfimi.eclat.entries import tests_blockers
from parfimi.eclat.state import (
    CLOSED,
    MAX_LISTED_TABLE_ITEMS,
    MAX_TABLE_ITEMS,
    MAXIMAL,
    WORD_ROWS,
    Record,
)
from parfimi.native.cpu import HAS_FAST_EXTRACT, HAS_VECTOR_POPCOUNT, WORD_LANES
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import u32

SHARE, SQUEEZE, MERGE, TABULATE, PACK = range(5)
_FEARED_CORRELATION = 0.3
FEW_EXTENSIONS = 5
"""Up to here a subtree is too small to repay any rebuilding, or the time to think about it."""


class Prices(NamedTuple):
    """Cycles per step. They steer the choice of representation, and never an answer."""

    vector: float = 1.3
    """Counting 512 rows of one candidate."""
    candidate: float = 14.0
    """All else that one candidate costs."""
    word_candidate: float = 4.0
    """One candidate of a WORD node."""
    squeeze: float = 2.5
    """Packing one word of one bitmap."""
    merge: float = 14.0
    """Merging one row."""
    table_row: float = 3.0
    table_cell: float = 0.3
    row_pair: float = 8.0
    """Counting one pair of items in one row."""
    correlation: float = 0.05
    """Not a price: how much likelier an extension gets with each item added, as in real data."""

    @classmethod
    def of_this_cpu(cls) -> Prices:
        prices = cls() if HAS_FAST_EXTRACT else cls(squeeze=9.0)
        if HAS_VECTOR_POPCOUNT:
            return prices
        return prices._replace(vector=6.0, row_pair=3.5)


@inline
def fits_a_word(search: Record, node: Record, support: int) -> bool:
    """A task's own node may hold too few rows for a word to tell a support."""
    return support * node.scale <= WORD_ROWS and not search.entering


@inline
def expected_candidates(search: Record, node: Record, support: int) -> float:
    """How many supports the subtree will count."""
    return _candidates(search, node, support, node.extensions, search.correlation)


@inline
def feared_candidates(search: Record, node: Record, support: int) -> float:
    """As many as it may well count, if its likeliest extensions belong to one pattern.

    A sample loses far more by overlooking a large subtree than by entering a small one.
    """
    feared, count = 0.0, node.extensions
    while count > 1:
        feared = max(feared, _candidates(search, node, support, count, _FEARED_CORRELATION))
        count = 2 * count // 3
    return feared


@routine
def _candidates(
    search: Record, node: Record, support: int, count: int, correlation: float
) -> float:
    """For the first `count` extensions, were each as likely as their mean."""
    mean = 0.0
    for entry in range(count):
        mean += u32(node.supports)[entry]
    level = mean / count
    ratio, sets, candidates = level / support, float(count), 0.0
    imperfect = 1.0
    for size in range(1, min(count, search.longest - node.fixed)):
        sets *= (count - size) / (size + 1) * imperfect
        imperfect *= 1 - search.perfect_rate  # A perfect extension halves the sets to visit.
        ratio += (1 - ratio) * correlation
        level, before = level * ratio, level
        candidates += sets
        if level < search.min_count:
            # The likelier sets of this level still pass the threshold, and have candidates.
            passing = (before - search.min_count) / (before - level)
            return candidates + passing**3 * sets * (count - size - 1) / (size + 2)
        if candidates > 1e30:
            break
    return candidates


@inline
def expected_cycles(search: Record, node: Record, candidates: float) -> float:
    """A BITMAPS node's subtree, counted directly or, if that is dearer, after one merging."""
    words = node.words * node.scale
    directly = candidates * (words / 8 * search.vector + search.candidate)
    return min(directly, 64 * words * search.merge + candidates)


@inline
def choose_bitmaps(search: Record, node: Record, held: tuple[int, int], candidates: float) -> int:
    """What to make of the bitmaps that a node inherits, given its own rows and their weight."""
    rows, support = held
    if tests_blockers(search):
        candidates *= node.entries / node.extensions
    # A sample chooses as the whole database would, so that its work predicts the real work.
    rows, words = int(rows * node.scale), int(node.words * node.scale)
    vectors, packed = _vectors(words), _vectors(rows // 64 + 1)
    choice, cost = SHARE, candidates * (vectors * search.vector + search.candidate)
    squeezed = candidates * (packed * search.vector + search.candidate)
    packing = node.entries * min(words, rows) * search.squeeze
    if squeezed + packing < cost and 8 * packed < 7 * vectors:
        choice, cost = SQUEEZE, squeezed + packing
    in_words = candidates * search.word_candidate + packing / 2
    if fits_a_word(search, node, support) and in_words < cost:
        choice, cost = PACK, in_words
    if _fits_a_table(search, node):
        table = rows * search.table_row + (1 << node.extensions) * search.table_cell + 200
        table *= 2.5 if search.target == CLOSED else 1
        # Tables for the children are half the size or less, but each must be filled anew.
        too_large = (1 << node.extensions) > 8 * candidates + 16 * rows
        if table < cost and not too_large:
            return TABULATE
    # How far merging shrinks the rows is unknown, so it is tried only where it costs little.
    telling = node.extensions if search.target == CLOSED else node.entries
    is_cheap = rows * search.merge < candidates * (packed - 2) * search.vector / 4
    if is_cheap and node.entries <= 64 and 5 * telling <= 4 * node.merged_at:
        return MERGE
    return choice


@inline
def _vectors(words: int) -> float:
    """In units of 512 rows."""
    return ((words + WORD_LANES - 1) & -WORD_LANES) / 8


@inline
def _fits_a_table(search: Record, node: Record) -> bool:
    most = MAX_TABLE_ITEMS
    if search.lists_tables:
        most = min(MAX_LISTED_TABLE_ITEMS, search.most_optional - node.optional)
    is_judged = search.target != MAXIMAL and node.entries <= 32
    return node.extensions <= most and is_judged and not search.entering


def prefers_rows(prices: Any, items: float, rows: float, cells: float, min_count: int) -> bool:
    """Whether to count pairs by scanning rows rather than by intersecting bitmaps."""
    density = cells / (rows * items + 1)
    # Each frequent pair is a bitmap to squeeze, where a scan of rows projects as it goes.
    frequent = min(1.0, rows * density * density / min_count) ** 2 + 0.02
    squeezing = frequent * min(rows / 64, rows * density) * prices.squeeze
    by_bitmaps = items * items / 2 * (rows / 512 * prices.vector + 2 + squeezing)
    return (cells * cells / (rows + 1) + 3 * cells + 30 * items) * prices.row_pair < by_bitmaps


kernel_prefers_rows = inline(prefers_rows)
