"""The parts of a page, and putting them together."""

import html
from typing import Any, NamedTuple

import jinja2
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

_LONGEST_LABEL = 48
_STYLE = {"template": "plotly_white", "margin": {"l": 10, "r": 10, "t": 30, "b": 10}}


class Chart(NamedTuple):
    title: str
    figure: Figure
    note: str = ""


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[Any]
    """Of text and numbers."""
    note: str = ""


class Page(NamedTuple):
    title: str
    facts: dict[str, str]
    charts: list[Chart]
    table: Table | None


def render(page: Page, source: str) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    figures = [chart.figure.update_layout(_STYLE).to_dict() for chart in page.charts]
    template = environment.get_template("page.html")
    return template.render(page=page, source=source, figures=figures, plotly=get_plotlyjs())


def plain(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Text for a chart, where Plotly would take tags for markup."""
    return html.escape(text if len(text) <= longest else text[: longest - 1] + "…", quote=False)
