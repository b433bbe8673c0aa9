"""The one measuring step: from an object's polygons to the columns of MEASURED."""

import math
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import entry, inline, kernel, unsigned
from ucanny_hpc.compiled.lanes import SLACK
from ucanny_hpc.outlines.hull import Hull, make_hull, measure_hull
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.smoothing import make_padded
from ucanny_hpc.outlines.table import (
    AREA,
    FERET_MAX,
    FERET_MIN,
    HOLE_AREA,
    MAJOR_AXIS,
    MEASURED,
    MINOR_AXIS,
    PERIMETER,
    SOLIDITY,
)


class Bench(NamedTuple):
    """Where one object is laid to be measured: its outer rings, from some origin of its own."""

    y: np.ndarray
    x: np.ndarray
    first: np.ndarray  # ring r has the vertices first[r] to first[r + 1]
    stretch: float  # the root of a pixel's height over its width
    shapes: bool  # whether more than the area is wanted
    normal_y: np.ndarray  # the rest is scratch space
    normal_x: np.ndarray
    padded: np.ndarray
    hull: Hull


def make_bench(vertices: int, rings: int, stretch: float, shapes: bool) -> Bench:
    y, x, normal_y, normal_x = np.zeros((4, vertices + SLACK))
    first, hull = np.zeros(rings + 1, np.int64), make_hull(vertices if shapes else 0)
    return Bench(y, x, first, stretch, shapes, normal_y, normal_x, make_padded(vertices), hull)


@inline
def ring_area(y: np.ndarray, x: np.ndarray, start: int, stop: int) -> float:
    twice, last = 0.0, unsigned(stop - 1)
    for k in range(unsigned(start), unsigned(stop)):
        twice += x[last] * y[k] - x[k] * y[last]
        last = k
    return twice / 2


@inline
def _resize(bench: Bench, rings: int, area: float) -> None:
    """Move every vertex along its normal by the one distance that gives this area."""
    y, x, normal_y, normal_x = bench.y, bench.x, bench.normal_y, bench.normal_x
    change, slope, bend = area, 0.0, 0.0
    for ring in range(rings):
        start, stop = bench.first[ring], bench.first[ring + 1]
        before, here = unsigned(stop - 2), unsigned(stop - 1)
        for after in range(unsigned(start), unsigned(stop)):
            along_y, along_x = y[after] - y[before], x[after] - x[before]
            chord = math.sqrt(square(along_y) + square(along_x))
            inverse = 1 / max(chord, 1e-12)
            normal_y[here], normal_x[here] = -along_x * inverse, along_y * inverse
            before, here, slope = here, after, slope + chord / 2
        change -= ring_area(y, x, start, stop)
        bend += ring_area(normal_y, normal_x, start, stop)
    root = math.sqrt(max(square(slope) + 4 * bend * change, 0.0))
    distance, squeeze = 2 * change / max(slope + root, 1e-9), 1 / bench.stretch
    for k in range(unsigned(bench.first[rings])):
        y[k] = (y[k] + distance * normal_y[k]) * bench.stretch
        x[k] = (x[k] + distance * normal_x[k]) * squeeze


@inline
def _length_and_axes(bench: Bench, rings: int) -> tuple[float, float, float]:
    """The moments follow from Green's theorem, a side at a time."""
    length = twice = sum_y = sum_x = yy = xx = xy = 0.0
    for ring in range(rings):
        start, stop = bench.first[ring], bench.first[ring + 1]
        y0, x0 = bench.y[stop - 1], bench.x[stop - 1]
        for k in range(unsigned(start), unsigned(stop)):
            y1, x1 = bench.y[k], bench.x[k]
            cross, both_y, both_x = x0 * y1 - x1 * y0, y0 + y1, x0 + x1
            length, twice = length + math.sqrt(square(y1 - y0) + square(x1 - x0)), twice + cross
            sum_y, sum_x = sum_y + cross * both_y, sum_x + cross * both_x
            yy, xx = (
                yy + cross * (square(both_y) - y0 * y1),
                xx + cross * (square(both_x) - x0 * x1),
            )
            xy += cross * (both_x * both_y + x0 * y0 + x1 * y1)
            y0, x0 = y1, x1
    twice = max(twice, 1e-12)
    mean_y, mean_x = sum_y / (3 * twice), sum_x / (3 * twice)
    yy, xx = yy / (6 * twice) - square(mean_y), xx / (6 * twice) - square(mean_x)
    half = math.sqrt(square((xx - yy) / 2) + square(xy / (12 * twice) - mean_y * mean_x))
    mean = max((xx + yy) / 2, half)
    return length, 4 * math.sqrt(mean + half), 4 * math.sqrt(mean - half)


@kernel
def measure_object(bench: Bench, rings: int, area: float, row: np.ndarray) -> None:
    """Bring the outline on the bench to its corrected area, and write its measures.

    Lengths are in the side of a square with a pixel's area.
    """
    row[AREA], row[HOLE_AREA] = area, 0.0
    if bench.shapes:
        _resize(bench, rings, area)
        row[PERIMETER], row[MAJOR_AXIS], row[MINOR_AXIS] = _length_and_axes(bench, rings)
        hull, row[FERET_MIN], row[FERET_MAX] = measure_hull(
            bench.y, bench.x, bench.first[rings], bench.hull
        )
        row[SOLIDITY] = min(area / max(hull, 1e-12), 1.0)


@entry
def _measure_all(
    points: np.ndarray,
    first: np.ndarray,
    first_ring: np.ndarray,
    areas: np.ndarray,
    bench: Bench,
    table: np.ndarray,
) -> None:
    for index in range(len(table)):
        rings, start = first_ring[index + 1] - first_ring[index], first[first_ring[index]]
        for ring in range(rings + 1):
            bench.first[ring] = first[first_ring[index] + ring] - start
        for k in range(bench.first[rings]):
            point = points[start + k] - points[start]
            bench.y[k], bench.x[k] = point.imag, point.real
        if rings:
            measure_object(bench, rings, areas[index], table[index])


def measure_polygons(
    polygons: Polygons, count: int, stretch: float = 1.0, areas: np.ndarray | None = None
) -> np.ndarray:
    """Return a row of MEASURED for each of so many objects, each at its own area or a given one."""
    outer, table = polygons.take(~polygons.hole), np.full((count, len(MEASURED)), np.nan)
    first_ring = np.searchsorted(outer.owner, np.arange(count + 1))
    vertices, rings = (
        np.diff(bounds).max(initial=0) for bounds in (outer.first[first_ring], first_ring)
    )
    bench = make_bench(vertices, rings, float(stretch), True)
    areas = outer.of_objects(outer.areas, count) if areas is None else areas
    _measure_all(outer.points, outer.first, first_ring, areas.astype(np.float64), bench, table)
    holes = polygons.hole
    table[:, HOLE_AREA] += np.bincount(polygons.owner[holes], polygons.areas[holes], count)
    return table
