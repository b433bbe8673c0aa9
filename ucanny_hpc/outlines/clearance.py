"""How far an outline's normals run before they meet another outline."""

import numpy as np

from ucanny_hpc.compiled.jit import entry, int64
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.raster import paint_objects


@entry
def _march(
    labels: np.ndarray, points: np.ndarray, ways: np.ndarray, within: np.ndarray, runs: np.ndarray
) -> None:
    height, width = labels.shape
    for k in range(len(points)):
        for distance in range(1, int64(runs[k] + 0.5) + 1):
            point = points[k] + distance * ways[k] + (0.5 + 0.5j)
            if not (0 <= point.imag < height and 0 <= point.real < width):
                break
            if labels[int64(point.imag), int64(point.real)] != within[k]:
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

    def clearance(self, polygons: Polygons, way: int, most: np.ndarray) -> np.ndarray:
        """Return how far each vertex of the same rings can go outward (1) or inward (-1)."""
        runs, within = most[polygons.ring].astype(np.float64), self._within[way][polygons.ring]
        _march(self.labels, polygons.points, way * polygons.normals, within, runs)
        return runs
