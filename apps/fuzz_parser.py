"""Fuzz the text parsers against naive ones, with Numba's bounds checks on.

    python apps/fuzz_parser.py --seconds 600

Each case is FIMI text or delimited baskets, often damaged, cut into shares of a random size and
read from a plain or a compressed file. The parsers must find the same rows, or both refuse.
"""

import argparse
import csv
import gzip
import io
import os
import random
import re
import sys
import tempfile
import time
import unicodedata
from pathlib import Path
from unittest import mock

lazy import parfimi

Transactions = list[list[str]] | None
"""None stands for a refusal."""

_ODD_TOKENS = ["00", "007", "-1", "-0", "1.5", "é", "e\u0301", "跨存", "a" * 8, "a" * 33, "\xa0"]
_ODD_FIELDS = ["", " ", "a b", " a\t", '5" nail', "a,b", "a;b", "a\nb", "a\r\nb", '"', "x" * 70]
_DAMAGE = b'\x01\x0b\xb0\xc3\xff"0/:, \r\n'
_FIELD = r'[ \t]*+(?:"((?:[^"]|"")*+)"[ \t]*+|(?!")([^\r\n,]*+))(,|\r|\n|\Z)'
_FIRST_LINE = b"10%b11\n"
"""Spares a case the refusals that judge a file by its start, and not its syntax."""


def naive(data: bytes, separator: str | None) -> Transactions:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    if any(character < "\t" for character in text):
        return None
    if separator is None:
        rows = [re.findall(r"[^ \t]+", line) for line in re.split(r"[\r\n]", text)]
    else:
        rows = naive_fields(text, separator)
    if rows is None:
        return None
    rows = [row for row in rows if any(field.strip(" \t") for field in row)]
    return [[unicodedata.normalize("NFC", f.strip()) for f in row if f.strip()] for row in rows]


def naive_fields(text: str, separator: str) -> Transactions:
    field, at, rows = re.compile(_FIELD.replace(",", separator)), 0, [[]]
    while at < len(text):
        if not (match := field.match(text, at)):
            return None
        rows[-1].append(match[2] if match[1] is None else match[1].replace('""', '"'))
        if match[3] != separator:
            rows.append([])
        at = match.end()
    return rows


def make_case(rng: random.Random) -> tuple[bytes, str | None]:
    separator = rng.choice([None, None, ",", ";"])
    digits, odd = rng.choice([1, 2, 4, 7, 7, 8, 9, 20]), rng.choice([0, 0, 0.002, 0.3])
    oddities = _ODD_TOKENS + (_ODD_FIELDS if separator else [])

    def token() -> str:
        if rng.random() < odd:
            return rng.choice(oddities)
        return str(rng.randrange(10 ** rng.randint(1, digits)))

    longest, text = rng.choice([1, 4, 30, 1500]), io.StringIO()
    for _ in range(rng.randint(0, 4000 // longest) // rng.choice([1, 10, 100])):
        row = [token() for _ in range(rng.randint(0, longest))]
        if separator:
            quoting = csv.QUOTE_ALL if rng.random() < odd else csv.QUOTE_MINIMAL
            csv.writer(text, delimiter=separator, quoting=quoting).writerow(row)
        else:
            text.write(rng.choice([" ", " ", "\t", "  "]).join(row))
            text.write(rng.choice(["\n", "\n", " \n", "\r\n", "\r", "\n "]))
    data = bytearray(text.getvalue().encode())
    for _ in range(rng.choice([0, 0, 0, 1, 3])):
        at = rng.randint(0, len(data))
        data[at : at + rng.randint(0, 1)] = [rng.choice(_DAMAGE)]
    end = rng.choice([len(data), rng.randint(0, len(data))])
    return _FIRST_LINE % (separator or " ").encode() + data[:end], separator


def parse(path: Path, separator: str | None, threads: int) -> Transactions:
    try:
        layout = "basket" if separator else "fimi"
        database = parfimi.read(path, layout=layout, separator=separator, threads=threads)
    except ValueError:
        return None
    rows = []
    for block in database.blocks:
        labels = iter(map(str, database.vocabulary.labels[block.items]))
        rows += [[next(labels) for _ in range(length)] for length in block.lengths]
    return rows


def run_case(seed: int, folder: Path) -> tuple[Transactions, Transactions]:
    """What parfimi and the naive parser make of one case."""
    rng = random.Random(seed)
    data, separator = make_case(rng)
    path = folder / "case"
    path.write_bytes(gzip.compress(data, 1) if rng.random() < 0.3 else data)
    size = 1 + len(data) // rng.choice([1, 1, 2, 7, 40])
    with (
        mock.patch("parfimi.readers.shares.SHARE_BYTES", size),
        mock.patch("parfimi.readers.sources.FIRST_READ", size + 8),
        mock.patch("parfimi.readers.sources.LATER_READS", size),
    ):
        return parse(path, separator, rng.choice([1, 1, 3])), naive(data, separator)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    options = parser.parse_args()
    os.environ["NUMBA_BOUNDSCHECK"] = "1"  # Numba reads it when first imported, which is later.
    seed, refused, deadline = options.seed, 0, time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            try:
                found, expected = run_case(seed, Path(folder))
            except BaseException:
                print(f"crashed on --seed {seed}")
                raise
            if found != expected:
                print(f"the parsers disagree on --seed {seed}")
                return 1
            seed, refused = seed + 1, refused + (found is None)
    print(f"the parsers agree on {seed - options.seed:,} cases, of which both refuse {refused:,}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
