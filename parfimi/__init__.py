"""Exact frequent itemsets and association rules, from a laptop to a cluster.

Names load on first use, so that the command can answer `--help` without Numba.
"""

import sys
from types import ModuleType
from typing import Any

lazy from parfimi.api import Transactions, count, estimate, generate, mine, read, rules
lazy from parfimi.model.errors import InputError, LimitError, ParfimiError
lazy from parfimi.results import Itemsets, Rules, load

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Itemsets",
    "LimitError",
    "ParfimiError",
    "Rules",
    "Transactions",
    "count",
    "estimate",
    "generate",
    "load",
    "mine",
    "read",
    "rules",
]


class _Package(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the subpackage `rules` must not hide the function of that name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
