"""Separates touching objects, with a straight cut between two notches that face each other.

The region must widen on both sides of the cut, so that a star, a cross or an L stays whole.
"""

import math
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import is_set, lowest_bit, set_bit
from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import ScratchFull, inline, int64, kernel
from ucanny_hpc.compiled.lanes import LANES, pack
from ucanny_hpc.compiled.memory import load
from ucanny_hpc.compiled.sorting import sort
from ucanny_hpc.edges.grid import Grid, along_line
from ucanny_hpc.regions.bends import (
    Loop,
    Loops,
    make_loops,
    offset,
    point_after,
    trace_loop,
)
from ucanny_hpc.regions.boundaries import Outlines
from ucanny_hpc.regions.regions import Regions, Segments
from ucanny_hpc.regions.shapes import Shapes, lumpiness

_NOTCH = -0.55  # the bend of a third of a right angle inward
_FACING = 0.6  # the least cosine between a cut and the way that each notch points
_NARROWING = 0.8  # a neck's width over that of the parts on either side
_ELLIPTICAL = 2.0  # the lumpiness of an outline about half a pixel from an ellipse
_CUT_END = 4.0  # takes the place of a point's bend

_NOTCH_RECORD = np.dtype(
    [(name, np.int64) for name in ("tip", "first", "length", "span", "partner", "end", "cut")]
)


class Necks(NamedTuple):
    """Scratch space for one region at a time."""

    loops: Loops
    notches: np.ndarray  # each may propose a cut, from its tip to point `end` of notch `partner`
    by_row: np.ndarray
    by_cost: np.ndarray


class NeckRules(NamedTuple):
    span: int
    longest: float
    min_area: float


def make_necks(capacity: int) -> Necks:
    notches = np.zeros(capacity // 8, _NOTCH_RECORD)
    return Necks(make_loops(capacity, capacity), notches, *np.zeros((2, len(notches)), np.int64))


@inline
def _loop_of(notch: np.void) -> Loop:
    return Loop(notch["first"], notch["length"], notch["span"])


@inline
def _add_notches(necks: Necks, loop: Loop, count: int) -> int:
    """Record the loop's locally sharpest inward bends, and return the new count."""
    bend, reach = necks.loops.bend, max(1, min(loop.span, loop.length // 8))
    stop = loop.first + loop.length
    for start in range(loop.first, stop, LANES):
        here = load(bend, start)
        sharpest, step = int64(pack(here < _NOTCH)) & ((1 << min(stop - start, LANES)) - 1), 1
        while sharpest and step <= reach:
            before, after = load(bend, start - step), load(bend, start + step)
            sharpest, step = sharpest & int64(pack((before > here) & (here <= after))), step + 1
        while sharpest:
            point, sharpest = start + lowest_bit(sharpest), sharpest & (sharpest - 1)
            if count == len(necks.notches):
                raise ScratchFull
            notch = necks.notches[count]
            notch["first"], notch["length"], notch["span"] = loop
            notch["tip"], notch["cut"] = point, False
            necks.by_row[count] = int64(necks.loops.y[point]) << 32 | count
            count += 1
    return count


@kernel
def _find_notches(
    grid: Grid,
    closed: np.ndarray,
    segments: Segments,
    outlines: Outlines,
    run: int,
    span: int,
    necks: Necks,
) -> int:
    """Return how many a region has. One that is mostly concave is background, and has none."""
    count, points, convexity = 0, span, 0.0
    while run:
        if not necks.loops.passed[run + 1]:
            loop, convex = trace_loop(
                grid, closed, segments, outlines, run, span, necks.loops, points
            )
            convexity += convex
            if points == span and convexity <= span:
                return 0
            count, points = _add_notches(necks, loop, count), points + loop.length + 2 * span
        run = segments.next_run[run]
    return count if convexity > span else 0


@kernel
def _facing(loops: Loops, loop: Loop, point: int, target: int) -> float:
    """The cosine of the angle between the way a notch points and the way to the target."""
    y0, x0 = offset(loops, point_after(loop, point, -loop.span), point)
    y1, x1 = offset(loops, point, point_after(loop, point, loop.span))
    # The normal serves a blunt notch and the bisector a sharp one.
    y, x = x0 + x1 + y0 - y1, x0 - x1 - y0 - y1
    to_y, to_x = offset(loops, point, target)
    return (y * to_y + x * to_x) / math.sqrt(
        max((y * y + x * x) * (square(to_y) + square(to_x)), 1.0)
    )


@kernel
def _is_neck(loops: Loops, near: Loop, start: int, far: Loop, end: int, rules: NeckRules) -> bool:
    """Whether the region widens both ways from a chord, before it meets an earlier cut."""
    y, x = offset(loops, start, end)
    width = math.sqrt(y * y + x * x)
    needed = max(width / _NARROWING, math.sqrt(0.7 * rules.min_area)) * width
    for side in (-1, 1):
        one, other = start, end
        for step in range(1, int(max(width, math.sqrt(rules.min_area))) + rules.span):
            if 4 * step <= near.length and loops.bend[one] != _CUT_END:
                one = point_after(near, one, side)
            if 4 * step <= far.length and loops.bend[other] != _CUT_END:
                other = point_after(far, other, -side)
            across_y, across_x = offset(loops, one, other)
            if across_y * y + across_x * x > needed:
                break
        else:
            return False
    return True


@kernel
def _follow_cut(
    grid: Grid, closed: np.ndarray, loops: Loops, start: int, end: int, draw: bool
) -> bool:
    """Return whether the cut crosses no edge, or else draw it."""
    y, x = offset(loops, start, end)
    steps = int(max(abs(y), abs(x)))
    origin = previous = int64(loops.points[start])
    for step in range(1, steps):
        pixel = along_line(grid, origin, y, x, step)
        if draw:
            set_bit(closed, pixel)
        elif 2 < step < steps - 2:
            sideways = (pixel - previous + grid.stride + 1) % grid.stride - 1
            between = is_set(closed, previous + sideways) & is_set(closed, pixel - sideways)
            if is_set(closed, pixel) or between:
                return False
        previous = pixel
    return True


@kernel
def _propose_cut(
    grid: Grid, closed: np.ndarray, necks: Necks, rank: int, count: int, rules: NeckRules
) -> float:
    """Give a notch its best partner, and return the cost: the length, more if it is oblique."""
    loops, notch = necks.loops, necks.notches[necks.by_row[rank] & 0xFFFFFFFF]
    near, tip, best = _loop_of(notch), notch["tip"], rules.longest
    for way in (-1, 1):
        for other in range(rank + way, count if way > 0 else -1, way):
            partner = necks.by_row[other] & 0xFFFFFFFF
            far, far_tip = _loop_of(necks.notches[partner]), necks.notches[partner]["tip"]
            y, x = offset(loops, tip, far_tip)
            if abs(y) > best + rules.span:
                break
            if abs(x) > best + rules.span or _facing(loops, near, tip, far_tip) < _FACING / 2:
                continue
            for step in range(-far.span, far.span + 1):
                end = point_after(far, far_tip, step)
                y, x = offset(loops, tip, end)
                if loops.bend[end] >= _NOTCH or not 0 < y * y + x * x < best * best:
                    continue
                one, two = _facing(loops, near, tip, end), _facing(loops, far, end, tip)
                cost = 2 * math.sqrt(y * y + x * x) / (one + two)
                if (
                    min(one, two) > _FACING
                    and cost < best
                    and _is_neck(loops, near, tip, far, end, rules)
                    and _follow_cut(grid, closed, loops, tip, end, np.bool_(False))
                ):
                    best, notch["partner"], notch["end"] = cost, partner, end
    return best


@inline
def _passes_notch(necks: Necks, rank: int, count: int, span: int) -> bool:
    """Whether a third notch is about as near the middle of the cut as its ends, as in a cross."""
    loops, notch = necks.loops, necks.notches[necks.by_row[rank] & 0xFFFFFFFF]
    cut_y, cut_x = offset(loops, notch["tip"], notch["end"])
    cut = square(cut_y) + square(cut_x)
    for way in (-1, 1):
        for other in range(rank + way, count if way > 0 else -1, way):
            third = necks.notches[necks.by_row[other] & 0xFFFFFFFF]
            y, x = offset(loops, notch["tip"], third["tip"])
            if y * y > 1.2 * cut:
                break
            from_ends = min(y * y + x * x, square(y - cut_y) + square(x - cut_x))
            from_middle = square(y - cut_y / 2) + square(x - cut_x / 2)
            beside = from_ends > max(cut / 4, 4 * span * span) and from_middle < cut / 3
            if beside and third["first"] == notch["first"]:
                return True
    return False


@inline
def _cut_region(grid: Grid, closed: np.ndarray, necks: Necks, count: int, rules: NeckRules) -> int:
    """Make the cheapest cuts first, from notches that no cut has reached. Return how many."""
    sort(necks.by_row[:count])
    loops, proposals, cuts = necks.loops, 0, 0
    for rank in range(count):
        cost = _propose_cut(grid, closed, necks, rank, count, rules)
        if cost < rules.longest and not _passes_notch(necks, rank, count, rules.span):
            necks.by_cost[proposals] = int(256 * cost) << 32 | necks.by_row[rank] & 0xFFFFFFFF
            proposals += 1
    sort(necks.by_cost[:proposals])
    for key in necks.by_cost[:proposals]:
        notch = necks.notches[key & 0xFFFFFFFF]
        tip, end = notch["tip"], notch["end"]
        partner = necks.notches[notch["partner"]]
        if (
            not notch["cut"]
            and _is_neck(loops, _loop_of(notch), tip, _loop_of(partner), end, rules)
            and _follow_cut(grid, closed, loops, tip, end, np.bool_(False))
        ):
            _follow_cut(grid, closed, loops, tip, end, np.bool_(True))
            partner["cut"], loops.bend[tip], loops.bend[end] = True, _CUT_END, _CUT_END
            cuts += 1
    return cuts


@kernel
def cut_necks(
    grid: Grid,
    closed: np.ndarray,
    segments: Segments,
    regions: Regions,
    outlines: Outlines,
    shapes: Shapes,
    rules: NeckRules,
    necks: Necks,
) -> int:
    """Draw the cuts into `closed`, and return how many there are."""
    cuts = cut_regions = 0
    for region in range(1, regions.total[0] + 1):
        cut_regions += regions.cut[region]
    for end in range(segments.total[0]):
        necks.loops.passed[end] = False
    for region in range(1, regions.total[0] + 1):
        lumpy = (
            shapes.size[region] >= 2 * rules.min_area and lumpiness(shapes, region) > _ELLIPTICAL
        )
        if lumpy or (regions.cut[region] and cut_regions > 1):
            run = int64(regions.first_run[region])
            count = _find_notches(grid, closed, segments, outlines, run, rules.span, necks)
            cuts += _cut_region(grid, closed, necks, count, rules)
    return cuts
