"""What the tests of reading share."""

from parfimi.job.context import Job
from parfimi.job.read import read
from parfimi.model.reading import Reading
from parfimi.model.tuning import Tuning


def load(source, threads=1, team=None, **options):
    return read(source, Reading(**options), Job(Tuning(threads=threads), team))


def rows_of(database):
    rows = []
    for block in database.blocks:
        labels = iter(database.vocabulary.labels[block.items].tolist())
        rows += [[next(labels) for _ in range(length)] for length in block.lengths]
    return rows


def baskets(source, **options):
    """The transactions in order, as sets."""
    database = load(source, **options)
    rows = [set(row) for row in rows_of(database)]
    assert len(rows) == database.transactions
    return rows


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
