"""Saved measurements as a Markdown table and as a chart."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

lazy from matplotlib.figure import Figure

Record = dict[str, Any]


class Lead(NamedTuple):
    ratio: float
    at_least: bool
    """The peer was stopped before it had finished."""

    def __str__(self) -> str:
        return f"{'over ' * self.at_least}{self.ratio:.{1 if self.ratio >= 1 else 2}f}x"


def _fastest(record: Record, peer: str | None = None) -> Record | None:
    """If none finished, the one that was stopped soonest."""
    own = [result for result in record["peers"] if peer in (None, result["peer"])]
    timed = [result for result in own if result["outcome"] in ("done", "stopped")]
    return min(timed, key=lambda r: (r["seconds"], r["outcome"] != "done"), default=None)


def _lead(record: Record, peer: str | None = None) -> Lead | None:
    best = _fastest(record, peer)
    if best is None:
        return None
    return Lead(best["seconds"] / record["parfimi"]["seconds"], best["outcome"] == "stopped")


def _time(result: Record | None) -> str:
    if result is None:
        return ""
    return f"{'over ' * (result['outcome'] == 'stopped')}{result['seconds']:.3g}"


def _megabytes(result: Record | None) -> str:
    return f"{result['peak_memory'] / 2**20:,.0f}" if result and "peak_memory" in result else ""


def _row(record: Record, peers: list[str]) -> list[str]:
    own, best = record["parfimi"], _fastest(record)
    winner = f"{best['peer']} {best['miner']}" if best and best["outcome"] == "done" else ""
    results = own["answer"].get("results")
    return [
        record["case"],
        "" if results is None else f"{results:,}",
        _time(own),
        *(_time(_fastest(record, peer)) for peer in peers),
        " ".join(dict.fromkeys(winner.split())),
        str(_lead(record) or ""),
        _megabytes(own),
        _megabytes(best),
    ]


def problems(records: list[Record]) -> list[str]:
    """Miners that failed, or whose answer was not parfimi's."""
    return [
        f"{record['case']}: {result['peer']} {result.get('miner', '')} {result['outcome']}"
        for record in records
        for result in ({"peer": "parfimi", **record["parfimi"]}, *record["peers"])
        if result["outcome"] in ("failed", "differs")
    ]


def table(records: list[Record]) -> str:
    """Times are in seconds."""
    measured = [record for record in records if record["parfimi"]["outcome"] == "done"]
    peers = sorted({result["peer"] for record in measured for result in record["peers"]})
    header = ["Case", "Results", "parfimi", *peers, "Fastest peer", "Lead", "MB", "Its MB"]
    rows = [header, ["---"] * len(header), *(_row(record, peers) for record in measured)]
    lines = [*("| " + " | ".join(row) + " |" for row in rows), ""]
    for peer in (None, *peers):
        if leads := [lead for record in measured if (lead := _lead(record, peer))]:
            ratios, bounds = zip(*leads, strict=True)
            mean = Lead(geometric_mean(ratios), any(bounds))
            lines.append(
                f"- Against {peer or 'the fastest peer'}, {len(leads)} cases: "
                f"{mean} on geometric average, {min(leads)} at worst."
            )
    return "\n".join([*lines, *(f"- Not counted: {problem}." for problem in problems(records))])


def chart(records: list[Record], path: Path) -> None:
    leads = {record["case"]: lead for record in records if (lead := _lead(record))}
    figure = Figure(figsize=(10, 1 + 0.24 * len(leads)), layout="constrained")
    axes = figure.subplots()
    ratios = [lead.ratio for lead in leads.values()]
    bars = axes.barh(list(leads), [ratio - 1 for ratio in ratios], left=1, log=True)
    axes.bar_label(bars, list(map(str, leads.values())), padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="The fastest peer's time over parfimi's", ylim=(len(leads) - 0.4, -0.6))
    axes.set_xlim(min([2, *ratios]) / 2, 2 * max([1, *ratios]))
    axes.tick_params(labelsize=8)
    figure.savefig(path, dpi=110)
