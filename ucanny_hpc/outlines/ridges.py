"""From the edge pixels round a region to a polygon on the gradient's ridge.

Each pixel moves to the peak of a parabola through the logarithm of the gradient, along the nearer
axis (Devernay's correction).
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import ScratchFull, inline, int64, kernel
from ucanny_hpc.compiled.lanes import LANES, SLACK, to_floats, where
from ucanny_hpc.compiled.memory import gather, gather_four_bytes, load, prefetch, store
from ucanny_hpc.edges.directions import STEEP, slope_of
from ucanny_hpc.edges.grid import Grid, position, positions
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.outlines.measuring import Bench
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.probes import FLAT, climb_to_peak
from ucanny_hpc.outlines.smoothing import smooth_ring
from ucanny_hpc.outlines.vertices import ring_area
from ucanny_hpc.regions.boundaries import Outlines

_LN2 = 0.6931471805599453


class Peaks(NamedTuple):
    """For each outline pixel: the way to the gradient's peak, and 1 / its variance, or 0."""

    shift_y: np.ndarray
    shift_x: np.ndarray
    sharpness: np.ndarray


def make_peaks(capacity: int) -> Peaks:
    return Peaks(*np.zeros((3, capacity + LANES), np.float32))


@kernel
def locate_peaks(
    grid: Grid,
    planes: Planes,
    in_colour: bool,
    points: np.ndarray,
    count: int,
    low: float,
    peaks: Peaks,
) -> None:
    magnitude, direction = planes.linear, planes.direction
    for spare in range(count, count + LANES):
        points[spare] = points[0]
    for start in range(0, count, LANES):
        for ahead in points[start + 2 * LANES : start + 3 * LANES]:
            for row in (ahead - grid.stride, int64(ahead), ahead + grid.stride):
                prefetch(magnitude, row, 1)
            prefetch(direction, ahead, 1)
        pixel = load(points, start)
        # A straight bridge or cut has no ridge under it, and stays where it was drawn.
        on_ridge = gather(planes.magnitude if in_colour else magnitude, pixel) > low
        code = where(on_ridge, gather_four_bytes(direction, pixel) & 255, 0)
        steep = (code & STEEP) != 0
        # The inner side of a thick edge is one step from its ridge.
        shift, bend = climb_to_peak(magnitude, pixel, where(steep, grid.stride, 1))
        peaked, slope = where(on_ridge, bend, 0.0) > FLAT, slope_of(code)
        shift = where(peaked, shift, 0.0)
        store(peaks.shift_y, start, where(steep, shift, 0.0))
        store(peaks.shift_x, start, where(steep, 0.0, shift))
        store(peaks.sharpness, start, where(peaked, bend * (1.0 + slope * slope) * _LN2, 0.0))


@inline
def lay_ridge(
    grid: Grid, outlines: Outlines, peaks: Peaks, region: int, bench: Bench
) -> tuple[int, float]:
    """Put a region's polygon on the bench. Return its number of vertices, and its area."""
    first, stop = outlines.first[region], outlines.first[region + 1]
    count, (top, left) = stop - first, position(grid, outlines.points[first])
    if count + SLACK > len(bench.y):
        raise ScratchFull
    for at in range(0, count, LANES):
        y, x = positions(grid, load(outlines.points, first + at))
        store(bench.y, at, to_floats(y - top) + load(peaks.shift_y, first + at))
        store(bench.x, at, to_floats(x - left) + load(peaks.shift_x, first + at))
    bench.first[1] = count
    return count, ring_area(bench.y, bench.x, int64(0), count)


@inline
def smooth_ridge(bench: Bench, count: int, reach: float) -> None:
    """Take out of the polygon on the bench the jitter that would lengthen it."""
    for values in (bench.y, bench.x):
        smooth_ring(values, int64(0), count, reach, bench.padded)
        for at in range(0, count, LANES):
            store(values, at, load(bench.padded, at))


def ridge_polygons(grid: Grid, outlines: Outlines, peaks: Peaks, regions: np.ndarray) -> Polygons:
    """Return the polygons of some closed regions, numbered from 0 in the order given."""
    first = outlines.first[: regions.max(initial=0) + 2]
    used = slice(first[-1])
    y, x = np.divmod(outlines.points[used], grid.stride)
    points = x + peaks.shift_x[used] + 1j * (y - grid.margin + peaks.shift_y[used])
    owner = np.zeros(len(first) - 1, np.int64)
    owner[regions] = np.arange(len(regions))
    return Polygons(points, first, owner, np.zeros(len(owner), bool)).take(regions)


def edge_variances(outlines: Outlines, peaks: Peaks, regions: np.ndarray) -> np.ndarray:
    """Return the square of each closed region's edge's width, as a geometric mean round it."""
    sharpness = peaks.sharpness[: outlines.first[regions.max(initial=0) + 1]].astype(np.float64)
    terms = np.log(sharpness, where=sharpness > 0, out=np.zeros(len(sharpness))), sharpness > 0
    sums = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))
    total, count = sums[:, outlines.first[regions + 1]] - sums[:, outlines.first[regions]]
    return np.exp(-total / np.maximum(count, 1))
