"""How a region's boundary bends, for any region and for its holes too."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import is_set
from ucanny_hpc.compiled.jit import entry, inline, int64, kernel
from ucanny_hpc.edges.grid import Grid, position
from ucanny_hpc.layers.outlines import Outlines, make_outlines, trace_boundary
from ucanny_hpc.layers.regions import Regions, Segments

# Bends sharper than this count no more than it does, so that length outweighs corners.
_GENTLE = 0.15


class Loops(NamedTuple):
    """Boundaries, one after another, each with the region on its right."""

    traced: Outlines
    y: np.ndarray
    x: np.ndarray
    bend: np.ndarray  # positive where the region is convex; 1 is a right angle, 2 a reversal


class Loop(NamedTuple):
    first: int
    length: int
    span: int  # how many points either way a bend is measured over


def make_loops(grid: Grid, capacity: int) -> Loops:
    return Loops(make_outlines(grid, capacity), *np.zeros((3, capacity), np.float32))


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
def offset(loops: Loops, start: int, end: int) -> tuple[float, float]:
    first, second = np.uint64(start), np.uint64(end)
    return float(loops.y[second] - loops.y[first]), float(loops.x[second] - loops.x[first])


@inline
def _bend(loops: Loops, before: int, point: int, after: int) -> float:
    """Like the angle turned, without a function that differs between machines."""
    (y0, x0), (y1, x1) = offset(loops, before, point), offset(loops, point, after)
    sine = (x0 * y1 - y0 * x1) / np.sqrt(max((y0 * y0 + x0 * x0) * (y1 * y1 + x1 * x1), 1.0))
    return sine if y0 * y1 + x0 * x1 >= 0 else np.sign(sine) * 2 - sine


@kernel
def trace_loop(
    grid: Grid,
    closed: np.ndarray,
    segments: Segments,
    run: int,
    span: int,
    loops: Loops,
    first: int,
) -> tuple[Loop, float]:
    """Trace the boundary that a run ends on: for a region's first run, the outer one.

    Return it, and by how many points its convex stretches exceed its concave ones. The frame and
    the mask count as straight.
    """
    start = int64(segments.bounds[run + 1] - 1)
    stop = trace_boundary(grid, closed, segments.walls, start, int64(1), loops.traced, first)[0]
    loop = Loop(first, stop - first, max(1, min(span, (stop - first) // 4)))
    points, convexity = loops.traced.points, 0.0
    for point in range(first, stop):
        loops.y[point], loops.x[point] = position(grid, points[point])
    for point in range(first, stop):
        before, after = point_after(loop, point, -loop.span), point_after(loop, point, loop.span)
        bend = 0.0
        if is_set(closed, points[point]) and (
            is_set(closed, points[before]) & is_set(closed, points[after])
        ):
            bend = _bend(loops, before, point, after)
        loops.bend[point] = bend
        convexity += max(-_GENTLE, min(bend, _GENTLE))
    return loop, convexity / _GENTLE


@entry
def mark_convex(
    grid: Grid,
    closed: np.ndarray,
    segments: Segments,
    regions: Regions,
    span: int,
    loops: Loops,
    convex: np.ndarray,
) -> None:
    """Mark the cut regions whose edges are convex on balance, by at least a corner."""
    for region in range(1, regions.total[0] + 1):
        if regions.cut[region]:
            run = int64(regions.first_run[region])
            loop, convexity = trace_loop(grid, closed, segments, run, span, loops, int64(0))
            convex[region] = convexity > loop.span
