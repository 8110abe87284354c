"""Vector operations that move or drop lanes. The IR is generic, as in `vectors`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from parfimi.native.bits import target_cpu
from parfimi.native.vectors import Vector, call_llvm, lane_flags, llvm_suffix, vector_address


def _extreme(name: str) -> Any:
    def choose(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return call_llvm(builder, f"llvm.{name}.{llvm_suffix(left)}", left.ir, *args)

        return left(left, right), emit

    return intrinsic(choose)


minimum = _extreme("umin")
maximum = _extreme("umax")


@intrinsic(prefer_literal=True)
def lane_numbers(typing: Any, lanes: Any) -> Any:
    """0, 1, 2 ... in a constant number of 32-bit lanes."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.uint32, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(vector.ir, list(range(vector.lanes)))

    return vector(lanes), emit


@intrinsic
def permute(typing: Any, vector: Any, places: Any) -> Any:
    """Lane i becomes `vector[places[i]]`. Every place must be that of a lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # LLVM finds this instruction by itself only if it has moved no part out of a loop.
        if llvm_suffix(vector) == "v16i32" and "avx512f" in target_cpu()[1]:
            return call_llvm(builder, "llvm.x86.avx512.permvar.si.512", vector.ir, *args)
        result = ir.Constant(vector.ir, None)
        for lane in map(ir.IntType(32), range(vector.lanes)):
            picked = builder.extract_element(args[0], builder.extract_element(args[1], lane))
            result = builder.insert_element(result, picked, lane)
        return result

    return vector(vector, places), emit


@intrinsic
def compress(typing: Any, bits: Any, vector: Any) -> Any:
    """The lanes whose bit is set, moved to the front. The other lanes hold anything."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.experimental.vector.compress.{llvm_suffix(vector)}"
        flags = lane_flags(builder, args[0], vector)
        return call_llvm(builder, name, vector.ir, args[1], flags, vector.ir(ir.Undefined))

    return vector(types.uint64, vector), emit


@intrinsic
def store_lanes(typing: Any, memory: Any, index: Any, vector: Any, bits: Any) -> Any:
    """Store only the lanes whose bit is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        name = f"llvm.masked.store.{llvm_suffix(vector)}.p0"
        place = vector_address(context, builder, signature, args, vector)
        alignment, flags = ir.IntType(32)(1), lane_flags(builder, args[3], vector)
        call_llvm(builder, name, ir.VoidType(), args[2], place, alignment, flags)

    return types.void(memory, index, vector, types.uint64), emit
