"""The four phases of Parallel-FIMI, from a posed problem into a sink."""

from collections.abc import Sequence

import numpy as np

from parfimi.eclat.costs import Prices
from parfimi.eclat.crew import Crew
from parfimi.eclat.goal import Goal
from parfimi.eclat.miner import Miner
from parfimi.eclat.records import Shapes
from parfimi.eclat.task import Task
from parfimi.job.checkpoint import Checkpoint
from parfimi.job.context import Job
from parfimi.job.guard import Guard, check_limits, totals
from parfimi.job.problem import Problem
from parfimi.job.rounds import Watcher, run_rounds
from parfimi.job.scatter import Wave, scatter
from parfimi.job.schedule import Plan, plan_classes, plan_remaining, plan_without_sample
from parfimi.job.share import Share
from parfimi.job.sinks import Sink
from parfimi.model.families import UNLIMITED
from parfimi.model.tally import Tally


class Found:
    """The tallies of one rank. Those of the search are cut to its window of lengths."""

    def __init__(self, problem: Problem) -> None:
        self.window = (problem.goal.shortest, problem.goal.longest) if problem.goal else (1, 1)
        self.searched, self.settled = Tally(), Tally()
        for families in problem.settled:
            self.settled.update(Shapes.of(families).tally())

    def totals(self) -> np.ndarray:
        return totals(self.searched, *self.window) + totals(self.settled, 1, UNLIMITED)

    def by_length(self) -> dict[int, int]:
        return self.searched.by_length(*self.window) | self.settled.by_length(1, UNLIMITED)


def mine(problem: Problem, sink: Sink, job: Job) -> Found:
    """Collective. With a checkpoint, it goes on from there."""
    found, saved = Found(problem), job.checkpoint and job.checkpoint.state.get("search")
    if saved:
        sink.restore(saved["parts"])
        if job.team.rank == 0:
            found.searched.update({(fixed, optional): n for fixed, optional, n in saved["tally"]})
    elif problem.settled:
        check_limits(job.team.sum(found.totals()), sink, job)
        with job.step("report"):
            sink.put_all(problem.settled)
    if problem.goal:
        goal = problem.goal._replace(listing=sink.listing, is_streamed=sink.is_streamed)
        tasks = [Task.from_json(task) for task in saved["tasks"]] if saved else None
        plan = _plan(problem, goal, tasks, job)
        job.stats.own["estimated_share"] = sum(task.share for task in plan[job.team.rank])
        for wave in scatter(_share(problem, job), plan, job):
            with job.step("mine"):
                _mine_wave(wave, goal, sink, found, job)
            del wave
    problem.recoded.release()
    size = found.totals()
    job.stats.own["itemsets"] = int(size[0])
    check_limits(job.team.sum(size), sink, job)
    return found


def _plan(problem: Problem, goal: Goal, remaining: list[Task] | None, job: Job) -> Plan:
    if remaining is not None:
        return plan_remaining(remaining, job)
    if problem.query.top_k:
        return plan_without_sample(problem.recoded, job)
    return plan_classes(problem.recoded, goal, job)


def _share(problem: Problem, job: Job) -> Share:
    recoded = problem.recoded
    with job.step("scatter"):
        counts = recoded.supports, recoded.transactions, recoded.min_count
        share = Share.of(recoded.blocks(), counts, problem.query.target, job.threads)
        share.is_dense = job.team.broadcast(share.is_dense)  # Prices differ between kinds of CPU.
        recoded.release()
    return share


def _mine_wave(wave: Wave, goal: Goal, sink: Sink, found: Found, job: Job) -> None:
    def consume(miner: Miner) -> None:
        if len(miner.families.records):
            sink.put(miner.families)

    with Crew(
        goal, Prices.of_this_cpu(), job.threads.count, consume if goal.listing else None
    ) as crew:
        watchers = [sink, Guard(crew, wave, sink, job, found.totals())]
        try:
            sink.follow(crew)
            crew.add(wave.root, wave.tasks)
            if job.checkpoint:
                saver = _Saver(job.checkpoint, crew, wave, sink, found)
                with job.checkpoint.guarding(saver.save):
                    taken = run_rounds(crew, job.team, wave.courier, [*watchers, saver])
            else:
                taken = run_rounds(crew, job.team, wave.courier, watchers)
        except BaseException:
            sink.cancel()
            raise
    found.searched.update(crew.results()[0])
    job.stats.own["tasks_taken_over"] = job.stats.own.get("tasks_taken_over", 0) + taken


class _Saver(Watcher):
    """Between slices, the work left and the results so far make a consistent cut."""

    def __init__(
        self, checkpoint: Checkpoint, crew: Crew, wave: Wave, sink: Sink, found: Found
    ) -> None:
        self._checkpoint, self._crew, self._later = checkpoint, crew, wave.later
        self._sink, self._found = sink, found

    def state(self) -> Sequence[float]:
        return self._checkpoint.wishes()

    def attend(self, states: np.ndarray) -> bool:
        self._checkpoint.grant(states, self.save)
        return False

    def save(self) -> None:
        with self._crew.held():
            tasks = self._crew.remaining() + self._later
            tally = self._found.searched + self._crew.results()[0]
            own = [task.to_json() for task in tasks], tally, self._sink.save()
        ranks = self._checkpoint.team.gather(own)
        parts = self._checkpoint.state.get("search", {}).get("parts", {})
        whole = sum((tally for _, tally, _ in ranks), Tally())
        self._checkpoint.save(
            search={
                "tasks": [task for tasks, _, _ in ranks for task in tasks],
                "tally": [[*shape, families] for shape, families in whole.items()],
                "parts": parts | {name: size for *_, own in ranks for name, size in own.items()},
            }
        )
