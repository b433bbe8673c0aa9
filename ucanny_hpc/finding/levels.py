"""Grey levels as the network expects them, whatever the bit depth."""

import math

import numpy as np

TAIL = 0.002  # the share of pixels at each end that a hot pixel or a glint may take
MOST_SAMPLED = 2**16
_STRIP_PIXELS = 2**18

Levels = tuple[float, float]


def level_range(image: np.ndarray) -> Levels:
    """Return the levels that become 0 and 1."""
    step = 1 + math.isqrt(image.size // MOST_SAMPLED // 2)
    values = image[::step, ::step]
    low, high = np.sort(values, axis=None)[[tail := int(TAIL * values.size), -1 - tail]]
    if low == high:
        low, high = image.min(), image.max()
    return float(low), float(high if high > low else low + max(abs(low), 1))


def normalised(image: np.ndarray, levels_given: Levels | None = None) -> np.ndarray:
    low, high = levels_given or level_range(image)
    levels = np.empty(image.shape, np.float32)
    for strip in strips(image):
        levels[strip] = np.clip((image[strip] - low) / (high - low), -1, 2)
    return levels


def strips(image: np.ndarray) -> list[slice]:
    """NumPy widens what it counts or divides to 8 bytes a pixel, so large images go in parts."""
    rows = max(_STRIP_PIXELS // image.shape[1], 1)
    return [slice(top, top + rows) for top in range(0, len(image), rows)]


def histogram(image: np.ndarray) -> np.ndarray:
    """Return the number of pixels with each whole value from 0."""
    size = int(image.max()) + 1
    return np.sum([np.bincount(image[s].ravel(), minlength=size) for s in strips(image)], axis=0)
