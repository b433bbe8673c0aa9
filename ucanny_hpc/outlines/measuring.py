"""The one measuring step: from an object's polygons to the columns of MEASURED."""

import math
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import entry, inline, kernel
from ucanny_hpc.compiled.lanes import SHORT, SLACK, maximum, square_root, summed
from ucanny_hpc.compiled.memory import load_short, store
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
from ucanny_hpc.outlines.vertices import no_sum, ring_area, sides_from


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
def _find_normals(bench: Bench, start: int, stop: int) -> None:
    """Each is square to the chord between the vertex's neighbours."""
    y, x, normal_y, normal_x = bench.y, bench.x, bench.normal_y, bench.normal_x
    for at in range(start, stop - 1, SHORT):
        along_y = load_short(y, at + 2) - load_short(y, at)
        along_x = load_short(x, at + 2) - load_short(x, at)
        inverse = 1 / maximum(square_root(square(along_y) + square(along_x)), 1e-12)
        store(normal_y, at + 1, along_x * (0 - inverse))
        store(normal_x, at + 1, along_y * inverse)
    for before, end, after in ((stop - 1, start, start + 1), (stop - 2, stop - 1, start)):
        chord_y, chord_x = y[after] - y[before], x[after] - x[before]
        chord = max(math.sqrt(square(chord_y) + square(chord_x)), 1e-12)
        normal_y[end], normal_x[end] = -chord_x / chord, chord_y / chord


@inline
def _resize(bench: Bench, rings: int, area: float) -> None:
    """Move every vertex along its normal by the one distance that gives this area."""
    y, x, normal_y, normal_x = bench.y, bench.x, bench.normal_y, bench.normal_x
    change, slope, bend = area, 0.0, 0.0
    for ring in range(rings):
        start, stop = bench.first[ring], bench.first[ring + 1]
        _find_normals(bench, start, stop)
        change -= ring_area(y, x, start, stop)
        slope += ring_area(y, normal_x, start, stop) + ring_area(normal_y, x, start, stop)
        bend += ring_area(normal_y, normal_x, start, stop)
    root = math.sqrt(max(square(slope) + 4 * bend * change, 0.0))
    distance, squeeze = 2 * change / max(slope + root, 1e-9), 1 / bench.stretch
    for at in range(0, bench.first[rings], SHORT):
        store(y, at, (load_short(y, at) + distance * load_short(normal_y, at)) * bench.stretch)
        store(x, at, (load_short(x, at) + distance * load_short(normal_x, at)) * squeeze)
    # What lay past the last vertex has moved too, and must not grow from one object to the next.
    store(y, bench.first[rings], no_sum(y))
    store(x, bench.first[rings], no_sum(x))


@inline
def _integrals(bench: Bench, rings: int) -> tuple[float, ...]:
    """Return the length, and multiples of the moments, by Green's theorem."""
    length = twice = sum_y = sum_x = yy = xx = xy = no_sum(bench.y)
    for ring in range(rings):
        start, stop = bench.first[ring], bench.first[ring + 1]
        for at in range(start, stop, SHORT):
            y0, x0, y1, x1 = sides_from(bench.y, bench.x, at, start, stop)
            cross, both_y, both_x = x0 * y1 - x1 * y0, y0 + y1, x0 + x1
            length, twice = length + square_root(square(y1 - y0) + square(x1 - x0)), twice + cross
            sum_y, sum_x = sum_y + cross * both_y, sum_x + cross * both_x
            yy, xx = (
                yy + cross * (square(both_y) - y0 * y1),
                xx + cross * (square(both_x) - x0 * x1),
            )
            xy = xy + cross * (both_x * both_y + x0 * y0 + x1 * y1)
    return (
        summed(length), summed(twice), summed(sum_y), summed(sum_x),
        summed(yy), summed(xx), summed(xy),
    )  # fmt: skip


@inline
def _centre_length_and_axes(bench: Bench, rings: int) -> tuple[complex, float, float, float]:
    length, twice, sum_y, sum_x, yy, xx, xy = _integrals(bench, rings)
    twice = max(twice, 1e-12)
    mean_y, mean_x = sum_y / (3 * twice), sum_x / (3 * twice)
    yy, xx = yy / (6 * twice) - square(mean_y), xx / (6 * twice) - square(mean_x)
    half = math.sqrt(square((xx - yy) / 2) + square(xy / (12 * twice) - mean_y * mean_x))
    mean = max((xx + yy) / 2, half)
    return complex(mean_x, mean_y), length, 4 * math.sqrt(mean + half), 4 * math.sqrt(mean - half)


@kernel
def measure_object(bench: Bench, rings: int, area: float, row: np.ndarray) -> None:
    """Bring the outline on the bench to its corrected area, and write its measures.

    Lengths are in the side of a square with a pixel's area.
    """
    row[AREA], row[HOLE_AREA] = area, 0.0
    if bench.shapes:
        _resize(bench, rings, area)
        centre, row[PERIMETER], row[MAJOR_AXIS], row[MINOR_AXIS] = _centre_length_and_axes(
            bench, rings
        )
        hull, row[FERET_MIN], row[FERET_MAX] = measure_hull(
            bench.y, bench.x, bench.first[rings], centre, bench.hull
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
