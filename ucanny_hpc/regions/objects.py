"""Which closed regions are objects."""

import numpy as np

from ucanny_hpc.compiled.bits import is_set
from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.edges.grid import Grid, position
from ucanny_hpc.regions.boundaries import Outlines
from ucanny_hpc.regions.regions import Regions, Segments, region_at
from ucanny_hpc.regions.shapes import Shapes, lumpiness

# A region's verdict is KEPT, CUT, or else 2 plus the index here of the filter that dropped it.
FILTERS = ("min_area", "faint", "gap", "field")
KEPT, CUT, SMALL, FAINT, GAP, FIELD = range(6)

_PROBES = 18
_FIELD_SHARE, _FIELD_OBJECTS = 0.7, 5


@inline
def _sign(value: int) -> int:
    return int64(value > 0) - int64(value < 0)


@inline
def _region_beyond(grid: Grid, segments: Segments, points: np.ndarray, index: int) -> int:
    """The region on the other side of an outline, or 0 if the wall is thick there."""
    y0, x0 = position(grid, points[index - 2])
    y1, x1 = position(grid, points[index + 2 - len(points)])
    y, x = x0 - x1, y1 - y0
    step = _sign(y) * (2 * abs(y) > abs(x)) * grid.stride + _sign(x) * (2 * abs(x) > abs(y))
    for distance in range(1, 5):
        if not is_set(segments.walls, points[index] + distance * step):
            return region_at(segments, points[index] + distance * step)
    return 0


@inline
def _is_likelier(shapes: Shapes, one: int, other: int) -> bool:
    """Of two neighbours, the object is the rounder, or if both are as round, the larger."""
    rounder = shapes.roundness[one] - shapes.roundness[other]
    larger = shapes.size[one] / shapes.size[other]
    # The gap in a wide ring of objects is nearly round too, but its outline is scalloped.
    smoother = 3 * lumpiness(shapes, one) < lumpiness(shapes, other)
    if larger > 1:
        return rounder > -0.03
    return larger > 0.03 and (rounder > 0.03 or (smoother and rounder > -0.01))


@inline
def _is_gap(
    grid: Grid, segments: Segments, points: np.ndarray, shapes: Shapes, region: int
) -> bool:
    """Whether several likelier objects, of the opposite contrast, make most of its outline."""
    misses, first, several = 0, 0, False
    for probe in range(_PROBES):
        # Probes go three times round, so that an island is known after the first few.
        index = (3 * probe + 3 * probe // _PROBES) % _PROBES * len(points) // _PROBES
        other = _region_beyond(grid, segments, points, index)
        opposite = shapes.flux[other] * shapes.flux[region] < 0
        if opposite and _is_likelier(shapes, other, region):
            first, several = first or other, several or first not in (0, other)
        else:
            misses += 1
            if 5 * misses > 2 * _PROBES:
                return False
    return several


@kernel
def judge_regions(
    grid: Grid,
    segments: Segments,
    regions: Regions,
    outlines: Outlines,
    shapes: Shapes,
    min_area: float,
    faint: float,
    by_shape: bool,
    verdicts: np.ndarray,
) -> None:
    """Set each region's verdict, and whether it is kept. Unless `by_shape`, only size counts."""
    kept, bright, dark = 0, False, False
    for flux in shapes.flux[1 : regions.total[0] + 1]:
        bright, dark = bright | (flux > 0), dark | (flux < 0)
    for region in range(1, regions.total[0] + 1):
        points = outlines.points[outlines.first[region] : outlines.first[region + 1]]
        verdict = KEPT
        if regions.cut[region]:
            verdict = CUT
        elif shapes.size[region] < min_area:
            verdict = SMALL
        elif by_shape and shapes.strength[region] < faint:
            verdict = FAINT
        elif by_shape and bright and dark and _is_gap(grid, segments, points, shapes, region):
            verdict = GAP
        verdicts[region] = verdict
        kept += verdict == KEPT
    for region in range(1, regions.total[0] + 1):
        # A figure's margin or a field stop would otherwise make every object a nested layer.
        fills_image = shapes.size[region] > _FIELD_SHARE * grid.height * grid.width
        if by_shape and fills_image and kept > _FIELD_OBJECTS:
            verdicts[region] = FIELD
        regions.kept[region] = verdicts[region] == KEPT
