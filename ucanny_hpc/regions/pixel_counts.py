"""The report's area: a region's pixels and the edge pixels that touch it (section 2.2.4)."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import count_bits, shift_down
from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.edges.grid import Grid, make_bit_plane
from ucanny_hpc.regions.regions import Segments


class Tally(NamedTuple):
    """Edge pixels not yet counted. A word is valid only if it bears the current count's stamp."""

    stamp: np.ndarray  # one entry
    stamps: np.ndarray
    uncounted: np.ndarray


def make_tally(grid: Grid) -> Tally:
    return Tally(np.zeros(1, np.int64), make_bit_plane(grid), make_bit_plane(grid))


@inline
def _take(closed: np.ndarray, tally: Tally, stamp: int, word: int, wanted: int) -> int:
    index = np.uint64(word)
    stale = int64(tally.stamps[index] == stamp) - 1
    edges = (closed[index] & stale) | (tally.uncounted[index] & ~stale)
    tally.stamps[index], tally.uncounted[index] = stamp, edges & ~wanted
    return count_bits(edges & wanted)


@kernel
def count_pixels(grid: Grid, closed: np.ndarray, segments: Segments, run: int, tally: Tally) -> int:
    """Return the count for the region whose first run this is."""
    tally.stamp[0] += 1
    stamp, row, total = tally.stamp[0], grid.stride // 64, 0
    while run:
        before, after = segments.bounds[np.uint64(run)] - 1, segments.bounds[np.uint64(run + 1)]
        total += after - before - 1
        wanted = -1 << (before & 63)
        for word in range(before >> 6, (after >> 6) + 1):
            if word == after >> 6:
                wanted &= shift_down(-1, 63 - (after & 63))
            for neighbour in (word - row, word, word + row):
                total += _take(closed, tally, stamp, neighbour, wanted)
            wanted = -1
        run = segments.next_run[np.uint64(run)]
    return total
