"""Single instructions on 64-bit words that Numba does not offer."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from parfimi.native.cpu import HAS_FAST_EXTRACT
from parfimi.native.jit import inline
from parfimi.native.vectors import call_llvm

_WORD = ir.IntType(64)

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio: a product's top bits depend on all bits of the other factor."""
signed = cast(Callable[[Any], int], np.int64)
"""Numba's arithmetic on a signed and an unsigned 64-bit integer is inexact, so kernels cast."""


@inline
def first_bits(count: Any, most: int) -> Any:
    """A bit for each of the first `count` of `most` lanes; `count` may be out of range."""
    return np.uint64((1 << min(max(count, 0), most)) - 1)


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, "llvm.ctpop.i64", _WORD, args[0])

    return types.int64(types.uint64), emit


def _zero_counter(name: str) -> Any:
    def count(typing: Any, word: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return call_llvm(builder, name, _WORD, args[0], ir.IntType(1)(0))

        return types.int64(types.uint64), emit

    return intrinsic(count)


trailing_zeros = _zero_counter("llvm.cttz.i64")
leading_zeros = _zero_counter("llvm.ctlz.i64")


@intrinsic
def extract_bits(typing: Any, word: Any, mask: Any) -> Any:
    """The bits of `word` under `mask`, packed at the low end: `pext` where it is fast."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if HAS_FAST_EXTRACT:
            return call_llvm(builder, "llvm.x86.bmi.pext.64", _WORD, *args)
        return _emit_portable_extract(builder, *args)

    return types.uint64(types.uint64, types.uint64), emit


def _emit_portable_extract(builder: Any, word: Any, mask: Any) -> Any:
    """Move each bit down by 1, 2, 4 ... 32 places, as the binary digits of its distance say.

    The moves depend on the mask alone, so LLVM hoists them out of a loop over words.
    """
    word = builder.and_(word, mask)
    gaps = builder.shl(builder.not_(mask), _WORD(1))
    for step in range(6):
        odd = gaps
        for span in range(6):
            odd = builder.xor(odd, builder.shl(odd, _WORD(1 << span)))
        movers = builder.and_(odd, mask)
        mask = builder.or_(builder.xor(mask, movers), builder.lshr(movers, _WORD(1 << step)))
        moved = builder.and_(word, movers)
        word = builder.or_(builder.xor(word, moved), builder.lshr(moved, _WORD(1 << step)))
        gaps = builder.and_(gaps, builder.not_(odd))
    return word


@intrinsic
def choose(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """`chosen if condition else other`, kept free of a branch that would be mispredicted."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = builder.select(*args)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return chosen(types.boolean, chosen, chosen), emit


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start loading the cache line at an address, which need not be valid."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.inttoptr(args[0], ir.IntType(8).as_pointer())
        read, keep, data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, keep, data)

    return types.void(types.int64), emit
