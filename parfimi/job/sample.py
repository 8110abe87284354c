"""Phase 1 (section 7.1): a sample of the database, then a sample of its frequent itemsets."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parfimi.balance import populations
from parfimi.balance.populations import Collector, Population
from parfimi.balance.reservoir import Reservoir, hypergeometric_draw, merge, thin
from parfimi.balance.sizes import database_sample_size, itemset_sample_size
from parfimi.cluster.team import Team
from parfimi.eclat.costs import Prices
from parfimi.eclat.crew import Consumer, Crew
from parfimi.eclat.goal import Goal, Roulette
from parfimi.eclat.miner import Miner
from parfimi.eclat.root import Root
from parfimi.eclat.task import Task
from parfimi.job.context import Job
from parfimi.job.extrapolate import Guess, refine
from parfimi.job.recode import Recoded
from parfimi.job.rounds import SharedRoot, run_rounds
from parfimi.job.share import Share
from parfimi.model.database import Block
from parfimi.model.ragged import Ragged
from parfimi.model.tuning import Tuning

LEAST_SCALED_COUNT = 200
"""Below this, chance decides too much about which patterns are frequent in the sample."""
MOST_SAMPLED_ITEMS = 1 << 22
FIRST_BUDGET, LARGEST_BUDGET = 20_000_000, 5_000_000_000
"""Cycles per rank."""
_STATIC_SHARE, _DYNAMIC_SHARE = 0.0075, 0.002
"""Of the job's estimated work. Taking over work makes up for a rough sample."""


class DatabaseSample(NamedTuple):
    """The same on every rank."""

    share: Share
    root: Root
    min_count: int
    scale: float
    """Transactions in the database for each one here."""


def sample_database(recoded: Recoded, size: int, target: str, job: Job) -> DatabaseSample:
    """About `size` transactions: each is taken, or not, by its own throw of the dice."""
    team, rng = job.team, np.random.default_rng([job.tuning.seed, job.team.rank])
    chance = min(size / max(recoded.transactions, 1), 1.0)
    nothing = Block(np.empty(0, np.uint8), np.empty(0, np.uint8))
    own = Block.concatenate(
        [nothing, *(draw_rows(rng, block, chance) for block in recoded.blocks())]
    )
    joined = Block.concatenate(team.allgather(own))
    supports = team.sum(np.bincount(own.items, minlength=len(recoded.supports)))
    # A threshold of 1 would make every subset of every sampled row frequent.
    min_count = max(round(recoded.min_count * chance), min(recoded.min_count, 2))
    counts = supports, round(recoded.transactions * chance), min_count
    share = Share.of([joined], counts, target, job.threads)
    return DatabaseSample(share, share.whole_root(job.threads), min_count, 1 / chance)


def database_sample_for(recoded: Recoded, job: Job) -> int:
    """Theorem 5.1's size, raised where the threshold would otherwise scale to almost nothing."""
    tuning, rows = job.tuning, recoded.transactions
    by_theorem = database_sample_size(tuning.db_epsilon, tuning.db_delta)
    affordable = MOST_SAMPLED_ITEMS * rows // max(int(recoded.supports.sum()), 1)
    by_threshold = min(rows * LEAST_SCALED_COUNT // recoded.min_count, affordable)
    return min(tuning.db_sample or max(by_theorem, by_threshold), rows)


def draw_rows(rng: np.random.Generator, block: Block, chance: float) -> Block:
    rows = len(block.lengths)
    chosen = np.sort(rng.choice(rows, rng.binomial(rows, chance), replace=False))
    items = Ragged(*block.widened()).take(chosen).items
    return Block(items.astype(block.items.dtype), block.lengths[chosen])


def search_sample(root: Root, goal: Goal, consume: Consumer, job: Job, team: Team) -> Guess:
    """The items' classes are dealt out, and an idle rank takes work from a busy one (7.1.2)."""
    bounds = np.unique(np.linspace(0, root.codes, 4 * team.size + 1).astype(int)).tolist()
    tasks = [Task.of_root(*span) for span in pairwise(bounds)]
    with Crew(goal, Prices.of_this_cpu(), job.threads.count, consume) as crew:
        crew.add(root, tasks[team.rank :: team.size][::-1])
        run_rounds(crew, team, SharedRoot(root))
    passes = np.zeros((team.size, 2))
    passes[team.rank] = crew.results()[1:]
    work, gambles = team.sum(passes).T
    return Guess(int(work.sum()), gambles.max())


def sample_itemsets(sample: DatabaseSample, goal: Goal, job: Job) -> Reservoir:
    """On rank 0, a sample of the itemsets, as codes, by the job's sampler."""
    tuning, team = job.tuning, job.team
    size = tuning.itemset_sample or itemset_sample_size(
        tuning.itemset_epsilon, tuning.itemset_delta, tuning.rho
    )
    if tuning.sampler != "coverage-seq":
        return _merge_ranks(_fill_reservoir(sample, goal, size, job, team), size, job)
    return _fill_reservoir(sample, goal, size, job, Team()) if team.rank == 0 else Reservoir.empty()


def _variant(sample: DatabaseSample, goal: Goal, tuning: Tuning) -> tuple[Goal, Population]:
    """The search of the sample, but for its roulette's numbers, and what it is a sample of."""
    codes = np.arange(sample.root.codes)
    longest = goal.longest - (len(goal.names) - len(codes))
    own = Goal(goal.target, sample.min_count, codes, goal.width, longest=longest)
    own = own._replace(roulette=Roulette(0, 0, 0))
    if tuning.sampler != "reservoir":
        return own._replace(target="maximal", longest=goal.width), populations.modified_coverage
    if tuning.weigh == "count":
        return own, populations.itemsets
    own = own._replace(roulette=Roulette(0, 0, 0, goal.listing, sample.scale, by_work=True))
    return own, populations.work_to_write if goal.listing else populations.work_to_find


def _fill_reservoir(
    sample: DatabaseSample, goal: Goal, size: int, job: Job, team: Team
) -> Reservoir:
    goal, population = _variant(sample, goal, job.tuning)
    rng = np.random.default_rng([job.tuning.seed, team.rank])
    collectors: dict[Miner, Collector] = {}
    budget = FIRST_BUDGET * team.size
    share = _STATIC_SHARE if job.tuning.static else _DYNAMIC_SHARE

    def consume(miner: Miner) -> None:
        if miner not in collectors:
            collectors[miner] = Collector(population, size, rng.integers(2**62, size=1).tolist())
        collectors[miner].add(miner.families, miner.notes)

    def search(cutoff: float, limit: int) -> Guess:
        nonlocal budget
        assert goal.roulette
        collectors.clear()
        each, seed = limit // (team.size * job.threads.count), int(rng.integers(2**62))
        roulette = goal.roulette._replace(cutoff=cutoff, budget=each, seed=seed)
        done = search_sample(sample.root, goal._replace(roulette=roulette), consume, job, team)
        (whole,) = team.sum(np.array([sum(own.work for own in collectors.values())], float))
        budget = int(max(budget, min(share * whole, LARGEST_BUDGET * team.size)))
        return done

    refine(search, lambda: budget)
    return merge(rng, [Reservoir.empty(), *(own.flush() for own in collectors.values())], size)


def _merge_ranks(own: Reservoir, size: int, job: Job) -> Reservoir:
    """Rank 0 draws how many sets each rank is to send, so it receives only one sample's worth."""
    team, rng = job.team, np.random.default_rng([job.tuning.seed, job.team.rank, 1])
    sizes = team.allgather(own.population)
    draws = team.broadcast(hypergeometric_draw(rng, sizes, size))
    return Reservoir(
        Ragged.concatenate(team.gather(thin(rng, own.sets, draws[team.rank]))), sum(sizes)
    )
