"""What to mine."""

import math
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from numbers import Integral
from typing import Any

from parfimi.model.errors import InputError
from parfimi.model.families import UNLIMITED

TARGETS = ("frequent", "closed", "maximal", "generators")
_LARGEST_EXPONENT = 400


def exact(value: Any, name: str) -> Fraction:
    """The number that the user wrote, such as 0.28 or "28%", without a float's rounding."""
    if isinstance(value, Fraction):
        return value
    text = str(value).strip()
    try:
        number = Decimal(text.removesuffix("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or abs(number.adjusted()) > _LARGEST_EXPONENT:
        raise InputError(f"{name} must be a number such as 0.01 or 1%, not {text!r}")
    return Fraction(number) / (100 if text.endswith("%") else 1)


def check_whole(value: Any, name: str, least: int = 1) -> None:
    """Refuse an option that is given and is not a whole number of at least `least`."""
    if value is not None and (not isinstance(value, Integral) or value < least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def label_tuple(labels: Any) -> tuple[Any, ...]:
    """One label or a collection of them, as a tuple without repeats."""
    if labels is None:
        return ()
    if isinstance(labels, str | bytes) or not hasattr(labels, "__iter__"):
        return (labels,)
    return tuple(dict.fromkeys(labels))


@dataclass(frozen=True)
class Query:
    """Everything that decides which itemsets are the answer."""

    min_support: Any = None
    """A `Fraction` once constructed."""
    min_count: int | None = None
    top_k: int | None = None
    target: str = "frequent"
    min_length: int = 1
    max_length: int | None = None
    include: Any = ()
    """Labels that an itemset must all hold."""
    exclude: Any = ()

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.min_support, self.min_count, self.top_k)) != 1:
            raise InputError("give exactly one threshold: --min-support, --min-count or --top-k")
        if self.min_support is not None:
            object.__setattr__(self, "min_support", _support(self.min_support))
        for name in ("min_count", "top_k", "min_length", "max_length"):
            check_whole(getattr(self, name), "--" + name.replace("_", "-"))
        check_choice(self.target, "--target", TARGETS)
        if self.top_k is not None and self.target not in ("frequent", "closed"):
            raise InputError(f"--top-k ranks frequent or closed sets, not --target {self.target}")
        if self.max_length is not None and self.min_length > self.max_length:
            raise InputError(f"--min-length {self.min_length} is above --max-length")
        object.__setattr__(self, "include", label_tuple(self.include))
        object.__setattr__(self, "exclude", label_tuple(self.exclude))
        for label in set(self.include) & set(self.exclude):
            raise InputError(f"item {label!r} is both included and excluded")

    @property
    def longest(self) -> int:
        return min(self.max_length or UNLIMITED, UNLIMITED)

    def threshold(self, transactions: int) -> int:
        """The count that makes an itemset frequent; for top-k, the one to start from."""
        if self.min_support is not None:
            return max(1, math.ceil(self.min_support * transactions))
        return int(self.min_count or 1)


def _support(value: Any) -> Fraction:
    message = f"--min-support must be above 0 and at most 1 (100%), not {value}"
    try:
        support = exact(value, "--min-support")
    except InputError:
        raise InputError(message) from None
    if support > 1 and support.denominator == 1 and "%" not in str(value):
        percent = f"{support}% or " if support <= 100 else ""
        message += f": did you mean {percent}--min-count {support}?"
    if not 0 < support <= 1:
        raise InputError(message)
    return support
