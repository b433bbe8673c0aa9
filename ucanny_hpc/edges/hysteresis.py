"""Which weak pixels become edges (section 2.1.5)."""

import numpy as np

from ucanny_hpc.compiled.bits import bits_from, clear_bit, lowest_bit, set_bit
from ucanny_hpc.compiled.jit import ScratchFull, inline, int64, kernel
from ucanny_hpc.compiled.lanes import LANES, pack
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.edges.morphology import spread
from ucanny_hpc.edges.planes import Planes


@inline
def _flood(grid: Grid, seed: int, weak: np.ndarray, edges: np.ndarray, stack: np.ndarray) -> None:
    clear_bit(weak, seed)
    stack[0], depth = seed, 1
    while depth:
        depth -= 1
        pixel = stack[depth]
        set_bit(edges, pixel)
        if depth + 8 > len(stack):
            raise ScratchFull
        for corner in (pixel - grid.stride - 1, pixel - 1, pixel + grid.stride - 1):
            neighbours = bits_from(weak, corner) & 7
            while neighbours:
                stack[depth] = corner + lowest_bit(neighbours)
                clear_bit(weak, stack[depth])
                depth += 1
                neighbours &= neighbours - 1


@kernel
def promote_weak(grid: Grid, connected: bool, planes: Planes) -> None:
    """Add to `edges`, which holds the strong pixels, the weak ones that touch them.

    If `connected`, add those that touch these in turn, and so on.
    """
    weak, edges, near, stack = planes.weak, planes.edges, planes.closed, planes.stack
    spread(grid, edges, int64(0), planes.spare, near)
    for start in range(0, len(weak), LANES):
        seeds = load(near, start) & load(weak, start)
        if not connected:
            store(edges, start, load(edges, start) | seeds)
        words = int64(pack(seeds != 0)) if connected else 0
        while words:
            word, words = start + lowest_bit(words), words & (words - 1)
            while near[word] & weak[word]:
                _flood(grid, 64 * word + lowest_bit(near[word] & weak[word]), weak, edges, stack)
