"""Sorting in place, since numba's own sort allocates."""

import numpy as np

from ucanny_hpc.compiled.jit import kernel


@kernel
def sort(values: np.ndarray) -> None:
    """Shell sort."""
    gap = len(values)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for k in range(gap, len(values)):
            value = values[k]
            while k >= gap and values[k - gap] > value:
                values[k] = values[k - gap]
                k -= gap
            values[k] = value
