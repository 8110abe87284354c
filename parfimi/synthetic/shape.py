"""The parameters of a synthetic data set, and the names that spell them."""

import re
from decimal import Decimal
from typing import NamedTuple

from parfimi.model.errors import InputError
from parfimi.model.query import check_whole


class Shape(NamedTuple):
    transactions: int
    items: int
    patterns: int
    pattern_length: float
    transaction_length: float


NAMED = {
    "quest-retail": Shape(86_000_000, 17_000, 10_000, 4, 10),
    "quest-kosarak": Shape(115_000_000, 41_000, 10_000, 4, 8),
    "quest-BMS-POS": Shape(128_000_000, 2_000, 10_000, 4, 7),
}
"""Table 1 of the pcApriori paper. It gives no patterns, so these are the generator's defaults."""

LARGEST = Shape(10**12, 10**7, 10**6, 1_000, 100_000)
MAX_PATTERN_ITEMS = 5 * 10**7

_NUMBER = r"(\d{1,15}(?:\.\d{1,15})?)"
_NAME = re.compile(rf"T{_NUMBER}I{_NUMBER}P(\d{{1,15}})PL{_NUMBER}TL{_NUMBER}", re.IGNORECASE)


def parse_shape(name: str, transactions: int | None = None) -> Shape:
    """The shape that `name` spells, with another number of transactions if one is given."""
    check_whole(transactions, "--transactions")
    shape = {key.lower(): shape for key, shape in NAMED.items()}.get(name.lower()) or _spelled(name)
    shape = shape._replace(transactions=transactions or shape.transactions)
    for field, value, largest in zip(Shape._fields, shape, LARGEST, strict=True):
        if not 1 <= value <= largest:
            what = field.replace("_", " ")
            raise InputError(f"{name}: {what} must be from 1 to {largest:,}, not {value:,}")
    if shape.transaction_length > shape.items:
        raise InputError(f"{name}: {shape.items} items are too few for transactions that long")
    if shape.patterns * shape.pattern_length > MAX_PATTERN_ITEMS:
        raise InputError(f"{name}: the patterns may hold {MAX_PATTERN_ITEMS:,} items in all")
    return shape


def _spelled(name: str) -> Shape:
    match = _NAME.fullmatch(name)
    if not match:
        raise InputError(
            f"{name!r} is not a data set: give {', '.join(NAMED)}, or a name such as "
            "T500I0.1P100PL20TL50 (thousands of transactions, thousands of items, patterns, "
            "pattern length, transaction length)"
        )
    transactions, items = (int(Decimal(thousands) * 1000) for thousands in match.group(1, 2))
    return Shape(transactions, items, int(match[3]), float(match[4]), float(match[5]))
