"""The sizes of this CPU's caches."""

import functools
from pathlib import Path
from typing import NamedTuple

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")


class Caches(NamedTuple):
    """Bytes. The defaults stand in where the system does not tell."""

    private: int = 1 << 19
    shared: int = 1 << 24


@functools.cache
def caches() -> Caches:
    files = sorted(_CACHES.glob("index[23]/size"))
    return Caches(*(int(file.read_text().strip().rstrip("K")) << 10 for file in files))
