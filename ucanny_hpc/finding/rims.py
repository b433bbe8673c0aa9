"""Tells the inner side of a bright rim, which Canny may close too, from a nested object."""

from dataclasses import replace

import numpy as np

from ucanny_hpc.finding.guides import Guides
from ucanny_hpc.images.pixels import Pixels

_WIDEST_RIM = 8.0  # measured pixels
_LEAST_FILLED = 0.3  # the inside's step above the ground, over the rim's; a hole has none


def without_rims(guides: Guides, labels: np.ndarray, pixels: Pixels) -> Guides:
    """`labels` number the innermost guide at each pixel."""
    count, parent = len(guides.ids), guides.parent_layer
    if not parent.any() or pixels.image.ndim > 2 or labels.all():
        return guides
    above = (pixels.image - pixels.image[labels == 0].mean(dtype=np.float64)).ravel()
    sizes = np.maximum(np.bincount(labels.ravel(), minlength=count + 1), 1)
    step, power = (np.bincount(labels.ravel(), w, count + 1) / sizes for w in (above, above**2))
    peak = step + np.sqrt(np.maximum(power - step**2, 0))  # a rim's pixels include its slopes
    rings = guides.polygons
    length = np.append(0, rings.of_objects(rings.lengths, count))
    narrow = 2 * sizes[parent] < _WIDEST_RIM * (length[parent] + length[1:])
    hugs = (parent > 0) & narrow & (length[1:] > length[parent] / 3)
    filled = (step[parent] > 0) & (_LEAST_FILLED * step[parent] < step[1:])
    inner = hugs & filled & (step[1:] < peak[parent])
    return replace(guides.keeping(~inner, "rims"), dropped=guides.dropped).renumbered()
