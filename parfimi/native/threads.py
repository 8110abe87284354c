"""A rank's threads. Kernels release the GIL, so plain Python threads run them side by side."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count

    def run[Result](self, work: Callable[[int, threading.Event], Result]) -> list[Result]:
        """Run `work(thread, cancelled)` on every thread at once.

        `cancelled` is set when one of them raises, or on Ctrl-C; work checks it between kernels.
        """
        cancelled = threading.Event()
        if self.count == 1:
            return [work(0, cancelled)]
        with ThreadPoolExecutor(self.count, "parfimi") as pool:
            try:
                futures = [pool.submit(work, thread, cancelled) for thread in range(self.count)]
                for future in as_completed(futures):
                    future.result()
            finally:
                cancelled.set()
        return [future.result() for future in futures]

    def map[Item, Result](
        self, work: Callable[[int, Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """`work(thread, item)` for each item, in the items' order. A free thread draws the next."""
        queue, lock = enumerate(items), threading.Lock()
        results: dict[int, Result] = {}

        def drain(thread: int, cancelled: threading.Event) -> None:
            while not cancelled.is_set():
                with lock:
                    entry = next(queue, None)
                if entry is None:
                    return
                results[entry[0]] = work(thread, entry[1])

        self.run(drain)
        return [results[index] for index in range(len(results))]
