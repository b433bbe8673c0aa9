"""One sample's outlines: the reference's, moved as far as the ridge has moved in this sample."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.compiled.lanes import LANES, multiply_add, to_doubles
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.outlines.measuring import Bench, make_bench, measure_object
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.probes import Probes, pixel_numbers, read_probes
from ucanny_hpc.outlines.raster import count_inside
from ucanny_hpc.outlines.smoothing import smooth_ring
from ucanny_hpc.outlines.table import HOLE_AREA
from ucanny_hpc.outlines.vertices import ring_area


class Band(NamedTuple):
    """Where each vertex of the outlines looks for the ridge."""

    probes: Probes
    drift: np.ndarray  # how far the ridge moves outward for each unit of sigma squared
    reach: np.ndarray  # by ring: the vertices either way over which moves are smoothed

    def take(self, polygons: Polygons, rings: np.ndarray) -> "Band":
        vertices = polygons.vertices_of(rings)
        probes = Probes._make(column[vertices] for column in self.probes)
        return Band(probes, self.drift[vertices], self.reach[rings])


class Tracer(NamedTuple):
    """Outlines and their band, as the kernels take them."""

    y: np.ndarray
    x: np.ndarray
    normal_y: np.ndarray
    normal_x: np.ndarray
    pixels: np.ndarray
    steps: np.ndarray
    unperturbed: np.ndarray  # the probes' readings
    gain: np.ndarray
    drift: np.ndarray
    first: np.ndarray
    reach: np.ndarray
    first_ring: np.ndarray  # by object, as are the rest; one that is cut has no rings
    first_hole: np.ndarray
    parent: np.ndarray  # from 1; 0 for none


class Traced(NamedTuple):
    """One thread's latest outlines, and its scratch space."""

    y: np.ndarray
    x: np.ndarray
    moves: np.ndarray
    bench: Bench


def make_tracer(
    grid: Grid, polygons: Polygons, band: Band, parent: np.ndarray, magnitude: np.ndarray
) -> Tracer:
    """`magnitude` is the gradient of the unperturbed image."""

    def spaced(values: np.ndarray, dtype: type) -> np.ndarray:
        return np.pad(values, (0, LANES)).astype(dtype)

    # Exactly rounded steps only, so that every processor gets the same normals.
    chord = polygons.points[polygons.following] - polygons.points[polygons.preceding]
    length = np.maximum(np.sqrt(chord.real * chord.real + chord.imag * chord.imag), 1e-12)
    places = polygons.points.imag, polygons.points.real, -chord.real / length, chord.imag / length
    pixels, steps = pixel_numbers(grid, band.probes)
    unperturbed = np.zeros(len(pixels), np.float32)
    read_probes(magnitude, pixels, steps, unperturbed)
    rank, objects = 2 * polygons.owner + polygons.hole, 2 * np.arange(len(parent) + 1)
    return Tracer._make(
        [
            *(spaced(values, np.float64) for values in places),
            *(pixels, steps, unperturbed),
            *(spaced(values, np.float32) for values in (band.probes.gain, band.drift)),
            *(polygons.first, band.reach.astype(np.float64)),
            *(np.searchsorted(rank, objects), np.searchsorted(rank, objects + 1)),
            parent.astype(np.int64),
        ]
    )


def make_traced(tracer: Tracer, stretch: float, shapes: bool) -> Traced:
    bounds = tracer.first[tracer.first_ring], tracer.first_ring
    vertices, rings = (np.diff(ends).max(initial=0) for ends in bounds)
    (y, x), moves = np.zeros((2, len(tracer.y))), np.zeros(len(tracer.y), np.float32)
    return Traced(y, x, moves, make_bench(vertices, rings, stretch, shapes))


@kernel
def trace(tracer: Tracer, magnitude: np.ndarray, extra_blur: float, traced: Traced) -> None:
    """Place every vertex. `extra_blur` is this sample's sigma squared, less the reference's."""
    moves, padded = traced.moves, traced.bench.padded
    read_probes(magnitude, tracer.pixels, tracer.steps, moves)
    for at in range(0, tracer.first[-1], LANES):
        move = (load(moves, at) - load(tracer.unperturbed, at)) * load(tracer.gain, at)
        store(moves, at, multiply_add(load(tracer.drift, at), -extra_blur, move))
    for ring in range(len(tracer.reach)):
        start, stop = tracer.first[ring], tracer.first[ring + 1]
        smooth_ring(moves, start, stop, tracer.reach[ring], padded)
        for at in range(start, stop, LANES):
            move = to_doubles(load(padded, at - start))
            store(traced.y, at, multiply_add(move, load(tracer.normal_y, at), load(tracer.y, at)))
            store(traced.x, at, multiply_add(move, load(tracer.normal_x, at), load(tracer.x, at)))


@inline
def _area(tracer: Tracer, traced: Traced, rings: range) -> float:
    area = 0.0
    for ring in rings:
        area += abs(ring_area(traced.y, traced.x, tracer.first[ring], tracer.first[ring + 1]))
    return area


@inline
def _count(tracer: Tracer, traced: Traced, rings: range, margin: float) -> int:
    count = 0
    for ring in rings:
        count += count_inside(
            traced.y, traced.x, tracer.first[ring], tracer.first[ring + 1], margin
        )
    return count


@inline
def _lay(tracer: Tracer, traced: Traced, rings: range) -> None:
    bench, start = traced.bench, tracer.first[rings.start]
    for ring in rings:
        bench.first[ring - rings.start + 1] = tracer.first[ring + 1] - start
    for at in range(0, tracer.first[rings.stop] - start, LANES):
        store(bench.y, at, load(traced.y, start + at) - traced.y[start])
        store(bench.x, at, load(traced.x, start + at) - traced.x[start])


@kernel
def measure_traced(
    tracer: Tracer, traced: Traced, growth: np.ndarray, table: np.ndarray, counts: np.ndarray
) -> None:
    """Write each object's row of MEASURED, with its area times its `growth`, and its pixel count.

    The count is the report's: the pixels inside, and those of the outline itself.
    """
    for index in range(len(counts)):
        counts[index] = 0 if tracer.first_ring[index] < tracer.first_hole[index] else np.nan
    for index in range(len(counts)):
        outer = range(tracer.first_ring[index], tracer.first_hole[index])
        holes = range(tracer.first_hole[index], tracer.first_ring[index + 1])
        if outer.start == outer.stop:
            for column in range(table.shape[1]):
                table[index, column] = np.nan
            continue
        if traced.bench.shapes:
            _lay(tracer, traced, outer)
        area = _area(tracer, traced, outer) * growth[index]
        measure_object(traced.bench, int64(outer.stop - outer.start), area, table[index])
        table[index, HOLE_AREA] = _area(tracer, traced, holes) * growth[index]
        counts[index] += _count(tracer, traced, outer, 0.5) - _count(tracer, traced, holes, -0.5)
        if tracer.parent[index]:
            counts[tracer.parent[index] - 1] -= _count(tracer, traced, outer, -0.5)
