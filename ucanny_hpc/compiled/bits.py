"""Bit planes: binary images held as int64 words, pixel p in bit p % 64 of word p // 64."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from ucanny_hpc.compiled.jit import inline, int64, intrinsic
from ucanny_hpc.compiled.lanes import Lanes, pack
from ucanny_hpc.compiled.memory import gather_four_bytes
from ucanny_hpc.compiled.vector_type import INT, LanesType, call, on_gpu, pick, repeated


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(*values)


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(
        *values, ir.IntType(1)(1)
    )


@intrinsic
def shift_down(typing: Any, word: Any, count: Any) -> Any:
    """word >> count, filling with zeros."""
    signature = types.int64(types.int64, types.int64)
    return signature, lambda context, builder, _, values: builder.lshr(*values)


def _byte_address(context: Any, builder: Any, plane: Any, values: Any, width: int) -> Any:
    data = context.make_array(plane)(context, builder, values[0]).data
    byte = builder.ashr(values[1], values[1].type(3))
    address = builder.gep(builder.bitcast(data, ir.IntType(8).as_pointer()), [byte])
    return builder.bitcast(address, ir.IntType(width).as_pointer())


@intrinsic
def bits_from(typing: Any, plane: Any, pixel: Any) -> Any:
    """A word whose low 57 bits are the pixels from this one on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = builder.load(_byte_address(context, builder, plane, values, 64), align=1)
        return builder.lshr(word, builder.and_(values[1], values[1].type(7)))

    return types.int64(plane, types.int64), lower


@intrinsic
def load_bits(typing: Any, plane: Any, pixel: Any) -> Any:
    """Read 32 pixels, starting at a multiple of 8."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_byte_address(context, builder, plane, values, 32), align=1)

    return types.uint32(plane, types.int64), lower


@intrinsic
def store_bits(typing: Any, plane: Any, pixel: Any, bits: Any) -> Any:
    """Write 32 pixels, starting at a multiple of 8."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _byte_address(context, builder, plane, values, 32), align=1)

    return types.void(plane, types.int64, types.uint32), lower


@intrinsic
def _store_lowest(typing: Any, pixels: Any, count: Any, word: Any, first_pixel: Any) -> Any:
    """Write the first few set pixels of a word, or nonsense if it has fewer. Return how many."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(pixels)(context, builder, values[0]).data
        target, word, first = (
            builder.gep(data, [values[1]]),
            values[2],
            builder.trunc(values[3], INT),
        )
        if not on_gpu(builder) and "+avx512vbmi2" in context.codegen().magic_tuple()[2]:
            every, few = ir.VectorType(ir.IntType(8), 64), LanesType(types.int32, 16)
            flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
            compress = "llvm.experimental.vector.compress.v64i8"
            bits = call(builder, compress, every(list(range(64))), flags, every(None))
            bits = builder.zext(pick(builder, bits, bits, range(16)), few.llvm())
            found = builder.add(bits, repeated(context, builder, first, types.int32, few))
            builder.store(found, builder.bitcast(target, found.type.as_pointer()), align=4)
            return word.type(16)
        for index in range(4):
            bit = builder.trunc(builder.cttz(word, ir.IntType(1)(0)), INT)
            builder.store(builder.add(first, bit), builder.gep(target, [INT(index)]))
            word = builder.and_(word, builder.sub(word, word.type(1)))
        return word.type(4)

    return types.int64(pixels, types.int64, types.int64, types.int64), lower


@inline
def list_bits(word: int, first_pixel: int, pixels: np.ndarray, count: int) -> int:
    """Append the pixels that are set in a word, and return the new count. Needs SLACK to spare.

    Several are written at a time, needed or not, so that the loop seldom runs twice.
    """
    stop = count + count_bits(word)
    count += _store_lowest(pixels, count, word, first_pixel)
    while count < stop:
        word &= -2 << (pixels[np.uint64(count - 1)] - first_pixel)
        count += _store_lowest(pixels, count, word, first_pixel)
    return stop


@inline
def list_lanes(flags: Lanes, first: int, indices: np.ndarray, count: int) -> int:
    """Append `first` plus the number of each lane that is true, as `list_bits` does."""
    return list_bits(int64(pack(flags)), first, indices, count)


@inline
def gather_bits(plane: np.ndarray, pixels: Lanes) -> Lanes:
    """Words whose low 25 bits are the pixels from each of these on."""
    return gather_four_bytes(plane, pixels >> 3) >> (pixels & 7)


@inline
def is_set(plane: np.ndarray, pixel: int) -> int:
    return (plane[np.uint64(pixel >> 6)] >> (pixel & 63)) & 1


@inline
def set_bit(plane: np.ndarray, pixel: int) -> None:
    plane[np.uint64(pixel >> 6)] |= 1 << (pixel & 63)


@inline
def clear_bit(plane: np.ndarray, pixel: int) -> None:
    plane[np.uint64(pixel >> 6)] &= ~(1 << (pixel & 63))
