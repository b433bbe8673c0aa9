"""Dilation and closing with a 3 x 3 square, 64 pixels at a time (section 2.1.6)."""

import numpy as np

from ucanny_hpc.compiled.bits import shift_down
from ucanny_hpc.compiled.jit import kernel
from ucanny_hpc.edges.grid import Grid


@kernel
def spread(grid: Grid, source: np.ndarray, flip: int, spare: np.ndarray, out: np.ndarray) -> None:
    """Dilate if `flip` is 0; erode, by dilating the complement, if it is -1.

    `out` may be `source`. The first and last rows of the margin stay empty.
    """
    words = grid.stride // 64
    # Shifted views keep the indices plain, which lets LLVM vectorise these loops.
    before, after, widened = source[:-2], source[2:], spare[1:-1]
    for k, word in enumerate(source[1:-1]):
        word ^= flip
        left = (word << 1) | shift_down(before[k] ^ flip, 63)
        right = shift_down(word, 1) | ((after[k] ^ flip) << 63)
        widened[k] = word | left | right
    spare[0] = spare[-1] = flip
    centre, below, inner = spare[words:], spare[2 * words :], out[words:-words]
    for k in range(len(inner)):
        inner[k] = (spare[k] | centre[k] | below[k]) ^ flip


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
    for word in range(len(closed)):
        closed[word] = source[word] & measured[word]
