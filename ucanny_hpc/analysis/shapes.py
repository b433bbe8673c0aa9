"""The shapes of the reference's layers."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage


def filled_layers(
    reference: np.ndarray, layers: np.ndarray
) -> Iterator[tuple[int, tuple[slice, slice], np.ndarray]]:
    """The id, box and pixels (holes filled) of each of these layers that the image shows."""
    boxes = ndimage.find_objects(reference, max_label=int(layers.max(initial=1)))
    for layer in layers.tolist():
        if (box := boxes[layer - 1]) is not None:
            yield layer, box, ndimage.binary_fill_holes(reference[box] == layer)
