"""A vector load that stops where its data ends, for arrays that have no padding."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from parfimi.native.bits import first_bits
from parfimi.native.jit import inline
from parfimi.native.lists import LANES
from parfimi.native.vectors import Vector, call_llvm, lane_flags, load

_VECTOR = Vector(types.uint32, LANES)


@inline
def load_within(memory: np.ndarray, index: int) -> Any:
    """The uint32 lanes at `memory[index]`. Those past the array's end hold anything."""
    if index + LANES <= len(memory):
        return load(memory, index, LANES)
    return _load_lanes(memory, index, first_bits(len(memory) - index, LANES))


@intrinsic
def _load_lanes(typing: Any, memory: Any, index: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(memory)(context, builder, args[0]).data
        place = builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.ir.as_pointer())
        flags, zeros = lane_flags(builder, args[2], _VECTOR), ir.Constant(_VECTOR.ir, None)
        name = f"llvm.masked.load.v{LANES}i32.p0"
        return call_llvm(builder, name, _VECTOR.ir, place, ir.IntType(32)(1), flags, zeros)

    return _VECTOR(memory, types.int64, types.uint64), emit
