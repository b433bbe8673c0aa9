"""Smoothing of values along closed outlines."""

import numpy as np

from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import entry, kernel, unsigned
from ucanny_hpc.compiled.lanes import LANES, SLACK, multiply_add, repeat
from ucanny_hpc.compiled.memory import load, store

MOST_REACH = 64
# The weights (1 - (k / reach)^2)^2 have an SD of the reach over this.
REACH_PER_SD = 7**0.5


def make_padded(longest_ring: int) -> np.ndarray:
    return np.zeros(longest_ring + 2 * MOST_REACH + SLACK, np.float32)


@kernel
def smooth_ring(
    values: np.ndarray, start: int, stop: int, reach: float, padded: np.ndarray
) -> None:
    """Leave the smoothed values[start:stop] at the beginning of `padded`."""
    count = stop - start
    reach = max(min(reach, count / 2, MOST_REACH), 1.0)
    side, total = int(reach), 0.0
    for at in range(0, count, LANES):
        store(padded, side + at, load(values, start + at))
    for at in range(side):
        padded[unsigned(at)] = values[unsigned(stop - side + at)]
        padded[unsigned(side + count + at)] = values[unsigned(start + at)]
    step = 1 / reach
    for tap in range(-side, side + 1):
        total += square(1 - square(tap * step))
    for at in range(0, count, LANES):
        weighted = repeat(0.0)
        for tap in range(-side, side + 1):
            weight = square(1 - square(tap * step))
            weighted = multiply_add(load(padded, at + side + tap), weight, weighted)
        store(padded, at, weighted * (1 / total))


@entry
def _smooth(values: np.ndarray, first: np.ndarray, reach: np.ndarray, padded: np.ndarray) -> None:
    for ring in range(len(reach)):
        start, stop = first[ring], first[ring + 1]
        smooth_ring(values, start, stop, reach[ring], padded)
        for at in range(stop - start):
            values[unsigned(start + at)] = padded[unsigned(at)]


def smooth_rings(values: np.ndarray, first: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Return the values smoothed round each ring, over so many vertices either way."""
    spaced = np.zeros(len(values) + LANES, np.float32)
    spaced[: len(values)] = values
    padded = make_padded(np.diff(first).max(initial=0))
    _smooth(spaced, first, np.array(reach, np.float64), padded)
    return spaced[: len(values)].astype(np.float64)
