"""The masks that smooth an image before its gradient is taken."""

import math

import numpy as np


def default_kernel_size(sigma: float) -> int:
    """Reach four SD: a shorter mask ripples the edge's profile, from which its width is read."""
    return 2 * math.ceil(4 * sigma) + 1


def gaussian_masks(sigmas: np.ndarray, size: int) -> np.ndarray:
    """Return one normalised float32 mask of `size` taps for each SD (equation 1 of the report)."""
    offsets = np.arange(size) - size // 2
    weights = np.exp(-0.5 * (offsets / np.maximum(sigmas, 1e-3)[:, np.newaxis]) ** 2)
    # Products with smaller weights could be subnormal, which processors handle slowly.
    weights[weights < 1e-9] = 0
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
