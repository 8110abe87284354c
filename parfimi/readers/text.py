"""Parses a share of a text file."""

import re
from typing import NamedTuple

import numpy as np

from parfimi.model.errors import InputError
from parfimi.readers.fields import OPEN_QUOTE, STRAY_QUOTE, Fields, split_fields
from parfimi.readers.integers import parse_integers
from parfimi.readers.pieces import Piece, narrow_block
from parfimi.readers.scratch import TAB, Scratch
from parfimi.readers.shares import Text
from parfimi.readers.sources import not_text

_SPMF_NAME = re.compile(rb"(?<![^\r\n])@ITEM=([0-9]+)=([^\r\n]*)")
_SPMF_METADATA = re.compile(rb"(?<![^\r\n])@(?:ITEM=[0-9]+=|CONVERTED_FROM_)[^\r\n]*")
_SPMF_COMMENT = re.compile(rb"(?<![^\r\n])[#%@][^\r\n]*")
_STRAY_NUL = re.compile(rb"\0(?:(?<=[\r\n\t;,|]\0)(?!\0)|(?<!\0\0)(?=[\r\n\t;,|]))")


class OpenQuote(InputError):
    """A share ends inside quotes: it was cut there, or the quote is never closed."""


class Parsed(NamedTuple):
    pieces: list[Piece]
    names: tuple[tuple[str, str], ...] = ()
    """The labels that SPMF's `@ITEM` lines give to numbers."""


def parse_baskets(text: Text, scratch: Scratch) -> Parsed:
    """A transaction per row, in the layouts fimi and basket."""
    separator = text.plan.separator
    block = parse_integers(text.padded, (separator or " \t").encode(), scratch)
    if block is not None:
        return Parsed([Piece(block)])
    check_encoding(text)
    if separator is None:
        content = text.content.tobytes()
        comment = _SPMF_COMMENT if text.plan.comments else _SPMF_METADATA
        if (text.plan.comments or b"@" in content) and comment.search(content):
            names = [(key.decode(), name.decode()) for key, name in _SPMF_NAME.findall(content)]
            rest = text._replace(padded=scratch.text(comment.sub(b"", content)))
            return Parsed(parse_baskets(rest, scratch).pieces, tuple(names))
    fields = checked_fields(text, scratch, keep_empty=False)
    block = narrow_block(scratch.interner.intern(fields.strings), np.diff(fields.rows))
    return Parsed([Piece(block, scratch.interner)])


def check_encoding(text: Text) -> None:
    """Refuse control bytes that no text holds, and invalid UTF-8."""
    content = text.content
    if content.min(initial=TAB) < TAB:
        if text.plan.separator:
            text.padded[:] = np.frombuffer(blank_stray_nuls(text.padded.tobytes()), np.uint8)
        binary = np.flatnonzero((content < TAB) & (content != ord(text.plan.separator or " ")))
        if len(binary):
            raise not_text(text.place(binary[0]), "UTF-8")
    if content.max(initial=0) >= 128:
        try:
            str(content.data, "utf-8")
        except UnicodeDecodeError as error:
            raise not_text(text.place(error.start), "UTF-8") from None


def blank_stray_nuls(data: bytes) -> bytes:
    """Some exports leave a NUL at the edge of a field. A run of them is damage, and stays."""
    return _STRAY_NUL.sub(b" ", data)


def checked_fields(text: Text, scratch: Scratch, keep_empty: bool) -> Fields:
    fields = split_fields(text.padded, text.plan.separator, scratch, keep_empty)
    if fields.status == OPEN_QUOTE:
        raise OpenQuote(f"{text.place(fields.positions[-1])}: a quote is never closed")
    if fields.status == STRAY_QUOTE:
        raise InputError(
            f"{text.place(fields.positions[-1])}: text follows a closing quote; "
            'inside a quoted field, a quote is written twice ("")'
        )
    return fields
