"""Giving a child its data, in the representation that is cheapest for its subtree."""

from parfimi.eclat import costs
from parfimi.eclat.bitmaps import bitmap_bytes, count_rows, squeeze, whole_vectors
from parfimi.eclat.entries import entry_bytes, fill_entries, order_by_support, support_of
from parfimi.eclat.masks import merge_rows
from parfimi.eclat.rows import build_bitmaps, build_rows, filter_gathered, rows_bytes
from parfimi.eclat.state import BITMAPS, PLANES, ROWS, SETTLED, WORD, Record
from parfimi.eclat.table import settle_by_table
from parfimi.eclat.words import pack_words
from parfimi.native.jit import inline, routine
from parfimi.native.pointers import i64, u64


@inline
def has_room(search: Record, child: Record, size: int) -> bool:
    search.wanted = size
    return size <= child.capacity


@inline
def cover_bytes(node: Record) -> int:
    """A child's arena holds its cover, then its entries, then any data of its own."""
    return 8 * whole_vectors(node.words) if node.kind == BITMAPS else 0


@routine
def project_rows(search: Record, node: Record, child: Record) -> bool:
    """The child of a ROWS node. Returns False, having changed nothing, if it needs more memory."""
    start = entry_bytes(child.entries)
    # Rows keep their parent's order of items, which lets a scan start at the pivot. Bitmaps are
    # better sorted, and the names given to the cells follow the order, so the choice comes first.
    rows, kept = search.gathered_rows, _predict_cells(search, node, child)
    stays_sparse = costs.kernel_prefers_rows(search, child.entries, rows, kept, search.min_count)
    if not stays_sparse and not search.entering:
        order_by_support(search, child.extensions)
    cells, rows = filter_gathered(search, node.planes, child.entries)
    data = rows_bytes(child.entries, cells, PLANES) if stays_sparse else 0
    if not has_room(search, child, start + (data or bitmap_bytes(child.entries, rows))):
        return False
    fill_entries(search, node, child, child.memory, node.columns)
    child.planes, child.descending = node.planes, node.descending and not search.entering
    if stays_sparse:
        build_rows(search, child, cells, child.memory + start)
    else:
        build_bitmaps(search, child, child.memory + start)
    return True


@inline
def _predict_cells(search: Record, node: Record, child: Record) -> int:
    cells = 0
    for entry in range(child.entries):
        cells += support_of(u64(search.found)[entry])
    return min(cells, i64(search.gathered_ends)[node.planes - 1])


@inline
def inherit(search: Record, node: Record, child: Record, cover: int) -> None:
    """The child of a BITMAPS node starts as a view of its parent's data."""
    if not search.entering:
        order_by_support(search, child.extensions)
    fill_entries(search, node, child, child.memory + cover_bytes(node), node.columns)
    child.kind, child.cover, child.words = node.kind, cover, node.words
    child.weights, child.merged_at = node.weights, node.merged_at


@inline
def adopt_words(search: Record, node: Record, child: Record) -> None:
    """The child of a ROWS node, after `count_in_few_rows`."""
    order_by_support(search, child.extensions)
    fill_entries(search, node, child, child.memory, search.words)
    child.kind = WORD


@routine
def rebuild(search: Record, node: Record, child: Record, support: int) -> bool:
    """Improve on a child's bitmaps where that pays. Returns False if it needs more memory."""
    rows = count_rows(child.cover, child.words)
    candidates = costs.expected_candidates(search, child, support)
    choice = costs.choose_bitmaps(search, child, (rows, support), candidates)
    if choice == costs.PACK:
        pack_words(search, child)
        return True
    if choice == costs.SHARE or (node.kind == ROWS and choice != costs.TABULATE):
        return True
    if choice == costs.TABULATE:
        settle_by_table(search, child, (rows, support))
        child.kind = SETTLED
        return True
    start = (child.supports + 4 * child.entries - child.memory + 63) & -64
    if not has_room(search, child, start + bitmap_bytes(child.entries, rows)):
        return False
    if choice == costs.SQUEEZE:
        squeeze(search, child, child.memory + start)
    else:
        merge_rows(search, child, rows, child.memory + start)
    return True
