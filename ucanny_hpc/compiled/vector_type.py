"""The type behind `lanes`, its operators, and the pieces from which its functions are emitted."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

INT = ir.IntType(32)
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.int64: ir.IntType(64),
    types.uint32: INT,
    types.int32: INT,
    types.uint16: ir.IntType(16),
    types.uint8: ir.IntType(8),
    types.boolean: ir.IntType(1),
}


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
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


def first_vector(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, LanesType)), None)


def pick(builder: Any, a: Any, b: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes)))


def repeated(context: Any, builder: Any, value: Any, given: Any, like: LanesType) -> Any:
    if isinstance(given, LanesType):
        return value
    empty = ir.Constant(like.llvm(), ir.Undefined)
    single = builder.insert_element(empty, context.cast(builder, value, given, like.dtype), INT(0))
    return pick(builder, single, empty, [0] * like.count)


def elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a lowering that calls emit(builder, dtype, *vectors)."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        like = first_vector(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, like.dtype, *(repeated(context, builder, *x, like) for x in operands))

    return lower


def on_gpu(builder: Any) -> bool:
    return builder.module.triple.startswith("nvptx")


def lane_by_lane(builder: Any, emit: Callable[..., Any], *vectors: Any) -> Any:
    """Emit a vector from single values. A GPU's compiler has only plain arithmetic on vectors."""
    lanes = [INT(lane) for lane in range(vectors[0].type.count)]
    values = [emit(*(builder.extract_element(a, lane) for a in vectors)) for lane in lanes]
    result = ir.VectorType(values[0].type, len(lanes))(ir.Undefined)
    for lane, value in zip(lanes, values, strict=True):
        result = builder.insert_element(result, value, lane)
    return result


def call(builder: Any, name: str, *operands: Any, returns: Any = None) -> Any:
    signature = ir.FunctionType(returns or operands[0].type, [value.type for value in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def library_function(name: str) -> Callable[..., Any]:
    """Return what emits an exact function of LLVM's, or on a GPU of NVIDIA's library."""

    def emit(builder: Any, dtype: Any, *operands: Any) -> Any:
        count, element = operands[0].type.count, operands[0].type.element.intrinsic_name
        if on_gpu(builder):
            names = {"f32": f"__nv_{name}f", "f64": f"__nv_{name}"}
            single = functools.partial(call, builder, names.get(element, f"llvm.{name}.{element}"))
            return lane_by_lane(builder, single, *operands)
        return call(builder, f"llvm.{name}.v{count}{element}", *operands)

    return emit


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        vector = first_vector(left, right)
        mixed = isinstance(left, LanesType) and isinstance(right, LanesType) and left != right
        return None if vector is None or mixed else vector.of(result or vector.dtype)

    type_callable(function)(lambda context: typer)
    for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *pair)(elementwise(emit))


def _instruction(integer: str, real: str = "") -> Callable[..., Any]:
    return lambda builder, dtype, *operands: getattr(
        builder, real if isinstance(dtype, types.Float) else integer
    )(*operands)


def comparison(symbol: str) -> Callable[..., Any]:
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
    _define_operator(getattr(operator, _name), comparison(_symbol), types.boolean)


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
