"""Every layout from every kind of file, as users save them."""

import csv
import gzip
import io
import json
import random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from parfimi.cluster.team import Team
from parfimi.model.errors import InputError
from parfimi.readers import shares, sources
from tests.reading import baskets, load, rows_of, saved
from tests.support import DATA, needs_data, on_ranks

ITEMS = ["café", "green tea", "jam, red", 'a "b"', "two\nlines", "NA", "007", "7"]
RANDOM = random.Random(0)
BASKETS = [RANDOM.sample(ITEMS, RANDOM.randint(1, 4)) for _ in range(40)]
SETS = list(map(set, BASKETS))
CATEGORIES = [[f"k{n}", RANDOM.choice(ITEMS), RANDOM.choice(["", "x", "y"])] for n in range(40)]
LONG = [
    [f"o{n // 2}", f"d{n % 2}", b[at]] for at in range(4) for n, b in enumerate(BASKETS) if b[at:]
]
TABLES = {
    "basket": (None, BASKETS, {}, SETS),
    "long": (["Order", "Day", "Sku"], LONG, {"transaction": ["order", "DAY"], "item": "sku"}, SETS),
    "onehot": (
        ["Id", *ITEMS],
        [[f"k{n}", *(str(int(item in b)) for item in ITEMS)] for n, b in enumerate(BASKETS)],
        {"layout": "onehot", "transaction": "id"},
        SETS,
    ),
    "table": (
        ["Id", "a", "b"],
        CATEGORIES,
        {"layout": "table", "transaction": "id"},
        [{f"a={a}", f"b={b}"} - {"b="} for _, a, b in CATEGORIES],
    ),
    "list": (
        ["Id", "Items"],
        [["k", json.dumps(b, ensure_ascii=False)] for b in BASKETS],
        {"item": "items"},
        SETS,
    ),
}


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def padded(rows):
    quoted = (['"{}"'.format(cell.replace('"', '""')) for cell in row] for row in rows)
    return "".join(f" {' , '.join(row)} \n" for row in quoted)


SAVINGS = {
    "plain": as_csv,
    "semicolons": lambda rows: as_csv(rows, delimiter=";"),
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "bars": lambda rows: as_csv(rows, delimiter="|"),
    "quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "unended": lambda rows: as_csv(rows, lineterminator="\n")[:-1],
    "padded": padded,
    "trailing separators": lambda rows: as_csv([*row, ""] for row in rows),
    "blank rows": lambda rows: as_csv([[], *rows[:5], ["  "], *rows[5:], [""] * 3, []]),
    "hint": lambda rows: "sep=;\r\n" + as_csv(rows, delimiter=";"),
    "byte-order mark": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "decomposed": lambda rows: as_csv(rows).replace("é", "e\u0301", 3),
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode("utf-8-sig")),
}


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(shares, "SHARE_BYTES", 300)
    monkeypatch.setattr(sources, "LATER_READS", 100)


@pytest.mark.parametrize("layout", TABLES)
def test_text_however_it_is_saved(tmp_path, layout):
    header, rows, options, expected = TABLES[layout]
    rows = [header, *rows] if header else rows
    for name, save in SAVINGS.items():
        assert baskets(saved(tmp_path, "data.csv", save(rows)), **options) == expected, name
    legacy = saved(tmp_path, "data.csv", as_csv(rows).encode("cp1252"))
    assert baskets(legacy, encoding="cp1252", threads=2, **options) == expected
    with pytest.raises(InputError, match="--encoding"):
        load(legacy, **options)


@pytest.mark.parametrize("layout", ["long", "onehot", "table", "list"])
def test_tables_in_other_files(tmp_path, layout):
    header, rows, options, expected = TABLES[layout]
    titled = saved(tmp_path, "titled.csv", as_csv([["Sales, by till"], [], header, *rows]))
    frame = pd.DataFrame(rows, columns=header)
    frame.to_csv(tmp_path / "indexed.csv")
    frame.to_excel(tmp_path / "data.xlsx", index=False, startrow=2, startcol=1)
    if layout == "list":
        frame["Items"] = BASKETS
    frame.to_parquet(tmp_path / "data.parquet", row_group_size=7)
    frame.to_feather(tmp_path / "data.feather")
    frame.to_json(tmp_path / "data.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "data.json", orient="records", indent=2)
    saved(tmp_path, "data.gz", gzip.compress((tmp_path / "data.parquet").read_bytes()))
    for path in tmp_path.iterdir():
        assert baskets(path, threads=2, **options) == expected, path.name
    if layout != "list":
        with pytest.raises(InputError, match=f"looks like a table.*'{header[0]}'"):
            load(titled)


def test_parquet_folders_supply_their_partition_columns(tmp_path):
    header, rows, options, expected = TABLES["long"]
    table = pa.Table.from_pandas(pd.DataFrame(rows, columns=header))
    pq.write_to_dataset(table, tmp_path, partition_cols=["Day"])
    assert baskets(tmp_path, **options) == expected[::2] + expected[1::2]


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"o": [1, 1, 2], "i": [5, 6, 5]}).to_excel(book, sheet_name="May")
        pd.DataFrame({"note": ["hello"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"o": [1], "i": [7], "sku": [8]}).to_excel(book, sheet_name="June")
    assert baskets(tmp_path / "book.xlsx", transaction="o", item="sku") == [{8}]
    assert baskets(f"{tmp_path}/book.xlsx#May", transaction="o", item="i") == [{5, 6}, {5}]
    with pytest.raises(InputError, match="'May', 'Notes', 'June'"):
        load(tmp_path / "book.xlsx", transaction="o", item="i")


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("a.csv", "a,b,c\nb,,\nc,a,\n", {}, [{"a", "b", "c"}, {"b"}, {"a", "c"}]),
        ("a.csv", "a,b\nc,d\n", {"layout": "basket"}, [{"a", "b"}, {"c", "d"}]),
        ("a.csv", "Item 1,Item 2\na,b\nc\n", {}, [{"a", "b"}, {"c"}]),
        ("a.csv", ",0,1\n0,a,b\n1,c,\n", {"layout": "basket"}, [{"a", "b"}, {"c"}]),
        ("a.csv", "item1,item2\nitem3\n", {}, [{"item1", "item2"}, {"item3"}]),
        (
            "a.csv",
            "id,x\n1,a,b\n2\n",
            {"layout": "basket", "transaction": "id"},
            [{"a", "b"}, set()],
        ),
        ("a.csv", "a,b\nTrue,False\n0,0\n1.0,\n", {}, [{"a"}, set(), {"a"}]),
        ("a.csv", "a,b\nyes,No\n?,t\n", {"layout": "onehot"}, [{"a"}, {"b"}]),
        ("a.csv", 'id,x\n1,"a, b"\n2,c\n', {"item": "x"}, [{"a", "b"}, {"c"}]),
        ("a.csv", "id,x\n1,\"['a', 'b']\"\n2,[]\n", {"item": "x"}, [{"a", "b"}, set()]),
        (
            "a.csv",
            "o,i\n1,7\n2,\n01,8\n1,8\n",
            {"transaction": "o", "item": "i"},
            [{7, 8}, set(), {8}],
        ),
        ("a.csv", "o,i\n-,\n1,a\nTotal,\n", {"transaction": "o", "item": "i"}, [{"a"}]),
        ("a.csv", "o,i\n\x001,a\0\n1,a\n", {"transaction": "o", "item": "i"}, [{"a"}]),
        ("a.csv", "a;b\n1,5;x\n2,5;y\n", {"layout": "table"}, [{"a=1,5", "b=x"}, {"a=2,5", "b=y"}]),
        ("a.csv", "1 2\n3\n", {"layout": "basket"}, [{1, 2}, {3}]),
        ("a.csv", "o,i\n1,a\n\ufeffo,i\n1,i\n", {"transaction": "o", "item": "i"}, [{"a", "i"}]),
        ("a.csv", "o,i\n", {"transaction": "o", "item": "i"}, []),
        ("a.csv", "", {"transaction": "o", "item": "i"}, []),
        ("a.txt", "o i\n1 a\n1  b\n", {"transaction": "o", "item": "i"}, [{"a", "b"}]),
        ("a.jsonl", '["a", 1]\n\n[]\n[null, "1"]', {}, [{"a", 1}, set(), {"1"}]),
        ("a.jsonl", '{"id": 1, "x": [3, 4]}\n{"id": 2}', {}, [{3, 4}, set()]),
        ("a.json", '[["a"],\n ["b", "c"]]', {}, [{"a"}, {"b", "c"}]),
    ],
)
def test_small_files(tmp_path, name, text, options, expected):
    assert baskets(saved(tmp_path, name, text), **options) == expected


LONG_OPTIONS = {"transaction": "o", "item": "i"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("o,i\n1,a\n1,b\n", {}, "its columns are 'o', 'i'.*--transaction COLUMN --item"),
        ("1,a\n1,b\n2,a\n", {}, "looks like a table"),
        ("colour,size\nred,\nblue,big\n", {}, "--layout table"),
        ("q1,q2,q3\nyes,yes,no\nno,no,\n", {}, "--layout table"),
        ("TID,Items\nT1,a,b\nT2,b,c,d\n", {}, "'TID', 'Items'"),
        ("id,a,b\n7,0,1\n8,1,1\n", {}, "--layout onehot --transaction 'id'"),
        ("1,0\n0,1\n", {}, "needs a header"),
        ("a|x,b|y\nc|z,a|x,d|x\n", {}, "either .* give --separator"),
        ("['a', 'b']\n['a']\n", {}, "line 1: not a line of JSON"),
        ("o,i\n1,a\n\0\0\0\n", LONG_OPTIONS, "line 3: binary data"),
        ("id,a\n7,1\nTotal,1\n", {"layout": "onehot", "transaction": "id"}, "line 3.*totals"),
        ("# Exported today\na,b\nb\n", {}, "line 1 looks like a comment"),
        ("a b\nc d\n", {}, "single field"),
        ('"a,b"\n"c,d"\n', {"layout": "basket"}, "single field.*quotes"),
        ("Till report\n\n" + "a,b\nb\n" * 9, {}, "line 1.*title"),
        ("id,a\n1,0\n2,1\n", {"layout": "onehot"}, "line 3: column 'id' holds '2'"),
        ("o,x\n1,a\n", LONG_OPTIONS, "no column is named 'i'; its columns are 'o', 'x'"),
        ("o,I,I\n1,a,b\n", LONG_OPTIONS, "2 columns are named 'i'"),
        ("o,i\n1,a\n", {"layout": "long"}, "needs --transaction"),
        ("o,i\n1,a\n", {"item": "i"}, "add --transaction"),
        ("o,i\n" + "1,a\n" * 200 + "\n2,b,c\n", LONG_OPTIONS, "line 203: 3 fields.*quotes"),
        ("o,i\n1,a\nThe end\n", LONG_OPTIONS, "line 3: 1 fields"),
        ("o,i\n1,a\n ,b\n", LONG_OPTIONS, "line 3: item 'b' belongs to no transaction"),
        ('["a"]\n["b"\n', {}, "line 2: not a line of JSON"),
        ('["a"]\n"b"\n', {}, "line 2: expected a JSON array"),
    ],
    ids=range(25),
)
def test_refusals(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, "data.csv", text), **options)


def test_a_damaged_parquet_file(tmp_path):
    pq.write_table(pa.table({"items": BASKETS}), path := tmp_path / "data.parquet")
    assert baskets(path) == SETS
    with pytest.raises(InputError, match="cannot be read"):
        load(saved(tmp_path, "cut.parquet", path.read_bytes()[:-9]))


def gathered(team, source, **options):
    with team.together():
        database = load(source, 2, team, **options)
        rows = [row for own in team.allgather(rows_of(database)) for row in own]
        labels = team.allgather(database.vocabulary.labels.tolist())
    assert len(rows) == database.transactions and all(own == labels[0] for own in labels)
    return sorted(sorted(set(row)) for row in rows)


def read_on_ranks(comm, folder):
    from pathlib import Path

    from parfimi.cluster.mpi import MpiTeam

    team, folder, expected = MpiTeam(comm), Path(folder), sorted(map(sorted, SETS))
    shares.SHARE_BYTES = sources.FIRST_READ = sources.LATER_READS = 100
    for layout, (_, _, options, sets) in TABLES.items():
        for path in sorted(folder.glob(f"{layout}.*")):
            assert gathered(team, path, **options) == sorted(map(sorted, sets)), path
    for names in (["n.dat"], ["n.gz"] * 2, ["n.gz", "n.dat"] * 4, ["tiny.dat"], ["empty.dat"]):
        paths = [folder / name for name in names]
        assert gathered(team, paths) == gathered(Team(), paths)
    assert gathered(team, BASKETS[comm.rank :: comm.size]) == expected
    assert gathered(team, BASKETS if comm.rank == 1 else []) == expected
    header, rows, options, _ = TABLES["long"]
    own = pd.DataFrame(rows, columns=header)[comm.rank :: comm.size]
    assert gathered(team, own, **options) == expected
    for name, message in {"absent": "No such", "junk.dat": "line 501", "cut.gz": "ended"}.items():
        with pytest.raises(InputError, match=message):
            gathered(team, folder / name)


@pytest.mark.parametrize("ranks", [3, 9])
def test_ranks_share_any_input(tmp_path, ranks):
    for layout, (header, rows, _, _) in TABLES.items():
        text = as_csv([header, *rows] if header else rows).encode()
        saved(tmp_path, f"{layout}.csv", text)
        saved(tmp_path, f"{layout}.csv.gz", gzip.compress(text))
        if header:
            pd.DataFrame(rows, columns=header).to_parquet(
                tmp_path / f"{layout}.pq", row_group_size=9
            )
    numbers = "".join(f"{n} {n % 7} {n**4}\n" for n in range(500)).encode()
    files = {"n.dat": numbers, "n.gz": gzip.compress(numbers), "junk.dat": numbers + b"\0"}
    files |= {
        "tiny.dat": "@ITEM=1=tea\n1 2",
        "empty.dat": "",
        "cut.gz": gzip.compress(numbers * 9)[:-9],
    }
    for name, content in files.items():
        saved(tmp_path, name, content)
    on_ranks(ranks, read_on_ranks, str(tmp_path), timeout=200)


REFERENCE = [
    ("groceries.csv", {}, 9835, 169, 10, 13492),
    ("Market_Basket_Optimisation.csv", {"layout": "basket"}, 7501, 119, 10, 4845),
    (
        "Groceries_dataset.csv",
        {"transaction": ["Member_number", "Date"], "item": "itemDescription"},
        *(14963, 166, 5, 2387),
    ),
    ("BreadBasket_DMS.csv", {"transaction": "Transaction", "item": "Item"}, 9531, 95, 5, 1073),
    (
        "online_retail.csv.gz",
        {"transaction": "InvoiceNo", "item": "StockCode"},
        25900,
        4070,
        200,
        2070,
    ),
    ("Market_Basket_onehot_500.csv", {"layout": "onehot", "transaction": "id"}, 500, 114, 3, 976),
]


def check_reference_files(comm):
    import parfimi
    from parfimi.cluster.mpi import MpiTeam

    for name, options, transactions, items, min_count, itemsets in REFERENCE:
        rows = gathered(MpiTeam(comm), DATA / name, **options)
        assert (len(rows), len(set().union(*rows))) == (transactions, items), name
        counts = parfimi.count(DATA / name, min_count=min_count, comm=comm, **options)
        assert sum(counts.values()) == itemsets, name


@needs_data
@pytest.mark.parametrize("ranks", [1, 3])
def test_reference_files(ranks):
    on_ranks(ranks, check_reference_files)
