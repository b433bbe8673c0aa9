"""Finding the ridge along a normal: a probe is five pixels in a line across the edge.

From the middle pixel it climbs to the highest of three, and takes the peak of a parabola through
the logarithms there, which is exact for a straight edge under a Gaussian blur.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import log2
from ucanny_hpc.compiled.jit import entry, inline
from ucanny_hpc.compiled.lanes import LANES, Lanes, maximum, minimum, to_floats, where
from ucanny_hpc.compiled.memory import gather, load, store
from ucanny_hpc.edges.grid import Grid, plane_size
from ucanny_hpc.outlines.polygons import Polygons

REACH = 2  # steps either way
_SHORTEST_STEP = 1.2  # rounds to one of the eight neighbours, within 25 degrees of the normal
_STEP_PER_WIDTH = 0.65
FLAT = 1e-5  # a smaller bend is no peak


class Probes(NamedTuple):
    """One for each vertex. Places are x + iy, and whole numbers."""

    centre: np.ndarray
    step: np.ndarray
    gain: np.ndarray  # how far a step goes along the normal


def place_probes(polygons: Polygons, width: np.ndarray) -> Probes:
    """Lay a probe across each vertex, given the SD of each ring's blur."""
    length = np.maximum(_STEP_PER_WIDTH * width, _SHORTEST_STEP)[polygons.ring]
    step = np.round(polygons.normals * length)
    return Probes(np.round(polygons.points), step, (step * polygons.normals.conj()).real)


def pixel_numbers(grid: Grid, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
    """Return each centre and step in a plane, with spare entries for a whole last vector."""
    centre, step = (z.imag * grid.stride + z.real for z in probes[:2])
    centre = np.clip(centre + grid.margin * grid.stride, 0, plane_size(grid) - 1)
    return np.pad(centre, (0, LANES)).astype(np.int32), np.pad(step, (0, LANES)).astype(np.int32)


@inline
def _at(magnitude: np.ndarray, pixel: Lanes) -> Lanes:
    return gather(magnitude, minimum(maximum(pixel, 0), len(magnitude) - 1))


@inline
def _log(magnitude: Lanes) -> Lanes:
    return log2(maximum(magnitude, 1e-30))


@inline
def climb_to_peak(magnitude: np.ndarray, pixel: Lanes, step: Lanes) -> tuple[Lanes, Lanes]:
    """Return the steps to the peak, and minus the second difference of log2 there."""
    before, after = _at(magnitude, pixel - step), _at(magnitude, pixel + step)
    here = gather(magnitude, pixel)
    climb = where(maximum(before, after) > here, where(after > before, 1, -1), 0)
    beyond = _at(magnitude, pixel + 2 * climb * step)
    forward, back = climb > 0, climb < 0
    before, here, after = (
        _log(where(forward, here, where(back, beyond, before))),
        _log(where(forward, after, where(back, before, here))),
        _log(where(forward, beyond, where(back, here, after))),
    )
    bend = 2.0 * here - before - after
    offset = minimum(maximum(0.5 * (after - before) / maximum(bend, FLAT), -1.0), 1.0)
    return to_floats(climb) + offset, bend


@entry
def read_probes(
    magnitude: np.ndarray, pixels: np.ndarray, steps: np.ndarray, readings: np.ndarray
) -> None:
    """Write how many steps from its centre each probe finds the ridge."""
    for start in range(0, len(pixels) - LANES, LANES):
        store(readings, start, climb_to_peak(magnitude, load(pixels, start), load(steps, start))[0])


def readings_of(grid: Grid, magnitude: np.ndarray, probes: Probes) -> np.ndarray:
    readings = np.zeros(len(probes.gain) + LANES, np.float32)
    read_probes(magnitude, *pixel_numbers(grid, probes), readings)
    return readings[:-LANES]


def middle_values(grid: Grid, magnitude: np.ndarray, probes: Probes) -> np.ndarray:
    """Return the gradient at each probe's three middle pixels, as (3, probe)."""
    centre, step = (numbers[:-LANES] for numbers in pixel_numbers(grid, probes))
    return magnitude.take([centre - step, centre, centre + step], mode="clip").astype(np.float64)


def fit_parabolas(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the peak of three values in steps, and minus the second difference of their ln."""
    before, here, after = np.log(np.maximum(values, 1e-30))
    bend = 2 * here - before - after
    return np.clip(0.5 * (after - before) / np.maximum(bend, FLAT), -REACH, REACH), bend
