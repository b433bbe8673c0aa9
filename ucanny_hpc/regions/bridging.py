"""Continues loose ends along the gradient's ridge, and removes the lines that close nothing.

Both work on *walls*: a bit plane of the edges together with all that is not measured, so that a
line which reaches the frame or the mask has no loose end there.
"""

import numpy as np

from ucanny_hpc.compiled.bits import clear_bit, is_set, list_bits, lowest_bit, set_bit
from ucanny_hpc.compiled.jit import ScratchFull, inline, int64, kernel
from ucanny_hpc.compiled.lanes import LANES, SLACK, pack, typed_like
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.grid import Grid, along_line, position
from ucanny_hpc.edges.morphology import row_of_three
from ucanny_hpc.edges.neighbours import (
    ARCS,
    IS_END,
    ONWARD,
    nearest_neighbour,
    neighbour_of,
    pattern_at,
)
from ucanny_hpc.edges.planes import Planes

_TANGENTS = UNIT_VECTORS[:, ::-1] * np.array([1, -1], np.float32)
_ALONG_EDGE = nearest_neighbour(_TANGENTS)
_ALONG_LINE = nearest_neighbour(ONWARD)


@kernel
def survey_lines(grid: Grid, planes: Planes, measured: np.ndarray) -> tuple[int, bool]:
    """List the loose ends of the walls in `closed` on the stack.

    Return their number, and whether any lines meet.
    """
    walls, count, junctions, row = planes.closed, 0, 0, grid.stride // 64
    for start in range(0, len(walls), LANES):
        above, beside = row_of_three(walls, start - row), row_of_three(walls, start)
        below, edges = row_of_three(walls, start + row), beside[1] & load(measured, start)
        one = two = three = typed_like(edges, 0)
        # No starred tuple: Python 3.15 builds it as a list, and a kernel cannot allocate.
        around, previous = (beside[2], below[2], below[1], below[0], beside[0]), beside[0]
        for wall in above + around:
            arc, previous = wall & (previous ^ -1), wall
            one, two, three = one | arc, two | (one & arc), three | (two & arc)
        junctions |= pack(edges & (three | (beside[2] & below[1] & below[2])) != 0)
        loose = edges & (two ^ -1)
        store(planes.spare, start, loose)
        words = int64(pack(loose != 0))
        while words:
            word, words = start + lowest_bit(words), words & (words - 1)
            if count + SLACK > len(planes.stack):
                raise ScratchFull
            count = list_bits(planes.spare[np.uint64(word)], 64 * word, planes.stack, count)
    return count, junctions != 0


@inline
def _turn(heading: int, to: int) -> int:
    return ((to - heading + 4) & 7) - 4


@inline
def _sense(grid: Grid, direction: np.ndarray, walls: np.ndarray, pixel: int) -> int:
    """1 if a line ends here going along the tangent, -1 if against it, and 0 if none ends."""
    pattern, code = pattern_at(grid, walls, pixel), direction[pixel]
    if pattern == 0 or not IS_END[pattern]:
        return 0
    onward = ONWARD[pattern, 0] * _TANGENTS[code, 0] + ONWARD[pattern, 1] * _TANGENTS[code, 1]
    return 1 if onward >= 0 else -1


@inline
def _follow_ridge(
    grid: Grid, planes: Planes, walls: np.ndarray, pixel: int, low: float, path: np.ndarray
) -> None:
    """Step on from an end to the largest gradient ahead, keeping the bright side on one hand.

    Unless that meets a wall before `path` is full, it is undone.
    """
    sense = _sense(grid, planes.direction, walls, pixel)
    pattern = int64(pattern_at(grid, walls, pixel))
    heading, steps = int64(_ALONG_LINE[np.uint64(pattern)]), 0
    while sense and steps < len(path):
        wanted = _turn(heading, _ALONG_EDGE[planes.direction[np.uint64(pixel)]] + 2 - 2 * sense)
        wanted = max(-1, min(wanted, 1))
        best, largest, blocked = 0, low, 0
        for turn in (wanted, wanted - 1, wanted + 1):
            way, allowed = (heading + turn) & 7, (steps > 0) | (abs(turn) <= 1)
            size = planes.magnitude[np.uint64(neighbour_of(grid, pixel, way))] * allowed
            blocked |= pattern >> way & allowed
            best, largest = best + (way - best) * (size > largest), max(largest, size)
        if blocked:
            return
        if largest == low:
            break
        heading = best
        path[np.uint64(steps)] = pixel = neighbour_of(grid, pixel, heading)
        pattern, steps = int64(pattern_at(grid, walls, pixel)), steps + 1
        set_bit(walls, pixel)
        if ARCS[np.uint64(pattern)] > 1:
            return
    for step in range(steps):
        clear_bit(walls, path[step])


@inline
def _link_onward(
    grid: Grid, direction: np.ndarray, walls: np.ndarray, ends: np.ndarray, index: int, gap: int
) -> None:
    """Draw a straight line from an end to the nearest that faces it with the same side bright."""
    start = int64(ends[index])
    if _sense(grid, direction, walls, start) != 1:
        return
    row, column = position(grid, start)
    nearest, best_y, best_x = (gap + 1) * (gap + 1) + 1, 0, 0
    for way in (-1, 1):
        for other in range(index + way, len(ends) if way > 0 else -1, way):
            end = int64(ends[other])
            y, x = position(grid, end)
            y, x = y - row, x - column
            if y * y >= nearest:
                break
            if y * y + x * x < nearest and _sense(grid, direction, walls, end) == -1:
                leaving, arriving = _TANGENTS[direction[start]], _TANGENTS[direction[end]]
                along = min(leaving[0] * y + leaving[1] * x, arriving[0] * y + arriving[1] * x)
                if along > 0:
                    nearest, best_y, best_x = y * y + x * x, y, x
    for step in range(1, max(abs(best_y), abs(best_x))):
        set_bit(walls, along_line(grid, start, float(best_y), float(best_x), step))


@kernel
def bridge_ends(
    grid: Grid,
    planes: Planes,
    walls: np.ndarray,
    stack: np.ndarray,
    count: int,
    gap: int,
    low: float,
) -> None:
    """Close gaps of up to `gap` pixels from the ends on the stack, which are in raster order.

    Bridges follow the ridge while the gradient is above `low`. Where it fades, they are straight.
    """
    if count + gap > len(stack):
        raise ScratchFull
    ends, path = stack[:count], stack[count : count + gap]
    for pixel in ends:
        _follow_ridge(grid, planes, walls, int64(pixel), low, path)
    for index in range(count):
        _link_onward(grid, planes.direction, walls, ends, index, gap)


@kernel
def prune_ends(
    grid: Grid, walls: np.ndarray, measured: np.ndarray, stack: np.ndarray, depth: int
) -> None:
    """Eat back the lines whose ends are on the stack. No region is joined to another."""
    while depth:
        depth -= 1
        pixel = int64(stack[depth])
        pattern = int64(pattern_at(grid, walls, pixel))
        if IS_END[pattern] and is_set(walls, pixel) and is_set(measured, pixel):
            clear_bit(walls, pixel)
            if depth + 4 > len(stack):
                raise ScratchFull
            while pattern:
                stack[depth] = neighbour_of(grid, pixel, lowest_bit(pattern))
                depth += 1
                pattern &= pattern - 1
