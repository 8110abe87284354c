"""Apriori's levels, up to the one where Eclat takes over."""

from typing import NamedTuple

import numpy as np

from parfimi.job.context import Job
from parfimi.job.recode import Recoded
from parfimi.model.query import Query


class Levels(NamedTuple):
    sets: list[tuple[np.ndarray, np.ndarray]]
    next_length: int


def count_levels(recoded: Recoded, query: Query, job: Job, stop_at: int | None = None) -> Levels:
    return Levels([], 1)
