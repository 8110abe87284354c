"""Keeping the ranks' crews busy until all are done.

The main threads meet in rounds, while the mining threads go on. In a round every rank learns every
rank's state, so all draw the same conclusions: who hands work to whom, and whether the job is over.
A hand-over completes within its round, so a round in which all are idle proves termination.
"""

import os
import time
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from parfimi.cluster.team import Team
from parfimi.eclat.crew import Crew
from parfimi.eclat.root import Root
from parfimi.eclat.task import Task

_SHORTEST_ROUND, _LONGEST_ROUND, _LONE_ROUND = 0.003, 0.25, 0.05
_MOST_CROWDING = 10
_CALM, _WATCHFUL, _HURRIED = 0.05, 0.01, 0.002
"""The pause between rounds, as a part of the time mined so far: before any rank has run out of
work, after that, and while one waits for work. Rounds cost time too, so they are rare at first."""


class Courier(Protocol):
    """Carries a task, and any data that the taker lacks, from one rank to another."""

    def pack(self, root: Root, tasks: list[Task]) -> Any: ...

    def unpack(self, parcel: Any) -> tuple[Root, list[Task]]: ...

    def is_worthwhile(self, elapsed: float) -> bool: ...


class SharedRoot:
    """Every rank holds all the data, so a task costs one small message."""

    def __init__(self, root: Root) -> None:
        self._root = root

    def pack(self, root: Root, tasks: list[Task]) -> Any:
        return tasks

    def unpack(self, parcel: Any) -> tuple[Root, list[Task]]:
        return self._root, parcel

    def is_worthwhile(self, elapsed: float) -> bool:
        return True


class Watcher:
    """Something to attend to in every round."""

    def state(self) -> Sequence[float]:
        """What this rank tells the others: always as many numbers."""
        return ()

    def attend(self, states: np.ndarray) -> bool:
        """Act on all ranks' states, collectively if need be. True asks for a round at once."""
        return False


def run_rounds(
    crew: Crew, team: Team, courier: Courier | None, watchers: Sequence[Watcher] = ()
) -> int:
    """Return once every rank's crew is done, with the tasks taken over. No courier, no taking."""
    start, pause, pace, taken = time.monotonic(), _SHORTEST_ROUND, _CALM, 0
    # Ranks that share a core mine less between rounds, yet each pays for every round in full.
    longest = _LONGEST_ROUND * min(max(team.node.size / (os.cpu_count() or 1), 1), _MOST_CROWDING)
    while True:
        idle = crew.wait(pause if team.size > 1 else _LONE_ROUND)
        elapsed = time.monotonic() - start
        offers = crew.spare if courier and courier.is_worthwhile(elapsed) else 0
        own = [(idle, offers), *(watcher.state() for watcher in watchers)]
        table = np.zeros((team.size, sum(map(len, own))))
        table[team.rank] = [number for state in own for number in state]
        crews, *states = np.split(team.sum(table), np.cumsum([*map(len, own)])[:-1], axis=1)
        urgent = [watcher.attend(state) for watcher, state in zip(watchers, states, strict=True)]
        takers = np.flatnonzero(crews[:, 0]).tolist()
        if len(takers) == team.size and not any(urgent):
            return taken
        pace = max(pace, _WATCHFUL)
        spares = crews[:, 1].astype(int)
        # With a shared root, a rank asks while it mines its last task, and so need not wait.
        is_low = (spares == 0) & (crews[:, 0] == 0) & isinstance(courier, SharedRoot)
        if courier and (takers or is_low.any()):
            moves = _pair_up(takers, spares, 0)
            unserved = len(takers) - len(moves)
            moves += _pair_up(np.flatnonzero(is_low).tolist(), spares, 1)
            taken += _hand_over(crew, team, courier, moves) if moves else 0
            if takers or spares.max() <= 1:  # From now on ranks keep work split off, ready to give.
                crew.wanted = max(unserved // (team.size - len(takers) or 1), 1)
            pace = _HURRIED if unserved else _WATCHFUL
        pause = 0 if any(urgent) else min(_SHORTEST_ROUND + elapsed * pace, longest)


def _pair_up(takers: list[int], offers: np.ndarray, kept: int) -> list[tuple[int, int, int]]:
    """(giver, taker, tasks): each taker relieves the longest queue, if that is above `kept`."""
    moves = []
    for taker in takers:
        giver = int(offers.argmax())
        if offers[giver] > kept:
            count = max(1, offers[giver] // 3)
            offers[giver] -= count
            moves.append((giver, taker, int(count)))
    return moves


def _hand_over(crew: Crew, team: Team, courier: Courier, moves: list[tuple[int, int, int]]) -> int:
    parcels: list[Any] = [None] * team.size
    for giver, taker, count in moves:
        if giver == team.rank and (given := crew.give(count)):
            # Another root goes only to a rank without work, so all its tasks have the same.
            parcels[taker] = courier.pack(given[0][0], [task for _, task in given])
    taken = 0
    for parcel in team.alltoall(parcels):
        if parcel is not None:
            root, tasks = courier.unpack(parcel)
            crew.add(root, tasks)
            taken += len(tasks)
    return taken
