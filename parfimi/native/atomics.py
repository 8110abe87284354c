"""Sequentially consistent operations on words that threads or processes share, by address."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from parfimi.native.vectors import call_llvm


def _word(builder: Any, address: Any, bits: int = 64) -> Any:
    return builder.inttoptr(address, ir.IntType(bits).as_pointer())


def _update(operation: str, word: Any) -> Any:
    """An operation that returns the word's former value."""

    def update(typing: Any, address: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            place = _word(builder, args[0], word.bitwidth)
            return builder.atomic_rmw(operation, place, args[1], "seq_cst")

        return word(types.int64, word), emit

    return intrinsic(update)


fetch_add = _update("add", types.int64)
fetch_add_u32 = _update("add", types.uint32)
exchange = _update("xchg", types.int64)


@intrinsic
def read(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_word(builder, args[0]), "seq_cst", 8)

    return types.int64(types.int64), emit


@intrinsic
def replace(typing: Any, address: Any, expected: Any, value: Any) -> Any:
    """Compare and swap. True if the word was as expected, and so was replaced."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_word(builder, args[0]), args[1], args[2], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(types.int64, types.int64, types.int64), emit


@intrinsic
def nap(typing: Any, microseconds: Any) -> Any:
    """Give up the core, perhaps to the very thread that this one waits for."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        call_llvm(builder, "usleep", ir.IntType(32), args[0])

    return types.void(types.uint32), emit
