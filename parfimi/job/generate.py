"""Writing a synthetic data set, on one rank."""

from typing import Any

from parfimi.job.context import Job
from parfimi.job.read import read
from parfimi.job.text_file import text_file
from parfimi.model.reading import Reading
from parfimi.synthetic.quest import Quest
from parfimi.synthetic.shape import Shape


def write_baskets(shape: Shape, path: Any, blend: Any, job: Job) -> None:
    """`blend` is the path of real transactions, or None."""
    real = None if blend is None else read(blend, Reading(), job)
    with job.step("generate"), text_file(path, [] if blend is None else [blend]) as write:
        quest = Quest(shape, job.tuning.seed, real)
        for done, text in enumerate(quest.text(job.threads), 1):
            write(text)
            job.progress.advance(done / quest.chunks)
