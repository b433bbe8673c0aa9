"""Moving vectors to and from arrays."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from ucanny_hpc.compiled.jit import inline, intrinsic
from ucanny_hpc.compiled.lanes import LANES, WIDE, LanesType, convert


def _address(context: Any, builder: Any, array: Any, values: Any, count: int) -> Any:
    data = context.make_array(array)(context, builder, values[0]).data
    vector = LanesType(array.dtype, count).llvm()
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _loader(count: int) -> Any:
    def typer(typing: Any, array: Any, start: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, array, values, count), align=1)

        return LanesType(array.dtype, count)(array, types.intp), lower

    return intrinsic(typer)


# Each gives so many values from array.flat[start] on, unchecked.
load, load_narrow, load_wide = _loader(LANES), _loader(LANES // 2), _loader(WIDE)


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write the lanes from array.flat[start] on, unchecked, converted to the array's type."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = convert(builder, values[2], vector.dtype, array.dtype)
        builder.store(value, _address(context, builder, array, values, vector.count), align=1)

    return types.void(array, types.intp, vector), lower


@intrinsic
def gather(typing: Any, array: Any, indices: Any) -> Any:
    """array.flat[indices], unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return _gather(builder, data, values[1], signature.return_type.llvm())

    return indices.of(array.dtype)(array, indices), lower


@intrinsic
def gather_four_bytes(typing: Any, array: Any, offsets: Any) -> Any:
    """The int32 that starts so many bytes into the array. Processors gather nothing smaller."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        data = builder.bitcast(data, ir.IntType(8).as_pointer())
        return _gather(builder, data, values[1], signature.return_type.llvm())

    return offsets.of(types.int32)(array, offsets), lower


def _gather(builder: Any, data: Any, indices: Any, result: ir.VectorType) -> Any:
    int32, count = ir.IntType(32), result.count
    # llvmlite knows no vectors of addresses.
    addresses = builder.gep(data, [int32(0)])
    addresses.indices, addresses.type = [indices], ir.VectorType(result.element.as_pointer(), count)
    every = ir.VectorType(ir.IntType(1), count)([1] * count)
    operands = addresses, int32(1), every, result(None)
    name = f"llvm.masked.gather.v{count}{result.element.intrinsic_name}.v{count}p0"
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


@intrinsic
def _prefetch_line(typing: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        hint = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, array, values, 1), byte)
        builder.call(function, [address, word(0), word(2), word(1)])

    return types.void(array, types.intp), lower


@intrinsic
def _per_line(typing: Any, array: Any) -> Any:
    return types.intp(array), lambda *_: ir.IntType(64)(512 // array.dtype.bitwidth)


@inline
def prefetch(array: np.ndarray, start: int, count: int) -> None:
    """Start fetching values from array.flat[start] on, which need not exist."""
    for offset in range(0, count, _per_line(array)):
        _prefetch_line(array, start + offset)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return zeros that start on a cache line, so that a vector does not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
