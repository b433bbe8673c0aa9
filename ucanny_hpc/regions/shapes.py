"""How nearly a region is an ellipse, and how the gradient lies along its outline."""

import math
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.memory import prefetch
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.grid import Grid, position
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.regions.boundaries import Outlines
from ucanny_hpc.regions.regions import Regions

# The integrals of 1, y, x, y^2, x^2 and xy over a region.
Moments = tuple[float, float, float, float, float, float]
# The gradients under the outlines have left the cache, and are fetched so many points early.
_AHEAD = 64


class Shapes(NamedTuple):
    """One entry for each region; all zero if it is cut."""

    size: np.ndarray  # pixels inside the middle of the outline, holes included
    roundness: np.ndarray
    strength: np.ndarray  # the mean gradient on the outline, straight cuts left out
    flux: np.ndarray  # 1 if that points straight in all the way round (a bright object), to -1


def make_shapes(capacity: int) -> Shapes:
    return Shapes(*np.zeros((4, capacity), np.float32))


@inline
def lumpiness(shapes: Shapes, region: int) -> float:
    """About 2 pi times the outline's mean squared distance from an ellipse."""
    return shapes.size[region] * (1 - shapes.roundness[region])


@inline
def add_moments(a: Moments, b: Moments) -> Moments:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5]


@kernel
def roundness_of(moments: Moments) -> float:
    """The area over that of the ellipse with the same second moments.

    It is 1 for any ellipse, 0.95 for a rectangle, 0.89 for two touching discs and 0.83 for a
    triangle.
    """
    area, y, x, yy, xx, xy = moments
    spread = (yy * area - y * y) * (xx * area - x * x) - square(xy * area - x * y)
    return (
        min(area * square(area) / (4 * np.pi * math.sqrt(spread)), 1.0)
        if spread > 0 < area
        else 0.0
    )


@inline
def _triangle_moments(y0: float, x0: float, y1: float, x1: float) -> Moments:
    """Of the triangle between the origin and one side of a polygon."""
    area, y, x = (x0 * y1 - x1 * y0) / 2, y0 + y1, x0 + x1
    sixth = area * (1 / 6)
    return (
        area,
        2 * sixth * y,
        2 * sixth * x,
        sixth * (y * y - y0 * y1),
        sixth * (x * x - x0 * x1),
        sixth * (x * y + x0 * y0 + x1 * y1) / 2,
    )


@inline
def _describe(
    grid: Grid, planes: Planes, points: np.ndarray, later: np.ndarray, low: float
) -> tuple[float, float, float]:
    step = 1 + min(len(points) // 24, 2)
    top, left = position(grid, points[0])
    moments = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    last_y = last_x = total = inward = length = 0.0
    for index in range(step, len(points) + step, step):
        pixel = points[np.uint64(index if index < len(points) else 0)]
        for ahead in range(index, index + 3):
            prefetch(planes.magnitude, later[np.uint64(ahead)], 1)
            prefetch(planes.direction, later[np.uint64(ahead)], 1)
        row, column = position(grid, pixel)
        y, x = float(row - top), float(column - left)
        moments = add_moments(moments, _triangle_moments(last_y, last_x, y, x))
        side = math.sqrt(square(y - last_y) + square(x - last_x))
        magnitude, code = planes.magnitude[np.uint64(pixel)], planes.direction[np.uint64(pixel)]
        magnitude *= magnitude > low
        across = UNIT_VECTORS[code, 0] * (x - last_x) - UNIT_VECTORS[code, 1] * (y - last_y)
        length += side * (magnitude > 0)
        total, inward = total + magnitude * side, inward + magnitude * across
        last_y, last_x = y, x
    return roundness_of(moments), total / max(length, 1.0), inward / max(total, 1e-30)


@kernel
def describe_shapes(
    grid: Grid, planes: Planes, regions: Regions, outlines: Outlines, low: float, shapes: Shapes
) -> None:
    """Gradients up to `low` count as 0: they lie on straight lines, and may be uncomputed."""
    for region in range(1, regions.total[0] + 1):
        points = outlines.points[outlines.first[region] : outlines.first[region + 1]]
        size = roundness = strength = flux = 0.0
        if len(points):
            size = regions.filled[region] + len(points) / 2
            later = outlines.points[outlines.first[region] + _AHEAD :]
            roundness, strength, flux = _describe(grid, planes, points, later, low)
        shapes.size[region], shapes.roundness[region] = size, roundness
        shapes.strength[region], shapes.flux[region] = strength, flux
