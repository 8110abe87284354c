"""Thrift's compact encoding, as far as Parquet's page headers and footer need it."""

from typing import Any

_LIST, _STRUCT = 9, 12


class Long(int):
    """A field of 64 bits. A plain `int` is one of 32."""


def varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def struct(fields: dict[int, Any]) -> bytes:
    """Fields by ascending id, at most 15 apart: whole numbers from 0, text, lists and structs."""
    encoded, previous = bytearray(), 0
    for field, value in fields.items():
        kind, body = _encode(value)
        encoded.append(field - previous << 4 | kind)
        encoded += body
        previous = field
    return bytes(encoded) + b"\0"


def _encode(value: Any) -> tuple[int, bytes]:
    if isinstance(value, int):
        return 6 if isinstance(value, Long) else 5, varint(2 * value)
    if isinstance(value, str):
        return 8, varint(len(value.encode())) + value.encode()
    if isinstance(value, dict):
        return _STRUCT, struct(value)
    elements = [_encode(element) for element in value]
    kind, size = elements[0][0] if elements else _STRUCT, len(elements)
    start = bytes([min(size, 15) << 4 | kind]) + (varint(size) if size >= 15 else b"")
    return _LIST, start + b"".join(body for _, body in elements)
