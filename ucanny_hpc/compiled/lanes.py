"""Explicit vectors for kernels: LANES values that arithmetic treats as one.

numba's automatic vectoriser widens 32-bit integers, gives up on loops inside loops and is slow
on short rows. With this type a per-pixel formula is written once, with ordinary operators, and
LLVM maps it to whatever registers the processor has. Every operation is exactly rounded, so the
result does not depend on the processor. A scalar operand is converted and repeated.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32

# For annotations: a vector exists only inside a kernel.
Lanes: TypeAlias = Any

_INT = ir.IntType(32)
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.uint32: _INT,
    types.int32: _INT,
    types.uint8: ir.IntType(8),
    types.boolean: ir.IntType(1),
}


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, _vector(lanes.dtype))


FLOATS, WORDS, INTEGERS, FLAGS = map(
    LanesType, (types.float32, types.uint32, types.int32, types.boolean)
)


def _vector(dtype: Any) -> ir.VectorType:
    return ir.VectorType(_ELEMENTS[dtype], LANES)


def _first_vector(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, LanesType)), None)


def _repeat(context: Any, builder: Any, value: Any, given: Any, dtype: Any) -> Any:
    if isinstance(given, LanesType):
        return value
    empty = ir.Constant(_vector(dtype), ir.Undefined)
    single = builder.insert_element(empty, context.cast(builder, value, given, dtype), _INT(0))
    return builder.shuffle_vector(single, empty, ir.Constant(_vector(types.int32), None))


def _elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a lowering that calls emit(builder, dtype, *vectors)."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = _first_vector(*reversed(signature.args)).dtype
        operands = zip(values, signature.args, strict=True)
        return emit(builder, dtype, *(_repeat(context, builder, *pair, dtype) for pair in operands))

    return lower


def _call(builder: Any, name: str, *operands: Any, returns: Any = None) -> Any:
    suffix = f"v{LANES}{operands[0].type.element.intrinsic_name}"
    signature = ir.FunctionType(returns or operands[0].type, [value.type for value in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        vector = _first_vector(left, right)
        mixed = isinstance(left, LanesType) and isinstance(right, LanesType) and left != right
        return None if vector is None or mixed else result or vector

    type_callable(function)(lambda context: typer)
    for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *pair)(_elementwise(emit))


def _instruction(integer: str, real: str = "") -> Callable[..., Any]:
    return lambda builder, dtype, *operands: getattr(
        builder, real if dtype == types.float32 else integer
    )(*operands)


def _comparison(symbol: str) -> Callable[..., Any]:
    names = {types.float32: "fcmp_ordered", types.int32: "icmp_signed"}
    return lambda builder, dtype, *operands: getattr(builder, names.get(dtype, "icmp_unsigned"))(
        symbol, *operands
    )


for _name, _instructions in {
    "add": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": ("", "fdiv"),
    "and": ("and_",),
    "or": ("or_",),
    "xor": ("xor",),
    "lshift": ("shl",),
    "rshift": ("lshr",),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define_operator(getattr(operator, _form), _instruction(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), FLAGS)


def _unary(emit: Callable[..., Any], result: Any = None) -> Any:
    return intrinsic(lambda context, value: ((result or value)(value), _elementwise(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda context, a, b: (_first_vector(a, b)(a, b), _elementwise(emit)))


def _choice(symbol: str) -> Any:
    compare = _comparison(symbol)
    return _binary(lambda builder, dtype, a, b: builder.select(compare(builder, dtype, a, b), a, b))


def _multiply_high(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
    wide = ir.VectorType(ir.IntType(64), LANES)
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    return builder.trunc(builder.lshr(product, ir.Constant(wide, [32] * LANES)), a.type)


def _conversion(instruction: str, result: LanesType) -> Any:
    target = _vector(result.dtype)
    return _unary(lambda builder, dtype, a: getattr(builder, instruction)(a, target), result)


minimum = _choice("<")
maximum = _choice(">")
multiply_high = _binary(_multiply_high)
rotate_left = _binary(lambda builder, dtype, a, count: _call(builder, "fshl", a, a, count))
square_root = _unary(lambda builder, dtype, a: _call(builder, "sqrt", a))
absolute = _unary(lambda builder, dtype, a: _call(builder, "fabs", a))
nearest_integer = _unary(lambda builder, dtype, a: _call(builder, "rint", a))
to_floats = _conversion("sitofp", FLOATS)
to_integers = _conversion("fptosi", INTEGERS)
view_as_words = _conversion("bitcast", WORDS)
view_as_floats = _conversion("bitcast", FLOATS)
# Bit k of the result is lane k.
pack = _unary(lambda builder, dtype, a: builder.bitcast(a, ir.IntType(LANES)), types.uint32)
largest = _unary(
    lambda builder, dtype, a: _call(builder, "vector.reduce.fmax", a, returns=ir.FloatType()),
    types.float32,
)


@intrinsic
def unpack(typing: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = context.cast(builder, values[0], bits, types.uint32)
        return builder.bitcast(word, _vector(types.boolean))

    return FLAGS(bits), lower


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return FLOATS(a, b, c), _elementwise(lambda builder, dtype, *abc: _call(builder, "fma", *abc))


@intrinsic
def where(typing: Any, flags: Any, if_true: Any, if_false: Any) -> Any:
    """Choose lane by lane. Two scalars give float32 lanes if real, else int32."""
    scalars = FLOATS if isinstance(if_true, types.Float) else INTEGERS
    result = _first_vector(if_true, if_false) or scalars

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return builder.select(*(_repeat(context, builder, *x, result.dtype) for x in operands))

    return result(flags, if_true, if_false), lower


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    """The same float32 or uint32 in every lane."""
    result = FLOATS if isinstance(value, types.Float) else WORDS
    return result(value), lambda context, builder, signature, values: _repeat(
        context, builder, values[0], value, result.dtype
    )


@intrinsic
def lane_numbers(typing: Any) -> Any:
    return WORDS(), lambda *_: ir.Constant(_vector(types.uint32), list(range(LANES)))


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _vector(array.dtype).as_pointer())


def _loaded_type(array: Any) -> LanesType:
    return INTEGERS if array.dtype == types.uint8 else LanesType(array.dtype)


def _widen(builder: Any, vector: Any) -> Any:
    is_bytes = vector.type == _vector(types.uint8)
    return builder.zext(vector, _vector(types.int32)) if is_bytes else vector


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
            value = builder.trunc(value, _vector(types.uint8))
        builder.store(value, _address(context, builder, array, values), align=1)

    return types.void(array, types.intp, vector), lower


@intrinsic
def gather(typing: Any, array: Any, indices: Any) -> Any:
    """array.flat[indices], unchecked. Bytes are widened to int32."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        vector = ir.Constant(_vector(array.dtype), ir.Undefined)
        for lane in map(_INT, range(LANES)):
            address = builder.gep(data, [builder.extract_element(values[1], lane)])
            vector = builder.insert_element(vector, builder.load(address), lane)
        return _widen(builder, vector)

    return _loaded_type(array)(array, indices), lower


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return zeros that start on a cache line, so that a vector does not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
