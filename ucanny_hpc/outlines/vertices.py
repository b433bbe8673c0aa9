"""A ring's vertices, SHORT at a time. Arrays need room for a whole last vector."""

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel, unsigned
from ucanny_hpc.compiled.lanes import SHORT, Lanes, halves, lane_numbers, summed, typed_like, where
from ucanny_hpc.compiled.memory import load_short

Side = tuple[Lanes, Lanes, Lanes, Lanes]  # y and x at its start, and at its end


@inline
def no_sum(values: np.ndarray) -> Lanes:
    return typed_like(load_short(values, 0), 0)


@inline
def _round_ring(values: np.ndarray, at: int, start: int, stop: int) -> Lanes:
    is_within = halves(halves(lane_numbers())[0])[0] < stop - at
    return where(is_within, load_short(values, at), values[unsigned(start)])


@inline
def sides_from(y: np.ndarray, x: np.ndarray, at: int, start: int, stop: int) -> Side:
    """Past the ring's end, sides stay at its first vertex, and so add nothing to a sum."""
    return (
        _round_ring(y, at, start, stop),
        _round_ring(x, at, start, stop),
        _round_ring(y, at + 1, start, stop),
        _round_ring(x, at + 1, start, stop),
    )


@kernel
def ring_area(y: np.ndarray, x: np.ndarray, start: int, stop: int) -> float:
    twice = no_sum(y)
    for at in range(start, stop, SHORT):
        y0, x0, y1, x1 = sides_from(y, x, at, start, stop)
        twice += x0 * y1 - x1 * y0
    return summed(twice) / 2
