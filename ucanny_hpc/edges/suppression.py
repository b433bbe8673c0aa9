"""Non-maximum suppression and thresholds (sections 2.1.3 and 2.1.4 of the report)."""

import numpy as np

from ucanny_hpc.compiled.bits import bits_from, store_bits
from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    largest,
    maximum,
    multiply_add,
    pack,
    repeat,
    unpack,
    where,
)
from ucanny_hpc.compiled.memory import load
from ucanny_hpc.compiled.rows import Blocks, blocks_of, row_start
from ucanny_hpc.edges.directions import FIRST_DIAGONAL, LEFTWARD, SLOPE, STEEP
from ucanny_hpc.edges.gradient import Polar
from ucanny_hpc.edges.grid import Grid, pixel_at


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


@kernel
def suppress_rows(
    grid: Grid,
    polar: Polar,
    wanted: np.ndarray,
    blocks: Blocks,
    top: int,
    bottom: int,
    floor: float,
    ridge: np.ndarray,
) -> float:
    """Mark the wanted pixels above `floor` that are at least both of their neighbours.

    These are interpolated if there are slopes. Return the largest magnitude of any wanted pixel.
    """
    magnitude, slopes, peak = polar.magnitude, polar.slopes, repeat(0.0)
    for y in range(max(top, 0), min(bottom, grid.height)):
        above, centre = pixel_at(grid, max(y - 1, 0), 0), pixel_at(grid, y, 0)
        below = pixel_at(grid, min(y + 1, grid.height - 1), 0)
        for block in blocks_of(blocks, y):
            x = blocks.columns[block]
            size = where(unpack(bits_from(wanted, centre + x)), load(magnitude, centre + x), 0.0)
            code = load(polar.direction, centre + x)
            if len(slopes.values) == 1:
                rival = _larger_neighbour(magnitude, code, above + x, centre + x, below + x)
            else:
                slope = load(slopes.values, row_start(slopes, y) + x)
                rival = maximum(
                    _interpolate(magnitude, code, slope, centre + x, below + x, int64(1)),
                    _interpolate(magnitude, code, slope, centre + x, above + x, int64(-1)),
                )
            store_bits(ridge, centre + x, pack((size >= rival) & (size > floor)))
            peak = maximum(peak, size)
    return largest(peak)


@kernel
def apply_thresholds(
    magnitude: np.ndarray,
    ridge: np.ndarray,
    low: float,
    high: float,
    weak: np.ndarray,
    strong: np.ndarray,
) -> None:
    """Split the ridge: strong above `high`, else weak above `low`."""
    for word in range(len(ridge)):
        above_low = above_high = 0
        if ridge[word]:
            for lane in range(0, 64, LANES):
                size = load(magnitude, 64 * word + lane)
                above_low |= int64(pack(size > low)) << lane
                above_high |= int64(pack(size > high)) << lane
        strong[word] = ridge[word] & above_high
        weak[word] = ridge[word] & above_low & ~above_high
