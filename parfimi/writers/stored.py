"""What a typed file holds besides its rows: labels of one type, and the facts of the job."""

import json
from dataclasses import fields
from fractions import Fraction
from typing import Any

import numpy as np

from parfimi.model.errors import InputError
from parfimi.model.rules import Rules
from parfimi.writers.columns import Table
from parfimi.writers.spelling import plain_label

FACTS_KEY = "parfimi"
FORMAT_VERSION = 1


def uniform_labels(labels: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """The labels as int64, float64 or text, and the numbers among them that had to become text."""
    if labels.dtype == np.int64:
        return labels, []
    plain = [plain_label(label) for label in labels.tolist()]
    types = set(map(type, plain))
    if types == {float} or (types == {int} and max(map(abs, plain)) < 2**63):  # type: ignore[arg-type]
        return np.array(plain), []
    texts = [str(label) for label in plain]
    if len(set(texts)) < len(texts):
        twice = next(a for a, b in zip(sorted(texts), sorted(texts)[1:], strict=False) if a == b)
        raise InputError(f"two labels of different types are both spelled {twice}")
    return np.array(texts, object), [label for label in plain if not isinstance(label, str)]


def facts(like: Table, numbers_as_text: list[Any], parts: int, rows: int) -> str:
    """`parts` files make the whole answer to the query, and this one has `rows`."""
    return json.dumps(
        {
            "format_version": FORMAT_VERSION,
            "transactions": int(like.catalog.transactions),
            "min_count": int(like.catalog.min_count),
            "query": _options(like.query),
            "rule_query": _options(like.rule_query) if isinstance(like, Rules) else None,
            "parts": parts,
            "rows": rows,
            "numbers_as_text": numbers_as_text,
        }
    )


def _options(query: Any) -> dict[str, Any] | None:
    return query and {field.name: _option(getattr(query, field.name)) for field in fields(query)}


def _option(value: Any) -> Any:
    if isinstance(value, Fraction):
        return {"numerator": value.numerator, "denominator": value.denominator}
    if isinstance(value, tuple):
        return [plain_label(label) for label in value]
    return None if value is None else plain_label(value)


def read_facts(text: bytes) -> dict[str, Any]:
    stored = json.loads(text, object_hook=lambda o: Fraction(**o) if "numerator" in o else o)
    if stored["format_version"] > FORMAT_VERSION:
        raise ValueError(f"its format, version {stored['format_version']}, needs a newer parfimi")
    return stored
