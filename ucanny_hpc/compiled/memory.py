"""Moving vectors to and from arrays."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from ucanny_hpc.compiled.jit import inline, intrinsic
from ucanny_hpc.compiled.lanes import LANES, NARROW, SHORT, WIDE
from ucanny_hpc.compiled.vector_type import INT, LanesType, call, convert, lane_by_lane, on_gpu


def _address(context: Any, builder: Any, array: Any, values: Any, count: int) -> Any:
    data, start = context.make_array(array)(context, builder, values[0]).data, values[1]
    if isinstance(start.type, ir.VectorType):
        start = builder.extract_element(start, INT(0))
    vector = LanesType(array.dtype, count).llvm()
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _index_type(start: Any) -> Any:
    return start if isinstance(start, LanesType) else types.intp


def _loader(count: int) -> Any:
    def typer(typing: Any, array: Any, start: Any) -> Any:
        result = LanesType(array.dtype, 1 if isinstance(start, LanesType) else count)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _address(context, builder, array, values, result.count)
            return builder.load(address, align=array.dtype.bitwidth // 8)

        return result(array, _index_type(start)), lower

    return intrinsic(typer)


# Each gives so many values from array.flat[start] on, unchecked.
load, load_narrow, load_short, load_wide = map(_loader, (LANES, NARROW, SHORT, WIDE))


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write the lanes from array.flat[start] on, unchecked, converted to the array's type."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = convert(builder, values[2], vector.dtype, array.dtype)
        address = _address(context, builder, array, values, vector.count)
        builder.store(value, address, align=array.dtype.bitwidth // 8)

    return types.void(array, _index_type(start), vector), lower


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
    count, pointer = result.count, result.element.as_pointer()
    alignment = (
        1 if data.type.pointee == ir.IntType(8) else int(result.element.intrinsic_name[1:]) // 8
    )

    def fetch(index: Any) -> Any:
        return builder.load(builder.bitcast(builder.gep(data, [index]), pointer), align=alignment)

    if on_gpu(builder):
        return lane_by_lane(builder, fetch, indices)
    # llvmlite knows no vectors of addresses.
    addresses = builder.gep(data, [INT(0)])
    addresses.indices, addresses.type = [indices], ir.VectorType(pointer, count)
    every = ir.VectorType(ir.IntType(1), count)([1] * count)
    name = f"llvm.masked.gather.v{count}{result.element.intrinsic_name}.v{count}p0"
    return call(builder, name, addresses, INT(alignment), every, result(None), returns=result)


@intrinsic
def _prefetch_line(typing: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values, 1)
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        if not on_gpu(builder):
            call(
                builder, "llvm.prefetch.p0", address, INT(0), INT(2), INT(1), returns=ir.VoidType()
            )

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
