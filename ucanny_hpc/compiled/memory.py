"""Moving vectors to and from arrays."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from ucanny_hpc.compiled.jit import intrinsic
from ucanny_hpc.compiled.lanes import LANES, LanesType


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(
        builder.gep(data, [values[1]]), LanesType(array.dtype).llvm().as_pointer()
    )


def _loaded_type(array: Any) -> LanesType:
    return LanesType(types.int32 if array.dtype == types.uint8 else array.dtype)


def _widen(builder: Any, vector: Any) -> Any:
    is_bytes = vector.type == LanesType(types.uint8).llvm()
    return builder.zext(vector, LanesType(types.int32).llvm()) if is_bytes else vector


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + LANES], unchecked. Bytes are widened to int32."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widen(builder, builder.load(_address(context, builder, array, values), align=1))

    return _loaded_type(array)(array, types.intp), lower


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """array.flat[start : start + LANES] = vector, unchecked. Integers are narrowed to bytes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = values[2]
        if array.dtype == types.uint8:
            value = builder.trunc(value, LanesType(types.uint8).llvm())
        builder.store(value, _address(context, builder, array, values), align=1)

    return types.void(array, types.intp, vector), lower


@intrinsic
def gather(typing: Any, array: Any, indices: Any) -> Any:
    """array.flat[indices], unchecked. Bytes are widened to int32."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        vector = ir.Constant(LanesType(array.dtype).llvm(), ir.Undefined)
        for lane in map(ir.IntType(32), range(LANES)):
            address = builder.gep(data, [builder.extract_element(values[1], lane)])
            vector = builder.insert_element(vector, builder.load(address), lane)
        return _widen(builder, vector)

    return _loaded_type(array)(array, indices), lower


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Start fetching the vector of 32-bit values at array.flat[start], which need not exist."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        hint = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, array, values), byte)
        for line in range(0, 4 * LANES, 64):
            builder.call(function, [builder.gep(address, [word(line)]), word(0), word(2), word(1)])

    return types.void(array, types.intp), lower


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return zeros that start on a cache line, so that a vector does not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
