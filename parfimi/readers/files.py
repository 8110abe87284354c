"""Reads one share of any kind of file."""

from parfimi.readers.plans import Plan
from parfimi.readers.scratch import Scratch
from parfimi.readers.shares import Share, load_text
from parfimi.readers.text import Parsed, parse_baskets
lazy from parfimi.readers.columnar import read_columnar
lazy from parfimi.readers.delimited import parse_table
lazy from parfimi.readers.json_lines import parse_json


def read_share(plan: Plan, share: Share, scratch: Scratch) -> Parsed:
    """Arrow is imported only for tables, since it would double the start-up time."""
    if not plan.is_text:
        return Parsed(read_columnar(plan, share, scratch))
    text = load_text(plan, share, scratch)
    if plan.format == "json":
        return Parsed(parse_json(text, scratch))
    if plan.layout.names:
        return Parsed(parse_table(text, scratch))
    return parse_baskets(text, scratch)
