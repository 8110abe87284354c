"""Association rules from each rank's share of the itemsets."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from parfimi.job.context import Job
from parfimi.job.rule_rows import Recounter
from parfimi.job.supports import Runner, Supports, call
from parfimi.model.database import Database
from parfimi.model.errors import InputError, LimitError
from parfimi.model.itemsets import Itemsets
from parfimi.model.query import Query
from parfimi.model.rules import RuleQuery, Rules
from parfimi.model.vocabulary import Vocabulary
from parfimi.rules.candidates import count_candidates
from parfimi.rules.genrules import Put, RuleMaker, keep, runs
from parfimi.rules.moves import Asking
from parfimi.rules.redundancy import Survivors

_COPIES_TO_SORT = 4
"""Rules in memory take about this many times their size while they are joined and ordered."""


def push_down(query: Query, rule_query: RuleQuery, vocabulary: Vocabulary) -> Query:
    """A query for fewer itemsets that give the same rules. `vocabulary` is the database's."""
    lhs, rhs = rule_query.lhs, rule_query.rhs
    if query.top_k is not None or not (lhs or rhs):  # The top k are chosen among all itemsets.
        return query
    if lhs and (rhs or rule_query.max_consequent):
        largest = min(limit for limit in (len(rhs), rule_query.max_consequent) if limit)
        longest = max(query.min_length, min(query.longest, len(lhs) + largest))
        query = replace(query, max_length=longest)
    if lhs and rhs and query.target in ("frequent", "generators"):  # Others depend on supersets.
        ids = vocabulary.find((*lhs, *rhs, *query.include))
        others = np.delete(vocabulary.labels, ids[ids >= 0]).tolist()
        return replace(query, exclude=(*query.exclude, *others))
    for side in (lhs, rhs):
        if len(side) == 1:
            id_, *constrained = vocabulary.find((*side, *query.include, *query.exclude))
            if id_ >= 0 and id_ not in constrained:
                query = replace(query, include=(*query.include, *side))
    return query


def needs_data(query: Query) -> bool:
    """Whether the itemsets of a query may lack some of their own subsets."""
    return query.target in ("closed", "maximal") or query.min_length > 1 or bool(query.include)


def derive(
    itemsets: Itemsets,
    rule_query: RuleQuery,
    database: Database | None,
    job: Job,
    put: Put,
    run: Runner = call,
    between_rounds: Callable[[np.ndarray | None], None] | None = None,
    skip: np.ndarray | None = None,
) -> int:
    """Hand each block of this rank's rules to `put`, from its threads, and count all ranks' rules.

    Collective. Every `put` happens within `run`. `between_rounds` is called on all ranks together
    while none is running, with flags for the itemsets whose rules are all put; or with None if
    some itemset on some rank has only part of its rules put. Itemsets flagged in `skip` give none.
    """
    with job.step("rules"):
        itemsets = _with_transactions(itemsets, database, job)
        derivation = _Derivation(itemsets, rule_query, database, job, put)
        if skip is not None:
            derivation.done |= skip
        for settled in derivation.rounds(run):
            total = derivation.tally()
            if between_rounds:
                between_rounds(derivation.done if settled else None)
        return total


def collect(
    itemsets: Itemsets, rule_query: RuleQuery, database: Database | None, job: Job
) -> Rules:
    """This rank's share of the rules, in the fixed order. Collective."""
    itemsets = _with_transactions(itemsets, database, job)
    pile = _Pile(Rules.empty(itemsets.catalog, itemsets.query, rule_query), job.memory)
    derive(itemsets, rule_query, database, job, pile.put)
    with job.step("sort"):
        rules = pile.drain()
        return rules.take(rules.order())


def _with_transactions(itemsets: Itemsets, database: Database | None, job: Job) -> Itemsets:
    """Itemsets loaded from plain text do not say how many transactions there were."""
    if itemsets.catalog.transactions or not any(job.team.allgather(len(itemsets))):
        return itemsets
    if database is None:
        raise InputError(
            "rules need the number of transactions, which these itemsets do not record: "
            "supply the transactions with data=..."
        )
    itemsets = replace(
        itemsets, catalog=itemsets.catalog._replace(transactions=database.transactions)
    )
    Recounter(itemsets, database, job).index()
    return itemsets


class _Pile:
    """Blocks of rules that threads add to, within a rank's memory."""

    def __init__(self, empty: Rules, memory: int) -> None:
        self._blocks, self._room, self._lock = [empty], memory // _COPIES_TO_SORT, threading.Lock()

    def put(self, rules: Rules) -> None:
        with self._lock:
            self._blocks.append(rules)
            self._room -= rules.nbytes
            if self._room < 0:
                raise LimitError(
                    f"more than {sum(map(len, self._blocks))} rules would have to be kept, which "
                    "--memory does not allow: raise a threshold, or set --max-consequent"
                )

    def drain(self) -> Rules:
        blocks, self._blocks = self._blocks, self._blocks[:1]
        return Rules.concatenate(blocks)


class _Derivation:
    def __init__(
        self, itemsets: Itemsets, query: RuleQuery, database: Database | None, job: Job, put: Put
    ) -> None:
        self.done = np.zeros(len(itemsets), np.bool_)
        self._sets, self._counts = itemsets.sets, itemsets.counts
        self._empty = Rules.empty(itemsets.catalog, itemsets.query, query)
        self._job, self._put, self._sizes = job, put, list[int]()
        recount = Recounter(itemsets, database, job)
        self._supports = Supports(self._sets, self._counts, job, recount, query.max_consequent)
        self._maker = RuleMaker(self._empty, self._supports.table)
        self._note_absent(query, itemsets.catalog.vocabulary)
        if query.significance is not None:  # Bonferroni: every candidate rule is a test.
            own = count_candidates(self._sets, self._maker.limits.roles, query.max_consequent)
            self._maker.critical_value = float(
                query.significance / (sum(job.team.allgather(own)) or 1)
            )

    def rounds(self, run: Runner) -> Iterator[bool]:
        settle = self._job.tuning.checkpoint is not None
        if not self._maker.query.non_redundant:
            walks = self._walks(np.flatnonzero(~self.done), self._emit)
            yield from self._supports.rounds(walks, run, settle)
            return
        lengths, survivors = self._sets.lengths, Survivors()
        longest = max(self._job.team.allgather(int(lengths.max(initial=2))))
        pile = _Pile(self._empty, self._job.memory)
        for length in range(2, longest + 1):
            remember = pile.put if length < longest else None
            walks = self._sifting_walks(lengths == length, survivors, remember)
            yield from self._supports.rounds(walks, run, settle)
            if remember:
                self._share(pile.drain(), survivors)
        self.done[:] = True

    def tally(self) -> int:
        """All ranks' rules so far. Collective."""
        self._sizes[:] = [sum(self._sizes)]
        own = np.array([self._sizes[0], np.count_nonzero(self.done), len(self.done)], np.int64)
        rules, done, itemsets = self._job.team.sum(own).tolist()
        self._job.progress.advance(done / max(itemsets, 1), rules)
        limit = self._job.tuning.max_results
        if limit is not None and rules > limit:
            raise LimitError(f"there are more than {limit} rules, the limit set by --max-results")
        return rules

    def _emit(self, rules: Rules) -> None:
        if len(rules):
            self._sizes.append(len(rules))
            self._put(rules)

    def _walks(self, positions: np.ndarray, put: Put) -> Iterator[Asking[None]]:
        def walk(chosen: np.ndarray) -> Asking[None]:
            yield from self._maker.walk(self._sets.take_run(chosen), self._counts[chosen], put)
            self.done[chosen] = True

        return map(walk, runs(self._sets, positions, self._maker.query.max_consequent))

    def _sifting_walks(
        self, chosen: np.ndarray, survivors: Survivors, remember: Put | None
    ) -> Iterator[Asking[None]]:
        """Skipped itemsets are walked too, since their rules can make others redundant."""

        def sift(rules: Rules) -> Rules:
            rules = keep(rules, survivors.spare(rules))
            if remember:
                remember(rules)
            return rules

        skipped, open_ = np.flatnonzero(chosen & self.done), np.flatnonzero(chosen & ~self.done)
        yield from self._walks(skipped, sift)
        yield from self._walks(open_, lambda rules: self._emit(sift(rules)))

    def _share(self, own: Rules, survivors: Survivors) -> None:
        coming = sum(self._job.team.allgather(own.nbytes))
        if survivors.nbytes + coming * _COPIES_TO_SORT > self._job.memory // 2:
            raise LimitError(
                "--non-redundant keeps the surviving rules on every rank, and --memory does not "
                "allow so many: raise a threshold, or set --max-consequent"
            )
        columns = ("antecedents", "consequents", "counts", "antecedent_counts", "consequent_counts")
        shares = self._job.team.allgather({name: getattr(own, name) for name in columns})
        survivors.add(Rules.concatenate([replace(own, **share) for share in shares]))

    def _note_absent(self, query: RuleQuery, vocabulary: Vocabulary) -> None:
        for flag, labels in (("--lhs", query.lhs), ("--rhs", query.rhs)):
            if labels and (vocabulary.find(labels) < 0).all():
                self._job.progress.note(f"no item of {flag} is frequent, so there are no rules")
