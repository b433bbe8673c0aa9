"""Bit planes: binary images held as int64 words, pixel p in bit p % 64 of word p // 64."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from ucanny_hpc.compiled.jit import inline, intrinsic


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
def store_bits(typing: Any, plane: Any, pixel: Any, bits: Any) -> Any:
    """Write 32 pixels, starting at a multiple of 8."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _byte_address(context, builder, plane, values, 32), align=1)

    return types.void(plane, types.int64, types.uint32), lower


@inline
def list_bits(word: int, first_pixel: int, pixels: np.ndarray, count: int) -> int:
    """Append the pixels that are set in a word, and return the new count. Needs 64 spare entries.

    Four are written at a time, needed or not, so that the loop's length is easier to predict.
    """
    stop = count + count_bits(word)
    while count < stop:
        for _ in range(4):
            pixels[np.uint64(count)] = first_pixel + lowest_bit(word | (-1 << 63))
            word, count = word & (word - 1), count + 1
    return stop


@inline
def is_set(plane: np.ndarray, pixel: int) -> int:
    return (plane[np.uint64(pixel >> 6)] >> (pixel & 63)) & 1


@inline
def set_bit(plane: np.ndarray, pixel: int) -> None:
    plane[np.uint64(pixel >> 6)] |= 1 << (pixel & 63)


@inline
def clear_bit(plane: np.ndarray, pixel: int) -> None:
    plane[np.uint64(pixel >> 6)] &= ~(1 << (pixel & 63))
