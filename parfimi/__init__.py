"""Exact frequent itemsets and association rules, from a laptop to a cluster.

Names load on first use, so that the command can answer `--help` without Numba.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parfimi.api import Transactions, count, estimate, generate, mine, read, rules
    from parfimi.model.errors import InputError, LimitError, ParfimiError
    from parfimi.results import Itemsets, Rules, load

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
    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'parfimi' has no attribute {name!r}")
        homes = map(
            importlib.import_module, ("parfimi.model.errors", "parfimi.api", "parfimi.results")
        )
        return next(getattr(home, name) for home in homes if hasattr(home, name))

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the subpackage `rules` must not hide the function of that name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *__all__})


sys.modules[__name__].__class__ = _Package
