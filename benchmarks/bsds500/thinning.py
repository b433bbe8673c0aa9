"""Guo and Hall's thinning, which the benchmark applies to every edge map."""

import numba
import numpy as np

# A pixel's neighbours, anticlockwise from the east.
_ROWS = np.array([0, -1, -1, -1, 0, 1, 1, 1])
_COLUMNS = np.array([1, 1, 0, -1, -1, -1, 0, 1])


def _removable(first):
    """For each pattern of neighbours, whether the pass that starts at `first` removes the pixel."""
    x = np.roll((np.arange(256) >> np.arange(8)[:, np.newaxis]) & 1, -first, axis=0) == 1
    sides, corners, next_sides = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    crossings = (~sides & (corners | next_sides)).sum(axis=0)
    pairs = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    return (crossings == 1) & (pairs >= 2) & (pairs <= 3) & ~((x[1] | x[2] | ~x[7]) & x[0])


_REMOVABLE = np.stack([_removable(0), _removable(4)])


def thin(edges):
    padded = np.pad(edges, 1)
    _thin(padded.ravel(), np.flatnonzero(padded), _ROWS * padded.shape[1] + _COLUMNS)
    return padded[1:-1, 1:-1]


@numba.njit(nogil=True)
def _thin(image, pixels, steps):
    doomed, changed = np.empty_like(pixels), True
    while changed:
        changed = False
        for removable in _REMOVABLE:
            count = 0
            for pixel in pixels:
                pattern = 0
                for bit in range(8):
                    pattern |= image[pixel + steps[bit]] << bit
                doomed[count] = pixel
                count += image[pixel] & removable[pattern]
            for pixel in doomed[:count]:
                image[pixel], changed = False, True
