"""From segments back to images."""

import numpy as np

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.compiled.lanes import LANES, repeat
from ucanny_hpc.compiled.memory import store
from ucanny_hpc.edges.grid import Grid, pixel_at
from ucanny_hpc.regions.regions import Segments


@entry
def _paint(
    grid: Grid, bounds: np.ndarray, values: np.ndarray, top: int, bottom: int, image: np.ndarray
) -> None:
    """Each store may run past its segment, and is overwritten by the next."""
    segment = 0
    for y in range(top, bottom):
        start, x = pixel_at(grid, y, 0), 0
        while x < grid.width:
            while bounds[segment + 1] <= start + x:
                segment += 1
            stop = min(bounds[segment + 1] - start, grid.width)
            for column in range(x, stop, LANES):
                store(image, (y - top) * grid.width + column, repeat(values[segment]))
            x = stop


class Painting:
    """An int32 image that holds values[k] throughout segment k, painted as its rows are asked for.

    `painting[top:bottom]` is valid until the next is taken, and shows the arrays as they are then.
    """

    def __init__(self, grid: Grid, bounds: np.ndarray, values: np.ndarray) -> None:
        self._grid, self.bounds, self.values = grid, bounds, values
        self._canvas = np.empty(0, np.int32)

    def __getitem__(self, rows: slice) -> np.ndarray:
        top, bottom, _ = rows.indices(self._grid.height)
        size = (bottom - top) * self._grid.width
        if len(self._canvas) < size + LANES:
            self._canvas = np.empty(size + LANES, np.int32)
        _paint(self._grid, self.bounds, self.values, top, bottom, self._canvas)
        return self._canvas[:size].reshape(-1, self._grid.width)


def paint(grid: Grid, segments: Segments, values: np.ndarray) -> np.ndarray:
    return Painting(grid, segments.bounds, values.astype(np.int32, copy=False))[:]
