"""Which rules to derive, and rules as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from parfimi.model.errors import InputError
from parfimi.model.families import Catalog
from parfimi.model.measures import MEASURES
from parfimi.model.query import Query, check_choice, check_whole, exact, label_tuple
from parfimi.model.ragged import Ragged
lazy from parfimi.native.lists import fixed_order


@dataclass(frozen=True)
class RuleQuery:
    """Everything that decides which rules of the itemsets are the answer.

    The three thresholds are `Fraction`s once constructed.
    """

    min_confidence: Any = 0
    min_lift: Any = None
    max_consequent: int | None = None
    lhs: Any = ()
    """If given, the only labels that an antecedent may hold."""
    rhs: Any = ()
    """If given, the only labels that a consequent may hold."""
    non_redundant: bool = False
    significance: Any = None

    def __post_init__(self) -> None:
        confidence = exact(self.min_confidence, "--min-confidence")
        if not 0 <= confidence <= 1:
            raise InputError(
                f"--min-confidence must be from 0 to 1 (100%), not {self.min_confidence}"
            )
        lift = None if self.min_lift is None else exact(self.min_lift, "--min-lift")
        if lift is not None and lift < 0:
            raise InputError(f"--min-lift must be at least 0, not {self.min_lift}")
        alpha = None if self.significance is None else exact(self.significance, "--significance")
        if alpha is not None and not 0 < alpha <= 1:
            raise InputError(
                f"--significance must be above 0 and at most 1 (100%), not {self.significance}"
            )
        check_whole(self.max_consequent, "--max-consequent")
        object.__setattr__(self, "min_confidence", confidence)
        object.__setattr__(self, "min_lift", lift)
        object.__setattr__(self, "significance", alpha)
        object.__setattr__(self, "lhs", label_tuple(self.lhs))
        object.__setattr__(self, "rhs", label_tuple(self.rhs))


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules as arrays. Ids ascend within each side, and the counts are uint32."""

    antecedents: Ragged
    consequents: Ragged
    counts: np.ndarray
    """Of both sides together."""
    antecedent_counts: np.ndarray
    consequent_counts: np.ndarray
    catalog: Catalog
    query: Query | None = None
    rule_query: RuleQuery | None = None

    @classmethod
    def empty(
        cls, catalog: Catalog, query: Query | None = None, rule_query: RuleQuery | None = None
    ) -> Rules:
        sets, counts = Ragged.concatenate([]), np.empty(0, np.uint32)
        return cls(sets, sets, counts, counts, counts, catalog, query, rule_query)

    @classmethod
    def concatenate(cls, parts: Sequence[Rules]) -> Rules:
        """One or more blocks of one job, joined."""
        return replace(
            parts[0],
            antecedents=Ragged.concatenate([part.antecedents for part in parts]),
            consequents=Ragged.concatenate([part.consequents for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
            antecedent_counts=np.concatenate([part.antecedent_counts for part in parts]),
            consequent_counts=np.concatenate([part.consequent_counts for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        return self.antecedents.nbytes + self.consequents.nbytes + 3 * self.counts.nbytes

    def take(self, positions: np.ndarray) -> Rules:
        return replace(
            self,
            antecedents=self.antecedents.take(positions),
            consequents=self.consequents.take(positions),
            counts=self.counts[positions],
            antecedent_counts=self.antecedent_counts[positions],
            consequent_counts=self.consequent_counts[positions],
        )

    def order(self) -> np.ndarray:
        """The positions in the fixed order: by antecedent, then by consequent, each as itemsets."""
        sides = (self.antecedents, self.consequents)
        return fixed_order(*((side.items, side.offsets) for side in sides))

    def measure(self, name: str) -> np.ndarray:
        check_choice(name, "the measure", tuple(MEASURES))
        counts = (self.counts, self.antecedent_counts, self.consequent_counts)
        floats = (column.astype(np.float64) for column in counts)
        return MEASURES[name](*floats, float(self.catalog.transactions))
