"""Explicit vectors for kernels: LANES values that arithmetic treats as one.

numba's automatic vectoriser widens 32-bit integers, gives up on loops inside loops and is slow
on short rows. With this type a per-pixel formula is written once, with ordinary operators, and
LLVM maps it to whatever registers the processor has. Every operation is exactly rounded, so the
result does not depend on the processor. A scalar operand is converted and repeated.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import types
from numba.core.registry import cpu_target

from ucanny_hpc.compiled.jit import intrinsic
from ucanny_hpc.compiled.vector_type import (
    INT,
    LanesType,
    comparison,
    convert,
    elementwise,
    first_vector,
    library_function,
    on_gpu,
    pick,
    repeated,
)

LANES = 32
# How far past its last entry a list may be read or written.
SLACK = 4 * LANES
# The 32-bit values in one register. Loops with many live values are sized by it, for speed alone.
NARROW = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
# A long chain of steps needs this many lanes to keep a processor's units busy.
WIDE = 8 * NARROW
# Vertices at a time, in double precision. It sets the order of sums, so it never varies.
SHORT = 8

# For annotations: a vector exists only inside a kernel.
Lanes: TypeAlias = Any


def _unary(emit: Callable[..., Any], result: Callable[[LanesType], Any] = lambda a: a) -> Any:
    return intrinsic(lambda context, a: (result(a)(a), elementwise(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda context, a, b: (first_vector(a, b)(a, b), elementwise(emit)))


def _choice(symbol: str) -> Callable[..., Any]:
    compare = comparison(symbol)
    return lambda builder, dtype, a, b: builder.select(compare(builder, dtype, a, b), a, b)


def _multiply_high(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
    if a.type.count == 1:
        a, b = (builder.zext(value, ir.VectorType(ir.IntType(64), 1)) for value in (a, b))
        high = builder.lshr(builder.mul(a, b), a.type([32]))
        return builder.trunc(high, ir.VectorType(INT, 1))
    # Even and odd lanes apart, as the processor multiplies them.
    pairs = ir.VectorType(ir.IntType(64), a.type.count // 2)
    low, half = (ir.Constant(pairs, [value] * pairs.count) for value in (2**32 - 1, 32))
    a, b = builder.bitcast(a, pairs), builder.bitcast(b, pairs)
    even = builder.mul(builder.and_(a, low), builder.and_(b, low))
    odd = builder.mul(builder.lshr(a, half), builder.lshr(b, half))
    high = builder.or_(builder.lshr(even, half), builder.and_(odd, builder.not_(low)))
    return builder.bitcast(high, ir.VectorType(INT, 2 * pairs.count))


def _rotate_left(builder: Any, dtype: Any, a: Any, count: Any) -> Any:
    rest = builder.sub(a.type([32] * a.type.count), count)
    return builder.or_(builder.shl(a, count), builder.lshr(a, rest))


def _pack(builder: Any, dtype: Any, flags: Any) -> Any:
    if not on_gpu(builder):
        return builder.bitcast(flags, INT)
    bits = (builder.zext(builder.extract_element(flags, INT(k)), INT) for k in range(LANES))
    return functools.reduce(builder.or_, (builder.shl(bit, INT(k)) for k, bit in enumerate(bits)))


def _reduction(combine: Callable[..., Any]) -> Any:
    """Combine the lanes by halves, which is the same order on every processor."""

    def emit(builder: Any, dtype: Any, a: Any) -> Any:
        while count := a.type.count // 2:
            parts = (pick(builder, a, a, range(start, start + count)) for start in (0, count))
            a = combine(builder, dtype, *parts)
        return builder.extract_element(a, INT(0))

    return _unary(emit, lambda a: a.dtype)


def _conversion(dtype: Any) -> Any:
    return _unary(
        lambda builder, given, a: convert(builder, a, given, dtype), lambda a: a.of(dtype)
    )


def _view(dtype: Any) -> Any:
    def emit(builder: Any, given: Any, a: Any) -> Any:
        return builder.bitcast(a, LanesType(dtype, a.type.count).llvm())

    return _unary(emit, lambda a: a.of(dtype))


minimum = _binary(_choice("<"))
maximum = _binary(_choice(">"))
multiply_high = _binary(_multiply_high)
rotate_left = _binary(_rotate_left)
square_root = _unary(library_function("sqrt"))
absolute = _unary(library_function("fabs"))
nearest_integer = _unary(library_function("rint"))
bits_set = _unary(library_function("ctpop"))
to_floats = _conversion(types.float32)
to_doubles = _conversion(types.float64)
to_integers = _conversion(types.int32)
view_as_words = _view(types.uint32)
view_as_floats = _view(types.float32)
# Bit k of the result is lane k.
pack = _unary(_pack, lambda a: types.uint32)
largest = _reduction(_choice(">"))
summed = _reduction(lambda builder, dtype, a, b: builder.fadd(a, b))


@intrinsic
def unpack(typing: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = context.cast(builder, values[0], bits, types.uint32)
        return builder.bitcast(word, signature.return_type.llvm())

    return LanesType(types.boolean, LANES)(bits), lower


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return first_vector(a, b, c)(a, b, c), elementwise(library_function("fma"))


@intrinsic
def where(typing: Any, flags: Any, if_true: Any, if_false: Any) -> Any:
    """Choose lane by lane. Two scalars give float32 lanes if real, else int32."""
    scalars = flags.of(types.float32 if isinstance(if_true, types.Float) else types.int32)
    result = first_vector(if_true, if_false) or scalars

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return builder.select(*(repeated(context, builder, *x, result) for x in operands))

    return result(flags, if_true, if_false), lower


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    """The same float32 or uint32 in every lane."""
    result = LanesType(types.float32 if isinstance(value, types.Float) else types.uint32, LANES)
    return result(value), lambda context, builder, signature, values: repeated(
        context, builder, values[0], value, result
    )


@intrinsic
def typed_like(typing: Any, like: Any, value: Any) -> Any:
    """A number in every lane, or the lanes of another vector, with the type of the first."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(value, LanesType):
            return convert(builder, values[1], value.dtype, like.dtype)
        return repeated(context, builder, values[1], value, like)

    return like(like, value), lower


@intrinsic
def one_lane(typing: Any, value: Any) -> Any:
    """What a thread of a GPU works on. As an index, it makes `load` and `store` move one value."""
    result = LanesType(types.unliteral(value), 1)
    return result(value), lambda context, builder, signature, values: repeated(
        context, builder, values[0], value, result
    )


@intrinsic
def first_lane(typing: Any, a: Any) -> Any:
    return a.dtype(a), lambda context, builder, _, values: builder.extract_element(
        values[0], INT(0)
    )


@intrinsic
def lane_numbers(typing: Any) -> Any:
    result = LanesType(types.int32, LANES)
    return result(), lambda *_: ir.Constant(result.llvm(), list(range(LANES)))


@intrinsic
def join(typing: Any, a: Any, b: Any) -> Any:
    """One vector of twice the length. A long chain of steps on it keeps more units busy."""
    result = LanesType(a.dtype, 2 * a.count)
    return result(a, b), lambda context, builder, _, values: pick(
        builder, values[0], values[1], range(result.count)
    )


def _split(parts: Callable[[int], tuple[range, range]]) -> Any:
    def typer(typing: Any, whole: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            picked = [pick(builder, values[0], values[0], part) for part in parts(whole.count)]
            return context.make_tuple(builder, signature.return_type, picked)

        return types.UniTuple(LanesType(whole.dtype, whole.count // 2), 2)(whole), lower

    return intrinsic(typer)


halves = _split(lambda count: (range(count // 2), range(count // 2, count)))
even_and_odd = _split(lambda count: (range(0, count, 2), range(1, count, 2)))


@intrinsic
def interleave(typing: Any, even: Any, odd: Any) -> Any:
    lanes = [lane // 2 + lane % 2 * even.count for lane in range(2 * even.count)]
    return LanesType(even.dtype, len(lanes))(even, odd), lambda context, builder, _, values: pick(
        builder, values[0], values[1], lanes
    )
