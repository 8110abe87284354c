"""FIMI text, baskets, compressions, and what is refused."""

import bz2
import gzip
import io
import lzma
import os
import random
import sys
import threading
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from parfimi.job import read as read_step
from parfimi.job import read_files
from parfimi.job.context import Job
from parfimi.job.describe import describe_database
from parfimi.model.errors import InputError, LimitError
from parfimi.model.reading import Reading
from parfimi.readers import shares
from tests.reading import baskets, load, rows_of, saved
from tests.support import ROOT, python

sys.path.append(str(ROOT / "apps"))
import fuzz_parser


def test_parsers_agree_with_naive_ones(tmp_path):
    refused = 0
    for seed in range(400):
        found, expected = fuzz_parser.run_case(seed, tmp_path)
        assert found == expected, seed
        refused += found is None
    assert 10 < refused < 200


def test_parsers_are_right_without_wide_vectors(tmp_path):
    env = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    script = (
        "import sys, pathlib; sys.path.append('apps'); from fuzz_parser import run_case\n"
        "for seed in range(60):\n"
        "    found, expected = run_case(seed, pathlib.Path(sys.argv[1])); assert found == expected"
    )
    done = python("-c", script, tmp_path, env=env, cwd=ROOT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (" \n\r\n", []),
        ("3 1 3\n\n2", [[3, 1, 3], [2]]),
        ("\ufeff 1\t2 \r\n3\r4\n", [[1, 2], [3], [4]]),
        ("007 7\n7\n", [["007", "7"], ["7"]]),
        ("NA None\nnan 1\n", [["NA", "None"], ["nan", "1"]]),
        ("-5 9999999 10000000\n0\n", [[-5, 9999999, 10000000], [0]]),
        (f"{2**63 - 1} 5\n", [[2**63 - 1, 5]]),
        (f"{2**63} 5\n", [[str(2**63), "5"]]),
        ("caf\u00e9 x\ncafe\u0301\n", [["café", "x"], ["café"]]),
        ("#a @b\n#a\n", [["#a", "@b"], ["#a"]]),
        ("a b\tc\nb c\nd a\n", [["a", "b", "c"], ["b", "c"], ["d", "a"]]),
        ("# two baskets\n1 2\n% more\n3\n", [[1, 2], [3]]),
        (
            "@CONVERTED_FROM_TEXT\n@ITEM=1=green tea\n1 2\n@ITEM=2=jam\n3",
            [["green tea", "jam"], ["3"]],
        ),
        ("1,2,3\n4\n", [[1, 2, 3], [4]]),
        ("green tea;jam\njam\n", [["green tea", "jam"], ["jam"]]),
    ],
)
def test_tokens(tmp_path, text, expected):
    database = load(saved(tmp_path, "data.dat", text))
    assert rows_of(database) == expected
    assert database.vocabulary.labels.tolist() == sorted(database.vocabulary.labels.tolist())


def test_a_text_token_late_in_a_file_makes_all_labels_text(tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "SHARE_BYTES", 64)
    path = saved(tmp_path, "data.dat", "1 10 2\n" * 100 + "10 x\n")
    assert baskets(path, threads=2) == [{"1", "10", "2"}] * 100 + [{"10", "x"}]


@pytest.mark.parametrize("largest", [300_000, 9_000_000, 10**17])
def test_sparse_ids_get_a_small_vocabulary(tmp_path, monkeypatch, largest):
    monkeypatch.setattr(shares, "SHARE_BYTES", 50_000)
    rows = np.random.default_rng(1).integers(0, largest, (10_000, 5)).tolist()
    database = load(saved(tmp_path, "d.dat", "\n".join(" ".join(map(str, r)) for r in rows)), 2)
    assert rows_of(database) == rows
    assert database.vocabulary.labels.tolist() == sorted(set().union(*rows))


def test_blocks_are_narrow(tmp_path):
    (block,) = load(saved(tmp_path, "data.dat", "1 300\n2\n")).blocks
    assert (block.items.dtype, block.lengths.dtype) == (np.uint16, np.uint8)


def zipped(data):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("data.dat", data)
    return archive.getvalue()


COMPRESSORS = {
    "gz": lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_whole_and_cut_short(tmp_path, suffix):
    rng = random.Random(0)
    rows = [rng.sample(range(1000), 5) for _ in range(5000)]
    data = COMPRESSORS[suffix]("\n".join(" ".join(map(str, row)) for row in rows).encode())
    assert rows_of(load(saved(tmp_path, f"data.{suffix}", data))) == rows
    with pytest.raises(InputError, match="cannot be read"):
        load(saved(tmp_path, f"cut.{suffix}", data[:-40]))


def test_several_inputs_keep_their_order(tmp_path):
    saved(tmp_path, "_SUCCESS", "x")
    paths = [saved(tmp_path, "a.gz", gzip.compress(b"1 2")), saved(tmp_path, "b.dat", "3\n4")]
    assert baskets(paths) == baskets(tmp_path) == [{1, 2}, {3}, {4}]
    assert baskets(paths * 3, threads=2) == [{1, 2}, {3}, {4}] * 3


def test_pipes(tmp_path, monkeypatch):
    text = b"1 2\n3\n" * 20_000
    stdin = io.TextIOWrapper(io.BufferedReader(io.BytesIO(gzip.compress(text))))
    monkeypatch.setattr(sys, "stdin", stdin)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[text], daemon=True).start()
    assert baskets(["-", pipe]) == [{1, 2}, {3}] * 40_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (random.Random(0).randbytes(5000), "binary data"),
        (b"\0\xff\x13\x37" * 100, "binary data"),
        (b"1 2\n" * 400_000 + b"3 \0\n", "line 400001: binary data"),
        (gzip.compress(b"1 2\n" * 400_000 + b"caf\xe9\n"), "line 400001: .*--encoding"),
        (b"a,b\nc\n" + b'"d,e\nf\n', "line 3: a quote is never closed"),
        (b'a,b\nc\n"d"e,f\n', "line 3: text follows a closing quote"),
        (b'"tea,jam,rye"\n"tea,jam"\n', "every row is a single field.*quotes"),
        (b"order item\n1 tea\n1 jam\n", "'order', 'item'.*--transaction"),
        (b"a b\nb c\nd,e\n", "--layout fimi"),
    ],
    ids=range(9),
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, "data", content))


def test_missing_inputs(tmp_path):
    with pytest.raises(InputError, match=r"absent\.dat.*No such file"):
        load(tmp_path / "absent.dat")
    with pytest.raises(InputError, match="holds no files"):
        load(tmp_path)


@pytest.mark.parametrize("change", ["truncate", "append", "rewrite", "remove"])
def test_a_file_that_changes_is_refused(tmp_path, monkeypatch, change):
    path, read_share = saved(tmp_path, "data.dat", "1 2\n" * 5000), read_files.read_share
    os.utime(path, (0, 0))

    def read_and_change(plan, share, scratch):
        if share.start and path.exists():
            text = {"truncate": "1 2\n", "append": "1 2\n" * 6000}.get(change, "3 4\n" * 5000)
            path.unlink() if change == "remove" else path.write_text(text)
        return read_share(plan, share, scratch)

    monkeypatch.setattr(shares, "SHARE_BYTES", 10_000)
    monkeypatch.setattr(read_files, "read_share", read_and_change)
    with pytest.raises(InputError, match="changed while it was being read"):
        load(path)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(read_step, "MAX_TRANSACTIONS", 2)
    with pytest.raises(LimitError, match="3 transactions"):
        load([[1], [], [2]])
    monkeypatch.setattr(shares, "SHARE_BYTES", 10_000)
    monkeypatch.setattr(shares, "MAX_ROW_BYTES", 20_000)
    for content in (b"1 " * 50_000, gzip.compress(b"1 " * 50_000)):
        with pytest.raises(InputError, match="a row is longer"):
            load(saved(tmp_path, "data", content))


@pytest.mark.parametrize(
    "options",
    [
        {"layout": "wide"},
        {"separator": ",,"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"layout": "onehot", "item": "a"},
        {"layout": "fimi", "transaction": "a"},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match="--"):
        Reading(**options)


def test_plain_text_needs_no_arrow(tmp_path):
    path = saved(tmp_path, "data.csv.gz", gzip.compress(b"a,b\nc\n"))
    script = "import sys; from tests.reading import load; load(sys.argv[1]); print(*sys.modules)"
    modules = python("-c", script, path).stdout.split()
    assert "numba" in modules and "pyarrow" not in modules


def test_describe():
    text = describe_database(load([["tea", "a,b", "tea"], ["tea"], [], ["\x1b[2J"]]), Job())
    assert "transactions  4\nitems         3\noccurrences   4" in text
    assert "from 0 to 2" in text and "2   50.00%  tea" in text
    assert text.endswith('  tea, "a,b"\n  tea\n  (empty)\n  "\\u001b[2J"')
    assert describe_database(load([]), Job()).endswith("items         0")
