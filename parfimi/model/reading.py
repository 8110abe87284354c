"""How to read the input."""

import codecs
from dataclasses import dataclass
from typing import Any

from parfimi.model.errors import InputError
from parfimi.model.query import check_choice, label_tuple

LAYOUTS = ("fimi", "basket", "long", "onehot", "table")
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Reading:
    """What is left as None is taken from the input, where that is unambiguous."""

    layout: str | None = None
    transaction: Any = ()
    """The columns that identify a transaction; a tuple once constructed."""
    item: Any = None
    """The column of items or, without `transaction`, of whole baskets."""
    separator: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "transaction", label_tuple(self.transaction))
        if self.layout is not None:
            check_choice(self.layout, "--layout", LAYOUTS)
        elif self.transaction and self.item is not None:
            object.__setattr__(self, "layout", "long")
        if self.item is not None and self.layout in ("fimi", "onehot", "table"):
            raise InputError(f"--item does not go with --layout {self.layout}")
        if self.layout == "fimi" and (self.transaction or self.separator is not None):
            raise InputError("--layout fimi has no columns, and whitespace as its separator")
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator(self.separator))
        if self.encoding is not None:
            object.__setattr__(self, "encoding", _encoding(self.encoding))

    @property
    def columns(self) -> tuple[Any, ...]:
        """All the columns that are named."""
        return self.transaction if self.item is None else (*self.transaction, self.item)


def _separator(given: Any) -> str:
    separator = _SEPARATOR_NAMES.get(str(given).lower(), str(given))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0+-0123456789':
        raise InputError(f"--separator must be one character such as , or ; or tab, not {given!r}")
    return separator


def _encoding(given: Any) -> str:
    try:
        "".encode(given)
    except LookupError, TypeError, ValueError:
        raise InputError(f"--encoding must be a name such as cp1252, not {given!r}") from None
    return codecs.lookup(given).name
