"""Makes a case's input: `python -m apps.benchmark.inputs DATA_FOLDER WORK_FOLDER NAME FORM`."""

import gzip
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

lazy import numpy as np
lazy import pandas
lazy from mlxtend.preprocessing import TransactionEncoder

lazy import parfimi


class Form(NamedTuple):
    suffix: str
    reading: dict[str, str]
    """The options that parfimi needs for it."""


_LONG = {"transaction": "order", "item": "product"}
FORMS = {
    "dat": Form(".dat", {}),
    "words": Form(".words.txt", {}),
    "gzip": Form(".dat.gz", {}),
    "basket": Form(".basket.csv", {"layout": "basket"}),
    "long": Form(".long.csv", _LONG),
    "parquet": Form(".long.parquet", _LONG),
    "onehot": Form(".onehot.csv", {"layout": "onehot"}),
}


def read_rows(path: Path | str) -> Iterator[list[int]]:
    with open(path) as file:
        yield from (list(map(int, line.split())) for line in file if not line.isspace())


def onehot_frame(rows: list[list[int]]) -> Any:
    encoder = TransactionEncoder().fit(rows)
    return pandas.DataFrame(encoder.transform(rows), columns=list(map(str, encoder.columns_)))


def _write_lines(path: Path, rows: Any, separator: str = " ", prefix: str = "") -> None:
    with path.open("w") as file:
        file.writelines(separator.join(f"{prefix}{item}" for item in row) + "\n" for row in rows)


def _make_plain(name: str, data: Path, path: Path) -> None:
    rng = np.random.default_rng(0)
    if name == "skewed":
        draws = (rng.zipf(1.25, 300_000 * 12) % 10**6).reshape(-1, 12).tolist()
        _write_lines(path, (sorted(set(row)) for row in draws))
    elif name == "duplicated":
        distinct = [np.flatnonzero(row).tolist() for row in rng.random((500, 60)) < 0.3]
        _write_lines(path, (distinct[row] for row in rng.zipf(1.1, 1_000_000) % len(distinct)))
    elif "PL" in name:
        parfimi.generate(name, path)
    else:
        with gzip.open(data / f"{name}.dat.gz") as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)


def _convert(plain: Path, form: str, path: Path) -> None:
    if form == "gzip":
        path.write_bytes(gzip.compress(plain.read_bytes(), 6))
    elif form in ("words", "basket"):
        _write_lines(path, read_rows(plain), " " if form == "words" else ",", "sku-")
    elif form == "onehot":
        onehot_frame(list(read_rows(plain))).astype("int8").to_csv(path, index=False)
    else:
        items = pandas.Series(list(read_rows(plain))).explode()
        table = pandas.DataFrame({"order": items.index, "product": "sku-" + items.astype(str)})
        (table.to_csv if form == "long" else table.to_parquet)(path, index=False)


def _describe(plain: Path, path: Path) -> None:
    """What it takes to put the question to a peer, and to read its answer."""
    everywhere, transactions = set(next(read_rows(plain))), 0
    with plain.open() as file:
        for line in file:
            if not line.isspace():
                transactions += 1
                everywhere = everywhere and everywhere & set(map(int, line.split()))
    path.write_text(json.dumps({"transactions": transactions, "universal": len(everywhere)}))


def main(data: Path, work: Path, name: str, form: str) -> None:
    plain = work / f"{name}.dat"
    for path, make in (
        (plain, lambda path: _make_plain(name, data, path)),
        (work / f"{name}.json", lambda path: _describe(plain, path)),
        (work / f"{name}{FORMS[form].suffix}", lambda path: _convert(plain, form, path)),
    ):
        if not path.exists():
            unfinished = path.with_name(f"unfinished-{path.name}")
            make(unfinished)
            unfinished.rename(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
