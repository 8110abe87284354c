"""Vector operations that move or drop lanes.

The IR is generic, as in `vectors`, except where LLVM would make scalar code of it for AVX2.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from parfimi.native.cpu import HAS_AVX512, HAS_ONLY_AVX2
from parfimi.native.vectors import (
    Vector,
    call_llvm,
    lane_flags,
    llvm_suffix,
    pick_lanes,
    vector_address,
)

_EIGHT = Vector(types.uint32, 8).ir
"""The one shape in which AVX2 permutes."""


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
        if llvm_suffix(vector) == "v16i32" and HAS_AVX512:
            return call_llvm(builder, "llvm.x86.avx512.permvar.si.512", vector.ir, *args)
        if llvm_suffix(vector) == "v16i32" and HAS_ONLY_AVX2:
            return _permute_in_halves(builder, *args)
        result = ir.Constant(vector.ir, None)
        for lane in map(ir.IntType(32), range(vector.lanes)):
            picked = builder.extract_element(args[0], builder.extract_element(args[1], lane))
            result = builder.insert_element(result, picked, lane)
        return result

    return vector(vector, places), emit


def _permute_in_halves(builder: Any, vector: Any, places: Any) -> Any:
    sources, halves = _eights(builder, vector), []
    for half in _eights(builder, places):
        low, high = (_permute_eight(builder, source, half) for source in sources)
        halves.append(builder.select(builder.icmp_signed(">", half, _EIGHT([7] * 8)), high, low))
    return pick_lanes(builder, halves[0], halves[1], range(16))


def _eights(builder: Any, vector: Any) -> list[Any]:
    """A vector of any lanes, register by register."""
    count = vector.type.count * vector.type.element.width // 32
    whole = builder.bitcast(vector, ir.VectorType(_EIGHT.element, count))
    lanes = [lane % count for lane in range(max(count, 8))]
    return [pick_lanes(builder, whole, whole, lanes[at : at + 8]) for at in range(0, count, 8)]


def _permute_eight(builder: Any, vector: Any, places: Any) -> Any:
    return call_llvm(builder, "llvm.x86.avx2.permd", _EIGHT, vector, places)


@intrinsic
def append(typing: Any, memory: Any, index: Any, bits: Any, vector: Any) -> Any:
    """Store the lanes whose bit is set from `memory[index]` on, and return where they end.

    Lanes have 32 or 64 bits. A whole vector, and at least 32 bytes, may be overwritten.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = vector_address(context, builder, signature, args, vector)
        if HAS_ONLY_AVX2:
            _append_by_table(builder, place, args[2], args[3])
        else:
            name = f"llvm.experimental.vector.compress.{llvm_suffix(vector)}"
            flags, rest = lane_flags(builder, args[2], vector), vector.ir(ir.Undefined)
            builder.store(call_llvm(builder, name, vector.ir, args[3], flags, rest), place, align=1)
        return builder.add(args[1], _count(builder, args[2]))

    return types.int64(memory, types.int64, types.uint64, vector), emit


def _count(builder: Any, bits: Any) -> Any:
    return call_llvm(builder, "llvm.ctpop.i64", bits.type, bits)


def _append_by_table(builder: Any, place: Any, bits: Any, vector: Any) -> None:
    """Each register's bits look up the permutation that brings its chosen lanes to the front."""
    lane, word = vector.type.element, bits.type
    lanes, parts = 256 // lane.width, lane.width // 32
    orders = [
        [part for part in range(8) if chosen >> part // parts & 1] for chosen in range(1 << lanes)
    ]
    data = bytearray(part for order in orders for part in [*order, *[0] * 8][:8])
    name = f"front_lanes_{lanes}"
    table = builder.module.globals.get(name) or cgutils.global_constant(
        builder, name, cgutils.make_bytearray(data)
    )
    rows = builder.bitcast(table, ir.VectorType(ir.IntType(8), 8).as_pointer())
    start = builder.bitcast(place, lane.as_pointer())
    for number, register in enumerate(_eights(builder, vector)):
        chosen = builder.and_(builder.lshr(bits, word(number * lanes)), word((1 << lanes) - 1))
        order = builder.zext(builder.load(builder.gep(rows, [chosen]), align=1), _EIGHT)
        front = _permute_eight(builder, register, order)
        builder.store(front, builder.bitcast(start, _EIGHT.as_pointer()), align=1)
        start = builder.gep(start, [_count(builder, chosen)])
