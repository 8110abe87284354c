"""How labels, and the punctuation around them, are spelled in each kind of text."""

import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from parfimi.model.vocabulary import Vocabulary
from parfimi.native import vectors
from parfimi.native.jit import inline

PADDING = 64
"""Bytes that follow any text which a kernel copies in whole vectors."""
BUFFER_BYTES = 1 << 20
"""Text is handed on in pieces that stay in cache until the system takes them."""

_BARE = re.compile(r"""(?!=>\Z)[^\s"'()\[\]{}\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff]+""")
_INVISIBLE = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
"""JSON allows these unescaped, but they break lines, steer terminals or have no UTF-8."""
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


class Words(NamedTuple):
    """Word i is `text[starts[i] : starts[i + 1]]`."""

    text: np.ndarray
    starts: np.ndarray


class Style(NamedTuple):
    """The punctuation of a line: lists of items, then numbers, each field under its name."""

    spell: Callable[[Any], str]
    separator: str
    """One byte, between the items of a list."""
    punctuation: Callable[[Sequence[str], Sequence[str]], list[str]]
    """From the names of lists and numbers, the text before each field and after the last."""
    infinity: str


def plain_label(label: Any) -> int | float | str:
    """The label as a value that JSON can hold: labels of other types become their text."""
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, int | str) or (isinstance(label, float) and math.isfinite(label)):
        return label
    return str(label)


def _as_json(label: Any) -> str:
    return _encode_json(plain_label(label))


def _as_text(label: Any) -> str:
    text = str(label)
    return text if _BARE.fullmatch(text) else _encode_json(text)


def _as_csv(label: Any) -> str:
    return _as_json(label).replace('"', '""')


def _text_punctuation(lists: Sequence[str], numbers: Sequence[str]) -> list[str]:
    return ["", *[" => "] * (len(lists) - 1), " (", *[", "] * (len(numbers) - 1), ")\n"]


def _json_punctuation(lists: Sequence[str], numbers: Sequence[str]) -> list[str]:
    return [
        f'{{"{lists[0]}":[',
        *(f'],"{name}":[' for name in lists[1:]),
        f'],"{numbers[0]}":',
        *(f',"{name}":' for name in numbers[1:]),
        "}\n",
    ]


def _csv_punctuation(lists: Sequence[str], numbers: Sequence[str]) -> list[str]:
    return ['"[', *[']","['] * (len(lists) - 1), ']",', *[","] * (len(numbers) - 1), "\n"]


STYLES = {
    "text": Style(_as_text, " ", _text_punctuation, "inf"),
    "jsonl": Style(_as_json, ",", _json_punctuation, "null"),
    "csv": Style(_as_csv, ",", _csv_punctuation, "inf"),
}


def spell_labels(vocabulary: Vocabulary, style: Style) -> Words:
    """Each label, followed by the separator."""
    labels = vocabulary.labels.tolist()
    if vocabulary.labels.dtype.kind in "iu":
        lines = "%d\n" * len(labels) % tuple(labels)
    else:
        lines = "".join([style.spell(label) + "\n" for label in labels])
        lines = _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
    text = _padded(lines)
    ends = np.flatnonzero(text == ord("\n"))
    text[ends] = ord(style.separator)
    return Words(text, np.concatenate([[0], ends + 1]))


def ascii_words(words: Sequence[str]) -> Words:
    return Words(_padded("".join(words)), np.cumsum([0, *map(len, words)]))


def _padded(text: str) -> np.ndarray:
    return np.frombuffer(bytearray(text.encode() + bytes(PADDING)), np.uint8)


@inline
def copy_text(out: np.ndarray, at: int, text: np.ndarray, start: int, length: int) -> int:
    """Copy in whole vectors, and return where the copy ends."""
    # Most words are short, and a narrow store less often straddles two cache lines.
    vectors.store(out, at, vectors.load(text, start, 16))
    done = 16
    while done < length:
        vectors.store(out, at + done, vectors.load(text, start + done, 32))
        done += min(32, length - done)  # A fixed step has LLVM unroll this rare loop, at a cost.
    return at + length


@inline
def copy_word(out: np.ndarray, at: int, words: Words, word: int) -> int:
    start = words.starts[np.uint64(word)]
    return copy_text(out, at, words.text, start, words.starts[np.uint64(word + 1)] - start)
