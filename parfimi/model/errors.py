"""The failures that users are told of in one line, each with its exit status."""


class ParfimiError(Exception):
    status = 1


class InputError(ParfimiError, ValueError):
    """Bad input or a bad option. The message names the cause and the place."""

    status = 2


class LimitError(ParfimiError):
    """Going on would pass a limit: of disk, memory, results or size."""

    status = 3


class Stopped(ParfimiError):
    """A signal stopped the job, and its checkpoint is saved."""

    status = 75
