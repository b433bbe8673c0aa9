"""The area inside a sub-pixel outline."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import log2
from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import LANES, maximum, minimum, to_floats, where
from ucanny_hpc.compiled.memory import gather, load, store
from ucanny_hpc.edges.directions import STEEP, slope_of
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.layers.outlines import Outlines
from ucanny_hpc.layers.regions import Regions

_LN2 = 0.6931471805599453


class Ridge(NamedTuple):
    """For each outline point: the way to the gradient's peak, and 1 / width^2 of that peak."""

    shift_y: np.ndarray
    shift_x: np.ndarray
    sharpness: np.ndarray


def make_ridge(capacity: int) -> Ridge:
    return Ridge(*np.zeros((3, capacity + LANES), np.float32))


@kernel
def _locate_peaks(
    grid: Grid,
    magnitude: np.ndarray,
    direction: np.ndarray,
    points: np.ndarray,
    count: int,
    ridge: Ridge,
) -> None:
    for spare in range(count, count + LANES):
        points[spare] = points[0]
    for start in range(0, count, LANES):
        pixel = load(points, start)
        code = gather(direction, pixel)
        steep = (code & STEEP) != 0
        step = where(steep, grid.stride, 1)
        before, after = gather(magnitude, pixel - step), gather(magnitude, pixel + step)
        uphill = maximum(before, after) > gather(magnitude, pixel)
        climb = where(uphill, where(after > before, 1, -1), 0)
        pixel += climb * step
        before = log2(maximum(gather(magnitude, pixel - step), 1e-30))
        centre = log2(maximum(gather(magnitude, pixel), 1e-30))
        after = log2(maximum(gather(magnitude, pixel + step), 1e-30))
        bend = maximum(centre + centre - before - after, 1e-6)
        shift = to_floats(climb) + minimum(maximum(0.5 * (after - before) / bend, -1.0), 1.0)
        slope = slope_of(code)
        store(ridge.shift_y, start, where(steep, shift, 0.0))
        store(ridge.shift_x, start, where(steep, 0.0, shift))
        store(ridge.sharpness, start, minimum(bend * (1.0 + slope * slope) * _LN2, 2.0))


@inline
def _polygon_area(points: np.ndarray, stride: int, ridge: Ridge, first: int, stop: int) -> float:
    y = x = 0
    last_y, last_x = np.float64(ridge.shift_y[stop - 1]), np.float64(ridge.shift_x[stop - 1])
    previous, twice = points[stop - 1], 0.0
    for k in range(np.uint64(first), np.uint64(stop)):
        step, previous = points[k] - previous, points[k]
        rows = np.int64(step > 1) - np.int64(step < -1)
        y, x = y + rows, x + step - rows * stride
        next_y, next_x = y + np.float64(ridge.shift_y[k]), x + np.float64(ridge.shift_x[k])
        twice += last_x * next_y - next_x * last_y
        last_y, last_x = next_y, next_x
    return twice / 2


@kernel
def measure_areas(
    grid: Grid,
    magnitude: np.ndarray,
    direction: np.ndarray,
    regions: Regions,
    outlines: Outlines,
    ridge: Ridge,
) -> None:
    """Set the area of each kept region."""
    count = outlines.first[regions.count[0] + 1]
    _locate_peaks(grid, magnitude, direction, outlines.points, count, ridge)
    for region in range(1, regions.count[0] + 1):
        if regions.kept[region]:
            first, stop = outlines.first[region], outlines.first[region + 1]
            polygon = max(_polygon_area(outlines.points, grid.stride, ridge, first, stop), 1.0)
            sharpness = 0.0
            for value in ridge.sharpness[first:stop]:
                sharpness += value
            variance = min((stop - first) / sharpness, polygon / 8)
            regions.edge_variance[region] = variance
            regions.area[region] = polygon + 2 / 3 + np.pi * variance
