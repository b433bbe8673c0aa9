"""How many objects each whole one stands for, since the frame cuts large ones more often."""

import numpy as np
from scipy import ndimage

from ucanny_hpc.results.samples import Samples, along
from ucanny_hpc.store.ids import ids_to_numbers

TRIED_PLACES = 32  # along each axis, to find how often a mask would cut an object
# A box that is scaled by this has the perimeter of the ellipse inside it, so is cut as often.
ROUNDNESS = np.pi / 4


def frame_weights(samples: Samples) -> np.ndarray:
    """Return W H / ((W - w)(H - h)) for a box of w x h in a frame of W x H (Miles, Lantuejoul).

    That is the measured area over the area in which the object could lie whole, and so it extends
    to a mask.
    """
    reference = along(samples.data, "reference", "y", "x").astype(np.int32, copy=False)
    boxes = _box_sizes(reference, samples.layers)
    if "mask" not in samples.data:
        return reference.size / _room(reference.shape, boxes).prod(axis=1)
    mask = along(samples.data, "mask", "y", "x") == 1
    mask = mask[ndimage.find_objects(mask.view(np.uint8))[0]]
    return mask.sum() / _room(mask.shape, boxes).prod(axis=1) / _clear_share(mask, boxes)


def _box_sizes(reference: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """The (layer, 2) heights and widths, in measured pixels."""
    ids = np.union1d(reference[reference > 0], layers)
    boxes = ndimage.find_objects(ids_to_numbers(reference, ids), ids.size)
    sizes = [[span.stop - span.start for span in box] if box else [1, 1] for box in boxes]
    return np.reshape(sizes, (-1, 2))[np.searchsorted(ids, layers)]


def _room(shape: tuple[int, ...], boxes: np.ndarray) -> np.ndarray:
    """How far each box can move along each axis, and stay whole."""
    return np.maximum(np.array(shape) - boxes, 1)


def _clear_share(mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The share of those places at which an object would hold no masked pixel."""
    masked = np.pad(~mask, (1, 0)).cumsum(0, dtype=np.int32).cumsum(1, dtype=np.int32)
    if not masked[-1, -1]:
        return np.ones(len(boxes))
    sizes, size_of_box = np.unique(boxes, axis=0, return_inverse=True)
    # Points of a golden-ratio lattice, which no straight border of a mask lines up with.
    steps = np.arange(TRIED_PLACES**2) + 0.5
    places = np.column_stack([steps / steps.size, steps * (5**0.5 - 1) / 2 % 1])
    shares = np.empty(len(sizes))
    for row, (size, room) in enumerate(zip(sizes, _room(mask.shape, sizes), strict=True)):
        centres, reach = size / 2 + places * room, ROUNDNESS * size / 2
        (top, left), (bottom, right) = (
            np.clip(np.round(centres + side), 0, mask.shape).astype(int).T
            for side in (-reach, reach)
        )
        inside = (
            masked[bottom, right] - masked[top, right] - masked[bottom, left] + masked[top, left]
        )
        shares[row] = max(int(np.count_nonzero(inside == 0)), 1) / steps.size
    return shares[size_of_box]
