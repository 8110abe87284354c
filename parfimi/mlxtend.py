"""mlxtend's functions for frequent patterns, with its signatures and frames.

Options that only steer how mlxtend works (`verbose`, `low_memory`, `n_jobs`) change nothing here.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import chain, combinations

import numpy as np
import pandas as pd

from parfimi.api import mine
from parfimi.model import itemsets as model
from parfimi.model.database import MAX_TRANSACTIONS
from parfimi.model.errors import InputError
from parfimi.model.families import Catalog
from parfimi.model.query import check_choice
from parfimi.model.vocabulary import Vocabulary
from parfimi.readers.labels import object_array
from parfimi.results import Itemsets, Rules
from parfimi.results.convert import ascending, label_collections
from parfimi.results.frozensets import frozensets

_METRICS = (
    "antecedent support",
    "consequent support",
    "support",
    "confidence",
    "lift",
    "representativity",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
)


def apriori(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """The frequent itemsets of a one-hot frame, as the columns `support` and `itemsets`."""
    return _mine(df, min_support, use_colnames, max_len, "frequent")


def fpgrowth(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The same as `apriori`."""
    _refuse_null_values(null_values)
    return apriori(df, min_support, use_colnames, max_len)


def fpmax(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The maximal frequent itemsets, less those longer than `max_len`."""
    _refuse_null_values(null_values)
    return _mine(df, min_support, use_colnames, max_len, "maximal")


def association_rules(
    df: pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = _METRICS,
) -> pd.DataFrame:
    """The rules of a frame of itemsets whose `metric` is at least `min_threshold`."""
    _refuse_null_values(null_values)
    if not len(df) or not {"support", "itemsets"} <= set(df.columns):
        raise InputError("df must have the columns support and itemsets, and at least one row")
    if support_only:
        return _unmeasured_rules(df[df["support"] >= min_threshold], return_metrics)
    for name in (metric, *return_metrics):
        check_choice(name, "a metric", _METRICS)
    # A little lower, since the caller's float may lie above the fraction that it stands for.
    floor = max(0.0, min_threshold * (1 - 1e-9))
    itemsets = _as_itemsets(df)
    try:
        rules = itemsets.rules(
            min(floor, 1) if metric == "confidence" else 0,
            min_lift=min(floor, MAX_TRANSACTIONS) if metric == "lift" else None,
        )
    except InputError as error:
        raise KeyError("df lacks the supports of some subsets: try support_only=True") from error
    rules = rules[_metric(rules, metric) >= min_threshold]
    labels = rules.arrays.catalog.vocabulary.labels
    sides = {
        side: label_collections(getattr(rules.arrays, side), labels, frozenset)
        for side in ("antecedents", "consequents")
    }
    return pd.DataFrame(sides | {name: _metric(rules, name) for name in return_metrics})


def _refuse_null_values(null_values: bool) -> None:
    if null_values:
        raise InputError("null_values=True is not supported: fill in or drop the missing values")


def _mine(
    df: pd.DataFrame, min_support: float, use_colnames: bool, max_len: int | None, target: str
) -> pd.DataFrame:
    if not 0 < min_support <= 1:
        raise InputError(f"min_support must be above 0 and at most 1, not {min_support}")
    _check_cells(df)
    near = math.ceil(min_support * len(df))
    counts = (
        count for count in (near - 1, near) if count and count / (len(df) or 1) >= min_support
    )
    found = mine(
        df.set_axis(range(df.shape[1]), axis="columns"),
        layout="onehot",
        min_count=next(counts, near + 1),
        max_length=max_len or None,
        target=target,  # type: ignore[arg-type]
    )
    labels = found.arrays.catalog.vocabulary.labels.astype(np.int64)
    if use_colnames:
        labels = object_array(df.columns[labels].tolist())
    if target == "frequent":
        itemsets = frozensets(found.arrays.sets, labels)
    else:
        itemsets = label_collections(found.arrays.sets, labels, frozenset)
    return pd.DataFrame({"support": found["support"], "itemsets": itemsets}, copy=False)


def _check_cells(df: pd.DataFrame) -> None:
    plain = (np.dtype(bool), pd.SparseDtype(bool, False))
    for place, dtype in enumerate(df.dtypes):
        if dtype not in plain:
            for cell in df.iloc[:, place].unique():
                if pd.isna(cell) or cell not in (0, 1):
                    column = df.columns[place]
                    raise InputError(
                        f"cells must be True, False, 0 or 1, but {column!r} has {cell}"
                    )


def _as_itemsets(df: pd.DataFrame) -> Itemsets:
    sets, supports = df["itemsets"].tolist(), df["support"].to_numpy(float)
    if not ((supports > 0) & (supports <= 1)).all():
        raise InputError("each support in df must be above 0 and at most 1")
    ids, labels = pd.factorize(np.fromiter(chain.from_iterable(sets), object))
    lists = ascending(ids.astype(np.uint32), np.fromiter(map(len, sets), np.int64))
    transactions = _common_denominator(np.unique(supports))
    counts = np.maximum(np.rint(supports * transactions), 1).astype(np.uint32)
    catalog = Catalog(Vocabulary(labels), transactions, int(counts.min()))
    return Itemsets(model.Itemsets(lists.items, lists.offsets, counts, catalog))


def _common_denominator(supports: np.ndarray) -> int:
    """A frame does not say how many transactions there were, but any multiple will do."""
    total = 1
    while len(supports := supports[np.rint(supports * total) / total != supports]):
        fractions = (Fraction(supports[0]).limit_denominator(16**power) for power in range(1, 17))
        simplest = next((f for f in fractions if float(f) == supports[0]), Fraction(1, 2**64))
        total = math.lcm(total, simplest.denominator)
        if total > MAX_TRANSACTIONS:
            return MAX_TRANSACTIONS
    return total


def _metric(rules: Rules, name: str) -> np.ndarray:
    """Without missing values, every transaction is representative."""
    return np.ones(len(rules)) if name == "representativity" else rules[name.replace(" ", "_")]


def _unmeasured_rules(df: pd.DataFrame, return_metrics: Sequence[str]) -> pd.DataFrame:
    rows = [
        (frozenset(antecedent), frozenset(itemset).difference(antecedent), support)
        for itemset, support in zip(df["itemsets"], df["support"], strict=True)
        for size in range(len(itemset) - 1, 0, -1)
        for antecedent in combinations(itemset, size)
    ]
    rules = pd.DataFrame(rows, columns=["antecedents", "consequents", "support"])
    names = dict.fromkeys(["antecedents", "consequents", *return_metrics, "support"])
    return rules.reindex(columns=list(names))
