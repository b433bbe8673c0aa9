"""How much area an outline gains or loses through the edges near it.

Within a few widths w, another edge's gradient tilts the ridge of this one, and so moves its
peak. An element ds of that edge at offset r moves it along the normal n by about
(g' . n / |g|) (r . n) exp(-r^2 / 2 w^2) ds / (sqrt(2 pi) w), where g and g' are the gradients.
"""

import numpy as np

from ucanny_hpc.compiled.bits import bits_from, clear_bit, lowest_bit, set_bit
from ucanny_hpc.compiled.jit import entry, inline
from ucanny_hpc.edges.detector import Planes
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.layers.outlines import Outlines
from ucanny_hpc.layers.regions import Regions

_LONGEST_REACH = 28  # a row of the window fits in one word
_EVERY = 3  # the shift changes slowly along an outline


@inline
def _mark_surroundings(grid: Grid, points: np.ndarray, plane: np.ndarray, on: bool) -> None:
    for point in points:
        for centre in (point - grid.stride, np.int64(point), point + grid.stride):
            for pixel in range(centre - 1, centre + 2):
                if on:
                    set_bit(plane, pixel)
                else:
                    clear_bit(plane, pixel)


@inline
def _shift(
    grid: Grid, planes: Planes, own: np.ndarray, point: int, variance: float
) -> tuple[float, bool]:
    """Return how far one point is moved, and whether another edge meets the outline there."""
    reach = min(int(4 * np.sqrt(variance)), _LONGEST_REACH)
    y, x = divmod(point, grid.stride)
    normal_y, normal_x = UNIT_VECTORS[planes.direction[point]]
    left, right, total = max(x - reach, 0), min(x + reach + 1, grid.width), 0.0
    met = False
    for row in range(max(y - reach, grid.margin), min(y + reach + 1, grid.margin + grid.height)):
        start = row * grid.stride + left
        others = bits_from(planes.edges, start) | bits_from(planes.closed, start)
        others &= ~bits_from(own, start) & ((1 << (right - left)) - 1)
        while others:
            column = lowest_bit(others)
            others &= others - 1
            other_y, other_x = UNIT_VECTORS[planes.direction[start + column]]
            gradient = planes.magnitude[start + column] * (other_y * normal_y + other_x * normal_x)
            dy, dx = row - y, left + column - x
            met |= max(abs(dy), abs(dx)) <= 2
            weight = np.exp(-(dy * dy + dx * dx) / (2 * variance))
            total += gradient * (dy * normal_y + dx * normal_x) * weight
    shift = total / (max(planes.magnitude[point], 1e-30) * np.sqrt(2 * np.pi * variance))
    return min(abs(shift), np.sqrt(variance)), met


@entry
def measure_crowding(
    grid: Grid,
    planes: Planes,
    regions: Regions,
    outlines: Outlines,
    own: np.ndarray,
    moved: np.ndarray,
    junctions: np.ndarray,
) -> None:
    """Set moved[r] to the area by which other edges move kept region r's outline, either way,
    and junctions[r] to the number of places where they meet it. `own` is an empty bit plane.
    """
    for region in range(1, regions.count[0] + 1):
        if regions.kept[region]:
            points = outlines.points[outlines.first[region] : outlines.first[region + 1]]
            _mark_surroundings(grid, points, own, np.bool_(True))
            variance, met_before = regions.edge_variance[region], False
            for k in range(0, len(points), _EVERY):
                shift, met = _shift(grid, planes, own, np.int64(points[k]), variance)
                moved[region] += shift * _EVERY
                junctions[region] += met and not met_before
                met_before = met
            _mark_surroundings(grid, points, own, np.bool_(False))
