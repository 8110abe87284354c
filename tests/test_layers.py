"""Imports point down only."""

import ast

import pytest

from tests.support import ROOT

LAYERS = [
    {"native"},
    {"model"},
    {"cluster"},
    {"eclat", "apriori", "rules", "readers", "writers", "report", "synthetic"},
    {"balance"},
    {"job"},
    {"results"},
    {"api"},
    {"mlxtend", "cli"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
MAY_USE_CLUSTER = {"cluster", "job", "results", "api", "cli"}


def imported_modules(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def violations(part, source):
    for module in imported_modules(source):
        package, other, *_ = (*module.split("."), None)
        if package == "mpi4py" and part != "cluster":
            yield module
        if package == "parfimi" and other in HEIGHT and other != part:
            hidden = other == "cluster" and part not in MAY_USE_CLUSTER
            if hidden or HEIGHT[other] >= HEIGHT[part]:
                yield module


def test_the_package():
    package = ROOT / "parfimi"
    found = [
        (str(path), module)
        for path in package.rglob("*.py")
        for module in violations(
            path.relative_to(package).with_suffix("").parts[0], path.read_text()
        )
    ]
    assert found == []


@pytest.mark.parametrize(
    ("part", "source"),
    [
        ("eclat", "from parfimi.apriori import trie"),
        ("model", "def late():\n    import parfimi.job.context"),
        ("balance", "from parfimi import cluster"),
        ("job", "from mpi4py import MPI"),
    ],
)
def test_a_violation_is_seen(part, source):
    assert list(violations(part, source))
