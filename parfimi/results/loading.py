"""Loading a result."""

import os
from typing import Literal, overload

import numpy as np

from parfimi.model import itemsets, rules
from parfimi.model.errors import InputError
from parfimi.model.families import Catalog
from parfimi.model.vocabulary import Vocabulary
from parfimi.readers.sources import blamed_on, find_sources
from parfimi.results.itemsets import Itemsets
from parfimi.results.rules import Rules
from parfimi.writers.columns import Table, in_fixed_order
lazy from parfimi.results.parsing import parse
lazy from parfimi.results.rebuilding import rebuild


@overload
def load(path: str | os.PathLike[str], kind: Literal["itemsets"]) -> Itemsets: ...
@overload
def load(path: str | os.PathLike[str], kind: Literal["rules"]) -> Rules: ...
@overload
def load(path: str | os.PathLike[str], kind: None = None) -> Itemsets | Rules: ...


def load(path: str | os.PathLike[str], kind: str | None = None) -> Itemsets | Rules:
    """The itemsets or rules in a file or a folder of parts, in the fixed order.

    With `kind`, the other kind is refused, and an empty file is of this kind.
    """
    arrays = _read(os.path.expanduser(path))
    if arrays is None:
        nothing = Catalog(Vocabulary(np.empty(0, np.int64)), 0, 1)
        arrays = (rules.Rules if kind == "rules" else itemsets.Itemsets).empty(nothing)
    found = "rules" if isinstance(arrays, rules.Rules) else "itemsets"
    if kind not in (None, found):
        raise InputError(f"{path} holds {found}, not {kind}")
    return Rules(arrays) if isinstance(arrays, rules.Rules) else Itemsets(arrays)


def _read(path: str) -> Table | None:
    files = []
    for source in find_sources(path):
        with blamed_on(source.name):
            if parsed := parse(source):
                files.append(parsed)
    with blamed_on(path), np.errstate(all="ignore"):
        arrays = rebuild(files) if files else None
    return None if arrays is None else in_fixed_order(arrays)
