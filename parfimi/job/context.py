"""What every step of a job is handed."""

from collections.abc import Iterator
from contextlib import contextmanager

from parfimi.cluster.team import Team
from parfimi.job.resources import fair_memory, fair_threads
from parfimi.job.stats import Stats
from parfimi.model.tuning import Tuning
from parfimi.native.threads import Threads
lazy from parfimi.job.checkpoint import Checkpoint


class Progress:
    """Hears how a job is going, on rank 0. This one is silent; the command's is not."""

    def step(self, name: str) -> None:
        """A step begins."""

    def advance(self, fraction: float, results: int | None = None) -> None:
        """This much of the current step is done. Any thread may call it."""

    def note(self, message: str) -> None:
        """One line that the user should see."""


class Job:
    """Constructing one is collective."""

    def __init__(
        self,
        tuning: Tuning | None = None,
        team: Team | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.tuning = tuning or Tuning()
        self.team = team or Team()
        self.progress = progress if progress and self.team.rank == 0 else Progress()
        self.threads = Threads(self.tuning.threads or fair_threads(self.team))
        self.memory: int = self.tuning.memory or fair_memory(self.team)
        """Bytes that this rank's process may hold."""
        self.stats = Stats(self.team)
        self.checkpoint: Checkpoint | None = None
        """Set while `signals.listening` holds it."""

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        self.progress.step(name)
        with self.stats.measure(name):
            yield
