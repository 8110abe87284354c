"""The labels of items."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """An item's id is the position of its label, and labels ascend: sorting ids sorts labels.

    `labels` is an int64 array, or an object array of str or of whatever a typed input held. It may
    list labels that occur in no transaction.
    """

    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, ids: np.ndarray) -> Vocabulary:
        """The vocabulary of just these ids, which ascend."""
        return Vocabulary(self.labels[ids])

    def find(self, labels: Iterable[Any]) -> np.ndarray:
        """The id of each label, or -1. Text from a command line finds the label that it spells."""
        ids = self._ids
        return np.array([ids.get(label, ids.get(str(label), -1)) for label in labels], np.int64)

    @cached_property
    def _ids(self) -> dict[Any, int]:
        own = self.labels.tolist()
        ids: dict[Any, int] = {str(label): id_ for id_, label in enumerate(own)}
        ids.update((label, id_) for id_, label in enumerate(own))
        return ids
