"""Correlation between quantities that some samples lack."""

from collections.abc import Iterable

import numpy as np

from ucanny_hpc.stats.moments import divide


def correlate(blocks: Iterable[np.ndarray], origin: np.ndarray) -> np.ndarray:
    """Pearson's r of each pair of quantities, over the samples that gave both.

    Blocks are (quantity, sample). `origin` is near each quantity's mean, which keeps sums exact.
    """
    count, sums, squares, products = np.zeros((4, origin.size, origin.size))
    for block in blocks:
        present = (~np.isnan(block)).astype(np.float64)
        deviations = np.nan_to_num(block - origin[:, None])
        count += present @ present.T
        sums += deviations @ present.T
        squares += deviations**2 @ present.T
        products += deviations @ deviations.T
    spread = np.sqrt(np.maximum(squares - divide(sums**2, count), 0))
    return np.clip(divide(products - divide(sums * sums.T, count), spread * spread.T), -1, 1)
