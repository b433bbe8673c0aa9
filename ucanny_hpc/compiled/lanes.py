"""Explicit vectors for kernels: LANES values that arithmetic treats as one.

numba's automatic vectoriser widens 32-bit integers, gives up on loops inside loops and is slow
on short rows. With this type a per-pixel formula is written once, with ordinary operators, and
LLVM maps it to whatever registers the processor has. Every operation is exactly rounded, so the
result does not depend on the processor. A scalar operand is converted and repeated.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from ucanny_hpc.compiled.jit import intrinsic

LANES = 32
# A long chain of steps needs this many lanes to keep a processor's units busy.
WIDE = 4 * LANES

# For annotations: a vector exists only inside a kernel.
Lanes: TypeAlias = Any

_INT = ir.IntType(32)
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.int64: ir.IntType(64),
    types.uint32: _INT,
    types.int32: _INT,
    types.uint16: ir.IntType(16),
    types.uint8: ir.IntType(8),
    types.boolean: ir.IntType(1),
}


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"lanes({dtype}, {count})")

    def of(self, dtype: Any) -> "LanesType":
        return LanesType(dtype, self.count)

    def llvm(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.dtype], self.count)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.llvm())


def _first_vector(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, LanesType)), None)


def _pick(builder: Any, a: Any, b: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def _repeat(context: Any, builder: Any, value: Any, given: Any, like: LanesType) -> Any:
    if isinstance(given, LanesType):
        return value
    empty = ir.Constant(like.llvm(), ir.Undefined)
    single = builder.insert_element(empty, context.cast(builder, value, given, like.dtype), _INT(0))
    return _pick(builder, single, empty, [0] * like.count)


def _elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a lowering that calls emit(builder, dtype, *vectors)."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        like = _first_vector(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, like.dtype, *(_repeat(context, builder, *x, like) for x in operands))

    return lower


def _call(builder: Any, name: str, *operands: Any, returns: Any = None) -> Any:
    suffix = f"v{operands[0].type.count}{operands[0].type.element.intrinsic_name}"
    signature = ir.FunctionType(returns or operands[0].type, [value.type for value in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        vector = _first_vector(left, right)
        mixed = isinstance(left, LanesType) and isinstance(right, LanesType) and left != right
        return None if vector is None or mixed else vector.of(result or vector.dtype)

    type_callable(function)(lambda context: typer)
    for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *pair)(_elementwise(emit))


def _instruction(integer: str, real: str = "") -> Callable[..., Any]:
    return lambda builder, dtype, *operands: getattr(
        builder, real if isinstance(dtype, types.Float) else integer
    )(*operands)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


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
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), types.boolean)


def _unary(emit: Callable[..., Any], result: Callable[[LanesType], Any] = lambda a: a) -> Any:
    return intrinsic(lambda context, a: (result(a)(a), _elementwise(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda context, a, b: (_first_vector(a, b)(a, b), _elementwise(emit)))


def _choice(symbol: str) -> Any:
    compare = _comparison(symbol)
    return _binary(lambda builder, dtype, a, b: builder.select(compare(builder, dtype, a, b), a, b))


def _multiply_high(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
    # Even and odd lanes apart, as the processor multiplies them.
    pairs = ir.VectorType(ir.IntType(64), a.type.count // 2)
    low, half = (ir.Constant(pairs, [value] * pairs.count) for value in (2**32 - 1, 32))
    a, b = builder.bitcast(a, pairs), builder.bitcast(b, pairs)
    even = builder.mul(builder.and_(a, low), builder.and_(b, low))
    odd = builder.mul(builder.lshr(a, half), builder.lshr(b, half))
    high = builder.or_(builder.lshr(even, half), builder.and_(odd, builder.not_(low)))
    return builder.bitcast(high, ir.VectorType(_INT, 2 * pairs.count))


def _largest(builder: Any, dtype: Any, a: Any) -> Any:
    while count := a.type.count // 2:
        front, back = (
            _pick(builder, a, a, range(count)),
            _pick(builder, a, a, range(count, 2 * count)),
        )
        a = builder.select(_comparison(">")(builder, dtype, front, back), front, back)
    return builder.extract_element(a, _INT(0))


def convert(builder: Any, vector: Any, given: Any, dtype: Any) -> Any:
    """Emit the conversion of a vector. Integers that become real are taken as signed."""
    real = isinstance(given, types.Float), isinstance(dtype, types.Float)
    wider = given == types.boolean or dtype.bitwidth > given.bitwidth
    instruction = {
        (True, True): "fpext" if wider else "fptrunc",
        (True, False): "fptosi",
        (False, True): "uitofp" if given == types.uint16 else "sitofp",
        (False, False): ("sext" if given == types.int32 else "zext") if wider else "trunc",
    }[real]
    return getattr(builder, instruction)(vector, ir.VectorType(_ELEMENTS[dtype], vector.type.count))


def _conversion(dtype: Any) -> Any:
    return _unary(
        lambda builder, given, a: convert(builder, a, given, dtype), lambda a: a.of(dtype)
    )


def _view(dtype: Any) -> Any:
    def emit(builder: Any, given: Any, a: Any) -> Any:
        return builder.bitcast(a, ir.VectorType(_ELEMENTS[dtype], a.type.count))

    return _unary(emit, lambda a: a.of(dtype))


minimum = _choice("<")
maximum = _choice(">")
multiply_high = _binary(_multiply_high)
rotate_left = _binary(lambda builder, dtype, a, count: _call(builder, "fshl", a, a, count))
square_root = _unary(lambda builder, dtype, a: _call(builder, "sqrt", a))
absolute = _unary(lambda builder, dtype, a: _call(builder, "fabs", a))
nearest_integer = _unary(lambda builder, dtype, a: _call(builder, "rint", a))
bits_set = _unary(lambda builder, dtype, a: _call(builder, "ctpop", a))
to_floats = _conversion(types.float32)
to_doubles = _conversion(types.float64)
to_integers = _conversion(types.int32)
to_longs = _conversion(types.int64)
to_words = _conversion(types.uint32)
view_as_words = _view(types.uint32)
view_as_floats = _view(types.float32)
# Bit k of the result is lane k.
pack = _unary(lambda builder, dtype, a: builder.bitcast(a, _INT), lambda a: types.uint32)
largest = _unary(_largest, lambda a: a.dtype)


@intrinsic
def unpack(typing: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = context.cast(builder, values[0], bits, types.uint32)
        return builder.bitcast(word, signature.return_type.llvm())

    return LanesType(types.boolean)(bits), lower


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    lower = _elementwise(lambda builder, dtype, *operands: _call(builder, "fma", *operands))
    return _first_vector(a, b, c)(a, b, c), lower


@intrinsic
def where(typing: Any, flags: Any, if_true: Any, if_false: Any) -> Any:
    """Choose lane by lane. Two scalars give float32 lanes if real, else int32."""
    scalars = flags.of(types.float32 if isinstance(if_true, types.Float) else types.int32)
    result = _first_vector(if_true, if_false) or scalars

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return builder.select(*(_repeat(context, builder, *x, result) for x in operands))

    return result(flags, if_true, if_false), lower


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    """The same float32 or uint32 in every lane."""
    result = LanesType(types.float32 if isinstance(value, types.Float) else types.uint32)
    return result(value), lambda context, builder, signature, values: _repeat(
        context, builder, values[0], value, result
    )


@intrinsic
def typed_like(typing: Any, like: Any, value: Any) -> Any:
    """A number in every lane, or the lanes of another vector, with the type of the first."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(value, LanesType):
            return convert(builder, values[1], value.dtype, like.dtype)
        return _repeat(context, builder, values[1], value, like)

    return like(like, value), lower


@intrinsic
def lane_numbers(typing: Any) -> Any:
    result = LanesType(types.int32)
    return result(), lambda *_: ir.Constant(result.llvm(), list(range(LANES)))


@intrinsic
def join(typing: Any, a: Any, b: Any) -> Any:
    """One vector of twice the length. A long chain of steps on it keeps more units busy."""
    result = LanesType(a.dtype, 2 * a.count)
    return result(a, b), lambda context, builder, _, values: _pick(
        builder, values[0], values[1], range(result.count)
    )


def _split(parts: Callable[[int], tuple[range, range]]) -> Any:
    def typer(typing: Any, whole: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            picked = [_pick(builder, values[0], values[0], part) for part in parts(whole.count)]
            return context.make_tuple(builder, signature.return_type, picked)

        return types.UniTuple(LanesType(whole.dtype, whole.count // 2), 2)(whole), lower

    return intrinsic(typer)


halves = _split(lambda count: (range(count // 2), range(count // 2, count)))
even_and_odd = _split(lambda count: (range(0, count, 2), range(1, count, 2)))


@intrinsic
def interleave(typing: Any, even: Any, odd: Any) -> Any:
    lanes = [lane // 2 + lane % 2 * even.count for lane in range(2 * even.count)]
    return LanesType(even.dtype, len(lanes))(even, odd), lambda context, builder, _, values: _pick(
        builder, values[0], values[1], lanes
    )
