"""Lets like objects share what each shows only roughly."""

import numpy as np


def pooled(values: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw each value toward the typical one, as far as their scatter is only their own error."""
    order = np.argsort(values)
    weights = np.cumsum(1 / u[order] ** 2)
    typical = values[order[np.searchsorted(weights, weights[-1] / 2)]]
    squares, sure = (values - typical) ** 2, u <= np.median(u)
    usual = np.median(squares[sure]) / 0.455 - np.median(u[sure] ** 2)  # the median of chi-squared
    spread = np.maximum(max(usual, 0), squares - 6 * u**2)
    own = spread / (spread + u**2)
    return typical + own * (values - typical), np.sqrt(own * u**2 + (1 - own) * 1.6 / weights[-1])
