"""The edge pixels around each region, and which regions lie inside which."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import is_set
from ucanny_hpc.compiled.jit import ScratchFull, int64, kernel
from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.edges.grid import Grid, make_bit_plane
from ucanny_hpc.layers.regions import Regions, Segments


class Outlines(NamedTuple):
    """Region r has the edge pixels points[first[r] : first[r + 1]], clockwise. None if cut."""

    first: np.ndarray
    points: np.ndarray
    exits: np.ndarray  # bit plane: the pixel after a run that ends on its outer boundary


def make_outlines(grid: Grid, capacity: int) -> Outlines:
    first, points = np.zeros(capacity + 1, np.int64), np.zeros(capacity + LANES, np.int32)
    return Outlines(first, points, make_bit_plane(grid))


@kernel
def trace_boundary(
    grid: Grid,
    closed: np.ndarray,
    walls: np.ndarray,
    start: int,
    side: int,
    outlines: Outlines,
    count: int,
) -> tuple[int, int, bool]:
    """Walk with the wall on the left, from a run's first pixel (`side` -1) or its last (1).

    Return the new count of points, the pixels enclosed, and whether all the wall was edge.
    """
    pixel, outward, forward = start, side, side * grid.stride
    previous, filled, on_edges = -1, 0, 1
    while True:
        if count + LANES >= len(outlines.points):
            raise ScratchFull
        wall = pixel + outward
        outlines.points[np.uint64(count)] = wall
        count += wall != previous
        previous = wall
        on_edges &= is_set(closed, wall)
        filled += (outward == 1) * wall - (outward == -1) * pixel
        outlines.exits[np.uint64(wall >> 6)] |= (outward == 1) << (wall & 63)

        # Arithmetic in place of branches, which an irregular outline would mispredict.
        turn_in = is_set(walls, pixel + forward)
        turn_out = 1 - (turn_in | is_set(walls, wall + forward))
        straight = 1 - turn_in - turn_out
        pixel += (forward & (turn_in - 1)) + (outward & -turn_out)
        outward, forward = (
            (outward & -straight) | (forward & -turn_in) | (-forward & -turn_out),
            (forward & -straight) | (-outward & -turn_in) | (outward & -turn_out),
        )
        if pixel == start and outward == side:
            return count, filled, on_edges == 1


@kernel
def trace_outlines(
    grid: Grid, closed: np.ndarray, segments: Segments, regions: Regions, outlines: Outlines
) -> None:
    """Trace the outer boundary of each region off the frame. One that meets the mask is cut."""
    for word in range(len(outlines.exits)):
        outlines.exits[word] = 0
    for region in range(1, regions.total[0] + 1):
        stop = count = outlines.first[region]
        if not regions.cut[region]:
            start = int64(segments.bounds[regions.first_run[region]])
            stop, filled, whole = trace_boundary(
                grid, closed, segments.walls, start, int64(-1), outlines, count
            )
            regions.filled[region], regions.cut[region] = filled, not whole
        outlines.first[region + 1] = count if regions.cut[region] else stop


@kernel
def nest_regions(segments: Segments, regions: Regions, outlines: Outlines) -> None:
    """Find each region's parent and each segment's owner, among the kept regions.

    The wall after a run lies in a hole of the run's region, unless the run ended on the outer
    boundary. A region's first run follows a wall that its parent owns.
    """
    owner = segments.owner
    for run in range(1, segments.total[0], 2):
        region = np.uint64(segments.region[run])
        if regions.first_run[region] == run:
            regions.parent[region] = owner[run - 1]
        parent = regions.parent[region]
        owner[run] = segments.region[run] if regions.kept[region] else parent
        leaves = is_set(outlines.exits, segments.bounds[run + 1])
        owner[run + 1] = parent if leaves else owner[run]
