"""Parquet, encoded a row group at a time by any thread of any rank.

Arrow's writer owns a whole file and encodes lists value by value. Here item ids already are the
dictionary's indices, so a page is a few array operations, and row groups from many ranks join into
one file. Each group follows a small table of its sizes, which readers skip and the footer is made
from. Numbers and names are those of parquet.thrift.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from parfimi.model.database import narrowest
from parfimi.model.ragged import Ragged
from parfimi.writers.columns import Table, list_columns, measure_names, slices
from parfimi.writers.formats import Encoder
from parfimi.writers.stored import FACTS_KEY, facts, uniform_labels
from parfimi.writers.thrift import Long, struct, varint

MAGIC = b"PAR1"
_INT64, _DOUBLE, _BYTE_ARRAY = 2, 5, 6
_OPTIONAL, _REPEATED = 1, 2
_UTF8, _LIST = 0, 3
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_SNAPPY = 1
_TYPES = {"i": _INT64, "f": _DOUBLE, "O": _BYTE_ARRAY}
_GROUP_BYTES = 1 << 23


class _Page(NamedTuple):
    header: bytes
    body: bytes
    raw_size: int


class _Sizes(NamedTuple):
    """Of one column in one row group."""

    values: int
    dictionary: int
    stored: int
    raw: int


class ParquetEncoder(Encoder):
    header = MAGIC
    batch_bytes = 1 << 21

    def __init__(self, like: Table, parts: int = 1) -> None:
        labels, numbers_as_text = uniform_labels(like.catalog.vocabulary.labels)
        self._facts = partial(facts, like, numbers_as_text, parts)
        self._measures = measure_names(like)
        self._label_type = _TYPES[labels.dtype.kind]
        self._columns = [
            *(([name, "list", "element"], self._label_type) for name in list_columns(like)),
            (["count"], _INT64),
            *(([name], _DOUBLE) for name in self._measures),
        ]
        if self._label_type == _BYTE_ARRAY:
            texts = (label.encode(errors="backslashreplace") for label in labels)
            labels = np.array([_with_length(text) for text in texts], object)
        self._labels = labels

    def pieces(self, block: Table) -> Iterator[tuple[Any, int]]:
        groups = block.nbytes // _GROUP_BYTES + 1
        for rows in slices(block, len(block) // groups + 1):
            yield self._row_group(rows), len(rows)

    def _row_group(self, rows: Table) -> bytes:
        numbers = [rows.counts.astype(np.int64), *map(rows.measure, self._measures)]
        chunks = [(len(s.items), self._list_pages(s)) for s in list_columns(rows).values()]
        chunks += [(len(rows), [_number_page(column)]) for column in numbers]
        sizes = np.array([_sizes(values, pages) for values, pages in chunks], np.int64)
        pages = (part for _, pages in chunks for page in pages for part in page[:2])
        return b"".join([sizes.tobytes(), *pages])

    def _list_pages(self, sets: Ragged) -> list[_Page]:
        labels, ids = self._labels, sets.items
        if 16 * len(labels) > len(ids):  # The whole vocabulary would outweigh these rows.
            used = np.zeros(len(labels), bool)
            used[ids] = True
            labels, ids = labels[used], (np.cumsum(used, dtype=np.uint32) - 1)[ids]
        values = b"".join(labels) if self._label_type == _BYTE_ARRAY else labels.tobytes()
        groups = -(-len(ids) // 8)
        indices = np.zeros(8 * groups, narrowest(len(labels) - 1))
        indices[: len(ids)] = ids
        continues = np.ones(len(ids), bool)
        continues[sets.offsets[:-1]] = False
        bit_packed = varint(groups << 1 | 1)
        parts = [
            _with_length(bit_packed + np.packbits(continues, bitorder="little").tobytes()),
            _all_defined(len(ids), level=3),
            bytes([8 * indices.itemsize]) + bit_packed,
            indices,
        ]
        dictionary = _page(_DICTIONARY_PAGE, [values], {7: {1: len(labels), 2: _PLAIN}})
        return [dictionary, _data_page(len(ids), _RLE_DICTIONARY, parts)]

    def index(self, pieces: Any, offset: int, start: int = 0) -> list[np.ndarray]:
        """For each row group, where its pages start and then its table of sizes."""
        index, position, words = [], start, len(self._columns) * len(_Sizes._fields)
        while position < len(pieces):
            sizes = np.frombuffer(pieces[position : position + 8 * words], np.int64)
            position += sizes.nbytes
            index.append(np.concatenate([[offset + position], sizes]))
            position += int(_Sizes(*sizes.reshape(len(self._columns), -1).T).stored.sum())  # type: ignore[attr-defined]
        return index

    def footer(self, index: list[np.ndarray]) -> bytes:
        groups = [self._describe_group(entry) for entry in index]
        rows = Long(sum(group[3] for group in groups))
        key_values = [{1: FACTS_KEY, 2: self._facts(rows)}]
        body = struct({1: 1, 2: self._schema(), 3: rows, 4: groups, 5: key_values, 6: "parfimi"})
        return body + len(body).to_bytes(4, "little") + MAGIC

    def _schema(self) -> list[dict[int, Any]]:
        schema: list[dict[int, Any]] = [{4: "schema", 5: len(self._columns)}]
        for path, kind in self._columns:
            if len(path) > 1:
                schema.append({3: _OPTIONAL, 4: path[0], 5: 1, 6: _LIST})
                schema.append({3: _REPEATED, 4: path[1], 5: 1})
            text = {6: _UTF8} if kind == _BYTE_ARRAY else {}
            schema.append({1: kind, 3: _OPTIONAL, 4: path[-1], **text})
        return schema

    def _describe_group(self, entry: np.ndarray) -> dict[int, Any]:
        start, chunks = int(entry[0]), []
        table = [_Sizes(*row) for row in entry[1:].reshape(len(self._columns), -1).tolist()]
        for (path, kind), sizes in zip(self._columns, table, strict=True):
            encodings = [_PLAIN, _RLE] + [_RLE_DICTIONARY] * bool(sizes.dictionary)
            chunk = {1: kind, 2: encodings, 3: path, 4: _SNAPPY, 5: Long(sizes.values)}
            chunk |= {6: Long(sizes.raw), 7: Long(sizes.stored), 9: Long(start + sizes.dictionary)}
            if sizes.dictionary:
                chunk[11] = Long(start)
            chunks.append({2: Long(0), 3: chunk})
            start += sizes.stored
        return {1: chunks, 2: Long(sum(sizes.raw for sizes in table)), 3: Long(table[-1].values)}


def _number_page(column: np.ndarray) -> _Page:
    return _data_page(len(column), _PLAIN, [_all_defined(len(column), level=1), column])


def _all_defined(values: int, level: int) -> bytes:
    return _with_length(varint(values << 1) + bytes([level]))


def _with_length(data: bytes) -> bytes:
    return len(data).to_bytes(4, "little") + data


def _data_page(values: int, encoding: int, parts: list[Any]) -> _Page:
    return _page(_DATA_PAGE, parts, {5: {1: values, 2: encoding, 3: _RLE, 4: _RLE}})


def _page(kind: int, parts: list[Any], details: dict[int, Any]) -> _Page:
    raw = b"".join(parts)
    body = pa.compress(raw, "snappy", asbytes=True)
    return _Page(struct({1: kind, 2: len(raw), 3: len(body), **details}), body, len(raw))


def _sizes(values: int, pages: list[_Page]) -> _Sizes:
    stored = [len(page.header) + len(page.body) for page in pages]
    raw = sum(len(page.header) + page.raw_size for page in pages)
    return _Sizes(values, sum(stored[:-1]), sum(stored), raw)
