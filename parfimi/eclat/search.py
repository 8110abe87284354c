"""The depth-first search, with an explicit stack so that it can return after a work budget."""

import numpy as np

from parfimi.eclat import costs
from parfimi.eclat.ahead import drop_harmless_blockers, look_ahead, probe
from parfimi.eclat.bitmaps import count_in_bitmaps, intersect
from parfimi.eclat.entries import classify, classify_for_task, entry_bytes, tests_blockers
from parfimi.eclat.projection import (
    adopt_words,
    cover_bytes,
    has_room,
    inherit,
    project_rows,
    rebuild,
)
from parfimi.eclat.report import report
from parfimi.eclat.rows import count_in_rows
from parfimi.eclat.state import (
    BITMAPS,
    CLOSED,
    DONE,
    MAXIMAL,
    NEEDS_MEMORY,
    PAUSED,
    ROWS,
    SETTLED,
    WORD,
    Record,
)
from parfimi.eclat.words import count_in_few_rows, narrow_words
from parfimi.eclat.work import spend
from parfimi.native.bits import signed
from parfimi.native.jit import inline, kernel, routine
from parfimi.native.pointers import i64, u32


@kernel
def resume(state: np.ndarray, nodes: np.ndarray, budget: int) -> int:
    """Search until done, out of budget, out of room for records, or short of memory."""
    search = state[0]
    limit = search.work + budget
    while search.depth >= 0:
        node, child = nodes[np.uint64(search.depth)], nodes[np.uint64(search.depth + 1)]
        if node.next >= node.end:
            search.depth -= 1
        elif not _visit(search, node, child):
            return NEEDS_MEMORY
        else:
            node.next += 1
            search.depth += child.next < child.end
            search.entering -= search.entering > 0
            if search.work >= limit or search.recorded > search.records_limit:
                return PAUSED
    return DONE


@inline
def _visit(search: Record, node: Record, child: Record) -> bool:
    """Report the node's next child and make it ready to descend into, unless memory is short."""
    pivot = node.next
    support = signed(u32(node.supports)[pivot])
    child.next = child.end = 0
    if support < search.min_count:  # The threshold of a top-k search has risen.
        return True
    end = node.entries if tests_blockers(search) or search.entering else pivot
    if not has_room(search, child, cover_bytes(node) + entry_bytes(end)):
        return False
    _extend_path(search, node, child, pivot)
    if child.fixed >= search.longest and not tests_blockers(search):
        end = 0
    is_reported = True
    if node.kind == WORD:
        if not narrow_words(search, node, child, (pivot, end)):
            return True
        child.end = child.extensions * _has_subtree(search, child)
        if (search.cutoff > 0 or search.target == MAXIMAL) and child.end:
            _plan_subtree(search, node, child, support)
    else:
        cover, count = _count(search, node, child, (pivot, end))
        if search.entering:
            is_reported = classify_for_task(search, node, child, pivot, count)
        elif not classify(search, node, child, pivot, count):
            return True
        if _has_subtree(search, child) and not _project(search, node, child, (cover, support)):
            return False
    if is_reported and (search.target != MAXIMAL or child.entries == 0):
        report(search, child, support, node.weight)
    return True


@inline
def _extend_path(search: Record, node: Record, child: Record, pivot: int) -> None:
    u32(search.path)[node.fixed] = u32(node.items)[pivot]
    child.fixed, child.optional, child.weight = node.fixed + 1, node.optional, node.weight
    child.scale, search.visit_weight = node.scale, node.weight
    search.kept_fixed = min(search.kept_fixed, node.fixed)
    search.kept_optional = min(search.kept_optional, node.optional)


@inline
def _count(search: Record, node: Record, child: Record, which: tuple[int, int]) -> tuple[int, int]:
    """Count the entries below `end` with the pivot: its cover, and how many were found frequent."""
    pivot, end = which
    column = i64(node.columns)[pivot]
    spend(search, node, 60, 0)
    if end == 0:
        return 0, 0
    if node.kind == BITMAPS:
        intersect(child.memory, node.cover, column, node.words)
        spend(search, node, 4 * end, (end + 3) * node.words // 6)
        found = count_in_bitmaps(search, node, child.memory, (0, pivot), 0)
        if end > pivot:
            found = count_in_bitmaps(search, node, child.memory, (pivot + 1, end), found)
        return child.memory, found
    if costs.fits_a_word(search, node, u32(node.supports)[pivot]):
        return 0, count_in_few_rows(search, node, pivot, end)
    return 0, count_in_rows(search, node, pivot, end)


@inline
def _has_subtree(search: Record, child: Record) -> bool:
    reach = child.fixed + child.optional + child.extensions
    is_short = child.fixed < search.longest
    return (child.next < child.extensions) & is_short & (reach >= search.shortest)


@inline
def _project(search: Record, node: Record, child: Record, held: tuple[int, int]) -> bool:
    cover, support = held
    if node.kind != ROWS:
        inherit(search, node, child, cover)
    elif costs.fits_a_word(search, node, support):
        adopt_words(search, node, child)
    elif not project_rows(search, node, child):
        return False
    has_blockers = child.entries > child.extensions > 1
    if search.target == CLOSED and has_blockers and child.kind == BITMAPS and not search.entering:
        drop_harmless_blockers(search, child)
    is_large = child.extensions > costs.FEW_EXTENSIONS
    if (is_large or search.cutoff > 0 or search.target == MAXIMAL) and search.entering <= 1:
        return _plan_subtree(search, node, child, support)
    child.end = child.extensions
    return True


@routine
def _plan_subtree(search: Record, node: Record, child: Record, support: int) -> bool:
    """Skip the subtree, settle it at once, or improve its data."""
    child.end = 0
    if search.cutoff > 0 and not search.entering and not _survives(search, child, support):
        return True
    may_settle, search.visit_weight = not search.entering, child.weight
    if search.target == MAXIMAL and may_settle and child.kind != ROWS and look_ahead(search, child):
        return True
    if child.kind == BITMAPS:
        is_large = child.extensions > costs.FEW_EXTENSIONS
        if is_large and not rebuild(search, node, child, support):
            return False
    child.end = child.extensions * (child.kind != SETTLED)
    return True


@inline
def _survives(search: Record, child: Record, support: int) -> bool:
    """Russian roulette: enter a small subtree only by chance, and weigh it by the inverse."""
    if child.kind == BITMAPS:
        size = max(costs.expected_candidates(search, child, support), probe(search, child, support))
        size += child.extensions
        if search.samples_work:
            size = costs.expected_cycles(search, child, size)
    else:
        size = child.extensions + costs.feared_candidates(search, child, support)
    if search.lists_tables:  # Every itemset counts, not just the work to find its family.
        size *= 2.0 ** (min(child.optional, 200) / 2)
    chance = child.weight * size / search.cutoff
    if chance >= 1:
        return True
    search.largest_gamble = max(search.largest_gamble, child.weight * size)
    search.random = search.random * 6364136223846793005 + 1442695040888963407
    child.weight /= chance
    return (search.random >> 11 & (1 << 53) - 1) < chance * 2.0**53
