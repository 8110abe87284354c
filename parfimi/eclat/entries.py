"""Sorting a child's frequent items into perfect extensions, extensions and blockers.

Each function reads the `found` list, in which extensions precede blockers, and leaves the child's
entries there in the child's order.
"""

from typing import Any

import numpy as np

from parfimi.eclat.state import CLOSED, FREQUENT, GENERATORS, MAXIMAL, UNRANKED, Record
from parfimi.native.bits import first_bits, popcount, signed, trailing_zeros
from parfimi.native.cpu import WORD_LANES as LANES
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u32, u64
from parfimi.native.shuffles import append
from parfimi.native.vectors import below, equal, load, select, splat, store


@inline
def support_of(found: np.uint64) -> int:
    return signed(found >> np.uint64(32))


@inline
def entry_of(found: np.uint64) -> int:
    return signed(np.uint32(found))


@inline
def tests_blockers(search: Record) -> bool:
    return (search.target == CLOSED) | (search.target == MAXIMAL)


@inline
def perfect_list(search: Record, child: Record) -> Any:
    """Where the child's perfect extensions go. A closed or maximal set holds them all."""
    if tests_blockers(search):
        return u32(search.path + 4 * child.fixed)
    return u32(search.perfect + 4 * child.optional)


@inline
def take_perfects(search: Record, child: Record, count: int) -> None:
    if tests_blockers(search):
        child.fixed += count
    elif search.target == FREQUENT:
        child.optional += count


@inline
def classify(search: Record, node: Record, child: Record, pivot: int, count: int) -> bool:
    """Returns False when a blocker is in all of the child's rows: then nothing below is closed."""
    found, items, support = u64(search.found), u32(node.items), u32(node.supports)[pivot]
    perfect = perfect_list(search, child)
    perfects = entries = extensions = 0
    room = search.most_optional - node.optional
    for index in range(0, count, LANES):
        keys, inside = load(found, index, LANES), first_bits(count - index, LANES)
        are_full = equal(keys >> 32, support) & inside
        are_extensions = below(keys & 0xFFFFFFFF, pivot) & inside
        if are_full & ~are_extensions:
            return False
        while are_full and perfects < room:
            lane = trailing_zeros(are_full)
            perfect[perfects] = items[entry_of(found[index + lane])]
            perfects += 1
            inside ^= np.uint64(1 << lane)
            are_full &= inside
        entries = append(found, entries, inside, keys)
        extensions += popcount(inside & are_extensions)
    child.entries, child.extensions = entries, extensions
    if count > 2:
        search.perfect_rate += (perfects / count - search.perfect_rate) / 64
    take_perfects(search, child, perfects)
    # At the task's own node, a rank may hold too few rows to know the other extensions' supports.
    if search.target == GENERATORS and search.depth > search.top:
        _drop_implying(search, node, child)
    return True


@inline
def _drop_implying(search: Record, node: Record, child: Record) -> None:
    """No generator holds both the pivot and an extension that implies it."""
    found, kept = u64(search.found), 0
    for index in range(child.entries):
        found[kept] = key = found[index]
        kept += support_of(key) < u32(node.supports)[entry_of(key)]
    child.entries = child.extensions = kept


@inline
def order_by_support(search: Record, count: int) -> None:
    """Rare extensions go last, where they head the largest classes, and so keep them small."""
    if count <= 2:  # Either way, they make one pair.
        return
    found, keys = u64(search.found), u64(search.keys)
    for index in range(0, count, LANES):
        inside = first_bits(count - index, LANES)
        store(keys, index, select(inside, load(found, index, LANES), splat(np.uint64(0), LANES)))
    # Counting the larger keys has no branch to mispredict, and costs less than the pairs to come.
    for index in range(count):
        key, place = splat(keys[index], LANES), 0
        for other in range(0, count, LANES):
            place += popcount(below(key, load(keys, other, LANES)))
        found[place] = keys[index]


@routine
def classify_for_task(search: Record, node: Record, child: Record, pivot: int, count: int) -> bool:
    """On the way to a task, the task says which items are extensions, and in what order.

    Returns whether the child's itemset is the task's to report.
    """
    found, keys, ranks = u64(search.found), u64(search.keys), u32(search.ranks)
    places = signed(ranks[u32(node.items)[pivot]])
    for place in range(places):
        keys[place] = 0
    blockers, is_closed = 0, True
    for index in range(count):
        is_closed &= support_of(found[index]) < u32(node.supports)[pivot]
        rank = ranks[u32(node.items)[entry_of(found[index])]]
        if rank != UNRANKED:
            keys[rank] = found[index]
        elif tests_blockers(search):
            keys[places + blockers] = found[index]
            blockers += 1
    # Only the next item of the prefix is visited, or, at the prefix's end, the leads.
    first = search.first_lead if search.entering == 1 else places - 1
    child.entries = child.next = 0
    for place in range(places + blockers):
        if keys[place]:
            found[child.entries] = keys[place]
            child.entries += 1
            child.next += place < first
    child.extensions = child.entries - blockers
    return search.entering == 1 and search.with_prefix and (is_closed or search.target != CLOSED)


@inline
def entry_bytes(entries: int) -> int:
    """With room for vectors that reach past the last entry."""
    return (16 * entries + 191) & -64


@inline
def fill_entries(search: Record, node: Record, child: Record, memory: int, source: int) -> None:
    """`source` has a column for each of the parent's entries."""
    child.columns, child.items = memory, memory + 8 * child.entries
    child.supports = memory + 12 * child.entries
    found, items, columns = u64(search.found), u32(node.items), i64(source)
    new_items, new_columns, supports = u32(child.items), i64(child.columns), u32(child.supports)
    for index in range(child.entries):
        entry = entry_of(found[index])
        new_items[index], new_columns[index] = items[entry], columns[entry]
        supports[index] = support_of(found[index])
