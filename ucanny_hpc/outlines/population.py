"""The figures of POPULATION, for the outermost objects of one sample."""

import math

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.sorting import sort


@inline
def _percentile(ordered: np.ndarray, fraction: float) -> float:
    position = fraction * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (position - below) * (ordered[above] - ordered[below])


@kernel
def describe_population(sizes: np.ndarray, count: int, figures: np.ndarray) -> None:
    """`sizes` begins with so many areas, and is left holding the diameters of equal circles."""
    total_area = total_diameter = 0.0
    for k in range(count):
        total_area += sizes[k]
        sizes[k] = 2 * math.sqrt(sizes[k] / np.pi)
        total_diameter += sizes[k]
    sort(sizes[:count])
    figures[0], figures[1], figures[2] = count, total_area, total_diameter / count
    for index, fraction in enumerate((0.1, 0.5, 0.9)):
        figures[3 + index] = _percentile(sizes[:count], fraction) if count else np.nan
