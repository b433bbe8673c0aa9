"""The Sobel gradient of the blurred image, in grey levels per pixel (equations 3 to 7)."""

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import Lanes, lane_numbers, multiply_add, square_root, where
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


@kernel
def gradient_rows(
    grid: Grid,
    blurred: Ring,
    blocks: Blocks,
    top: int,
    bottom: int,
    magnitude: np.ndarray,
    direction: np.ndarray,
) -> None:
    """Fill rows of both planes. The magnitude is replicated one column past each side."""
    for y in range(top, bottom):
        above, centre = row_start(blurred, max(y - 1, 0)), row_start(blurred, y)
        below = row_start(blurred, min(y + 1, grid.height - 1))
        start = pixel_at(grid, y, 0)
        for block in blocks_of(blocks, y):
            x = blocks.columns[block]
            along_x, along_y = _sobel(blurred.values, above + x, centre + x, below + x)
            size = square_root(along_x * along_x + along_y * along_y)
            in_frame = lane_numbers() < grid.width - x
            store(magnitude, start + x, where(in_frame, size, 0.0))
            store(direction, start + x, where(in_frame, encode_direction(along_x, along_y), 0))
        magnitude[start - 1] = magnitude[start]
        magnitude[start + grid.width] = magnitude[start + grid.width - 1]
