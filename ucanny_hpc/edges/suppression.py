"""Non-maximum suppression and thresholds (sections 2.1.3 and 2.1.4 of the report)."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import load_bits, lowest_bit, store_bits
from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    largest,
    maximum,
    multiply_add,
    pack,
    repeat,
    to_integers,
    unpack,
    where,
)
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.compiled.rows import Ring, blocks_of, row_start
from ucanny_hpc.edges.directions import FIRST_DIAGONAL, LEFTWARD, SLOPE, STEEP
from ucanny_hpc.edges.gradient import Rows
from ucanny_hpc.edges.grid import Grid, pixel_at
from ucanny_hpc.edges.planes import Coverage, Planes


class Limits(NamedTuple):
    floor: float  # a maximum above this goes into the plane `ridge`
    ceiling: float  # and above this into `edges` too


@inline
def _rises(direction: Lanes) -> Lanes:
    """Whether the gradient's axis runs from lower left to upper right."""
    return ((direction ^ (direction >> 1)) & LEFTWARD) != 0


@inline
def _larger_neighbour(
    magnitude: np.ndarray, direction: Lanes, above: int, centre: int, below: int
) -> Lanes:
    """The larger of the two neighbours in the gradient's 45-degree sector."""
    across = maximum(load(magnitude, centre - 1), load(magnitude, centre + 1))
    down = maximum(load(magnitude, above), load(magnitude, below))
    falling = maximum(load(magnitude, above - 1), load(magnitude, below + 1))
    rising = maximum(load(magnitude, above + 1), load(magnitude, below - 1))
    return where(
        (direction & SLOPE) >= FIRST_DIAGONAL,
        where(_rises(direction), rising, falling),
        where((direction & STEEP) != 0, down, across),
    )


@inline
def _interpolate(
    magnitude: np.ndarray, direction: Lanes, slope: Lanes, centre: int, other: int, side: int
) -> Lanes:
    """The magnitude where the gradient's axis leaves the 3 x 3 square, toward the other row."""
    rises = _rises(direction)
    corner = where(rises, load(magnitude, other - side), load(magnitude, other + side))
    beside = where(rises, load(magnitude, centre - side), load(magnitude, centre + side))
    middle = where((direction & STEEP) != 0, load(magnitude, other), beside)
    return multiply_add(corner - middle, slope, middle)


@inline
def sector_rival(planes: Planes, rows: Rows) -> Lanes:
    return _larger_neighbour(planes.magnitude, to_integers(load(planes.direction, rows[1])), *rows)


@inline
def interpolated_rival(planes: Planes, rows: Rows, slope: Lanes) -> Lanes:
    (above, centre, below), code = rows, to_integers(load(planes.direction, rows[1]))
    return maximum(
        _interpolate(planes.magnitude, code, slope, centre, below, int64(1)),
        _interpolate(planes.magnitude, code, slope, centre, above, int64(-1)),
    )


@inline
def _suppress_row(
    grid: Grid,
    coverage: Coverage,
    y: int,
    slopes: Ring,
    limits: Limits,
    planes: Planes,
    peak: Lanes,
) -> Lanes:
    above, centre = pixel_at(grid, max(y - 1, 0), 0), pixel_at(grid, y, 0)
    below, blocks = pixel_at(grid, min(y + 1, grid.height - 1), 0), coverage.ridge_blocks
    for block in blocks_of(blocks, y):
        x = int64(blocks.columns[block])
        rows, pixel = (above + x, centre + x, below + x), centre + x
        size = where(unpack(load_bits(coverage.wanted, pixel)), load(planes.magnitude, pixel), 0.0)
        if len(slopes.values) == 1:
            rival = sector_rival(planes, rows)
        else:
            rival = interpolated_rival(planes, rows, load(slopes.values, row_start(slopes, y) + x))
        on_ridge = size >= rival
        store_bits(planes.ridge, pixel, pack(on_ridge & (size > limits.floor)))
        store_bits(planes.edges, pixel, pack(on_ridge & (size > limits.ceiling)))
        peak = maximum(peak, size)
    return peak


@kernel
def suppress_rows(
    grid: Grid,
    coverage: Coverage,
    top: int,
    bottom: int,
    slopes: Ring,
    limits: Limits,
    planes: Planes,
) -> float:
    """Mark the wanted pixels that are at least both of their neighbours.

    These are interpolated if there are slopes. Return the largest magnitude of any wanted pixel.
    """
    peak = repeat(0.0)
    for y in range(max(top, 0), min(bottom, grid.height)):
        peak = _suppress_row(grid, coverage, y, slopes, limits, planes, peak)
    return largest(peak)


@kernel
def apply_thresholds(planes: Planes, low: float, high: float, known: bool) -> None:
    """Sort the rest of the ridge: into `edges` above `high`, else into `weak` above `low`.

    If these were `known` during suppression, all of it is weak.
    """
    ridge, weak, strong = planes.ridge, planes.weak, planes.edges
    for start in range(0, len(ridge), LANES):
        unsorted = load(ridge, start) & (load(strong, start) ^ -1)
        store(weak, start, unsorted)
        words = 0 if known else int64(pack(unsorted != 0))
        while words:
            word, words = np.uint64(start + lowest_bit(words)), words & (words - 1)
            above_low = above_high = 0
            for lane in range(0, 64, LANES):
                size = load(planes.magnitude, 64 * int64(word) + lane)
                above_low |= int64(pack(size > low)) << lane
                above_high |= int64(pack(size > high)) << lane
            strong[word] |= weak[word] & above_high
            weak[word] &= above_low & ~above_high
