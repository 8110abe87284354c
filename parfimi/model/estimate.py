"""What a job would give and cost."""

from typing import NamedTuple


class Estimate(NamedTuple):
    min_count: int
    support: float
    itemsets: float
    low: float
    """With `high`, a range that the true number should lie in."""
    high: float
    output_bytes: float
    """As text."""
    core_hours: float
    """For finding and writing them, on cores like this one."""
    exact: bool
    """Whether the itemsets were counted rather than sampled."""
    chosen: bool
    """Whether this is the threshold that was asked for."""
