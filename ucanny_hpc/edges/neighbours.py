"""The eight neighbours of a pixel, and what their pattern says about a line through it.

Neighbours are numbered clockwise from the right, and a *pattern* has bit k set if neighbour k is
a wall. Going round a pixel, the walls form *arcs*: one at a line's end, two along a line, and
three or more where lines meet.
"""

import numpy as np

from ucanny_hpc.compiled.bits import bits_from, gather_bits
from ucanny_hpc.compiled.jit import inline
from ucanny_hpc.compiled.lanes import Lanes
from ucanny_hpc.edges.grid import Grid

# Row k is the (y, x) step to neighbour k.
STEPS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])

_WALLS = (np.arange(256)[:, np.newaxis] >> np.arange(8)) & 1
_AFTER_ARC = np.roll(_WALLS, 1, axis=1) > _WALLS
_BLOCK = (np.arange(512)[:, np.newaxis] >> (3 * STEPS[:, 0] + STEPS[:, 1] + 4)) & 1
# By the 3 x 3 block of walls in raster order.
PATTERNS = (_BLOCK << np.arange(8)).sum(axis=1).astype(np.uint8)

ARCS = _AFTER_ARC.sum(axis=1).astype(np.uint8)
IS_END = (ARCS <= 1) & (_WALLS.sum(axis=1) <= 4)
# Along a line: one neighbour on each side of it.
SIDES = np.argsort(~_AFTER_ARC, axis=1, kind="stable")[:, :2].astype(np.uint8)
# There too: the (y, x) vector that points across it, toward the first side.
_SIDE = np.cumsum(_AFTER_ARC, axis=1) % 2 * 2 - 1
ACROSS = ((_SIDE * (1 - _WALLS)) @ STEPS).astype(np.int8)
# At an end: the (y, x) vector that points on from the line.
ONWARD = (-_WALLS @ STEPS).astype(np.int8)


def nearest_neighbour(vectors: np.ndarray) -> np.ndarray:
    """Return the neighbour that each (y, x) vector points to."""
    return (np.rint(np.arctan2(*vectors.T.astype(float)) * 4 / np.pi) % 8).astype(np.uint8)


@inline
def neighbour_of(grid: Grid, pixel: int, neighbour: int) -> int:
    return pixel + STEPS[np.uint64(neighbour), 0] * grid.stride + STEPS[np.uint64(neighbour), 1]


@inline
def pattern_at(grid: Grid, walls: np.ndarray, pixel: int) -> int:
    above = bits_from(walls, pixel - grid.stride - 1) & 7
    beside = bits_from(walls, pixel - 1) & 7
    below = bits_from(walls, pixel + grid.stride - 1) & 7
    return PATTERNS[np.uint64(above | beside << 3 | below << 6)]


@inline
def blocks_at(grid: Grid, walls: np.ndarray, pixels: Lanes) -> Lanes:
    above = gather_bits(walls, pixels - (grid.stride + 1)) & 7
    below = gather_bits(walls, pixels + (grid.stride - 1)) & 7
    return above | (gather_bits(walls, pixels - 1) & 7) << 3 | below << 6
