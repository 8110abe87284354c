"""Itemsets, as Python callers get them."""

from typing import Any, Unpack

from parfimi.job import rules as deriving
from parfimi.job.session import database_of
from parfimi.model import itemsets as model
from parfimi.model.options import Ratio, ReadOptions, RuleFilters, check_names, given
from parfimi.model.rules import RuleQuery
from parfimi.results.rules import Rules
from parfimi.results.table import ResultTable


class _Options(ReadOptions, RuleFilters, total=False):
    max_results: int | None


class Itemsets(ResultTable[model.Itemsets, tuple[tuple[Any, ...], int]]):
    """Iterating gives each itemset as a tuple of labels and its count."""

    _noun = "itemsets"
    _row_columns = ("items", "count")

    def rules(
        self, min_confidence: Ratio = 0, *, data: Any = None, **options: Unpack[_Options]
    ) -> Rules:
        """The rules whose two sides together form one of these sets.

        Where the counts of subsets are lacking, `data` supplies the transactions. Options are
        those of `parfimi.rules` for rules, and for reading `data`.
        """
        check_names(options, _Options)
        rule_query = RuleQuery(min_confidence, **given(RuleQuery, options))
        with self._job(options) as job:
            database = self._database if data is None else database_of(data, options, job)
            rules = deriving.collect(self.arrays, rule_query, database, job)
        return Rules(rules, self.comm, self._tuning, self._inputs)
