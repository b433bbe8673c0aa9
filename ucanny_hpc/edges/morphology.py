"""Dilation and closing with a 3 x 3 square, on words of 64 pixels (section 2.1.6)."""

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import LANES, Lanes
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.edges.grid import Grid


@inline
def row_of_three(plane: np.ndarray, word: int) -> tuple[Lanes, Lanes, Lanes]:
    """For the pixels from this word on: their left neighbours, themselves, and their right ones."""
    before, here, after = load(plane, word - 1), load(plane, word), load(plane, word + 1)
    return here << 1 | before >> 63, here, here >> 1 | after << 63


@kernel
def spread(grid: Grid, source: np.ndarray, flip: int, spare: np.ndarray, out: np.ndarray) -> None:
    """Dilate if `flip` is 0; erode, by dilating the complement, if it is -1.

    `out` may be `source`.
    """
    row = grid.stride // 64
    for word in range(0, len(source), LANES):
        left, here, right = row_of_three(source, word)
        store(spare, word, (left ^ flip) | (here ^ flip) | (right ^ flip))
    for word in range(0, len(source), LANES):
        column = load(spare, word - row) | load(spare, word) | load(spare, word + row)
        store(out, word, column ^ flip)


@kernel
def intersect(one: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    for word in range(0, len(out), LANES):
        store(out, word, load(one, word) & load(other, word))


@kernel
def close_edges(
    grid: Grid,
    edges: np.ndarray,
    iterations: int,
    measured: np.ndarray,
    spare: np.ndarray,
    closed: np.ndarray,
) -> None:
    """Close as if the image lay on an empty plane, so that no outline is joined to the frame."""
    source = edges
    for step in range(2 * iterations):
        spread(grid, source, 0 if step < iterations else -1, spare, closed)
        source = closed
    intersect(source, measured, closed)
