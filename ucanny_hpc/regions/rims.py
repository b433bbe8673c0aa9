"""Images of layers with and without their edge pixels.

As in the report (section 2.2.4), a layer includes its edge. A sample's regions stop short of
theirs, so layers are matched without. Inner layers have higher numbers, and take a shared edge.
"""

import functools

import numpy as np


def with_edges(labels: np.ndarray, edges: np.ndarray) -> np.ndarray:
    (y, x), (height, width) = np.divmod(np.flatnonzero(edges), edges.shape[1]), edges.shape
    rows = (y - 1).clip(0), y, (y + 1).clip(max=height - 1)
    columns = (x - 1).clip(0), x, (x + 1).clip(max=width - 1)
    around, widened = (labels[row, column] for row in rows for column in columns), labels.copy()
    widened[y, x] = functools.reduce(np.maximum, around)
    return widened


def without_edges(labels: np.ndarray, parent_layer: np.ndarray) -> np.ndarray:
    on_edge, stripped = _least_around(labels) < labels, labels.copy()
    stripped[on_edge] = parent_layer[labels[on_edge] - 1]
    return stripped


def _least_around(image: np.ndarray) -> np.ndarray:
    """Return the least value in the 3 x 3 square about each pixel."""
    for _ in range(2):
        source, image = image, image.copy(order="K")
        np.minimum(image[1:], source[:-1], out=image[1:])
        np.minimum(image[:-1], source[1:], out=image[:-1])
        image = image.T
    return image
