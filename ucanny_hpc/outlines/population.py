"""Figures for all of a sample's own outermost regions, whether or not the reference has them."""

import math

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.sorting import sort
from ucanny_hpc.regions.regions import Regions

FIGURES = ("object_count", "total_area", "mean_diameter", "d10", "d50", "d90")


@inline
def _percentile(ordered: np.ndarray, fraction: float) -> float:
    position = fraction * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (position - below) * (ordered[above] - ordered[below])


@kernel
def describe_population(regions: Regions, diameters: np.ndarray, figures: np.ndarray) -> None:
    """Write FIGURES. Diameters are those of circles of equal area; percentiles are by number."""
    count, total_area, total_diameter = 0, 0.0, 0.0
    for region in range(1, regions.total[0] + 1):
        if regions.kept[region] and regions.parent[region] == 0:
            diameters[count] = 2 * math.sqrt(regions.area[region] / np.pi)
            total_area += regions.area[region]
            total_diameter += diameters[count]
            count += 1
    sort(diameters[:count])
    figures[0], figures[1], figures[2] = count, total_area, total_diameter / count
    for index, fraction in enumerate((0.1, 0.5, 0.9)):
        figures[3 + index] = _percentile(diameters[:count], fraction) if count else np.nan
