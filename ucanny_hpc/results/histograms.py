"""Bins that show a layer's distribution faithfully."""

import numpy as np

from ucanny_hpc.outlines.table import COUNTS
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.store.reading import read_settings


def count_step(measured: Measure) -> int:
    """The spacing of the values that a measure can take, or 0 if it is continuous."""
    return read_settings(measured.samples.data).rebin ** 2 if measured.name in COUNTS else 0


def bin_edges(values: np.ndarray, step: int, most: int) -> np.ndarray:
    """Equal bins that hold all of some values, none of them NaN."""
    low, high = values.min(), values.max()
    bins = int(np.clip(3 + np.sqrt(values.size), 5, most))
    if step:
        # Whole steps, or the bins would alternately hold more and fewer possible counts.
        width = step * np.ceil((high - low + step) / step / bins)
        return np.arange(low - step / 2, high + width, width)
    if high - low <= 1e-9 * abs(high):
        return low + (abs(low) or 1) * np.linspace(-0.01, 0.01, 10)
    return np.linspace(low, high, bins + 1)
