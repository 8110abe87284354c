"""Mining by the definitions. It shares no code with the package."""

from collections import Counter
from itertools import combinations


def random_database(rng, max_items=9, max_rows=40):
    """Small transactions of any density, with repeats, empty rows and items in every row."""
    items = rng.sample(range(3 * max_items), rng.randint(1, max_items))
    chances = [rng.choice([rng.random(), rng.random(), 0.15, 0.9, 1.0]) for _ in items]
    rows = [
        [item for item, chance in zip(items, chances, strict=True) if rng.random() < chance]
        for _ in range(rng.randint(1, max_rows))
    ]
    return rows + [rng.choice(rows) * 2 for _ in range(rng.randint(0, max_rows // 2))]


def supports(rows):
    """The count of every itemset that occurs, the empty one included, by sorted tuple."""
    counts = Counter()
    for row, copies in Counter(tuple(sorted(set(row))) for row in rows).items():
        for length in range(len(row) + 1):
            for itemset in combinations(row, length):
                counts[itemset] += copies
    return counts


def itemsets(
    rows,
    min_count=1,
    target="frequent",
    min_length=1,
    max_length=None,
    include=(),
    exclude=(),
    top_k=None,
):
    counts = supports([[item for item in row if item not in exclude] for row in rows])
    frequent = {itemset: count for itemset, count in counts.items() if count >= min_count}
    rejected = set()
    for itemset, count in frequent.items():
        for subset in combinations(itemset, len(itemset) - 1) if itemset else ():
            if target == "maximal" or (target == "closed" and counts[subset] == count):
                rejected.add(subset)
            if target == "generators" and counts[subset] == count:
                rejected.add(itemset)
    found = {
        itemset: count
        for itemset, count in frequent.items()
        if itemset not in rejected
        and min_length <= len(itemset) <= (max_length or len(itemset))
        and set(include) <= set(itemset)
    }
    if top_k and len(found) > top_k:
        cut = sorted(found.values())[-top_k]
        return {itemset: count for itemset, count in found.items() if count >= cut}
    return found
