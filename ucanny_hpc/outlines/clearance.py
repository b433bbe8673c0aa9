"""How far an outline's normals run before they meet another outline."""

import numpy as np

from ucanny_hpc.compiled.jit import entry, inline, int64
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.raster import paint_objects

# Directions from a point, ahead and to its sides, in which a margin is tried.
_AROUND = np.exp(0.25j * np.pi * np.arange(-2, 3))


@inline
def _label_at(labels: np.ndarray, point: complex, beyond: int) -> int:
    y, x = point.imag + 0.5, point.real + 0.5
    inside = 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1]
    return labels[int64(y), int64(x)] if inside else beyond


@entry
def _march(
    labels: np.ndarray,
    points: np.ndarray,
    ways: np.ndarray,
    sides: np.ndarray,
    margins: np.ndarray,
    runs: np.ndarray,
) -> None:
    """`sides` holds the label that each vertex goes over, and the one behind it."""
    for k in range(len(points)):
        within, behind = sides[k]
        for distance in range(1, int64(runs[k] + 0.5) + 1):
            point = points[k] + distance * ways[k]
            blocked = _label_at(labels, point, within) != within
            for turn in range(len(_AROUND) if margins[k] else 0):
                near = _label_at(labels, point + margins[k] * _AROUND[turn] * ways[k], within)
                blocked |= near != within and (near != behind or turn == 2)
            if blocked:
                runs[k] = distance - 0.5
                break


class Surroundings:
    """Some objects as an image, and what lies on each side of their rings."""

    def __init__(self, polygons: Polygons, parent: np.ndarray, shape: tuple[int, int]) -> None:
        self.labels = paint_objects(polygons, len(parent), shape)
        own, around = polygons.owner + 1, parent[polygons.owner]
        self._within = {
            -1: np.where(polygons.hole, around, own).astype(np.int32),
            1: np.where(polygons.hole, own, around).astype(np.int32),
        }

    def clearance(
        self, polygons: Polygons, way: int, most: np.ndarray, margin: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Return how far each vertex of the same rings can go outward (1) or inward (-1).

        A margin is kept from what lies ahead, and from other objects on either side.
        """
        ring, sides = polygons.ring, np.stack([self._within[way], self._within[-way]], axis=1)
        runs, margins = most[ring].astype(np.float64), (margin * np.ones(len(most)))[ring]
        _march(self.labels, polygons.points, way * polygons.normals, sides[ring], margins, runs)
        return runs
