"""Typed views of raw addresses, for kernels that carve their arrays out of an arena.

An address is an int64. Indexing a pointer costs no bounds check and no test for a negative index.
The caller keeps the memory alive.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic


def _pointer_to(element: Any) -> Any:
    pointer = types.CPointer(element)

    def view(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(pointer))

        return pointer(types.int64), emit

    return intrinsic(view)


u8 = _pointer_to(types.uint8)
u16 = _pointer_to(types.uint16)
u32 = _pointer_to(types.uint32)
u64 = _pointer_to(types.uint64)
i64 = _pointer_to(types.int64)
f64 = _pointer_to(types.float64)

LINE = 64
"""Bytes in a cache line, and in the widest vector."""


def address(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


def aligned_bytes(size: int, allocate: Any = np.empty) -> np.ndarray:
    """Memory that starts on a cache line, so that no vector load straddles two."""
    raw = allocate(size + LINE, np.uint8)
    return raw[-address(raw) % LINE :][:size]


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return aligned_bytes(size, np.zeros).view(dtype).reshape(shape)
