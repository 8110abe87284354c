"""A column is an Arrow array, or a NumPy array of Python objects of any mix of types."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parfimi.model.errors import InputError
from parfimi.readers.interner import SLACK, Interner, Strings
from parfimi.readers.iterables import encode_objects, number_objects
from parfimi.readers.labels import clean, object_array, whole
from parfimi.readers.layouts import spelling
from parfimi.readers.pieces import DIRECT_LIMIT, Labels

Column = Any
NEITHER = 2
"""The truth of a cell that is neither true nor false."""
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "x"], 1),
    **dict.fromkeys(["false", "f", "no", "n", "?", "nan", "na", "n/a", "null", "none"], 0),
}


def from_numpy(array: np.ndarray) -> pa.Array:
    """For integers. `pa.array` and `to_numpy` import pandas, which outlasts many a job."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(array))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def to_numpy(array: pa.Array) -> np.ndarray:
    """For integers and Booleans; a null becomes 0."""
    values = np.from_dlpack(array.drop_null().cast("uint8" if array.type == "bool" else array.type))
    if not array.null_count:
        return values
    filled = np.zeros(len(array), values.dtype)
    filled[to_numpy(array.is_valid()).view(bool)] = values
    return filled


def from_strings(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def to_strings(column: pa.Array) -> Strings:
    """A copy, in which a null is an empty string."""
    column = column.cast(pa.large_binary())
    _, bounds, content = column.buffers()
    offsets = np.frombuffer(bounds, np.int64, len(column) + 1, 8 * column.offset)
    data = np.empty(offsets[-1] - offsets[0] + SLACK, np.uint8)
    data[:-SLACK] = np.frombuffer(content or b"", np.uint8)[offsets[0] : offsets[-1]]
    offsets = offsets - offsets[0]
    ends = offsets[:-1] + to_numpy(pc.binary_length(column)) if column.null_count else offsets[1:]
    return Strings(data, offsets[:-1], ends)


def is_text(column: Column) -> bool:
    return not is_objects(column) and column.type in ("string", "large_string", "string_view")


def is_objects(column: Column) -> bool:
    return isinstance(column, np.ndarray)


def plain(column: Column) -> Column:
    """Without the encodings that many of Arrow's functions do not take."""
    if is_objects(column):
        return column
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.ExtensionArray):
        return object_array(column.to_pylist())
    if pa.types.is_dictionary(column.type):
        return plain(column.dictionary).take(column.indices)
    return column.cast(pa.large_string()) if column.type == "string_view" else column


def encode(column: Column, interner: Interner) -> tuple[np.ndarray, Labels]:
    """Each cell as an index into labels, for a column that may have millions of them."""
    if is_objects(column):
        return encode_objects(column.tolist(), interner)
    if is_text(column):
        return interner.intern(to_strings(column)), interner
    if pa.types.is_integer(column.type) and not column.null_count:
        values = to_numpy(column)
        if values.min(initial=0) >= 0 and values.max(initial=0) < DIRECT_LIMIT:
            return values, None
        if values.max(initial=0) < 2**63:
            coded = column.dictionary_encode()
            return to_numpy(coded.indices), to_numpy(coded.dictionary).astype(np.int64)
    return distinct(column)


def distinct(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Each cell as an index into the distinct values, which are Python objects."""
    if is_objects(column):
        return number_objects(column.tolist())
    if pa.types.is_nested(column.type):
        raise InputError(f"an item is a label such as a string or a number, not {column.type}")
    coded = column.dictionary_encode(null_encoding="encode")
    return to_numpy(coded.indices), object_array(coded.dictionary.to_pylist())


def truths(column: Column) -> np.ndarray:
    """0, 1 or `NEITHER` for each cell of a one-hot table."""
    if not is_objects(column) and column.type == "bool":
        return to_numpy(column)
    if is_text(column) and (to_numpy(pc.binary_length(column)) == 1).all():
        return _CHARACTER_TRUTHS.take(to_strings(column).data[: len(column)])
    return _judge(*distinct(column))


def _judge(cells: np.ndarray, values: Iterable[Any]) -> np.ndarray:
    return np.array([_truth(spelling(value)) for value in values], np.uint8)[cells]


def _truth(text: str) -> int:
    with suppress(ValueError):
        return _TRUTHS[text] if text in _TRUTHS else (0, 1).index(float(text.removesuffix(",0")))
    return NEITHER


_CHARACTER_TRUTHS = _judge(np.arange(128), map(chr, range(128)))


def key_runs(columns: Sequence[Column]) -> tuple[np.ndarray, Strings, np.ndarray]:
    """Runs of rows with one key: the first row of each, its key, and whether a part is missing."""
    columns = [_comparable(column) for column in columns]
    same = np.ones(len(columns[0]), np.uint8)
    same[0] = False
    for column in columns:
        same[1:] &= to_numpy(pc.equal(column[1:], column[:-1]))
    firsts = np.flatnonzero(same == 0)
    parts = [_key_text(column.take(from_numpy(firsts))) for column in columns]
    missing = np.any([to_numpy(pc.binary_length(part)) == 0 for part in parts], axis=0)
    if len(parts) > 1:
        between = from_strings(np.zeros(1, np.uint8), np.arange(2)).cast(pa.large_binary())[0]
        parts = [pc.binary_join_element_wise(*parts, between)]
    return firsts, to_strings(parts[0]), missing


def _comparable(column: Column) -> pa.Array:
    if not is_objects(column) and pa.types.is_nested(column.type):
        raise InputError(f"a transaction's id is a string, a number or a date, not {column.type}")
    if not is_objects(column) and not pa.types.is_floating(column.type):
        return column.cast(pa.large_string()) if column.type == "null" else column
    cells, values = distinct(column)
    texts = ["" if key is None else str(whole(key)) for key in map(clean, values)]
    return pa.array(texts, pa.large_string()).take(from_numpy(cells))


def _key_text(column: pa.Array) -> pa.Array:
    """Keys are compared as labels are: as text, without padding or a choice of Unicode form."""
    if is_text(column):
        if pc.all(pc.string_is_ascii(column)).as_py():
            column = pc.ascii_trim_whitespace(column)
        else:
            column = pc.utf8_normalize(pc.utf8_trim_whitespace(column), "NFD")
    elif "binary" not in str(column.type):
        column = column.cast(pa.large_string())
    return column.cast(pa.large_binary())
