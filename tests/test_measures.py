"""Measures against mlxtend and SciPy."""

import random
import warnings

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import association_rules
from scipy import stats
from scipy.spatial import distance

from parfimi.job.context import Job
from parfimi.job.rules import collect
from parfimi.model.measures import MEASURES
from parfimi.model.rules import RuleQuery
from tests import naive
from tests.naive_rules import as_itemsets, listed


def measure(name, both, left, right, total):
    counts = (np.array([count], np.float64) for count in (both, left, right))
    return MEASURES[name](*counts, float(total))[0]


@pytest.mark.parametrize("seed", range(5))
def test_measures_agree_with_mlxtend(seed):
    rng = random.Random(seed)
    chances = [1, 0.9, 0.7, 0.5, 0.3, 0.1]
    rows = [[item for item in range(6) if rng.random() < chances[item]] for _ in range(64)]
    counts = naive.itemsets(rows)
    frame = pd.DataFrame(
        {"support": np.divide([*counts.values()], 64), "itemsets": [*map(frozenset, counts)]}
    )
    with warnings.catch_warnings(action="ignore"):
        theirs = association_rules(frame, num_itemsets=64, min_threshold=0)
    sides = zip(theirs.pop("antecedents"), theirs.pop("consequents"), strict=True)
    places = {(tuple(sorted(a)), tuple(sorted(c))): at for at, (a, c) in enumerate(sides)}
    ours = collect(as_itemsets(counts, 64), RuleQuery(), None, Job())
    theirs = theirs.iloc[[places.pop(rule) for rule, _ in listed(ours)]]
    assert not places
    for column in theirs.columns.drop("representativity"):
        assert np.allclose(ours.measure(column.replace(" ", "_")), theirs[column], 1e-12), column


def test_measures_agree_with_scipy():
    rng = random.Random(0)
    for _ in range(300):
        scale = rng.choice([3, 30, 3000])
        (both, only_left), (only_right, neither) = table = [
            [rng.randint(1, scale), rng.randint(1, scale)] for _ in range(2)
        ]
        counts = both, both + only_left, both + only_right, both + only_left + only_right + neither
        sides = (np.repeat(flags, np.ravel(table)) for flags in ([1, 1, 0, 0], [1, 0, 1, 0]))
        fisher = stats.fisher_exact(table, alternative="greater")
        expected = {
            "p_value": fisher.pvalue,
            "odds_ratio": fisher.statistic,
            "chi_squared": stats.chi2_contingency(table, correction=False).statistic,
            "cosine": 1 - distance.cosine(*sides),
        }
        for name, value in expected.items():
            assert measure(name, *counts) == pytest.approx(value, rel=1e-9, abs=1e-300), name


def test_p_values_of_every_small_table():
    total = 14
    counts = np.array(
        [
            (both, left, right)
            for left in range(1, total + 1)
            for right in range(1, total + 1)
            for both in range(max(1, left + right - total), min(left, right) + 1)
        ]
    )
    both, left, right = counts.T.astype(np.float64, order="C")
    expected = stats.hypergeom.sf(both - 1, total, left, right)
    assert np.allclose(MEASURES["p_value"](both, left, right, float(total)), expected, 1e-12, 0)


def test_p_values_keep_their_digits_for_billions_of_transactions():
    total, right = 4_000_000_000, 2_000_000_000
    all_inside = np.prod([(right - taken) / (total - taken) for taken in range(40)])
    assert measure("p_value", 40, 40, right, total) == pytest.approx(all_inside, rel=1e-10, abs=0)
    # An odd number of rows is as likely to lie mostly inside one half as inside the other.
    assert measure("p_value", 10**8 + 1, 2 * 10**8 + 1, right, total) == pytest.approx(0.5, 1e-10)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((2, 2, 3, 5), {"conviction": np.inf, "odds_ratio": np.inf, "certainty": 1}),
        ((2, 2, 5, 5), {"conviction": np.inf, "odds_ratio": 1, "certainty": 0, "chi_squared": 0}),
        ((2, 5, 2, 5), {"zhangs_metric": 0, "odds_ratio": 1, "chi_squared": 0, "p_value": 1}),
        ((1, 3, 3, 5), {"odds_ratio": 0, "p_value": 1}),
        ((5, 5, 5, 5), {"lift": 1, "leverage": 0, "jaccard": 1}),
    ],
)
def test_values_at_the_edges(counts, expected):
    values = {name: measure(name, *counts) for name in MEASURES}
    assert expected.items() <= values.items()
    assert not np.isnan([*values.values()]).any()
