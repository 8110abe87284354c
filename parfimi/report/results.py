"""The pages of itemsets and of rules. Their size does not grow with the result's."""

import math
from typing import Any

import networkx
import numpy as np
from plotly.graph_objects import Bar, Figure, Scatter

from parfimi.model.families import Catalog
from parfimi.model.itemsets import Itemsets
from parfimi.model.ragged import Ragged
from parfimi.model.rules import Rules
from parfimi.report.page import Chart, Page, Table, plain

TABLE_ROWS = 3000
"""For each of the orders in which a table picks its rows."""
POINTS, BARS, GRAPH_RULES = 2000, 20, 25
_HOVER = 200
_LIFT_COLOURS = {"colorscale": "Viridis", "reversescale": True, "colorbar": {"title": "lift"}}


def itemsets_page(itemsets: Itemsets) -> Page:
    catalog, counts = itemsets.catalog, itemsets.counts
    kind = f"{itemsets.query.target} " if itemsets.query else ""
    facts = _facts(f"{kind}itemsets", counts, catalog)
    if not len(itemsets):
        return Page("Itemsets", facts, [], None)
    shown = itemsets.take(_best(TABLE_ROWS, counts))
    texts = {"items": _spell(shown.sets, catalog)}
    note = _left_out(len(shown), len(itemsets), "itemsets", "the most frequent")
    table = _table("Itemsets", texts, {"length": shown.lengths, **_numbers(shown)}, note)
    charts = [_sizes(itemsets.lengths, "itemsets"), _top_itemsets(itemsets)]
    return Page("Itemsets", facts, charts, table)


def rules_page(rules: Rules) -> Page:
    facts = _facts("rules", rules.counts, rules.catalog)
    if not len(rules):
        return Page("Association rules", facts, [], None)
    commonest, surest, strongest = (
        _best(TABLE_ROWS, merit, rules.counts)
        for merit in (rules.counts, rules.measure("confidence"), rules.measure("lift"))
    )
    sample = np.random.default_rng(0).choice(len(rules), min(len(rules), POINTS), replace=False)
    charts = [
        _scatter(rules.take(np.union1d(sample, strongest[:POINTS])), len(rules)),
        _graph(rules.take(strongest[:GRAPH_RULES])),
        _sizes(rules.antecedents.lengths + rules.consequents.lengths, "rules"),
        _top_rules(rules.take(commonest[:BARS])),
    ]
    table = _rule_table(rules.take(np.unique(np.r_[commonest, surest, strongest])), len(rules))
    return Page("Association rules", facts, charts, table)


def _facts(what: str, counts: np.ndarray, catalog: Catalog) -> dict[str, str]:
    known = {
        "transactions": catalog.transactions,
        "lowest count": counts.min() if len(counts) else 0,
    }
    return {what: f"{len(counts):,}"} | {name: f"{n:,}" for name, n in known.items() if n}


def _numbers(results: Itemsets | Rules, *measures: str) -> dict[str, np.ndarray]:
    """Plain text does not store the number of transactions, so it has no supports."""
    names = ("support", *measures) if results.catalog.transactions else measures
    return {"count": results.counts} | {name: results.measure(name) for name in names}


def _table(
    title: str, texts: dict[str, list[str]], numbers: dict[str, np.ndarray], note: str
) -> Table:
    rows = zip(*texts.values(), *(column.tolist() for column in numbers.values()), strict=True)
    return Table(title, [*texts, *numbers], list(rows), note)


def _best(count: int, *keys: np.ndarray) -> np.ndarray:
    """The positions with the highest keys, best first; a later key breaks ties."""
    first = keys[0]
    cut = np.partition(first, -count)[-count] if len(first) > count else first.min()
    candidates = np.flatnonzero(first >= cut)
    order = np.lexsort([-key[candidates].astype(np.float64) for key in reversed(keys)])
    return candidates[order[:count]]


def _labels(sets: Ragged, position: int, catalog: Catalog) -> list[str]:
    ids = sets.items[sets.offsets[position] : sets.offsets[position + 1]]
    return [str(label) for label in catalog.vocabulary.labels[ids]]


def _spell(sets: Ragged, catalog: Catalog) -> list[str]:
    return [", ".join(_labels(sets, position, catalog)) for position in range(len(sets))]


def _sides(rules: Rules) -> dict[str, list[str]]:
    sides = {"antecedent": rules.antecedents, "consequent": rules.consequents}
    return {name: _spell(side, rules.catalog) for name, side in sides.items()}


def _names(rules: Rules) -> list[str]:
    return [f"{left} ⇒ {right}" for left, right in zip(*_sides(rules).values(), strict=True)]


def _left_out(shown: int, total: int, what: str, which: str) -> str:
    if shown == total:
        return ""
    return (
        f"Shows {shown:,} of {total:,} {what}: {which}. The other {total - shown:,} are left out."
    )


def _sizes(lengths: np.ndarray, what: str) -> Chart:
    tally = np.bincount(lengths)
    sizes = np.flatnonzero(tally)
    figure = Figure(Bar(x=sizes.tolist(), y=tally[sizes].tolist(), texttemplate="%{y:,}"))
    figure.update_xaxes(title="items", type="category").update_yaxes(title=what)
    return Chart("Sizes", figure)


def _bars(names: list[str], counts: np.ndarray) -> Figure:
    places, hover = list(range(len(names))), [plain(name, _HOVER) for name in names]
    bars = Bar(x=counts.tolist(), y=places, orientation="h", texttemplate="%{x:,}")
    figure = Figure(bars.update(hovertext=hover, hoverinfo="text"))
    figure.update_yaxes(tickvals=places, ticktext=list(map(plain, names)), autorange="reversed")
    return figure.update_xaxes(title="transactions")


def _top_itemsets(itemsets: Itemsets) -> Chart:
    several = np.flatnonzero(itemsets.lengths > 1)
    among = several if len(several) else np.arange(len(itemsets))
    top = itemsets.take(among[_best(BARS, itemsets.counts[among])])
    title = "Most frequent itemsets" + (" of two items or more" if len(several) else "")
    return Chart(title, _bars(_spell(top.sets, top.catalog), top.counts))


def _top_rules(rules: Rules) -> Chart:
    return Chart("Most frequent rules", _bars(_names(rules), rules.counts))


def _points(rules: Rules, x: np.ndarray, y: np.ndarray, size: int) -> Scatter:
    """A dot per rule, coloured by its lift."""
    confidence, lift = (rules.measure(name).tolist() for name in ("confidence", "lift"))
    hover = [
        f"{plain(name, _HOVER)}<br>count {count:,}, confidence {share:.3f}, lift {ratio:.3f}"
        for name, count, share, ratio in zip(
            _names(rules), rules.counts.tolist(), confidence, lift, strict=True
        )
    ]
    points = Scatter(x=x.tolist(), y=y.tolist(), mode="markers", hovertext=hover, hoverinfo="text")
    return points.update(marker={"color": lift, "size": size, "opacity": 0.85, **_LIFT_COLOURS})


def _scatter(rules: Rules, total: int) -> Chart:
    name, frequencies = _numbers(rules).popitem()
    figure = Figure(_points(rules, frequencies, rules.measure("confidence"), 7))
    figure.update_xaxes(title=name).update_yaxes(title="confidence")
    note = _left_out(len(rules), total, "rules", "those of highest lift, and a random sample")
    return Chart("Support against confidence", figure, note)


def _graph(rules: Rules) -> Chart:
    """Arrows lead from each item of an antecedent to the rule, and on to its consequent's."""
    graph = networkx.DiGraph()
    for rule in range(len(rules)):
        left, right = (
            _labels(side, rule, rules.catalog) for side in (rules.antecedents, rules.consequents)
        )
        graph.add_edges_from([*((item, rule) for item in left), *((rule, item) for item in right)])
    at = _layout(graph.to_undirected())
    items = [node for node in graph if isinstance(node, str)]
    x, y = np.array([at[node] for node in (*range(len(rules)), *items)]).T
    names = [plain(item, 24) for item in items]
    labels = Scatter(x=x[len(rules) :].tolist(), y=y[len(rules) :].tolist(), text=names)
    labels.update(
        mode="markers+text", textposition="top center", hoverinfo="text", cliponaxis=False
    )
    ends = np.array([(at[tail], at[head], (np.nan,) * 2) for tail, head in graph.edges])
    arrows = Scatter(x=ends[..., 0].ravel().tolist(), y=ends[..., 1].ravel().tolist())
    arrows.update(line={"color": "#aaa", "width": 1}, mode="lines+markers", hoverinfo="skip")
    heads = {"symbol": "arrow", "angleref": "previous", "standoff": 7}
    arrows.update(marker={"size": [0, 9, 0] * len(ends), "opacity": 1, **heads})
    dots = _points(rules, x[: len(rules)], y[: len(rules)], 13)
    figure = Figure([arrows, dots, labels.update(marker={"color": "#c44", "symbol": "square"})])
    figure.update_layout(showlegend=False, xaxis_visible=False, yaxis_visible=False)
    note = f"The {len(rules)} rules of highest lift. Squares are items and circles are rules."
    return Chart("Strongest rules", figure, note)


def _layout(graph: networkx.Graph) -> dict[Any, np.ndarray]:
    """Each connected part has a cell of a grid, since springs would drive the parts apart."""
    parts = sorted(networkx.connected_components(graph), key=len, reverse=True)
    columns = math.ceil(math.sqrt(len(parts)))
    places: dict[Any, np.ndarray] = {}
    for cell, part in enumerate(parts):
        row, column = divmod(cell, columns)
        alone = networkx.Graph([edge for edge in graph.edges if edge[0] in part])
        items = [node for node in alone if isinstance(node, str)]
        ring = networkx.circular_layout(items)  # Springs alone would pile the labels up.
        sprung = networkx.spring_layout(alone, 0.4, ring, items, seed=0)
        places |= {node: (column, -row) + 0.36 * place for node, place in sprung.items()}
    return places


def _rule_table(rules: Rules, total: int) -> Table:
    rules = rules.take(_best(len(rules), rules.measure("lift"), rules.counts))
    note = _left_out(len(rules), total, "rules", "the best by support, by confidence and by lift")
    return _table("Rules", _sides(rules), _numbers(rules, "confidence", "lift"), note)
