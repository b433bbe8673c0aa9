"""The gradient of the blurred image, in grey levels per pixel (equations 3 to 7)."""

import numpy as np

from ucanny_hpc.compiled.bits import bits_from
from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import Lanes, multiply_add, square_root, unpack, where
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.compiled.rows import Blocks, Ring, blocks_of, row_start
from ucanny_hpc.edges.directions import encode_direction
from ucanny_hpc.edges.grid import Grid, pixel_at


@inline
def _sobel(values: np.ndarray, above: int, centre: int, below: int) -> tuple[Lanes, Lanes]:
    falling = load(values, below + 1) - load(values, above - 1)
    rising = load(values, above + 1) - load(values, below - 1)
    across = load(values, centre + 1) - load(values, centre - 1)
    down = load(values, below) - load(values, above)
    along_x = multiply_add(across, 2.0, falling + rising) * 0.125
    along_y = multiply_add(down, 2.0, falling - rising) * 0.125
    return along_x, along_y


@inline
def store_polar(
    pixel: int,
    computed: np.ndarray,
    along_x: Lanes,
    along_y: Lanes,
    magnitude: np.ndarray,
    direction: np.ndarray,
) -> None:
    size = square_root(multiply_add(along_x, along_x, along_y * along_y))
    known = unpack(bits_from(computed, pixel))
    store(magnitude, pixel, where(known, size, 0.0))
    store(direction, pixel, where(known, encode_direction(along_x, along_y), 0))


@inline
def replicate_magnitude(grid: Grid, top: int, bottom: int, magnitude: np.ndarray) -> None:
    """Give suppression a neighbour past each side."""
    for y in range(max(top, 0), min(bottom, grid.height)):
        first, last = pixel_at(grid, y, 0), pixel_at(grid, y, grid.width - 1)
        magnitude[np.uint64(first - 1)] = magnitude[np.uint64(first)]
        magnitude[np.uint64(last + 1)] = magnitude[np.uint64(last)]


@kernel
def sobel_rows(
    grid: Grid,
    blurred: Ring,
    computed: np.ndarray,
    blocks: Blocks,
    top: int,
    bottom: int,
    magnitude: np.ndarray,
    direction: np.ndarray,
) -> None:
    for y in range(max(top, 0), min(bottom, grid.height)):
        above, centre = row_start(blurred, max(y - 1, 0)), row_start(blurred, y)
        below = row_start(blurred, min(y + 1, grid.height - 1))
        for block in blocks_of(blocks, y):
            x = np.int64(blocks.columns[block])
            along_x, along_y = _sobel(blurred.values, above + x, centre + x, below + x)
            store_polar(pixel_at(grid, y, x), computed, along_x, along_y, magnitude, direction)
