"""The convex hull of any points, and its Feret diameters by rotating calipers."""

import math
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import inline, int64, kernel, unsigned

# Points are sorted along a skew axis, so that an upright side does not fall into one bucket.
_SKEW = 0.381966


class Hull(NamedTuple):
    y: np.ndarray
    x: np.ndarray
    keys: np.ndarray  # the rest is scratch space
    order: np.ndarray
    buckets: np.ndarray


def make_hull(points: int) -> Hull:
    y, x, keys = np.zeros((3, 2 * points + 2))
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
def _chain(y: np.ndarray, x: np.ndarray, count: int, hull: Hull) -> int:
    """Andrew's monotone chain. Return the number of corners; the first is repeated after them."""
    first, last = hull.order[0], hull.order[count - 1]
    along_y, along_x, size = y[last] - y[first], x[last] - x[first], 0
    for way in (1, -1):
        floor = size = max(size - 1, 0)
        for place in range(count):
            k = hull.order[unsigned(place if way > 0 else count - 1 - place)]
            beside = way * (along_x * (y[k] - y[first]) - along_y * (x[k] - x[first]))
            if beside < 0 or place == 0 or place == count - 1:
                while size > floor + 1 and _height(hull, size - 2, y[k], x[k]) <= 0:
                    size -= 1
                hull.y[unsigned(size)], hull.x[unsigned(size)] = y[k], x[k]
                size += 1
    return size - 1


@inline
def _squared_distance(hull: Hull, one: int, other: int) -> float:
    a, b = unsigned(one), unsigned(other)
    return square(hull.y[a] - hull.y[b]) + square(hull.x[a] - hull.x[b])


@kernel
def measure_hull(
    y: np.ndarray, x: np.ndarray, count: int, hull: Hull
) -> tuple[float, float, float]:
    """Return the hull's area, and its least and greatest Feret diameters."""
    _sort(y, x, count, hull)
    corners = _chain(y, x, count, hull)
    for k in range(corners + 1, 2 * corners):
        hull.y[k], hull.x[k] = hull.y[k - corners], hull.x[k - corners]
    twice, least, greatest, far = 0.0, math.inf, 0.0, 1
    for side in range(corners):
        a, b, far = unsigned(side), unsigned(side + 1), max(far, side + 1)
        twice += hull.x[a] * hull.y[b] - hull.x[b] * hull.y[a]
        height = _height(hull, side, hull.y[far], hull.x[far])
        greatest = max(greatest, _squared_distance(hull, side, far))
        while far + 1 < side + corners:
            further = _height(hull, side, hull.y[unsigned(far + 1)], hull.x[unsigned(far + 1)])
            if further < height:
                break
            height, far = further, far + 1
            greatest = max(greatest, _squared_distance(hull, side, far))
        least = min(least, square(height) / max(_squared_distance(hull, side, side + 1), 1e-300))
    return twice / 2, math.sqrt(least), math.sqrt(greatest)
