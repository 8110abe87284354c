"""`parfimi.mlxtend` beside mlxtend itself."""

import inspect

import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns as theirs

from parfimi import mlxtend as ours

pytestmark = pytest.mark.filterwarnings("ignore:DataFrames with non-bool", "ignore::RuntimeWarning")
COLUMNS = ["tea ", "jam", 7, "007", "rye", "milk", "egg"]


def one_hot(seed, rows=41):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.random((rows, 7)) < rng.uniform(0.2, 0.9, 7), columns=COLUMNS)


def assert_same_rows(found, expected, keys):
    assert list(found.columns) == list(expected.columns) and len(found) == len(expected) > 0
    assert found.dtypes.tolist() == expected.dtypes.tolist()
    both = found.merge(expected, on=keys)
    assert len(both) == len(expected)
    for name in found.columns.difference(keys):
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], atol=1e-9)


@pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax", "association_rules"])
def test_signatures_are_the_same(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [
            (p.name, list(p.default) if isinstance(p.default, tuple) else p.default) for p in found
        ]

    assert parameters(ours) == parameters(theirs)


@pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax"])
@pytest.mark.parametrize("dtype", [bool, int, float, pd.SparseDtype(bool, False)])
def test_itemsets_are_the_same(name, dtype):
    for seed, options in enumerate([{}, {"use_colnames": True}, {"max_len": 3}]):
        frame = one_hot(seed).astype(dtype)
        found, expected = (getattr(m, name)(frame, 0.2, **options) for m in (ours, theirs))
        assert_same_rows(found, expected, ["itemsets"])


def test_a_support_on_the_threshold_is_kept():
    for count, rows in ((7, 25), (5, 6)):
        frame = pd.DataFrame({"a": np.arange(rows) < count, "b": np.arange(rows) < count - 1})
        assert ours.fpgrowth(frame, count / rows)["itemsets"].tolist() == [frozenset({0})]
    for frame in (one_hot(0), one_hot(0)[:0]):
        assert list(ours.apriori(frame, 1.0)) == ["support", "itemsets"]


@pytest.mark.parametrize(
    "options",
    [
        {"min_threshold": 0.7001},
        {"metric": "lift", "min_threshold": 1.0501},
        {"metric": "antecedent support", "min_threshold": 0.5, "return_metrics": ["lift"]},
        {"metric": "zhangs_metric", "min_threshold": -0.1001},
        {"support_only": True, "min_threshold": 0.3},
    ],
)
def test_rules_are_the_same(options):
    itemsets = theirs.fpgrowth(one_hot(1).rename(columns=str), 0.15, use_colnames=True)
    found, expected = (m.association_rules(itemsets, **options) for m in (ours, theirs))
    assert_same_rows(found, expected, ["antecedents", "consequents"])


@pytest.mark.parametrize("supports", [[2 / 3, 5 / 6, 0.5], [0.7, 0.9, 2**-0.7], [0.6, 0.6, 0.5]])
def test_supports_need_not_come_from_counts(supports):
    frame = pd.DataFrame({"support": supports, "itemsets": [("a",), ("b",), ("b", "a")]})
    rules = ours.association_rules(frame, min_threshold=0.5)
    np.testing.assert_allclose(rules["confidence"], supports[2] / np.array(supports[:2]))


def test_what_cannot_be_honoured_raises():
    frame = one_hot(2)
    for call in (
        lambda: ours.fpgrowth(frame, null_values=True),
        lambda: ours.fpmax(frame, 0),
        lambda: ours.apriori(frame * 2),
        lambda: ours.apriori(frame.astype(float).where(frame)),
        lambda: ours.association_rules(ours.apriori(frame, 0.2), null_values=True),
        lambda: ours.association_rules(ours.apriori(frame, 0.2), metric="charm"),
        lambda: ours.association_rules(ours.apriori(frame, 1.0)),
    ):
        with pytest.raises(ValueError):
            call()
    with pytest.raises(KeyError, match="support_only"):
        ours.association_rules(ours.fpmax(frame, 0.2))
