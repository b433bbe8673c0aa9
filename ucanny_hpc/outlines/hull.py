"""The convex hull of any points, and its Feret diameters by rotating calipers."""

import math
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import inline, int64, kernel, unsigned
from ucanny_hpc.compiled.lanes import SHORT, SLACK, largest, maximum, summed, where
from ucanny_hpc.outlines.vertices import no_sum, ring_area, sides_from

# Points are sorted along a skew axis, so that an upright side does not fall into one bucket.
_SKEW = 0.381966


class Hull(NamedTuple):
    y: np.ndarray
    x: np.ndarray
    keys: np.ndarray  # the rest is scratch space
    order: np.ndarray
    buckets: np.ndarray


def make_hull(points: int) -> Hull:
    y, x, keys = np.zeros((3, points + SLACK))
    return Hull(y, x, keys, *np.zeros((2, points + 2), np.uint32))


@inline
def _sort(y: np.ndarray, x: np.ndarray, count: int, hull: Hull) -> None:
    """Spread the points over as many buckets, after which insertion has little left to do."""
    keys, order, buckets = hull.keys, hull.order, hull.buckets
    least = most = x[0] + _SKEW * y[0]
    for k in range(unsigned(count)):
        keys[k], buckets[k] = x[k] + _SKEW * y[k], 0
        least, most = min(least, keys[k]), max(most, keys[k])
    scale, total = (count - 1) / max(most - least, 1e-30), 0
    for k in range(unsigned(count)):
        buckets[unsigned(int64((keys[k] - least) * scale))] += 1
    for k in range(unsigned(count)):
        buckets[k], total = total, total + int64(buckets[k])
    for k in range(unsigned(count)):
        bucket = unsigned(int64((keys[k] - least) * scale))
        order[buckets[bucket]] = k
        buckets[bucket] += 1
    for place in range(1, count):
        point = order[unsigned(place)]
        while place and keys[order[unsigned(place - 1)]] > keys[point]:
            order[unsigned(place)] = order[unsigned(place - 1)]
            place -= 1
        order[unsigned(place)] = point


@inline
def _height(hull: Hull, side: int, y: float, x: float) -> float:
    """How far a point lies inside the line of a side, times the side's length."""
    a, b = unsigned(side), unsigned(side + 1)
    return (hull.x[b] - hull.x[a]) * (y - hull.y[a]) - (hull.y[b] - hull.y[a]) * (x - hull.x[a])


@inline
def _add_corner(hull: Hull, size: int, floor: int, y: float, x: float) -> int:
    """Drop the corners above `floor` that the new one hides. Return how many there are now."""
    while size > floor + 1 and _height(hull, size - 2, y, x) <= 0:
        size -= 1
    hull.y[unsigned(size)], hull.x[unsigned(size)] = y, x
    return size + 1


@inline
def _chain(y: np.ndarray, x: np.ndarray, count: int, hull: Hull) -> int:
    """Andrew's monotone chain. Return the number of corners; the first is repeated after them."""
    _sort(y, x, count, hull)
    first, last = hull.order[0], hull.order[count - 1]
    along_y, along_x, size = y[last] - y[first], x[last] - x[first], int64(0)
    for way in (1, -1):
        floor = size = max(size - 1, 0)
        for place in range(count):
            k = hull.order[unsigned(place if way > 0 else count - 1 - place)]
            beside = way * (along_x * (y[k] - y[first]) - along_y * (x[k] - x[first]))
            if beside < 0 or place == 0 or place == count - 1:
                size = _add_corner(hull, size, floor, y[k], x[k])
    return size - 1


@inline
def _go_once_round(y: np.ndarray, x: np.ndarray, count: int, centre: complex) -> bool:
    """Whether the points are in the order of their bearings from the centre."""
    faults = no_sum(y)
    for at in range(0, count, SHORT):
        y0, x0, y1, x1 = sides_from(y, x, at, int64(0), count)
        y0, x0, y1, x1 = y0 - centre.imag, x0 - centre.real, y1 - centre.imag, x1 - centre.real
        backward = (x0 * y1 <= x1 * y0) & ((y0 != y1) | (x0 != x1))
        faults = where(backward, faults + 2, where((y0 < 0) & (y1 >= 0), faults + 1, faults))
    return summed(faults) == 1  # the one place where the bearing passes 0


@inline
def _extreme(y: np.ndarray, x: np.ndarray, count: int, way: float) -> int:
    """Return the point furthest along the skew axis, one way or the other."""
    most, best = no_sum(y) - math.inf, 0
    for at in range(0, count, SHORT):
        some_y, some_x, _, _ = sides_from(y, x, at, int64(0), count)
        most = maximum(most, (some_x + _SKEW * some_y) * way)
    furthest = largest(most)
    while best < count - 1 and (x[unsigned(best)] + _SKEW * y[unsigned(best)]) * way < furthest:
        best += 1
    return best


@inline
def _scan(y: np.ndarray, x: np.ndarray, count: int, hull: Hull) -> int:
    """Graham's scan, of points that need no sorting. It returns as `_chain` does."""
    first, size = _extreme(y, x, count, -1.0), int64(0)
    for place in range(first, first + count + 1):
        k = unsigned(place - count * (place >= count))
        size = _add_corner(hull, size, int64(0), y[k], x[k])
    return size - 1


@inline
def _squared_distance(hull: Hull, one: int, other: int) -> float:
    a, b = unsigned(one), unsigned(other)
    return square(hull.y[a] - hull.y[b]) + square(hull.x[a] - hull.x[b])


@inline
def _turns_first(hull: Hull, near: int, far: int) -> bool:
    """Whether calipers at these opposite corners meet the side after `near` first."""
    y, x, a, b, one = hull.y, hull.x, unsigned(near), unsigned(far), unsigned(1)
    return (x[a + one] - x[a]) * (y[b + one] - y[b]) < (y[a + one] - y[a]) * (x[b + one] - x[b])


@kernel
def measure_hull(
    y: np.ndarray, x: np.ndarray, count: int, centre: complex, hull: Hull
) -> tuple[float, float, float]:
    """Return the hull's area, and its least and greatest Feret diameters."""
    in_order = _go_once_round(y, x, count, centre)
    corners = _scan(y, x, count, hull) if in_order else _chain(y, x, count, hull)
    opposite = _extreme(hull.y, hull.x, corners, 1.0)
    near, far, least, greatest = int64(0), opposite, math.inf, 0.0
    for _ in range(corners):  # half a turn
        greatest = max(greatest, _squared_distance(hull, near, far))
        if near < opposite and (far == corners or _turns_first(hull, near, far)):
            side, corner, near = near, unsigned(far), near + 1
        else:
            side, corner, far = far, unsigned(near), far + 1
        height = _height(hull, side, hull.y[corner], hull.x[corner])
        least = min(least, square(height) / max(_squared_distance(hull, side, side + 1), 1e-300))
    return ring_area(hull.y, hull.x, int64(0), corners), math.sqrt(least), math.sqrt(greatest)
