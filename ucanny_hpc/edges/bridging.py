"""Continues loose ends along the gradient's ridge, and removes the lines that close nothing.

Both work on *walls*: a bit plane of the edges together with all that is not measured, so that a
line which reaches the frame or the mask has no loose end there.
"""

import numpy as np

from ucanny_hpc.compiled.bits import clear_bit, is_set, lowest_bit, set_bit, shift_down
from ucanny_hpc.compiled.jit import ScratchFull, inline, kernel
from ucanny_hpc.edges.detector import Planes
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.edges.neighbours import (
    ARCS,
    IS_END,
    ONWARD,
    nearest_neighbour,
    neighbour_of,
    pattern_at,
)

# A bridge gives up where the gradient falls below this fraction of the low threshold.
FLOOR = 0.5

_TANGENTS = UNIT_VECTORS[:, ::-1] * np.array([1, -1], np.float32)
_ALONG_EDGE = nearest_neighbour(_TANGENTS)
_ALONG_LINE = nearest_neighbour(ONWARD)


@inline
def _row_of_three(walls: np.ndarray, word: int) -> tuple[int, int, int]:
    """For 64 pixels at once: their left neighbours, themselves, and their right neighbours."""
    before, here = walls[np.uint64(word - 1)], walls[np.uint64(word)]
    after = walls[np.uint64(word + 1)]
    return here << 1 | shift_down(before, 63), here, shift_down(here, 1) | after << 63


@kernel
def survey_lines(
    grid: Grid, walls: np.ndarray, measured: np.ndarray, ends: np.ndarray
) -> tuple[int, bool]:
    """List the loose ends. Return their number, and whether any lines meet."""
    count, junctions, row = 0, 0, grid.stride // 64
    for word in range(len(walls)):
        edges = walls[word] & measured[word]
        if not edges:
            continue
        above, beside = _row_of_three(walls, word - row), _row_of_three(walls, word)
        below = _row_of_three(walls, word + row)
        one = two = three = 0
        previous = beside[0]
        for wall in (*above, beside[2], below[2], below[1], below[0], beside[0]):
            arc, previous = wall & ~previous, wall
            one, two, three = one | arc, two | (one & arc), three | (two & arc)
        junctions |= edges & (three | (beside[2] & below[1] & below[2]))
        loose = edges & ~two
        if count + 64 > len(ends):
            raise ScratchFull
        while loose:
            ends[count] = 64 * word + lowest_bit(loose)
            count += 1
            loose &= loose - 1
    return count, junctions != 0


@inline
def _turn(heading: int, to: int) -> int:
    return ((to - heading + 4) & 7) - 4


@inline
def _extend(
    grid: Grid, planes: Planes, walls: np.ndarray, pixel: int, steps: int, floor: float
) -> None:
    """Step on from an end to the largest gradient ahead, with the bright side kept on one hand."""
    pattern, code = pattern_at(grid, walls, pixel), planes.direction[pixel]
    if pattern == 0 or not IS_END[pattern]:
        return
    heading = np.int64(_ALONG_LINE[pattern])
    onward = ONWARD[pattern, 0] * _TANGENTS[code, 0] + ONWARD[pattern, 1] * _TANGENTS[code, 1]
    reverse = 0 if onward >= 0 else 4
    for step in range(steps):
        wanted = _turn(heading, _ALONG_EDGE[planes.direction[pixel]] + reverse)
        wanted = max(-1, min(wanted, 1))
        best, largest = 0, floor
        for turn in (wanted, wanted - 1, wanted + 1):
            if step == 0 and abs(turn) > 1:
                continue
            ahead = neighbour_of(grid, pixel, (heading + turn) & 7)
            if is_set(walls, ahead):
                return
            if planes.magnitude[ahead] > largest:
                best, largest = turn, planes.magnitude[ahead]
        if largest == floor:
            return
        heading = (heading + best) & 7
        pixel = neighbour_of(grid, pixel, heading)
        set_bit(walls, pixel)
        if ARCS[pattern_at(grid, walls, pixel)] > 1:
            return


@kernel
def bridge_ends(
    grid: Grid, planes: Planes, walls: np.ndarray, ends: np.ndarray, steps: int, low: float
) -> None:
    """Extend each end until it meets a wall, by at most `steps` pixels."""
    for pixel in ends:
        _extend(grid, planes, walls, np.int64(pixel), steps, FLOOR * low)


@kernel
def prune_ends(
    grid: Grid, walls: np.ndarray, measured: np.ndarray, stack: np.ndarray, depth: int
) -> None:
    """Eat back the lines whose ends are on the stack. No region is joined to another."""
    while depth:
        depth -= 1
        pixel = np.int64(stack[depth])
        pattern = np.int64(pattern_at(grid, walls, pixel))
        if IS_END[pattern] and is_set(walls, pixel) and is_set(measured, pixel):
            clear_bit(walls, pixel)
            if depth + 4 > len(stack):
                raise ScratchFull
            while pattern:
                stack[depth] = neighbour_of(grid, pixel, lowest_bit(pattern))
                depth += 1
                pattern &= pattern - 1
