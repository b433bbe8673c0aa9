"""How much area an outline gains or loses through the edges near it.

Within a few widths w, another edge's gradient tilts the ridge of this one, and so moves its
peak. An element ds of that edge at offset r moves it along the normal n by about
(g' . n / |g|) (r . n) exp(-r^2 / 2 w^2) ds / (sqrt(2 pi) w), where g and g' are the gradients.
"""

import numpy as np

from ucanny_hpc.compiled.bits import bits_from, clear_bit, lowest_bit, set_bit
from ucanny_hpc.compiled.jit import entry, inline, int64, kernel
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.regions.boundaries import Outlines
from ucanny_hpc.regions.regions import Regions

_LONGEST_REACH = 28  # a row of the window fits in one word
_EVERY = 3  # the shift changes slowly along an outline


@inline
def _mark_surroundings(grid: Grid, points: np.ndarray, plane: np.ndarray, on: bool) -> None:
    for point in points:
        for centre in (point - grid.stride, int64(point), point + grid.stride):
            for pixel in range(centre - 1, centre + 2):
                if on:
                    set_bit(plane, pixel)
                else:
                    clear_bit(plane, pixel)


@kernel
def _ridge_element(grid: Grid, planes: Planes, pixel: int) -> tuple[float, float, float]:
    """Return the way from a pixel to the ridge, and the length of ridge that it stands for."""
    normal_y, normal_x = UNIT_VECTORS[planes.direction[pixel]]
    steep = abs(normal_y) > abs(normal_x)
    step = grid.stride if steep else 1
    rise = planes.magnitude[pixel] - planes.magnitude[pixel - step]
    fall = planes.magnitude[pixel] - planes.magnitude[pixel + step]
    offset = min(max(0.5 * (rise - fall) / (rise + fall), -1), 1) if rise + fall > 0 else 0.0
    length = (rise > 0 and fall >= 0) / max(abs(normal_y), abs(normal_x))
    return (offset, 0.0, length) if steep else (0.0, offset, length)


@inline
def _shift(
    grid: Grid, planes: Planes, own: np.ndarray, point: int, variance: float, share: float
) -> tuple[float, bool]:
    """Return the area that one point's shift sweeps, and whether another edge meets it."""
    reach = min(int(4 * np.sqrt(variance)) + 1, _LONGEST_REACH)
    y, x = divmod(point, grid.stride)
    normal_y, normal_x = UNIT_VECTORS[planes.direction[point]]
    peak_y, peak_x, _ = _ridge_element(grid, planes, point)
    left, right = max(x - reach, 0), min(x + reach + 1, grid.width)
    total, met = 0.0, False
    for row in range(max(y - reach, grid.margin), min(y + reach + 1, grid.margin + grid.height)):
        start = row * grid.stride + left
        others = bits_from(planes.edges, start) | bits_from(planes.closed, start)
        others &= ~bits_from(own, start) & ((1 << (right - left)) - 1)
        while others:
            other = start + lowest_bit(others)
            others &= others - 1
            dy, dx, length = _ridge_element(grid, planes, other)
            dy, dx = dy + row - y - peak_y, dx + other - start + left - x - peak_x
            met |= length > 0 and dy * dy + dx * dx < 6.5
            other_y, other_x = UNIT_VECTORS[planes.direction[other]]
            gradient = planes.magnitude[other] * (other_y * normal_y + other_x * normal_x)
            weight = length * np.exp(-(dy * dy + dx * dx) / (2 * variance))
            total += gradient * (dy * normal_y + dx * normal_x) * weight
    widths = abs(total) / (max(planes.magnitude[point], 1e-30) * np.sqrt(2 * np.pi) * variance)
    # Edges that push each other apart look further apart and narrower than they are, and so seem to
    # push less. The factors are from phantoms. No edge is moved by more than its width.
    shift = min(widths * (1 + 4 * widths) * (2.3 + 8 * share), 1) * np.sqrt(variance)
    return shift / max(abs(normal_y), abs(normal_x)), met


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
    for region in range(1, regions.total[0] + 1):
        if regions.kept[region]:
            points = outlines.points[outlines.first[region] : outlines.first[region + 1]]
            _mark_surroundings(grid, points, own, np.bool_(True))
            variance, met_before = regions.edge_variance[region], False
            share = min(np.pi * variance / regions.area[region], 1)
            for k in range(0, len(points), _EVERY):
                shift, met = _shift(grid, planes, own, int64(points[k]), variance, share)
                moved[region] += shift * _EVERY
                junctions[region] += met and not met_before
                met_before = met
            _mark_surroundings(grid, points, own, np.bool_(False))
