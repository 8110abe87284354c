"""Every job, from a database to its results. All functions are collective.

`pose` counts (pcApriori), `mine` runs the four phases (Parallel-FIMI) into a sink, and top-k,
generators and rules then work on the itemsets that the sink has kept.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from parfimi.eclat.records import Shapes
from parfimi.job import rules
from parfimi.job.context import Job
from parfimi.job.generators import keep_generators
from parfimi.job.guard import check_limits, totals
from parfimi.job.mine import mine
from parfimi.job.output import Output
from parfimi.job.problem import Problem, pose
from parfimi.job.saved_rules import store_itemsets, write_saved_rules
from parfimi.job.sinks import Keeping, Sink, Streaming
from parfimi.job.top_k import TopK
from parfimi.model.database import Database
from parfimi.model.families import Catalog, Families
from parfimi.model.itemsets import Itemsets
from parfimi.model.query import Query
from parfimi.model.rules import RuleQuery, Rules
from parfimi.writers.expand import collect, expand
from parfimi.writers.packed import fits_a_word


def count_itemsets(database: Database, query: Query, job: Job) -> dict[int, int]:
    """By length, on every rank."""
    problem, own = _pose(database, query, job, "count"), Counter[int]()
    if query.target == "generators":
        own.update(dict(enumerate(np.bincount(_keep(problem, job).lengths).tolist())))
    elif query.top_k:
        for families in _top_k(problem, job, Sink())[0]:
            own.update(Shapes.of(families).tally().by_length(*families[1:]))
    else:
        own.update(mine(problem, Sink(), job).by_length())
    return dict(sorted(sum(job.team.allgather(own), Counter()).items()))


def collect_itemsets(database: Database, query: Query, job: Job) -> Itemsets:
    """This rank's share, in the fixed order."""
    return _keep(_pose(database, query, job, "itemsets in memory"), job)


def write_itemsets(database: Database, query: Query, output: Output, job: Job) -> int:
    problem = _pose(database, query, job, "itemsets")
    _forget_checkpoint_with(output, job)
    if query.target == "generators":
        output.begin(problem.catalog, query)
        written = output.write([_keep(problem, job)])
    elif query.top_k:
        blocks, catalog = _top_k(problem, job, Streaming(output, problem.catalog, job))
        output.begin(catalog, query)
        written = output.write(blocks)
    else:
        output.begin(problem.catalog, query)
        found = mine(problem, Streaming(output, problem.catalog, job), job)
        written = sum(found.by_length().values())
    return sum(job.team.allgather(written))


def collect_rules(database: Database, query: Query, rule_query: RuleQuery, job: Job) -> Rules:
    """This rank's share, in the fixed order."""
    problem, data = _pose_for_rules(database, query, rule_query, job, "rules in memory")
    return rules.collect(_keep(problem, job, is_final=False), rule_query, data, job)


def write_rules(
    database: Database, query: Query, rule_query: RuleQuery, output: Output, job: Job
) -> int:
    problem, data = _pose_for_rules(database, query, rule_query, job, "rules")
    if job.checkpoint:
        _forget_checkpoint_with(output, job)
        if "rules" not in job.checkpoint.state:
            store_itemsets(_keep(problem, job, is_final=False), job.checkpoint)
        like = Itemsets.empty(problem.catalog, problem.query)
        return write_saved_rules(like, rule_query, data, output, job)
    itemsets = _keep(problem, job, is_final=False)
    output.begin(itemsets.catalog, query, rule_query)
    return rules.derive(itemsets, rule_query, data, job, output.put, output.relaying)


def _pose(database: Database, query: Query, job: Job, purpose: str) -> Problem:
    problem = pose(database, query, job, purpose)
    recoded, total = problem.recoded, database.transactions
    if query.include and recoded.transactions < recoded.min_count:
        job.progress.note(f"only {recoded.transactions:,} transactions hold all included items")
    elif not len(problem.catalog.vocabulary):
        job.progress.note(
            f"nothing is frequent at a count of {recoded.min_count:,}: the commonest item is in "
            f"{recoded.highest_support:,} of {total:,} transactions "
            f"({recoded.highest_support / max(total, 1):.3%})"
        )
    return problem


def _pose_for_rules(
    database: Database, query: Query, rule_query: RuleQuery, job: Job, purpose: str
) -> tuple[Problem, Database | None]:
    """Also returns the transactions, if the counts of some subsets may have to come from them."""
    query = rules.push_down(query, rule_query, database.vocabulary)
    data = replace(database, disposable=False) if rules.needs_data(query) else None
    return _pose(data or database, query, job, f"{purpose} {rule_query!r}"), data


def _keep(problem: Problem, job: Job, is_final: bool = True) -> Itemsets:
    query, catalog = problem.query, problem.catalog
    limits = Keeping(job, is_final)
    if query.top_k:
        blocks, catalog = _top_k(problem, job, limits)
    else:
        # Candidates are not results yet, so --max-results waits until they are sifted.
        sink = Keeping(job, is_final=False) if query.target == "generators" else limits
        mine(problem, sink, job)
        blocks = sink.blocks
    with job.step("collect"):
        if is_final or fits_a_word(catalog):
            itemsets = collect(blocks, catalog, query, job.threads)
        else:  # Rules need no order, so they get it only where it comes cheaper.
            itemsets = Itemsets(*expand(*blocks), catalog, query)
        if query.target == "generators":
            itemsets = _select(keep_generators(itemsets, job), query)
            check_limits(job.team.sum(np.array([len(itemsets), 0.0])), limits, job)
    job.stats.own["itemsets"] = len(itemsets)
    return itemsets


def _top_k(problem: Problem, job: Job, limits: Sink) -> tuple[list[Families], Catalog]:
    """Ties at the cut are kept, so even the top k can pass the limits of where they go."""
    sink = TopK(problem, job)
    mine(problem, sink, job)
    blocks, size = sink.finish(), np.zeros(2)
    for families in blocks:
        size += totals(Shapes.of(families).tally(), *families[1:])
    job.stats.own["itemsets"] = int(size[0])
    check_limits(job.team.sum(size), limits, job)
    return blocks, problem.catalog._replace(min_count=sink.min_count)


def _select(generators: Itemsets, query: Query) -> Itemsets:
    if not query.include and query.min_length == 1:
        return generators
    wanted = generators.catalog.vocabulary.find(query.include)
    flags = np.isin(np.arange(len(generators.catalog.vocabulary)), wanted)
    has_all = generators.sets.tally(flags) == len(np.unique(wanted))
    return generators.take(np.flatnonzero(has_all & (generators.lengths >= query.min_length)))


def _forget_checkpoint_with(output: Output, job: Job) -> None:
    """The manifest must go before the parts that it names do."""
    if job.checkpoint:
        output.when_published.append(job.checkpoint.discard)
