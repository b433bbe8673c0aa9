"""Grey levels as the network expects them, whatever the bit depth."""

import numpy as np

TAIL = 0.002  # the share of pixels at each end that a hot pixel or a glint may take
MOST_SAMPLED = 2**18


def level_range(image: np.ndarray) -> tuple[float, float]:
    """Return the levels that become 0 and 1."""
    values = image.ravel()[:: image.size // MOST_SAMPLED | 1]
    low, high = np.quantile(values.astype(np.float64), [TAIL, 1 - TAIL])
    if low == high:
        low, high = image.min(), image.max()
    return float(low), float(high if high > low else low + max(abs(low), 1))


def normalised(image: np.ndarray) -> np.ndarray:
    low, high = level_range(image)
    return np.clip((image - low) / (high - low), -1, 2).astype(np.float32)
