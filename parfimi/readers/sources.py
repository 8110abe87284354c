"""Finds the input files and opens them, decompressed and decoded."""

import codecs
import importlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple
lazy import zipfile

lazy import pyarrow

from parfimi.model.errors import InputError, ParfimiError

FIRST_READ, LATER_READS = 1 << 15, 1 << 20
_COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d" % level: "bz2" for level in range(1, 10)},
    b"\xfd7zXZ\0": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"PK\x03\x04": "zip",
}
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".zip")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Source(NamedTuple):
    path: str
    version: tuple[int, ...] | None
    """Size, modification time and inode of a regular file; None for a pipe."""
    partition: tuple[tuple[str, str], ...] = ()
    """The `column=value` folders above a part of a Parquet data set."""
    sheet: str | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else self.path

    @property
    def suffix(self) -> str:
        """The extension that tells the format: .csv for orders.CSV.gz."""
        stem, suffix = os.path.splitext(self.path.lower())
        return os.path.splitext(stem)[1] if suffix in _COMPRESSED_SUFFIXES else suffix

    def check_unchanged(self) -> None:
        if self.version and (not os.path.exists(self.path) or _version(self.path) != self.version):
            raise self.changed()

    def changed(self) -> InputError:
        return InputError(f"{self.name}: the file changed while it was being read")


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turn the failure of a library, each of which has its own errors, into one of the input."""
    try:
        yield
    except ParfimiError, MemoryError:
        raise
    except UnicodeError as error:
        raise not_text(name, getattr(error, "encoding", "valid")) from None
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{name}: cannot be read: {cause}") from error


def not_text(place: str, encoding: str) -> InputError:
    return InputError(
        f"{place}: binary data, or text that is not {encoding.upper()}; "
        "for text, name its encoding, such as --encoding cp1252"
    )


def find_sources(path: str) -> list[Source]:
    """A file, a pipe, `book.xlsx#sheet`, or the visible files under a folder."""
    if path == "-":
        return [Source(path, None)]
    book, _, sheet = path.rpartition("#")
    with blamed_on(path):
        if book.lower().endswith(WORKBOOK_SUFFIXES) and not os.path.exists(path):
            return [Source(book, _version(book), sheet=sheet)]
        if not os.path.isdir(path):
            return [Source(path, _version(path))]
        sources = []
        for file in sorted(Path(path).rglob("*")):
            parts = file.relative_to(path).parts
            if file.is_file() and not any(part.startswith((".", "_")) for part in parts):
                pairs = (part.partition("=")[::2] for part in parts[:-1] if "=" in part)
                sources.append(Source(str(file), _version(str(file)), tuple(pairs)))
    if not sources:
        raise InputError(f"{path}: the folder holds no files")
    return sources


def _version(path: str) -> tuple[int, ...] | None:
    status = os.stat(path)
    regular = stat.S_ISREG(status.st_mode)
    return (status.st_size, status.st_mtime_ns, status.st_ino) if regular else None


class Content:
    """A source's bytes, decompressed, to be read once. `head` is the first of them."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.compression: str | None = None
        blocks = self._read()
        self.head = next(blocks, b"")
        self.blocks: Iterator[bytes] = chain([self.head], blocks)
        self.encoding = "utf-8"

    def decode(self, encoding: str | None) -> None:
        """Make `blocks` UTF-8. Nothing is guessed, since a wrong guess garbles labels."""
        marked = self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self.encoding = encoding or ("utf-16" if marked else "utf-8")
        if not self.encoding.startswith("utf-8"):
            self.blocks = self._transcode(self.blocks)

    def _transcode(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        with blamed_on(self.source.name):
            yield from map(str.encode, codecs.iterdecode(blocks, self.encoding))

    def _read(self) -> Iterator[bytes]:
        source = self.source
        with blamed_on(source.name), ExitStack() as stack:
            file: Any = sys.stdin.buffer if source.path == "-" else None
            file = file or stack.enter_context(open(source.path, "rb"))
            if source.suffix not in WORKBOOK_SUFFIXES:
                start = file.peek(8)
                found = (name for magic, name in _COMPRESSIONS.items() if start.startswith(magic))
                self.compression = next(found, None)
            if self.compression:
                file = stack.enter_context(_decompress(file, self.compression))
            yield file.read(FIRST_READ)
            yield from iter(lambda: file.read(LATER_READS), b"")


def _decompress(file: IO[bytes], compression: str) -> Any:
    if compression in ("zstd", "lz4"):
        return pyarrow.CompressedInputStream(file, compression)
    if compression != "zip":
        return importlib.import_module(compression).open(file)
    archive = zipfile.ZipFile(file if file.seekable() else BytesIO(file.read()))
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if len(names) != 1:
        raise ValueError(f"the archive holds {len(names)} files, not one; unpack it")
    return archive.open(names[0])
