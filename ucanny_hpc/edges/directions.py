"""The gradient's direction in one byte.

Three bits give the octant. Five give the smaller component over the larger, in steps chosen so
that tan(22.5 degrees), the border between two of the report's sectors, falls between two steps.
"""

import math

import numpy as np

from ucanny_hpc.compiled.jit import inline
from ucanny_hpc.compiled.lanes import (
    Lanes,
    absolute,
    maximum,
    minimum,
    to_floats,
    to_integers,
    where,
)

SLOPE = 31
STEEP = 32  # the gradient is nearer the y axis
LEFTWARD = 64  # the image brightens toward smaller x
UPWARD = 128  # and toward smaller y
FIRST_DIAGONAL = 13
_STEPS = FIRST_DIAGONAL / math.tan(math.pi / 8)


@inline
def exact_slope(along_x: Lanes, along_y: Lanes) -> Lanes:
    size_x, size_y = absolute(along_x), absolute(along_y)
    return minimum(size_x, size_y) / maximum(maximum(size_x, size_y), 1e-30)


@inline
def encode_direction(along_x: Lanes, along_y: Lanes, slope: Lanes) -> Lanes:
    code = to_integers(slope * _STEPS)
    code = where(absolute(along_y) > absolute(along_x), code | STEEP, code)
    code = where(along_x < 0, code | LEFTWARD, code)
    return where(along_y < 0, code | UPWARD, code)


@inline
def slope_of(direction: Lanes) -> Lanes:
    """The tangent of the angle between the gradient and the nearer axis."""
    return (to_floats(direction & SLOPE) + 0.5) * (1 / _STEPS)


def _unit_vectors() -> np.ndarray:
    codes = np.arange(256)
    slope = np.minimum(((codes & SLOPE) + 0.5) / _STEPS, 1)
    y = np.where(codes & STEEP, 1, slope) * np.where(codes & UPWARD, -1, 1)
    x = np.where(codes & STEEP, slope, 1) * np.where(codes & LEFTWARD, -1, 1)
    return (np.stack([y, x], axis=1) / np.sqrt(1 + slope**2)[:, np.newaxis]).astype(np.float32)


# Row d is the (y, x) unit vector of direction d.
UNIT_VECTORS = _unit_vectors()
