"""The keywords that the command and the Python functions take, and sorting them by purpose."""

from collections.abc import Mapping
from dataclasses import fields
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from os import PathLike
from typing import Any, Literal, TypedDict

from parfimi.model.errors import InputError

Ratio = float | str | Decimal | Fraction


class ReadOptions(TypedDict, total=False):
    layout: Literal["fimi", "basket", "long", "onehot", "table"] | None
    transaction: Any
    item: Any
    separator: str | None
    encoding: str | None
    threads: int | None
    memory: int | str | None


class MineOptions(ReadOptions, total=False):
    min_support: Ratio | None
    min_count: int | None
    top_k: int | None
    target: Literal["frequent", "closed", "maximal", "generators"]
    min_length: int
    max_length: int | None
    include: Any
    exclude: Any
    max_results: int | None
    checkpoint: str | PathLike[str] | None
    checkpoint_interval: float
    seed: int
    algorithm: Literal["auto", "eclat", "apriori"]
    counter: Literal["auto", "replicated", "partitioned", "shared"]
    sampler: Literal["reservoir", "coverage-seq", "coverage-par"]
    scheduler: Literal["lpt", "qkp"]
    weigh: Literal["work", "count"]
    static: bool
    alpha: float
    db_sample: int | None
    db_epsilon: float
    db_delta: float
    itemset_sample: int | None
    itemset_epsilon: float
    itemset_delta: float
    rho: float


class RuleFilters(TypedDict, total=False):
    min_lift: Ratio | None
    max_consequent: int | None
    lhs: Any
    rhs: Any
    non_redundant: bool
    significance: Ratio | None


class RuleOptions(MineOptions, RuleFilters, total=False):
    min_confidence: Ratio


def check_names(options: Mapping[str, Any], known: type) -> None:
    for name in options.keys() - known.__annotations__.keys():
        similar = get_close_matches(name, known.__annotations__, 1)
        hint = f": did you mean {similar[0]}=?" if similar else ""
        raise InputError(f"{name}= is not an option of this function{hint}")


def given(kind: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are fields of the dataclass `kind`. None asks for the default."""
    names = (field.name for field in fields(kind))
    return {name: options[name] for name in names if options.get(name) is not None}
