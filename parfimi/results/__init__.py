"""The results that Python callers get, and loading them from files."""

from parfimi.results.itemsets import Itemsets
from parfimi.results.loading import load
from parfimi.results.rules import Rule, Rules

__all__ = ["Itemsets", "Rule", "Rules", "load"]
