"""From a label image to polygons through the middles of its pixels' outer sides."""

import numpy as np

from ucanny_hpc.compiled.jit import ScratchFull, entry, inline, int64, unsigned
from ucanny_hpc.outlines.polygons import Polygons


@inline
def _follow(
    labels: np.ndarray, y: int, x: int, passed: np.ndarray, points: np.ndarray, count: int
) -> int:
    """Walk from the top of a pixel, with its label on the right, until back there."""
    label, start, down, right = labels[y, x], (y, x), 0, 1
    while True:
        if count == len(points):
            raise ScratchFull
        points[count] = complex(x + down / 2 - 1, y - right / 2 - 1)
        passed[y, x] |= right == 1
        count += 1
        if labels[y + down, x + right] != label:
            down, right = right, -down
        elif labels[y + down - right, x + right + down] == label:
            y, x, down, right = y + down - right, x + right + down, -right, down
        else:
            y, x = y + down, x + right
        if (y, x) == start and right == 1:
            return count


@entry
def _trace(
    labels: np.ndarray, passed: np.ndarray, points: np.ndarray, first: np.ndarray, owner: np.ndarray
) -> int:
    rings = 0
    for y in range(1, labels.shape[0] - 1):
        above, row = labels[y - 1], labels[y]
        for x in range(unsigned(1), unsigned(len(row) - 1)):
            if row[x] != above[x] and row[x] and not passed[y, x]:
                first[rings + 1] = _follow(labels, y, int64(x), passed, points, first[rings])
                owner[rings] = row[x] - 1
                rings += 1
    return rings


def find_contours(labels: np.ndarray) -> Polygons:
    """Return the rings of labels 1, 2, ..., whose parts are 4-connected."""
    padded = np.pad(labels.astype(np.int32, copy=False), 1)
    sides = np.count_nonzero(padded[1:] != padded[:-1])
    sides += np.count_nonzero(padded[:, 1:] != padded[:, :-1])
    points, (first, owner) = np.empty(2 * sides, complex), np.zeros((2, sides // 2 + 1), np.int64)
    rings = _trace(np.ascontiguousarray(padded), np.zeros(padded.shape, bool), points, first, owner)
    found = Polygons(points[: first[rings]], first[: rings + 1], owner[:rings], np.empty(0))
    return Polygons(found.points, found.first, found.owner, found.areas < 0).in_order()
