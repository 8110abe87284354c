"""Rules, as Python callers get them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Self, Unpack

from parfimi.job.recommend import Recommender
from parfimi.job.session import database_of
from parfimi.model import rules as model
from parfimi.model.options import ReadOptions, check_names
from parfimi.results.convert import shared
from parfimi.results.table import ResultTable


class Rule(NamedTuple):
    antecedent: tuple[Any, ...]
    consequent: tuple[Any, ...]
    count: int  # type: ignore[assignment]
    support: float | None
    """None if the rules were loaded from plain text."""
    confidence: float
    lift: float


class _Index(NamedTuple):
    """Kept between calls of `recommend`, as building it takes far longer than a basket does."""

    share: model.Rules
    by: str
    whole: Rules
    recommender: Recommender


class Rules(ResultTable[model.Rules, Rule]):
    """Iterating gives a `Rule` for each. `rules["conviction"]` gives any measure as an array."""

    _noun = "rules"
    _row_columns = Rule._fields
    _index: _Index | None = None

    def filter(
        self,
        *,
        include: Any = (),
        exclude: Any = (),
        antecedent: Any = (),
        consequent: Any = (),
        **limits: float,
    ) -> Self:
        """As for itemsets, over both sides; `antecedent` and `consequent` name items that one
        side must hold. Limits are such as `min_lift=2` or `max_p_value=0.01`."""
        sides = self._holding([self.arrays.antecedents], antecedent)
        sides &= self._holding([self.arrays.consequents], consequent)
        chosen = self if sides.all() else self[sides]
        return ResultTable.filter(chosen, include=include, exclude=exclude, **limits)

    def recommend(
        self,
        baskets: Any,
        top: int | None = None,
        by: str = "confidence",
        explain: bool = False,
        **options: Unpack[ReadOptions],
    ) -> list[list[Any]]:
        """For each basket, the distinct items that it lacks and a rule suggests, best first.

        With `explain`, each is a pair: the item, and the best rule that suggests it.
        """
        check_names(options, ReadOptions)
        index = self._index
        if not index or index.share is not self.arrays or index.by != by:
            whole = self.gather()
            index = self._index = _Index(self.arrays, by, whole, Recommender(whole.arrays, by))
        with self._job(options) as job:
            database = database_of(baskets, options, job)
            found = index.recommender.recommend(database, job.threads, top)
        labels = shared(self.arrays.catalog.vocabulary.labels, len(found.items))
        advice = labels[found.items].tolist()
        if explain:
            advice = list(zip(advice, index.whole[found.rules], strict=True))
        return [advice[start:stop] for start, stop in pairwise(found.offsets.tolist())]

    def _make_rows(self, cells: Iterator[tuple]) -> Iterator[Rule]:
        return map(Rule._make, cells)
