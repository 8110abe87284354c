"""Random results, and reading result files with parsers that are not the package's."""

import csv
import gzip
import json
import math
import random
import re
from itertools import combinations

import numpy as np

from parfimi.job.context import Job
from parfimi.job.output import Output
from parfimi.model.families import UNLIMITED, Catalog, Families
from parfimi.model.query import Query
from parfimi.model.ragged import Ragged
from parfimi.model.rules import RuleQuery, Rules
from parfimi.model.vocabulary import Vocabulary

QUERY = Query(min_count=1)
SUFFIXES = [".txt", ".jsonl", ".csv", ".parquet"]
ODD_LABELS = ["", "007", "<script>", "=1+1", "=>", "NA", "a b", "a,b", 'a"b', "a\nb", "(1)", "é☃"]
ODD_LABELS += ["back\\slash", "x" * 300, "line\u2028break", "\x1b[0m"]


def catalog_of(labels, transactions=4_000_000_000):
    dtype = object if isinstance(labels[0], str) else np.int64
    return Catalog(Vocabulary(np.array(sorted(labels), dtype)), transactions, 1)


NUMBERS = catalog_of([7**power * (-1) ** power for power in range(20)] + list(range(100, 400)))
TEXTS = catalog_of(ODD_LABELS + [f"item{number}" for number in range(40)])


def random_families(rng, catalog, families=30, most_optional=5, limited=True):
    """A block, and its itemsets as sorted (ids, count) pairs."""
    shortest = rng.choice([1, 1, 3, 6]) if limited else 1
    longest = rng.choice([UNLIMITED, shortest, shortest + 2]) if limited else UNLIMITED
    records, expected, fixed, optional = [], [], [], []
    for _ in range(families):
        kept = [rng.randint(0, min(len(fixed), 20)), rng.randint(0, len(optional))]
        fixed, optional = fixed[: kept[0]], optional[: kept[1]]
        free = [id_ for id_ in range(len(catalog.vocabulary)) if id_ not in fixed + optional]
        new = [rng.choice([0, 1, 1, 2, 18]), rng.randint(0, most_optional - len(optional))]
        ids, count = rng.sample(free, sum(new)), rng.choice([1, 4097, rng.randint(1, 4 * 10**9)])
        fixed, optional = fixed + ids[: new[0]], optional + ids[new[0] :]
        records += [count, kept[0], new[0], kept[1], new[1], *ids]
        expected += [
            (tuple(sorted([*fixed, *chosen])), count)
            for size in range(len(optional) + 1)
            if shortest <= len(fixed) + size <= longest
            for chosen in combinations(optional, size)
        ]
    return Families(np.array(records, np.uint32), shortest, longest), sorted(expected)


def random_rules(rng, catalog, rules=300):
    ids, total = range(len(catalog.vocabulary)), catalog.transactions
    pairs = {
        (tuple(sorted(chosen[:cut])), tuple(sorted(chosen[cut:])))
        for chosen in (
            rng.sample(ids[: rng.choice([6, 50])], rng.randint(2, 6)) for _ in range(rules)
        )
        for cut in [rng.randint(1, len(chosen) - 1)]
    }
    sides = [
        Ragged.from_lengths(np.concatenate(side).astype(np.uint32), np.array(list(map(len, side))))
        for side in zip(*sorted(pairs), strict=True)
    ]
    both = np.array([rng.randint(1, total // 4) for _ in pairs], np.uint32)
    left, right = (both + np.uint32([rng.choice([0, 9, total // 4]) for _ in both]) for _ in "lr")
    return Rules(*sides, both, left, right, catalog, QUERY, RuleQuery())


def as_lists(sets, labels=None):
    rows = np.split(sets.items if labels is None else labels[sets.items], sets.offsets[1:-1])
    return [row.tolist() for row in rows[: len(sets)]]


def parse_text_line(line):
    sides, numbers = [[]], line[line.rindex(" (") + 2 : -1].split(", ")
    for word in re.findall(r'"(?:[^"\\]|\\.)*"|\S+', line[: line.rindex(" (")]):
        if word == "=>":
            sides.append([])
        else:
            integer = re.fullmatch(r"-?[1-9]\d*", word)
            sides[-1].append(json.loads(word) if integer or word[0] == '"' else word)
    if len(sides) == 1:
        return {"items": sides[0], "count": int(*numbers)}
    return {"antecedent": sides[0], "consequent": sides[1], "count": int(numbers[0])} | dict(
        zip(("confidence", "lift"), numbers[1:], strict=True)
    )


def parse(path):
    if path.is_dir():
        return [row for part in sorted(path.iterdir()) for row in parse(part)]
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        return pq.read_table(path).to_pylist()
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    lines = data.decode().splitlines()
    if ".csv" in path.suffixes:
        decode = lambda cell: math.inf if cell == "inf" else json.loads(cell)  # noqa: E731
        return [{name: decode(cell) for name, cell in row.items()} for row in csv.DictReader(lines)]
    return list(map(json.loads if ".jsonl" in path.suffixes else parse_text_line, lines))


def read_itemsets(path, catalog):
    ids = {label: id_ for id_, label in enumerate(catalog.vocabulary.labels.tolist())}
    rows = parse(path)
    for row in rows if ".txt" not in path.suffixes else ():
        assert math.isclose(row["support"], row["count"] / catalog.transactions, rel_tol=1e-14)
    return [(tuple(sorted(ids[label] for label in row["items"])), row["count"]) for row in rows]


def write(path, blocks, catalog=NUMBERS, job=None, rule_query=None, **options):
    with Output(path, job or Job(), **options) as output:
        output.begin(catalog, QUERY, rule_query)
        return output.write(blocks)


def by_length(pairs):
    return sorted(pairs, key=lambda pair: (len(pair[0]), pair[0]))


def distinct_itemsets(seed, catalog=NUMBERS, sets=3000):
    """Blocks of families of one, and their content in the fixed order."""
    rng = random.Random(seed)
    drawn = (rng.sample(range(40), rng.choice([1, 2, 3, 12])) for _ in range(sets))
    pairs = [(ids, sum(ids) + 1) for ids in sorted({tuple(sorted(ids)) for ids in drawn})]
    rng.shuffle(pairs)
    records = [[count, 0, len(ids), 0, 0, *ids[::-1]] for ids, count in pairs]
    blocks = [np.concatenate(records[start : start + 50]) for start in range(0, len(pairs), 50)]
    return [Families(block.astype(np.uint32)) for block in blocks], by_length(pairs)
