"""Functions that the maths library would compute differently from one machine to the next."""

import math

from ucanny_hpc.compiled.jit import inline
from ucanny_hpc.compiled.lanes import (
    Lanes,
    multiply_add,
    nearest_integer,
    to_floats,
    to_integers,
    view_as_floats,
    view_as_words,
)

_ROOT_HALF_BITS = 0x3F3504F3
_ONE_BITS = 0x3F800000
# A minimax fit of log2(1 + x) / x for 1 + x between sqrt(1/2) and sqrt(2), highest power first.
_LOG2 = (0.17106946, -0.27248257, 0.29704066, -0.35898772, 0.48048709, -0.72137504, 1.4426992)
# The Taylor series of 2^x.
_EXP2 = tuple(math.log(2) ** k / math.factorial(k) for k in range(6, -1, -1))


@inline
def square(x: float) -> float:
    """On a GPU, `**` calls the maths library."""
    return x * x


@inline
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    total = multiply_add(x, coefficients[0], coefficients[1])
    for power in range(2, len(coefficients)):
        total = multiply_add(total, x, coefficients[power])
    return total


@inline
def log2(positive: Lanes) -> Lanes:
    """The base-2 logarithm, to within 4e-7 and rounding."""
    shifted = view_as_words(positive) + (_ONE_BITS - _ROOT_HALF_BITS)
    x = view_as_floats((shifted & 0x7FFFFF) + _ROOT_HALF_BITS) - 1.0
    return multiply_add(x, polynomial(x, _LOG2), to_floats((shifted >> 23) - 127))


@inline
def power(positive: Lanes, exponent: float) -> Lanes:
    """positive^exponent, to a few parts in a million. The result must fit single precision."""
    logarithm = log2(positive) * exponent
    whole = nearest_integer(logarithm)
    return polynomial(logarithm - whole, _EXP2) * view_as_floats((to_integers(whole) + 127) << 23)
