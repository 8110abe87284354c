"""With a checkpoint, SIGUSR1 and SIGTERM mean "save and stop"."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from types import FrameType

from parfimi.job.context import Job
from parfimi.model.errors import ParfimiError
lazy from parfimi.job.checkpoint import Checkpoint


@contextmanager
def listening(job: Job) -> Iterator[None]:
    """Hold the job's checkpoint, if it has one, from before the reading until the result is out."""
    if job.tuning.checkpoint is None:
        yield
        return
    checkpoint = Checkpoint(job.tuning.checkpoint, job.tuning.checkpoint_interval, job.team)
    earlier = {number: signal.getsignal(number) for number in (signal.SIGUSR1, signal.SIGTERM)}

    def on_signal(number: int, frame: FrameType | None) -> None:
        is_repeat, checkpoint.signalled = checkpoint.signalled, True
        if checkpoint.is_guarded or is_repeat:
            return
        # Outside the search nothing unsaved can be saved, so the job just ends.
        if not callable(handler := earlier[signal.Signals(number)]):
            raise checkpoint.stopped()
        handler(number, frame)

    with ExitStack() as stack:
        job.checkpoint = stack.enter_context(closing(checkpoint))
        if threading.current_thread() is threading.main_thread():
            for number, handler in earlier.items():
                stack.callback(signal.signal, number, handler)
                signal.signal(number, on_signal)
        try:
            yield
        except ParfimiError as error:
            if checkpoint.signalled and type(error) is ParfimiError:
                raise checkpoint.stopped() from None
            raise
        job.team.barrier()
        checkpoint.discard()
