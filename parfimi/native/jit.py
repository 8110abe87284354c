"""The compile policy: how every kernel is built, cached and shared between ranks.

Kernels run without the GIL and without Numba's reference counting, so they allocate nothing:
their callers hand them NumPy arrays.
"""

import fcntl
import functools
import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from numba import config, njit
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler_lock import global_compiler_lock

_POLICY = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE_PARENT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (parfimi[\w.]*) import (\([^)]*|.*)", re.MULTILINE)

compile_listeners: list[Callable[[str], None]] = []
"""Each is called with a kernel's name before that kernel is compiled."""


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk."""
    dispatcher = njit(**_POLICY)(function)
    if config.DISABLE_JIT:
        return function
    compile_signature = dispatcher.compile

    @global_compiler_lock
    def compile_once(signature: Any) -> Any:
        if isinstance(dispatcher._cache, NullCache):
            # Numba raises when it finds no folder to write to; such a run goes uncached.
            with suppress(RuntimeError):
                dispatcher._cache = _KernelCache(function)
        cache = dispatcher._cache
        if isinstance(cache, NullCache) or cache.holds(signature, dispatcher.targetctx):
            return compile_signature(signature)
        for listener in compile_listeners:
            listener(function.__name__)
        with _turn_to_compile(Path(cache.cache_path) / f"{function.__name__}.lock"):
            return compile_signature(signature)

    dispatcher.compile = compile_once
    return cast(Function, dispatcher)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, njit(**_POLICY, no_cpython_wrapper=True)(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `routine`, for the few lines of an inner loop."""
    return cast(Function, njit(**_POLICY, no_cpython_wrapper=True, forceinline=True)(function))


class _KernelCache(FunctionCache):
    """Numba's cache, made to notice an edit to a callee in another file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _source_digest(Path(function.__code__.co_filename))

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), config.BOUNDSCHECK

    def holds(self, signature: Any, context: Any) -> bool:
        return self._index_key(signature, context.codegen()) in self._cache_file._load_index()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class first imports all of Numba's implementations, which only compiling needs.
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs the next run a compile, not this one its job.
            super().save_overload(signature, compiled)


@contextmanager
def _turn_to_compile(lock: Path) -> Iterator[None]:
    """Sleep while another rank compiles this kernel; its result is then found in the cache."""
    with lock.open("a") as file:
        with suppress(OSError):  # Some parallel file systems are mounted without locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


@functools.cache
def _source_digest(path: Path) -> str:
    """Hash a file and all the files of this package that it imports."""
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for module, names in _IMPORT.findall(source):
        base = _PACKAGE_PARENT.joinpath(*module.decode().split("."))
        for imported in [base, *(base / name for name in re.findall(r"\w+", names.decode()))]:
            if imported.with_suffix(".py").is_file():
                digest.update(_source_digest(imported.with_suffix(".py")).encode())
    return digest.hexdigest()
