"""The page of a `--stats` file."""

from typing import Any

from plotly.graph_objects import Figure

from parfimi.report.page import Chart, Page, Table, plain

_METERS = ("start", "wall", "cpu", "bytes_sent", "bytes_received")


def stats_page(stats: dict[str, Any]) -> Page:
    ranks = stats["ranks"]
    rows = [
        (rank, step, *(costs[meter] for meter in _METERS))
        for rank, own in enumerate(ranks)
        for step, costs in own["steps"].items()
    ]
    facts = {
        "ranks": f"{len(ranks):,}",
        "seconds": f"{max((start + wall for _, _, start, wall, *_ in rows), default=0):.2f}",
        "itemsets": f"{sum(own['itemsets'] for own in ranks):,}",
        "MB at most per rank": f"{max(own['peak_memory'] for own in ranks) / 2**20:,.0f}",
    }
    for name, value in stats.items():
        if isinstance(value, str | int | float):
            spelled = value if isinstance(value, str) else f"{round(value, 2):,}"
            facts[name.replace("_", " ")] = spelled
    table = Table("Steps", ["rank", "step", *(m.replace("_", " ") for m in _METERS)], rows)
    return Page("Job statistics", facts, [_timeline(ranks), _load(ranks)], table)


def _timeline(ranks: list[dict[str, Any]]) -> Chart:
    figure = Figure(layout={"barmode": "overlay"})
    for step in dict.fromkeys(step for own in ranks for step in own["steps"]):
        took = {rank: own["steps"][step] for rank, own in enumerate(ranks) if step in own["steps"]}
        start, wall = ([costs[meter] for costs in took.values()] for meter in ("start", "wall"))
        figure.add_bar(name=plain(step), y=list(took), base=start, x=wall, orientation="h")
    figure.update_xaxes(title="seconds")
    figure.update_yaxes(title="rank", type="category", autorange="reversed")
    note = "A step that ran more than once is one bar, from its first start."
    return Chart("Timeline", figure, note)


def _load(ranks: list[dict[str, Any]]) -> Chart:
    loads = {
        "estimated": [own["estimated_share"] for own in ranks],
        "CPU time mining": [own["steps"].get("mine", {}).get("cpu", 0) for own in ranks],
        "itemsets": [own["itemsets"] for own in ranks],
    }
    figure = Figure()
    for name, load in loads.items():
        total = sum(load) or 1
        figure.add_bar(name=name, x=list(range(len(ranks))), y=[own / total for own in load])
    figure.update_xaxes(title="rank", type="category")
    figure.update_yaxes(title="share of the job", tickformat=".1%")
    return Chart("Estimated against actual load", figure)
