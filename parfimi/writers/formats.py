"""The formats of a result file, and how a file's name chooses one."""

import importlib
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow as pa

from parfimi.model.errors import InputError

_KINDS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_NOT_WRITTEN = (".json", ".xlsx", ".xls", ".arrow", ".feather", ".zip")
"""Plain text under one of these names would mislead."""


class Format(NamedTuple):
    kind: str = "text"
    compression: str = ""

    @classmethod
    def of(cls, name: str) -> Format:
        path = PurePath(name.lower())
        compression = path.suffix if path.suffix in _COMPRESSIONS else ""
        suffix = PurePath(path.stem).suffix if compression else path.suffix
        kind = _KINDS.get(suffix, "text")
        if suffix in _NOT_WRITTEN or (kind == "parquet" and compression):
            raise InputError(
                f"{name}: results are not stored as {suffix}{compression}; "
                "use .txt, .jsonl, .csv or .parquet"
            )
        return cls(kind, compression)

    @property
    def suffix(self) -> str:
        return (".txt" if self.kind == "text" else f".{self.kind}") + self.compression

    def compress(self, data: Any) -> Any:
        """Pieces that are compressed one by one make a valid file when they are joined."""
        if self.compression in (".bz2", ".xz"):
            codec = importlib.import_module("bz2" if self.compression == ".bz2" else "lzma")
            return codec.compress(data)
        if self.compression:
            codec = pa.Codec("gzip" if self.compression == ".gz" else "zstd", 1)
            return codec.compress(data, asbytes=True)
        return data


class Encoder:
    """A file is a header, then pieces from any thread or rank in any order, then a footer."""

    header = b""
    batch_bytes = 0
    """If not 0, it takes arrays only, best about this many bytes of them at once."""

    def pieces(self, block: Any) -> Iterator[tuple[Any, int]]:
        """Bytes, and how many results they add. Each piece replaces the thread's last."""
        raise NotImplementedError

    def index(self, pieces: Any, offset: int, start: int = 0) -> list[np.ndarray]:
        """What the footer must know of the whole pieces from `start` on, in bytes at `offset`."""
        return []

    def footer(self, index: list[np.ndarray]) -> bytes:
        return b""
