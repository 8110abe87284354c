"""A panel per data set, from an experiment's rows."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd


def _variants(axes, rows: pd.DataFrame) -> None:
    for variant, own in rows.groupby("variant"):
        (line,) = axes.plot(own["ranks"], own["speedup"], "o-", label=variant)
        if own["paper"].notna().all():
            axes.plot(own["ranks"], own["paper"], ":", color=line.get_color())
    axes.plot([], [], "k:", label="in the paper")
    axes.set(xlabel="ranks", ylabel="projected speed-up", xticks=rows["ranks"].unique())


def _load_error(axes, rows: pd.DataFrame) -> None:
    for _, row in rows.iterrows():
        label = f"P={row['ranks']}, {row['database sample']:,} rows, {row['itemset sample']:,} sets"
        beyond = np.linspace(1, 0, len(row["errors"]))
        axes.step(row["errors"], beyond, "-" if row["ranks"] == 5 else "--", label=label)
    axes.set(xlabel="error of a rank's share", ylabel="probability of a larger error")


def _simulation(axes, rows: pd.DataFrame) -> None:
    for schedule in ("bitonic", "static", "dynamic"):
        axes.loglog(rows["ranks"], rows[schedule], "o-", label=schedule)
    axes.set(xlabel="ranks", ylabel="simulated speed-up")


def _characteristics(axes, rows: pd.DataFrame) -> None:
    for _, row in rows.iterrows():
        axes.plot(row["shares"], label=row["of"])
    axes.set(xlabel="length", ylabel="share")


PANELS = {
    "variants": _variants,
    "load-error": _load_error,
    "simulation": _simulation,
    "characteristics": _characteristics,
}


def plot(experiment: str, rows: list[dict], path: Path) -> None:
    groups = pd.DataFrame(rows).groupby("data")
    figure, panels = plt.subplots(
        1, len(groups), figsize=(4.2 * len(groups), 3.6), squeeze=False, layout="constrained"
    )
    for axes, (name, own) in zip(panels[0], groups, strict=True):
        PANELS[experiment](axes, own)
        axes.set_title(name)
        axes.grid(alpha=0.3)
    panels[0, 0].legend(fontsize=7)
    figure.savefig(path, dpi=90)
