"""The whole-image planes that the stages read and fill."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.rows import Blocks
from ucanny_hpc.edges.grid import Grid, make_bit_plane, make_plane


class Coverage(NamedTuple):
    """Where each dense stage works."""

    wanted: np.ndarray  # bit plane: the measured pixels that can be edges
    computed: np.ndarray  # bit plane: where the gradient is known; it reads as 0 elsewhere
    down_blocks: Blocks
    along_blocks: Blocks
    gradient_blocks: Blocks
    ridge_blocks: Blocks


class Planes(NamedTuple):
    """One thread's results and scratch space. All but the first three planes hold bits."""

    magnitude: np.ndarray
    direction: np.ndarray
    linear: np.ndarray  # a magnitude that is linear in the image; unless in colour, the same plane
    ridge: np.ndarray  # maxima across the edge; those under the low threshold may be left out
    weak: np.ndarray
    edges: np.ndarray
    closed: np.ndarray
    spare: np.ndarray
    stack: np.ndarray


def make_planes(grid: Grid, channels: int, capacity: int) -> Planes:
    ridge, weak, edges, closed, spare = (make_bit_plane(grid) for _ in range(5))
    magnitude, direction = make_plane(grid, np.float32), make_plane(grid, np.uint8)
    linear = make_plane(grid, np.float32) if channels > 1 else magnitude
    stack = np.zeros(capacity, np.int32)
    return Planes(magnitude, direction, linear, ridge, weak, edges, closed, spare, stack)
