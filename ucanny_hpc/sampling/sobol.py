"""Sobol' points, with an independent scrambling in each batch (Owen's nested uniform one).

A point's binary digits are a path down a tree. Each node of the tree has its own coin, which says
whether the next digit is flipped. Coins are computed from their counters, and never stored.
"""

import numpy as np

from ucanny_hpc.sampling.hypercube import Design, make_design, uniforms

# From the second dimension on: Joe and Kuo's primitive polynomial and first direction numbers.
_DIRECTIONS = (
    (0b11, (1,)),
    (0b111, (1, 3)),
    (0b1011, (1, 3, 1)),
    (0b1101, (1, 1, 1)),
    (0b10011, (1, 1, 3, 3)),
    (0b11001, (1, 3, 5, 13)),
    (0b100101, (1, 1, 5, 5, 17)),
)


def _direction_numbers(dimension: int, digits: int) -> list[int]:
    if dimension == 0:
        return [1] * digits
    polynomial, first = _DIRECTIONS[dimension - 1]
    numbers, degree = list(first), len(first)
    while len(numbers) < digits:
        number = numbers[-degree]
        for back in range(1, degree + 1):
            if polynomial >> (degree - back) & 1:
                number ^= numbers[-back] << back
        numbers.append(number)
    return numbers[:digits]


def sobol_cells(dimension: int, positions: np.ndarray, digits: int) -> np.ndarray:
    """Return one coordinate of the unscrambled points, in units of 2^-digits."""
    cells = np.zeros_like(positions)
    for place, number in enumerate(_direction_numbers(dimension, digits)):
        cells ^= (positions >> place & 1) * (number << (digits - 1 - place))
    return cells


def sobol_uniforms(design: Design, dimension: int, samples: np.ndarray) -> np.ndarray:
    """Return one input's draws in (0, 1). A batch is the first `design.size` points."""
    batch, positions = np.divmod(samples, design.size)
    digits = (design.size - 1).bit_length()
    cells = sobol_cells(dimension, positions, digits)
    coins = make_design(design.key, 1)

    def at_depth(depth: int) -> np.ndarray:
        node = (1 << depth) + (cells >> (digits - depth))
        return uniforms(coins, (dimension << (digits + 1)) + node, batch)

    flips = np.zeros_like(cells)
    for depth in range(digits):
        flips = 2 * flips + (at_depth(depth) < 0.5)
    # Below its cell a path has the tree to itself, so the remaining digits are uniform.
    return ((cells ^ flips) + at_depth(digits)) / 2**digits
