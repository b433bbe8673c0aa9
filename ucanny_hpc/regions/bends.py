"""How a region's boundary bends, for any region and for its holes too."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import gather_bits
from ucanny_hpc.compiled.jit import entry, inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    lane_numbers,
    maximum,
    minimum,
    square_root,
    to_doubles,
    where,
)
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.edges.grid import Grid, positions
from ucanny_hpc.regions.boundaries import Outlines, trace_boundary
from ucanny_hpc.regions.regions import Regions, Segments

# Bends sharper than this count no more than it does, so that length outweighs corners.
_GENTLE = 0.15


class Loops(NamedTuple):
    """Boundaries, one after another, each with the region on its right."""

    points: np.ndarray
    passed: np.ndarray  # for each end of a run, whether its boundary has been traced
    y: np.ndarray
    x: np.ndarray
    on_edge: np.ndarray  # 1, or 0 on the frame or the mask
    bend: np.ndarray  # positive where the region is convex; 1 is a right angle, 2 a reversal
    gentle: np.ndarray  # scratch space


class Loop(NamedTuple):
    first: int
    length: int
    span: int  # how many points either way a bend is measured over


def make_loops(capacity: int, ends: int) -> Loops:
    y, x, on_edge, bend = np.zeros((4, capacity), np.float32)
    return Loops(
        np.zeros(capacity, np.int32), np.zeros(ends, np.uint8), y, x, on_edge, bend, np.zeros(LANES)
    )


@inline
def point_after(loop: Loop, point: int, steps: int) -> int:
    """Move along the loop, by less than its length."""
    point += steps
    return (
        point
        + loop.length * (point < loop.first)
        - loop.length * (point >= loop.first + loop.length)
    )


@inline
def _wrap(loop: Loop, values: np.ndarray) -> None:
    """Continue the loop's values for its span past either end."""
    first, stop = loop.first, loop.first + loop.length
    for step in range(loop.span):
        values[np.uint64(first - 1 - step)] = values[np.uint64(stop - 1 - step)]
        values[np.uint64(stop + step)] = values[np.uint64(first + step)]


@inline
def offset(loops: Loops, start: int, end: int) -> tuple[float, float]:
    first, second = np.uint64(start), np.uint64(end)
    return loops.y[second] - loops.y[first], loops.x[second] - loops.x[first]


@inline
def _bend(y0: Lanes, x0: Lanes, y1: Lanes, x1: Lanes) -> Lanes:
    """Like the angle between two chords, without a function that differs between machines."""
    lengths = square_root(to_doubles(maximum((y0 * y0 + x0 * x0) * (y1 * y1 + x1 * x1), 1.0)))
    sine = to_doubles(x0 * y1 - y0 * x1) / lengths
    reversed_ = where(sine > 0, 2.0 - sine, where(sine < 0, -2.0 - sine, 0.0))
    return where(y0 * y1 + x0 * x1 >= 0, sine, reversed_)


@kernel
def trace_loop(
    grid: Grid,
    closed: np.ndarray,
    segments: Segments,
    outlines: Outlines,
    run: int,
    span: int,
    loops: Loops,
    first: int,
) -> tuple[Loop, float]:
    """Trace the boundary that a run ends on: for a region's first run, the outer one.

    Return it, and by how many points its convex stretches exceed its concave ones. The frame and
    the mask count as straight. It uses `span` more entries on either side.
    """
    points = loops.points[: max(len(loops.points) - span, 0)]
    stop = trace_boundary(segments, outlines.steps, run + 1, points, loops.passed, first)[0]
    loop, convexity = Loop(first, stop - first, max(1, min(span, (stop - first) // 4))), 0.0
    for start in range(first, stop, LANES):
        pixels = where(lane_numbers() < stop - start, load(points, start), 0)
        rows, columns = positions(grid, pixels)
        store(loops.y, start, rows)
        store(loops.x, start, columns)
        store(loops.on_edge, start, gather_bits(closed, pixels) & 1)
    for values in (loops.y, loops.x, loops.on_edge):
        _wrap(loop, values)
    for start in range(first, stop, LANES):
        before, after, y, x = start - loop.span, start + loop.span, loops.y, loops.x
        y0, x0 = load(y, start) - load(y, before), load(x, start) - load(x, before)
        y1, x1 = load(y, after) - load(y, start), load(x, after) - load(x, start)
        on_edges = load(loops.on_edge, before) * load(loops.on_edge, start)
        bend = where(on_edges * load(loops.on_edge, after) > 0, _bend(y0, x0, y1, x1), 0.0)
        store(loops.bend, start, bend)
        store(loops.gentle, 0, maximum(minimum(bend, _GENTLE), -_GENTLE))
        for lane in range(min(LANES, stop - start)):
            convexity += loops.gentle[lane]
    _wrap(loop, loops.bend)
    return loop, convexity / _GENTLE


@entry
def mark_convex(
    grid: Grid,
    closed: np.ndarray,
    segments: Segments,
    regions: Regions,
    outlines: Outlines,
    span: int,
    loops: Loops,
    convex: np.ndarray,
) -> None:
    """Mark the cut regions whose edges are convex on balance, by at least a corner."""
    for region in range(1, regions.total[0] + 1):
        if regions.cut[region]:
            run = int64(regions.first_run[region])
            loop, convexity = trace_loop(grid, closed, segments, outlines, run, span, loops, span)
            convex[region] = convexity > loop.span
