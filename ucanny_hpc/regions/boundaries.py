"""The edge pixels around each region, and which regions lie inside which.

A boundary is walked with the wall on the left, from one *end* of a run to the next. End k lies at
`bounds[k]`: odd ends begin a run, and the walk passes them going up. From each it follows the top
or bottom of a run for some pixels, so all steps can be found at once, before any walk.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import is_set
from ucanny_hpc.compiled.jit import ScratchFull, inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    SLACK,
    halves,
    interleave,
    lane_numbers,
    maximum,
    minimum,
    to_integers,
    where,
)
from ucanny_hpc.compiled.memory import gather, load, store
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.regions.regions import Regions, Segments, load_runs, segments_at


class Steps(NamedTuple):
    """For each end, the way to the next."""

    following: np.ndarray
    origin: np.ndarray  # the step's points after the first lie 1, 2, ... pixels beside this one
    length: np.ndarray  # four times its points, plus the two flags below


_RIGHTWARD = 1
_REPEATS = 2  # its last point was left out, being the first of the next step


class Outlines(NamedTuple):
    """Region r has the edge pixels points[first[r] : first[r + 1]], clockwise. None if cut."""

    first: np.ndarray
    points: np.ndarray
    passed: np.ndarray  # for each end, whether it lies on one of these boundaries
    steps: Steps


def make_outlines(capacity: int) -> Outlines:
    first, points = np.zeros(capacity + 1, np.int64), np.zeros(capacity + LANES, np.int32)
    steps = Steps(*np.zeros((3, capacity), np.int32))
    return Outlines(first, points, np.zeros(capacity, np.uint8), steps)


@kernel
def _find_steps(grid: Grid, segments: Segments, steps: Steps) -> None:
    bounds = segments.bounds
    for start in range(1, segments.total[0], LANES):
        end, bound = lane_numbers() + start, load(bounds, start)
        begins = (lane_numbers() & 1) == 0
        onward = where(begins, -grid.stride, grid.stride)
        ahead = segments_at(segments, where(begins, bound, bound - 1) + onward)
        blocked, rightward = (ahead & 1) == 0, ((ahead ^ end) & 1) != 0
        # The step stops at the nearer end: the next in this row, or the next in the row ahead.
        own, other = where(rightward, end + 1, end - 1), where(rightward, ahead + 1, ahead)
        to_own = where(rightward, load(bounds, start + 1) - bound, bound - load(bounds, start - 1))
        to_other = gather(bounds, other) - onward - bound
        to_other = where(rightward, to_other, 0 - to_other)
        repeats = where(blocked, to_other < to_own, to_own < to_other)
        points = minimum(to_own, to_other)
        points = where(blocked, points + 1, maximum(points, 1))
        wall = where(begins, bound - 1, bound)
        store(steps.following, start, where(blocked ^ repeats, own, other))
        store(steps.origin, start, where(blocked, wall + onward, wall))
        flags = where(rightward, _RIGHTWARD, 0) + where(repeats, _REPEATS - 4, 0)
        store(steps.length, start, 4 * points + flags)


@inline
def trace_boundary(
    segments: Segments, steps: Steps, start: int, points: np.ndarray, passed: np.ndarray, count: int
) -> tuple[int, int]:
    """Append the boundary through an end. Return the new count, and the pixels enclosed."""
    end, first, filled, offsets = start, count, 0, halves(lane_numbers())[0]
    while True:
        index = np.uint64(end)
        bound, length, begins = int64(segments.bounds[index]), int64(steps.length[index]), end & 1
        stop, way = count + (length >> 2), 2 * (length & _RIGHTWARD) - 1
        if stop + SLACK >= len(points):
            raise ScratchFull
        store(points, count, offsets * way + steps.origin[index])
        for done in range(LANES // 2, length >> 2, LANES // 2):
            store(points, count + done, (offsets + done) * way + steps.origin[index])
        points[np.uint64(count)], passed[index] = bound - begins, True
        filled += bound * (1 - 2 * begins)
        end, count = int64(steps.following[index]), stop
        if end == start:
            points[np.uint64(count)] = points[np.uint64(first)]
            return count + (length & _REPEATS != 0), filled


@kernel
def trace_outlines(
    grid: Grid,
    measured: np.ndarray,
    masked: bool,
    segments: Segments,
    regions: Regions,
    outlines: Outlines,
) -> None:
    """Trace the outer boundary of each region off the frame. One that meets the mask is cut."""
    _find_steps(grid, segments, outlines.steps)
    points, passed = outlines.points, outlines.passed
    for end in range(segments.total[0]):
        passed[end] = False
    for region in range(1, regions.total[0] + 1):
        stop = count = outlines.first[region]
        if not regions.cut[region]:
            start = int64(regions.first_run[region])
            stop, filled = trace_boundary(segments, outlines.steps, start, points, passed, count)
            regions.filled[region] = filled
            for point in range(count, stop if masked else count):
                regions.cut[region] |= not is_set(measured, points[point])
        outlines.first[region + 1] = count if regions.cut[region] else stop


@kernel
def nest_regions(segments: Segments, regions: Regions, outlines: Outlines) -> None:
    """Find each region's parent and each segment's owner, among the kept regions.

    The wall after a run lies in a hole of the run's region, unless the run ended on the outer
    boundary. A region's first run follows a wall that its parent owns.
    """
    holder = segments.forks  # the region itself if it is kept, else its parent
    holder[0] = 0
    for region in range(1, regions.total[0] + 1):
        wall = regions.first_run[region] - 1
        before = segments.region[max(wall - 1, 0)]
        regions.parent[region] = regions.parent[before] if outlines.passed[wall] else holder[before]
        holder[region] = region if regions.kept[region] else regions.parent[region]
    for start in range(1, segments.total[0], 2 * LANES):
        region = minimum(load_runs(segments.region, start)[0], regions.total[0])
        leaves = to_integers(load_runs(outlines.passed, start)[1]) != 0
        owner = gather(holder, region)
        after = where(leaves, gather(regions.parent, region), owner)
        store(segments.owner, start, interleave(owner, after))
