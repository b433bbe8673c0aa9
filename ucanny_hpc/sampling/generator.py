"""Threefry-2x32 with 13 rounds: random bits as a function of a key and a counter.

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (SC11).
"""

import hashlib

import numpy as np

from ucanny_hpc.compiled.jit import inline
from ucanny_hpc.compiled.lanes import Lanes, rotate_left

Key = tuple[int, int]

_PARITY = 0x1BD11BDA


def derive_key(*parts: object) -> Key:
    """Return a key that is unrelated to the key of any other parts."""
    first, second = np.frombuffer(hashlib.sha256(repr(parts).encode()).digest(), "<u4", 2)
    return int(first), int(second)


@inline
def _round(a: Lanes, b: Lanes, rotation: int) -> tuple[Lanes, Lanes]:
    a = a + b
    return a, rotate_left(b, rotation) ^ a


@inline
def _four_rounds(a: Lanes, b: Lanes, rotations: tuple[int, ...]) -> tuple[Lanes, Lanes]:
    for rotation in rotations:
        a, b = _round(a, b, rotation)
    return a, b


@inline
def threefry(key: Key, a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """Return two random words for each counter (a, b)."""
    first, second = key
    third = first ^ second ^ _PARITY
    a, b = _four_rounds(a + first, b + second, (13, 15, 26, 6))
    a, b = _four_rounds(a + second, b + (third + 1), (17, 29, 16, 24))
    a, b = _four_rounds(a + third, b + (first + 2), (13, 15, 26, 6))
    return _round(a + first, b + (second + 3), 17)
