"""What a reading thread keeps from one run of text to the next."""

import numpy as np

from parfimi.readers.interner import Interner

MARGIN = 128
"""Kernels take text with this many line feeds on each side, so that vector loads may overshoot."""
LF, CR, SPACE, TAB, QUOTE = b'\n\r \t"'


class Scratch:
    """Reused buffers stay in cache and cost no page faults."""

    def __init__(self) -> None:
        self.interner = Interner()
        self._arrays: dict[str, np.ndarray] = {}

    def array(self, name: str, size: int, dtype: type) -> np.ndarray:
        """An array of undefined content, valid until the next call for this name."""
        if name not in self._arrays or len(self._arrays[name]) < size:
            self._arrays[name] = np.empty(size + size // 8, dtype)
        return self._arrays[name][:size]

    def text(self, data: bytes | np.ndarray) -> np.ndarray:
        """A copy of `data` between margins."""
        buffer = self.array("text", len(data) + 2 * MARGIN, np.uint8)
        buffer[MARGIN:-MARGIN] = np.frombuffer(data, np.uint8)
        return with_margins(buffer, MARGIN, MARGIN + len(data))


def with_margins(buffer: np.ndarray, start: int, stop: int) -> np.ndarray:
    """`buffer[start:stop]` between margins, which overwrite what surrounds it."""
    text = buffer[start - MARGIN : stop + MARGIN]
    text[:MARGIN] = text[-MARGIN:] = LF
    return text
