"""The pixels whose centres lie inside polygons: counted, or painted as a label image."""

import math

import numpy as np

from ucanny_hpc.compiled.jit import entry, inline, int64, kernel, unsigned
from ucanny_hpc.outlines.polygons import Polygons


@inline
def _crossing(y0: float, x0: float, y1: float, x1: float, row: int) -> int:
    """The first column at or past the place where a side crosses a row."""
    return int64(math.ceil(x0 + (row - y0) * (x1 - x0) / (y1 - y0)))


@inline
def _grown(y: np.ndarray, x: np.ndarray, before: int, k: int, after: int, by: float) -> complex:
    """Move a vertex outward along the nearer axis."""
    along_y, along_x = y[after] - y[before], x[after] - x[before]
    upright = abs(along_y) > abs(along_x)
    sideways, downward = math.copysign(1.0, along_y) * by, -math.copysign(1.0, along_x) * by
    return complex(x[k] + upright * sideways, y[k] + (not upright) * downward)


@kernel
def count_inside(y: np.ndarray, x: np.ndarray, start: int, stop: int, margin: float) -> int:
    """Count a ring's pixels. A margin of a half takes in those of an 8-connected line along it."""
    before, here, total = unsigned(stop - 2), unsigned(stop - 1), 0
    last = _grown(y, x, unsigned(stop - 3), before, here, margin)
    row0 = int64(math.ceil(last.imag))
    for after in range(unsigned(start), unsigned(stop)):
        point = _grown(y, x, before, here, after, margin)
        row1 = int64(math.ceil(point.imag))
        way = 1 if row1 > row0 else -1
        for row in range(min(row0, row1), max(row0, row1)):
            total += way * _crossing(last.imag, last.real, point.imag, point.real, row)
        before, here, last, row0 = here, after, point, row1
    return total


@inline
def _mark_crossings(
    y: np.ndarray, x: np.ndarray, ring: range, sign: int, top: int, winding: np.ndarray
) -> None:
    (height, width), last = winding.shape, ring.stop - 1
    for k in ring:
        row0, row1 = int64(math.ceil(y[last])), int64(math.ceil(y[k]))
        for row in range(max(min(row0, row1), top), min(max(row0, row1), top + height)):
            column = min(max(_crossing(y[last], x[last], y[k], x[k], row), 0), width - 1)
            winding[row - top, column] += sign if row1 < row0 else -sign
        last = k


@entry
def _paint(
    y: np.ndarray,
    x: np.ndarray,
    first: np.ndarray,
    hole: np.ndarray,
    spans: np.ndarray,
    top: int,
    winding: np.ndarray,
    image: np.ndarray,
) -> None:
    height, width = image.shape
    for span in spans:
        low_y, high_y, low_x, high_x = math.inf, -math.inf, math.inf, -math.inf
        for k in range(first[span[0]], first[span[1]]):
            low_y, high_y = min(low_y, y[k]), max(high_y, y[k])
            low_x, high_x = min(low_x, x[k]), max(high_x, x[k])
        if high_y < top or low_y > top + height:
            continue
        for ring in range(span[0], span[1]):
            vertices = range(first[ring], first[ring + 1])
            _mark_crossings(y, x, vertices, -1 if hole[ring] else 1, top, winding)
        left, right = (
            min(max(int64(low_x) - 1, 0), width),
            min(max(int64(high_x) + 2, 0), width),
        )
        for row in range(max(int64(low_y) - top, 0), min(int64(high_y) + 1 - top, height)):
            turns, line, depth = winding[row], image[row], 0
            for column in range(unsigned(left), unsigned(right)):
                depth += turns[column]
                line[column], turns[column] = span[2] if depth > 0 else line[column], 0
            turns[right] = 0


class LabelImage:
    """A label image of objects, painted as its rows are asked for. Smaller ones lie on top.

    `y` and `x` may be given new vertices for the same rings.
    """

    def __init__(self, polygons: Polygons, labels: np.ndarray, shape: tuple[int, int]) -> None:
        self.y, self.x = polygons.points.imag.copy(), polygons.points.real.copy()
        self._first, self._hole, self._shape = polygons.first, polygons.hole, shape
        bounds = np.searchsorted(polygons.owner, np.arange(len(labels) + 1))
        order = np.argsort(-polygons.of_objects(polygons.areas, len(labels)), kind="stable")
        self._spans = np.stack([bounds[:-1], bounds[1:], labels], axis=1)[order]

    def __getitem__(self, rows: slice) -> np.ndarray:
        top, bottom, _ = rows.indices(self._shape[0])
        image = np.zeros((bottom - top, self._shape[1]), np.int32)
        winding = np.zeros((bottom - top, self._shape[1] + 1), np.int8)
        _paint(self.y, self.x, self._first, self._hole, self._spans, top, winding, image)
        return image


def paint_objects(polygons: Polygons, count: int, shape: tuple[int, int]) -> np.ndarray:
    """Return the number, from 1, of the smallest object that holds each pixel's centre."""
    return LabelImage(polygons, np.arange(1, count + 1), shape)[:]
