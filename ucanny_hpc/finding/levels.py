"""Grey levels as the network expects them, whatever the bit depth."""

import math

import numpy as np

TAIL = 0.002  # the share of pixels at each end that a hot pixel or a glint may take
MOST_SAMPLED = 2**16


def level_range(image: np.ndarray) -> tuple[float, float]:
    """Return the levels that become 0 and 1."""
    step = 1 + math.isqrt(image.size // MOST_SAMPLED // 2)
    values = image[::step, ::step]
    low, high = np.quantile(values.astype(np.float64), [TAIL, 1 - TAIL])
    if low == high:
        low, high = image.min(), image.max()
    return float(low), float(high if high > low else low + max(abs(low), 1))


def normalised(image: np.ndarray) -> np.ndarray:
    low, high = level_range(image)
    return np.clip((image - low) / (high - low), -1, 2).astype(np.float32)
