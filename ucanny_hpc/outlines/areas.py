"""The area inside a sub-pixel outline, without the bias that blur gives it.

Each edge pixel moves to the peak of a parabola through the logarithm of the gradient, along the
nearer axis (Devernay's correction). Blur of variance w^2 draws that peak inward by w^2 / 2 times
the curvature, so the polygon through the peaks of any smooth closed curve is short by pi w^2.
The same parabolas measure w, so it includes the optics. docs/method.md has the smaller terms.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import exp2, log2, square
from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    maximum,
    minimum,
    to_doubles,
    to_floats,
    where,
)
from ucanny_hpc.compiled.memory import gather, gather_four_bytes, load, prefetch, store
from ucanny_hpc.edges.directions import ANGLES, STEEP, slope_of
from ucanny_hpc.edges.grid import Grid, position, positions
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.outlines.profiles import LAG, excess_area, scatter_weight
from ucanny_hpc.regions.boundaries import Outlines
from ucanny_hpc.regions.regions import Regions

# In pixels, for any closed curve: 2/3 lost by chords, and the rest to Sobel's wider smoothing
# along an edge than across it.
_POLYGON_SHORTFALL = 1.1
_LN2 = 0.6931471805599453
NO_PEAK = 1.0


class Peaks(NamedTuple):
    """For each outline point: the way to the gradient's peak, and the peak's shape."""

    shift_y: np.ndarray
    shift_x: np.ndarray
    log_sharpness: np.ndarray  # -log2(w^2), or NO_PEAK
    direction: np.ndarray
    terms: np.ndarray  # scratch space


def make_peaks(capacity: int) -> Peaks:
    size = capacity + LANES
    shift_y, shift_x, log_sharpness = np.zeros((3, size), np.float32)
    return Peaks(shift_y, shift_x, log_sharpness, np.zeros(size, np.uint8), np.zeros(LANES))


@inline
def _log(magnitude: Lanes) -> Lanes:
    return log2(maximum(magnitude, 1e-30))


@kernel
def _locate_peaks(
    grid: Grid,
    planes: Planes,
    lag: float,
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
        here = gather(magnitude, pixel)
        on_ridge = (gather(planes.magnitude, pixel) if in_colour else here) > low
        code = where(on_ridge, gather_four_bytes(direction, pixel) & 255, 0)
        steep = (code & STEEP) != 0
        step = where(steep, grid.stride, 1)
        before, after = gather(magnitude, pixel - step), gather(magnitude, pixel + step)
        # The inner side of a thick edge is one step from its ridge.
        uphill = maximum(before, after) > here
        climb = where(uphill, where(after > before, 1, -1), 0)
        beyond = gather(magnitude, pixel + 2 * climb * step)
        forward, back = climb > 0, climb < 0
        before, here, after = (
            _log(where(forward, here, where(back, beyond, before))),
            _log(where(forward, after, where(back, before, here))),
            _log(where(forward, beyond, where(back, here, after))),
        )
        bend = 2.0 * here - before - after
        peaked = where(on_ridge, bend, 0.0) > 1e-5
        offset = minimum(maximum(0.5 * (after - before) / bend, -1.0), 1.0)
        shift = where(peaked, to_floats(climb) + offset, 0.0)
        slope = slope_of(code)
        sharpness = minimum(log2(bend * (1.0 + slope * slope) * _LN2), 0.75)
        # A lag moves each component of the gradient along its own axis.
        lagged = where(steep, slope * slope, 1.0) * lag / (1.0 + slope * slope)
        store(peaks.shift_y, start, where(steep, shift, 0.0) - lagged)
        store(peaks.shift_x, start, where(steep, 0.0, shift) + lagged)
        store(peaks.log_sharpness, start, where(peaked, sharpness, NO_PEAK))
        store(peaks.direction, start, code)


@inline
def _corners(
    grid: Grid, points: np.ndarray, peaks: Peaks, start: int, origin: tuple[int, int]
) -> tuple[Lanes, Lanes]:
    y, x = positions(grid, load(points, start))
    return (
        to_doubles(y - origin[0]) + to_doubles(load(peaks.shift_y, start)),
        to_doubles(x - origin[1]) + to_doubles(load(peaks.shift_x, start)),
    )


@inline
def _polygon_area(grid: Grid, points: np.ndarray, peaks: Peaks, first: int, stop: int) -> float:
    origin, (y, x) = position(grid, points[stop - 1]), position(grid, points[first])
    next_y, next_x = y - origin[0] + peaks.shift_y[first], x - origin[1] + peaks.shift_x[first]
    twice = peaks.shift_x[stop - 1] * next_y - next_x * peaks.shift_y[stop - 1]
    for start in range(first, stop - 1, LANES):
        y0, x0 = _corners(grid, points, peaks, start, origin)
        y1, x1 = _corners(grid, points, peaks, start + 1, origin)
        store(peaks.terms, 0, x0 * y1 - x1 * y0)
        for lane in range(min(LANES, stop - 1 - start)):
            twice += peaks.terms[lane]
    return twice / 2


@inline
def _width_and_bending(peaks: Peaks, first: int, stop: int, weight: float) -> tuple[float, float]:
    """Return w^2, and the outline's mean squared curvature over that of a circle as long.

    Noise makes peaks look sharper and outlines more bent, both by as much as it scatters w^2. A
    geometric mean, raised by that scatter, leaves the area unmoved.
    """
    total, squares, peaked, turning = 0.0, 0.0, 0, 0
    previous = ANGLES[peaks.direction[stop - 1]]
    for k in range(np.uint64(first), np.uint64(stop)):
        total += peaks.log_sharpness[k]
        squares += square(peaks.log_sharpness[k])
        has_peak = peaks.log_sharpness[k] != NO_PEAK
        angle = ANGLES[peaks.direction[k]] if has_peak else previous
        # Modulo half a turn, since the contrast may change sign along an outline.
        turn = int64(np.int16(2 * (angle - previous)))
        peaked, turning, previous = peaked + has_peak, turning + turn * turn, angle
    mean = (total - (stop - first - peaked) * NO_PEAK) / max(peaked, 1)
    scatter = (squares - (stop - first - peaked) * square(NO_PEAK)) / max(peaked, 1) - square(mean)
    return exp2(weight * _LN2 * min(scatter, 0.15) - mean), turning * (stop - first) / 2.0**34


@kernel
def measure_areas(
    grid: Grid,
    planes: Planes,
    profile: np.ndarray,
    in_colour: bool,
    regions: Regions,
    outlines: Outlines,
    low: float,
    peaks: Peaks,
) -> None:
    """Set the area, the edge's variance and the bending of each kept region."""
    count = outlines.first[regions.total[0] + 1]
    _locate_peaks(grid, planes, profile[LAG], in_colour, outlines.points, count, low, peaks)
    for region in range(1, regions.total[0] + 1):
        if regions.kept[region]:
            first, stop = outlines.first[region], outlines.first[region + 1]
            polygon = max(_polygon_area(grid, outlines.points, peaks, first, stop), 1.0)
            variance, bending = _width_and_bending(peaks, first, stop, scatter_weight(profile))
            # The outline of a point has a share of 1/2, so more than that is not blur.
            share = min(np.pi * variance / polygon, 0.5)
            corners = min(share * max(bending - 1, 0), 0.3)
            correction = share * (
                1 - 0.86 * share - 19 * (share * square(square(share))) - 1.8 * corners
            )
            area = polygon * (1 + correction) + _POLYGON_SHORTFALL + 3.4 * share
            regions.area[region] = area - excess_area(profile, area, variance, corners)
            regions.edge_variance[region], regions.corners[region] = variance, corners
