"""Vectors as a Numba type, so that kernels write vector code in Python.

A vector has a fixed number of unsigned lanes and the operators `+ - * & | ^ << >>`, with another
vector or with an integer. The IR is generic: LLVM lowers it for AVX-512, AVX2, NEON or scalars.
A comparison gives an integer with a bit per lane. `memory` is a contiguous array or a pointer,
and loads and stores may be unaligned; with Numba's bounds checks on, those of arrays are checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from parfimi.native.cpu import HAS_ONLY_AVX2


class Vector(types.Type):
    def __init__(self, lane: Any, lanes: int) -> None:
        self.lane, self.lanes = lane, lanes
        super().__init__(name=f"Vector({lane}x{lanes})")

    @property
    def ir(self) -> Any:
        return ir.VectorType(ir.IntType(self.lane.bitwidth), self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.ir)


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Call the LLVM intrinsic `name`."""
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def llvm_suffix(vector: Vector) -> str:
    return f"v{vector.lanes}i{vector.lane.bitwidth}"


def pick_lanes(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(first, second, order)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    return _copies(builder, context.cast(builder, value, given, vector.lane), vector)


def _copies(builder: Any, lane: Any, vector: Vector) -> Any:
    first = builder.insert_element(ir.Constant(vector.ir, None), lane, ir.IntType(32)(0))
    return pick_lanes(builder, first, first, [0] * vector.lanes)


def vector_address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    """The address of the vector at `memory[index]`, the first two arguments."""
    memory, index = args[0], context.cast(builder, args[1], signature.args[1], types.intp)
    if isinstance(signature.args[0], types.Array):
        array = context.make_array(signature.args[0])(context, builder, memory)
        memory = array.data
        if context.enable_boundscheck:
            for end in (index, builder.add(index, index.type(vector.lanes - 1))):
                cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(memory, [index]), vector.ir.as_pointer())


def lane_flags(builder: Any, bits: Any, vector: Vector) -> Any:
    if HAS_ONLY_AVX2 and vector.lanes <= vector.lane.bitwidth:
        # Without mask registers, LLVM would move the bits into the lanes one by one.
        own = ir.Constant(vector.ir, [1 << lane for lane in range(vector.lanes)])
        copies = _copies(builder, builder.trunc(bits, vector.ir.element), vector)
        return builder.icmp_unsigned("==", builder.and_(copies, own), own)
    narrow = builder.trunc(bits, ir.IntType(vector.lanes))
    return builder.bitcast(narrow, ir.VectorType(ir.IntType(1), vector.lanes))


@intrinsic(prefer_literal=True)
def load(typing: Any, memory: Any, index: Any, lanes: Any) -> Any:
    """`memory[index : index + lanes]`; `lanes` is a constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(memory.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(vector_address(context, builder, signature, args, vector), align=1)

    return vector(memory, index, lanes), emit


@intrinsic
def store(typing: Any, memory: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], vector_address(context, builder, signature, args, vector), align=1)

    return types.void(memory, index, vector), emit


@intrinsic(prefer_literal=True)
def splat(typing: Any, value: Any, lanes: Any) -> Any:
    """`lanes` copies of a typed integer: `splat(np.uint32(0), 16)`."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[0], value, vector)

    return vector(value, lanes), emit


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """Widen or cut each lane: `convert(vector, np.uint32)`."""
    result = Vector(dtype.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wider = result.lane.bitwidth >= vector.lane.bitwidth
        return (builder.zext if wider else builder.trunc)(args[0], result.ir)

    return result(vector, dtype), emit


@intrinsic
def reinterpret(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another width."""
    result = Vector(dtype.dtype, vector.lanes * vector.lane.bitwidth // dtype.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], result.ir)

    return result(vector, dtype), emit


@intrinsic(prefer_literal=True)
def swap_lanes(typing: Any, vector: Any, distance: Any) -> Any:
    """Lane i becomes lane `i ^ distance`, for a constant distance."""
    if not isinstance(distance, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = (lane ^ distance.literal_value for lane in range(vector.lanes))
        return pick_lanes(builder, args[0], args[0], lanes)

    return vector(vector, distance), emit


@intrinsic(prefer_literal=True)
def first_lanes(typing: Any, vector: Any, lanes: Any) -> Any:
    """A shorter vector, of a constant number of lanes."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return pick_lanes(builder, args[0], args[0], range(lanes.literal_value))

    return Vector(vector.lane, lanes.literal_value)(vector, lanes), emit


@intrinsic
def select(typing: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """The lanes of `chosen` whose bit is set, and those of `other` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(lane_flags(builder, args[0], chosen), args[1], args[2])

    return chosen(types.uint64, chosen, other), emit


@intrinsic
def lane_popcounts(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, f"llvm.ctpop.{llvm_suffix(vector)}", vector.ir, args[0])

    return vector(vector), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes, in the lanes' own width."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.add.{llvm_suffix(vector)}"
        return call_llvm(builder, name, vector.ir.element, args[0])

    return vector.lane(vector), emit


def _comparison(symbol: str) -> Any:
    def compare(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            other = _as_vector(context, builder, args[1], right, left)
            flags = builder.icmp_unsigned(symbol, args[0], other)
            return builder.zext(builder.bitcast(flags, ir.IntType(left.lanes)), ir.IntType(64))

        return types.uint64(left, right), emit

    return intrinsic(compare)


equal = _comparison("==")
below = _comparison("<")
at_least = _comparison(">=")


def _define_operator(name: str, instruction: str) -> None:
    def typer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        other = _as_vector(context, builder, args[1], signature.args[1], signature.return_type)
        return getattr(builder, instruction)(args[0], other)

    for function in (getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")):
        type_callable(function)(typer)
        lower_builtin(function, Vector, Vector)(emit)
        lower_builtin(function, Vector, types.Integer)(emit)


for _name, _instruction in {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "and": "and_",
    "or": "or_",
    "xor": "xor",
    "lshift": "shl",
    "rshift": "lshr",
}.items():
    _define_operator(_name, _instruction)
