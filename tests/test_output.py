"""Every format, written by `Output` and read back by other programs' parsers."""

import csv
import gzip
import json
import math
import os
import random
import re
import resource
import stat
import threading
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from parfimi.cluster.launch import open_team
from parfimi.job import output_stream, sort
from parfimi.job.context import Job
from parfimi.job.output import Output
from parfimi.job.output_place import whole_file
from parfimi.model.errors import InputError, LimitError, ParfimiError
from parfimi.model.families import UNLIMITED, Catalog, Families
from parfimi.model.itemsets import Itemsets
from parfimi.model.measures import MEASURES
from parfimi.model.query import Query
from parfimi.model.ragged import Ragged
from parfimi.model.rules import RuleQuery, Rules
from parfimi.model.tuning import Tuning
from parfimi.model.vocabulary import Vocabulary
from parfimi.native import lists
from parfimi.native.jit import kernel
from parfimi.native.threads import Threads
from parfimi.writers import split
from parfimi.writers.digits import write_real, write_rounded
from parfimi.writers.expand import collect, expand
from tests.support import on_ranks, python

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


@pytest.mark.parametrize("in_pieces", [False, True])
def test_expand_and_collect_agree_with_the_definition(in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(split, "PIECE_ITEMS", 40)
        monkeypatch.setattr(lists, "_FEW_ROWS", 20)
    for seed in range(40):
        shape = (4, 14) if seed % 10 == 0 else (30, 5)
        families, expected = random_families(random.Random(seed), NUMBERS, *shape)
        items, offsets, counts = expand(families)
        sets = map(tuple, as_lists(Ragged(items, offsets)))
        assert sorted(zip(sets, counts.tolist(), strict=True)) == expected
        found = collect([families], NUMBERS, QUERY, Threads(2))
        sets = list(map(tuple, as_lists(found.sets)))
        assert sets == [ids for ids, _ in by_length(expected)]
        assert sorted(zip(sets, found.counts.tolist(), strict=True)) == expected


def test_length_limits_prune_a_huge_family(tmp_path):
    records = np.array([2, 0, 0, 0, 90, *range(90)], np.uint32)
    assert write(tmp_path / "short.txt", [Families(records, 1, 2)]) == 90 + 90 * 89 // 2
    assert len(expand(Families(records, 89, UNLIMITED))[2]) == 91


def test_cancel_ends_the_put_of_a_huge_family():
    with pytest.raises(KeyboardInterrupt), Output(os.devnull, Job()) as output:
        output.begin(NUMBERS, QUERY)
        threading.Timer(0.05, output.cancel).start()
        assert 0 < output.put(Families(np.array([2, 0, 0, 0, 60, *range(60)], np.uint32))) < 2**59
        raise KeyboardInterrupt


@pytest.mark.parametrize("catalog", [NUMBERS, TEXTS], ids=["numbers", "texts"])
@pytest.mark.parametrize("suffix", [*SUFFIXES, ".csv.gz"])
def test_itemsets_are_read_back(suffix, catalog, tmp_path):
    rng, path = random.Random(suffix), tmp_path / f"sets{suffix}"
    cases = [random_families(rng, catalog) for _ in range(8)]
    cases.append(random_families(rng, catalog, 2, 14, limited=False))
    expected = sorted(pair for _, pairs in cases for pair in pairs)
    blocks = [families for families, _ in cases]
    for form in (blocks, [Itemsets(*expand(block), catalog, QUERY) for block in blocks]):
        assert write(path, form, catalog) == len(expected)
        assert sorted(read_itemsets(path, catalog)) == expected
    assert list(tmp_path.iterdir()) == [path]


def test_lines_are_spelled_as_documented(tmp_path):
    block = Families(np.array([3, 0, 2, 0, 0, 0, 1], np.uint32))
    for suffix, text in {
        ".txt": '=1+1 "rye bread" (3)\n',
        ".jsonl": '{"items":["=1+1","rye bread"],"count":3,"support":0.75}\n',
        ".csv": 'items,count,support\n"[""=1+1"",""rye bread""]",3,0.75\n',
    }.items():
        write(tmp_path / f"sets{suffix}", [block], catalog_of(["=1+1", "rye bread"], 4))
        assert (tmp_path / f"sets{suffix}").read_text() == text


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
def test_labels_longer_than_the_buffer(suffix, tmp_path):
    catalog, path = catalog_of([letter * 100_000 for letter in "abcd"]), tmp_path / f"sets{suffix}"
    block = Families(np.array([5, 0, 1, 0, 3, 0, 1, 2, 3], np.uint32))
    for form in (block, Itemsets(*expand(block), catalog, QUERY)):
        write(path, [form], catalog)
        assert [path.read_text().count(letter * 100_000) for letter in "abcd"] == [8, 4, 4, 4]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_rules_are_read_back(suffix, tmp_path):
    catalog, path = TEXTS._replace(transactions=640), tmp_path / f"rules{suffix}"
    rules = random_rules(random.Random(1), catalog)
    write(path, [rules], catalog, rule_query=RuleQuery())
    rows, labels = parse(path), catalog.vocabulary.labels
    assert [row["antecedent"] for row in rows] == as_lists(rules.antecedents, labels)
    assert [row["consequent"] for row in rows] == as_lists(rules.consequents, labels)
    assert [row["count"] for row in rows] == rules.counts.tolist()
    if suffix == ".txt":
        for name in ("confidence", "lift"):
            assert [row[name] for row in rows] == [f"{value:.4f}" for value in rules.measure(name)]
        return
    assert list(rows[0]) == ["antecedent", "consequent", "count", *MEASURES]
    for name in MEASURES:
        values = [math.inf if row[name] is None else row[name] for row in rows]
        np.testing.assert_allclose(values, rules.measure(name), rtol=1e-14)


@kernel
def spell_number(out, value, rounded):
    return write_rounded(out, 0, value) if rounded else write_real(out, 0, value)


def test_numbers_are_spelled_as_python_does():
    rng, out = random.Random(0), np.zeros(64, np.uint8)
    ties = [k / d for d in (32, 160, 20_000) for k in range(400)] + [4e9, 123456789.00005]
    for value in ties:
        assert out[: spell_number(out, value, True)].tobytes().decode() == f"{value:.4f}"
    reals = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 20) for _ in range(2000)]
    reals += [float(f"1e{power}") for power in range(-307, 300)] + [0.0, 1 - 2**-53, 5e-324]
    for value in reals:
        back = json.loads(out[: spell_number(out, value, False)].tobytes())
        assert isinstance(back, float) and math.isclose(back, value, rel_tol=1e-14)


@pytest.mark.parametrize("sorted_", [False, True])
@pytest.mark.parametrize("suffix", [*SUFFIXES, ".txt.gz"])
def test_an_empty_result_is_a_valid_file(suffix, sorted_, tmp_path):
    nothing = Catalog(Vocabulary(np.empty(0, object)), 0, 1)
    write(tmp_path / f"sets{suffix}", [], nothing, sort=sorted_)
    assert parse(tmp_path / f"sets{suffix}") == []


def test_polars_reads_the_parquet(tmp_path):
    import polars as pl

    write(tmp_path / "sets.parquet", [random_families(random.Random(3), TEXTS)[0]], TEXTS)
    rows = parse(tmp_path / "sets.parquet")
    assert rows and pl.read_parquet(tmp_path / "sets.parquet").to_dicts() == rows


def write_everything(comm, folder):
    """Small chunks, runs and queues reach the paths that big results take."""
    sort.CHUNK_ITEMS, sort.RUN_BYTES, output_stream.QUEUED_BYTES = 500, 10_000, 1000
    lists._FEW_ROWS = 50
    blocks, _ = distinct_itemsets(0)
    rules = random_rules(random.Random(2), TEXTS._replace(transactions=640), 1500)
    with open_team(comm) as team:
        job = Job(Tuning(threads=2), team)
        share = blocks[team.rank :: team.size]
        own_rules = rules.take(np.arange(team.rank, len(rules), team.size))
        for suffix in [*SUFFIXES, ".txt.gz"]:
            write(f"{folder}/any{suffix}", share, job=job)
            write(f"{folder}/sorted{suffix}", share, job=job, sort=True)
            write(f"{folder}/parts{suffix}/", share, job=job, sort=True)
            path = f"{folder}/sorted-rules{suffix}"
            write(path, [own_rules], rules.catalog, job, RuleQuery(), sort=True)
        write(os.devnull, share, job=job)
        write(None, share, job=job, sort=True)
        write(None, blocks if team.rank == team.size - 1 else [], job=job)


def test_ranks_write_one_result_and_sorted_bytes_are_the_same(tmp_path):
    _, expected = distinct_itemsets(0)
    for ranks in (1, 3):
        folder = tmp_path / str(ranks)
        folder.mkdir()
        lines = on_ranks(ranks, write_everything, str(folder)).splitlines(keepends=True)
        assert "".join(lines[: len(expected)]) == (folder / "sorted.txt").read_text()
        assert sorted(lines[len(expected) :]) == sorted((folder / "any.txt").open())
        assert len(list(folder.iterdir())) == 20
        for suffix in [*SUFFIXES, ".txt.gz"]:
            assert by_length(read_itemsets(folder / f"any{suffix}", NUMBERS)) == expected
            assert read_itemsets(folder / f"sorted{suffix}", NUMBERS) == expected
            assert read_itemsets(folder / f"parts{suffix}", NUMBERS) == expected
            assert len(list((folder / f"parts{suffix}").iterdir())) == ranks
    sides = [(r["antecedent"], r["consequent"]) for r in parse(folder / "sorted-rules.jsonl")]
    assert len(sides) > 500
    assert sides == sorted(sides, key=lambda rule: [(len(side), side) for side in rule])
    for path in folder.glob("sorted*"):
        assert path.read_bytes() == (tmp_path / "1" / path.name).read_bytes()


CHECKPOINTED = [(name, s) for name in ("a.csv", "b.parquet", "c.parquet/") for s in (False, True)]


def stop_or_resume(comm, folder, resume):
    blocks, _ = distinct_itemsets(1)
    for case, (name, sorted_) in enumerate(CHECKPOINTED):
        marks = Path(folder, f"marks{case}")
        stop = Exception("stop")
        try:
            with open_team(comm) as team:
                job = Job(Tuning(checkpoint=f"{folder}/saved{case}"), team)
                with Output(f"{folder}/{case}{name}", job, sort=sorted_) as output:
                    output.begin(NUMBERS, QUERY)
                    if resume:
                        output.adopt(json.loads(marks.read_text()))
                        output.write(blocks[20:][team.rank :: team.size])
                        continue
                    for some in (blocks[:10], blocks[10:20]):
                        output.write(some[team.rank :: team.size])
                        parts = team.allgather(output.mark())
                    output.write(blocks[20:25])  # Never marked by this run, so never adopted.
                    output.mark()
                    if team.rank == 0:
                        marks.write_text(json.dumps(parts))
                    raise stop
        except Exception as error:
            assert error.args == stop.args, error


def test_marked_parts_are_adopted_on_other_ranks(tmp_path):
    on_ranks(3, stop_or_resume, str(tmp_path), False)
    assert not list(tmp_path.glob("[0-9]*"))
    on_ranks(2, stop_or_resume, str(tmp_path), True)
    for case, (name, sorted_) in enumerate(CHECKPOINTED):
        found = read_itemsets(tmp_path / f"{case}{name}", NUMBERS)
        assert (found if sorted_ else by_length(found)) == distinct_itemsets(1)[1]
        assert not list((tmp_path / f"saved{case}").iterdir())


@pytest.mark.parametrize("fault", ["flipped", "cut", "gone", "format"])
def test_a_damaged_part_is_refused(fault, tmp_path):
    job = Job(Tuning(checkpoint=str(tmp_path / "saved")))
    with pytest.raises(KeyboardInterrupt), Output(tmp_path / "sets.txt", job) as output:
        output.begin(NUMBERS, QUERY)
        output.write(distinct_itemsets(2)[0])
        name, length = output.mark()
        raise KeyboardInterrupt
    part = tmp_path / "saved" / name
    data = part.read_bytes()
    part.write_bytes({"flipped": data.replace(b"1", b"2", 1), "cut": data[:-1]}.get(fault, data))
    if fault == "gone":
        part.unlink()
    path, message = ("sets.csv", "another output") if fault == "format" else ("sets.txt", "damaged")
    with pytest.raises(InputError, match=message), Output(tmp_path / path, job) as output:
        output.begin(NUMBERS, QUERY)
        output.adopt([(name, length)])


@pytest.mark.parametrize("name", ["sets.txt", "sets.parquet", "sets/"])
def test_a_full_disk_spares_the_earlier_result(name, tmp_path):
    blocks, path = distinct_itemsets(3)[0], f"{tmp_path}/{name}"
    write(path, blocks[:1])
    earlier, limits = parse(Path(path)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(LimitError, match=f"cannot write to .*{name}"):
            write(path, blocks)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert parse(Path(path)) == earlier and list(tmp_path.iterdir()) == [Path(path)]
    write(path, blocks)
    assert len(parse(Path(path))) > len(earlier) and list(tmp_path.iterdir()) == [Path(path)]


def fail_on_one_rank(comm, folder):
    endless = Families(np.array([2, 0, 0, 0, 60, *range(60)], np.uint32))
    with pytest.raises(OverflowError), open_team(comm) as team:
        write(f"{folder}/sets.txt", map(lambda r: 2.0**10_000, [0] * team.rank), job=Job(team=team))
    if comm.rank == 0:
        os.mkfifo(f"{folder}/pipe")
        threading.Thread(target=lambda: open(f"{folder}/pipe", "rb").read(100)).start()  # noqa: SIM115
    with pytest.raises(ParfimiError, match="pipe was closed"), open_team(comm) as team:
        write(f"{folder}/pipe", [endless] * team.rank, job=Job(team=team))


def test_a_failed_rank_or_a_closed_pipe_ends_all_ranks(tmp_path):
    (tmp_path / "sets.txt").write_text("earlier")
    on_ranks(3, fail_on_one_rank, str(tmp_path), timeout=60)
    assert sorted(os.listdir(tmp_path)) == ["pipe", "sets.txt"]
    assert (tmp_path / "sets.txt").read_text() == "earlier" and (tmp_path / "pipe").is_fifo()


def test_paths_that_must_not_be_replaced_are_refused_at_once(tmp_path):
    source = tmp_path / "in" / "part-00000.csv"
    source.parent.mkdir()
    source.write_text("a,b")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name, message in {
        "in/part-00000.csv": "overwrite the input",
        "soft.csv": "overwrite the input",
        "hard.csv": "overwrite the input",
        "in/": "overwrite the input",
        "in": "is a folder",
        "": "not an earlier result",
        "missing/sets.txt": "No such file",
        "hard.csv/": "Not a directory",
        "sets.xlsx": "not stored as .xlsx",
    }.items():
        for given in (source, source.parent):
            with pytest.raises(InputError, match=message):
                Output(f"{tmp_path}/{name}", Job(), [given]).__enter__()
    assert source.read_text() == "a,b"


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    path, link = tmp_path / "private.txt", tmp_path / "link.txt"
    path.touch(0o600)
    link.symlink_to(path)
    write(link, distinct_itemsets(4)[0])
    assert link.is_symlink() and parse(path) and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_whole_file_appears_only_when_complete(tmp_path):
    with whole_file(tmp_path / "page") as file:
        file.write(b"first")
        assert not (tmp_path / "page").exists()
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / "page") as file:
        file.write(b"second")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_kernels_stay_in_bounds_on_a_plain_cpu(tmp_path):
    env = {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1"}
    chosen = "definition or (read_back and csv) or longer or as_python"
    done = python("-m", "pytest", "-q", __file__, "-k", chosen, "--basetemp", tmp_path, env=env)
    assert done.returncode == 0, done.stdout
