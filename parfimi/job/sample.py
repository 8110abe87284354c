"""Phase 1 (section 7.1): a sample of the database, then a sample of its frequent itemsets."""

import threading
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parfimi.balance import populations
from parfimi.balance.reservoir import Reservoir, Sampler, hypergeometric_draw, merge, thin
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

LEAST_SCALED_COUNT = 40
"""Below this, chance alone makes the sample's lattice much larger than the real one."""
MOST_SAMPLED_ITEMS = 1 << 22
FIRST_BUDGET, LARGEST_BUDGET = 20_000_000, 5_000_000_000
"""Cycles per rank."""
_BUDGET_SHARE = 0.005
"""Of the job's estimated work."""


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
        passes = team.allgather(crew.results()[1:])
    return Guess(sum(work for work, _ in passes), max(gamble for _, gamble in passes))


def sample_itemsets(sample: DatabaseSample, goal: Goal, job: Job) -> Reservoir:
    """On rank 0, a sample of the itemsets, as codes, by the job's sampler."""
    tuning, team = job.tuning, job.team
    size = tuning.itemset_sample or itemset_sample_size(
        tuning.itemset_epsilon, tuning.itemset_delta, tuning.rho
    )
    if tuning.sampler != "coverage-seq":
        return _merge_ranks(_fill_reservoir(sample, goal, size, job, team), size, job)
    return _fill_reservoir(sample, goal, size, job, Team()) if team.rank == 0 else Reservoir.empty()


def _fill_reservoir(
    sample: DatabaseSample, goal: Goal, size: int, job: Job, team: Team
) -> Reservoir:
    tuning, threads = job.tuning, team.size * job.threads.count
    feed = populations.work if tuning.weigh == "work" else populations.itemsets
    every_set = goal.listing or tuning.weigh == "count"
    codes = np.arange(len(sample.share.supports))
    longest = goal.longest - (len(goal.names) - len(codes))
    goal = Goal(goal.target, sample.min_count, codes, goal.width, longest=longest)
    if tuning.sampler != "reservoir":
        feed, goal = (
            populations.modified_coverage,
            goal._replace(target="maximal", longest=goal.width),
        )
    scale = sample.scale if feed is populations.work else None
    samplers: dict[int, Sampler] = {}
    estimated_work: dict[int, float] = defaultdict(float)
    budget = FIRST_BUDGET * team.size

    def consume(miner: Miner) -> None:
        thread = threading.get_ident()
        if thread not in samplers:
            samplers[thread] = Sampler(size, [tuning.seed, team.rank, len(samplers), 2])
        feed(samplers[thread], miner)
        estimated_work[thread] += float(miner.notes[:, 1].sum())

    def search(cutoff: float, limit: int) -> Guess:
        nonlocal budget
        samplers.clear()
        estimated_work.clear()
        seed = int(
            np.random.default_rng([tuning.seed, team.rank, int(cutoff) % 2**60]).integers(2**62)
        )
        roulette = Roulette(cutoff, limit // threads, seed, every_set, scale)
        done = search_sample(sample.root, goal._replace(roulette=roulette), consume, job, team)
        affordable = _BUDGET_SHARE * sum(team.allgather(sum(estimated_work.values())))
        budget = int(max(budget, min(affordable, LARGEST_BUDGET * team.size)))
        return done

    refine(search, lambda: budget)
    rng = np.random.default_rng([tuning.seed, team.rank])
    return merge(rng, [Reservoir.empty(), *(own.reservoir for own in samplers.values())], size)


def _merge_ranks(own: Reservoir, size: int, job: Job) -> Reservoir:
    """Rank 0 draws how many sets each rank is to send, so it receives only one sample's worth."""
    team, rng = job.team, np.random.default_rng([job.tuning.seed, job.team.rank, 1])
    sizes = team.allgather(own.population)
    draws = team.broadcast(hypergeometric_draw(rng, sizes, size))
    return Reservoir(
        Ragged.concatenate(team.gather(thin(rng, own.sets, draws[team.rank]))), sum(sizes)
    )
