"""What the rows that hold many of a node's extensions say about its whole subtree."""

from parfimi.eclat.bitmaps import contains, count_in_bitmaps, intersect, weigh
from parfimi.eclat.report import report
from parfimi.eclat.state import WORD, Record
from parfimi.eclat.words import any_frequent_word, common_word
from parfimi.native.bits import popcount
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u32, u64

_CHAINS = 4


@inline
def _support_of_all(search: Record, node: Record, least: int) -> int:
    """Leaves those rows in `search.spare_cover`, unless they turn out to be under `least`."""
    cover, rows, support = search.spare_cover, node.cover, 0
    if node.kind == WORD:
        u64(cover)[0] = common = common_word(node)
        return popcount(common)
    for entry in range(node.extensions - 1, -1, -1):
        intersect(cover, rows, i64(node.columns)[entry], node.words)
        rows = cover
        if entry % 4 == 0:
            support = weigh(node, cover)
            if support < least:
                break
    return support


@inline
def look_ahead(search: Record, node: Record) -> bool:
    """If all extensions together are frequent, no smaller set below is maximal."""
    support = _support_of_all(search, node, search.min_count) if node.extensions > 1 else 0
    if support < search.min_count:
        return False
    if not _has_frequent_blocker(search, node):
        for entry in range(node.extensions):
            u32(search.path)[node.fixed + entry] = u32(node.items)[entry]
        node.fixed += node.extensions
        report(search, node, support, node.weight)
    return True


@inline
def _has_frequent_blocker(search: Record, node: Record) -> bool:
    cover, blockers = search.spare_cover, (node.extensions, node.entries)
    if node.kind == WORD:
        return any_frequent_word(search, node, u64(cover)[0], blockers)
    return count_in_bitmaps(search, node, cover, blockers, 0) > 0


@inline
def drop_harmless_blockers(search: Record, node: Record) -> None:
    """Every set below is in those rows, so a blocker that one of them lacks keeps all closed."""
    if _support_of_all(search, node, 1) == 0:
        return
    items, supports, columns = u32(node.items), u32(node.supports), i64(node.columns)
    kept = node.extensions
    for entry in range(node.extensions, node.entries):
        items[kept], supports[kept], columns[kept] = items[entry], supports[entry], columns[entry]
        kept += contains(columns[entry], search.spare_cover, node.words)
    node.entries = kept


@routine
def probe(search: Record, node: Record, support: int) -> float:
    """The subsets of a few long frequent sets below a BITMAPS node, which mean supports would miss.

    Each set takes on, greedily, the extensions that the sets before it have left.
    """
    waiting, count, subsets = i64(search.keys), node.extensions, 0.0
    for entry in range(count):
        waiting[entry] = i64(node.columns)[entry]
    for _ in range(_CHAINS):
        rows, trial, spare = node.cover, search.spare_cover, search.masks
        held, length, left = support, 0, 0
        for entry in range(count):
            waiting[left] = waiting[entry]
            intersect(trial, rows, waiting[entry], node.words)
            weight = weigh(node, trial)
            if weight < search.min_count:
                left += 1
            else:  # A perfect extension doubles the sets, but not the work.
                length += weight < held or search.lists_tables
                held, rows, trial, spare = weight, trial, spare, trial
        search.work += count * (10 + node.words // 3)  # Not spent by a whole search.
        subsets, count = subsets + 2.0 ** min(length, search.longest - node.fixed, 100) - 1, left
    return subsets
