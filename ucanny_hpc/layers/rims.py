"""Images of layers with and without their edge pixels.

As in the report (section 2.2.4), a layer includes its edge. A sample's regions stop short of
theirs, so layers are matched without. Inner layers have higher numbers, and take a shared edge.
"""

import numpy as np


def with_edges(labels: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.where(edges, _over_squares(np.maximum, labels), labels)


def without_edges(labels: np.ndarray, parent_layer: np.ndarray) -> np.ndarray:
    on_edge, stripped = _over_squares(np.minimum, labels) < labels, labels.copy()
    stripped[on_edge] = parent_layer[labels[on_edge] - 1]
    return stripped


def _over_squares(combine: np.ufunc, image: np.ndarray) -> np.ndarray:
    """Reduce the 3 x 3 square about each pixel."""
    for _ in range(2):
        source, image = image, image.copy(order="K")
        combine(image[1:], source[:-1], out=image[1:])
        combine(image[:-1], source[1:], out=image[:-1])
        image = image.T
    return image
