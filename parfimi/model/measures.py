"""The measures of a rule's interest.

Each takes the rule's four counts as floats or as arrays of floats: the transactions that hold
`both` sides, the `left` side (antecedent), the `right` side (consequent), and the `total`.
`confidence` and `lift` are plain arithmetic, so that kernels can compile them too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

lazy from parfimi.native.hypergeometric import upper_tails


def support(both: Any, left: Any, right: Any, total: Any) -> Any:
    return both / total


def confidence(both: Any, left: Any, right: Any, total: Any) -> Any:
    return both / left


def lift(both: Any, left: Any, right: Any, total: Any) -> Any:
    return both * total / (left * right)


def antecedent_support(both: Any, left: Any, right: Any, total: Any) -> Any:
    return left / total


def consequent_support(both: Any, left: Any, right: Any, total: Any) -> Any:
    return right / total


def leverage(both: Any, left: Any, right: Any, total: Any) -> Any:
    return _excess(both, left, right, total) / total**2


def conviction(both: Any, left: Any, right: Any, total: Any) -> Any:
    """Infinite where the rule never fails."""
    return _ratio(left * (total - right), total * (left - both), np.inf)


def zhangs_metric(both: Any, left: Any, right: Any, total: Any) -> Any:
    """0 where the antecedent is in every transaction."""
    scale = np.maximum(both * (total - left), left * (right - both))
    return _ratio(_excess(both, left, right, total), scale, 0)


def jaccard(both: Any, left: Any, right: Any, total: Any) -> Any:
    return both / (left + right - both)


def certainty(both: Any, left: Any, right: Any, total: Any) -> Any:
    """0 where the consequent is in every transaction."""
    return _ratio(_excess(both, left, right, total), left * (total - right), 0)


def kulczynski(both: Any, left: Any, right: Any, total: Any) -> Any:
    return (both / left + both / right) / 2


def cosine(both: Any, left: Any, right: Any, total: Any) -> Any:
    return both / np.sqrt(left * right)


def odds_ratio(both: Any, left: Any, right: Any, total: Any) -> Any:
    """Infinite where one side never occurs alone, but 1 where one is in every transaction."""
    agreeing = both * (total - left - right + both)
    return _ratio(agreeing, (left - both) * (right - both), np.where(agreeing > 0, np.inf, 1))


def chi_squared(both: Any, left: Any, right: Any, total: Any) -> Any:
    """Without Yates's correction. 0 where one side is in every transaction."""
    margins = left * (total - left) * right * (total - right)
    return _ratio(total * _excess(both, left, right, total) ** 2, margins, 0)


def p_value(both: Any, left: Any, right: Any, total: Any) -> Any:
    """Fisher's exact test, one-sided: the chance of `both` or more if the sides are independent."""
    tails = np.empty(len(both))
    upper_tails(both, left, right, total, tails)
    return tails


def _excess(both: Any, left: Any, right: Any, total: Any) -> Any:
    """`total` times what the count exceeds that of independent sides by."""
    return both * total - left * right


def _ratio(numerator: Any, denominator: Any, undefined: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator == 0, undefined, numerator / denominator)


MEASURES: dict[str, Callable[..., Any]] = {
    measure.__name__: measure
    for measure in (
        support,
        confidence,
        lift,
        antecedent_support,
        consequent_support,
        leverage,
        conviction,
        zhangs_metric,
        jaccard,
        certainty,
        kulczynski,
        cosine,
        odds_ratio,
        chi_squared,
        p_value,
    )
}
"""By name, in the order of a table's columns."""
