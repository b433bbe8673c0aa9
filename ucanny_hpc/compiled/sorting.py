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


@kernel
def sort_by_upper_half(keys: np.ndarray, spare: np.ndarray) -> None:
    """Radix sort, which has no branch to mispredict. `spare` is 256 entries longer than `keys`."""
    places, source, target = spare[:256], keys, spare[256 : 256 + len(keys)]
    for shift in range(32, 64, 8):
        for digit in range(256):
            places[digit] = 0
        for key in source:
            places[np.uint64(key >> shift & 255)] += 1
        total = 0
        for digit in range(256):
            places[digit], total = total, total + places[digit]
        for key in source:
            digit = key >> shift & 255
            target[np.uint64(places[np.uint64(digit)])] = key
            places[np.uint64(digit)] += 1
        source, target = target, source
