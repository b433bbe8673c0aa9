"""The gradient, in grey levels per pixel (equations 3 to 7), or in colour Lab units per pixel."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import load_bits
from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    maximum,
    multiply_add,
    square_root,
    typed_like,
    unpack,
    where,
)
from ucanny_hpc.compiled.memory import load, prefetch, store
from ucanny_hpc.compiled.rows import Ring, blocks_of, row_start
from ucanny_hpc.edges.colour import RGB, Colour
from ucanny_hpc.edges.directions import encode_direction, exact_slope
from ucanny_hpc.edges.grid import Grid, pixel_at
from ucanny_hpc.edges.planes import Coverage, Planes

Rows = tuple[int, int, int]  # where a block lies in the row above, its own and the row below


class Filtered(NamedTuple):
    """Panels side by side: each channel smoothed, then its x and y derivatives if it has three."""

    ring: Ring
    panel: int  # columns from one to the next
    per_channel: int


@inline
def _sobel(values: np.ndarray, above: int, centre: int, below: int) -> tuple[Lanes, Lanes]:
    falling = load(values, below + 1) - load(values, above - 1)
    rising = load(values, above + 1) - load(values, below - 1)
    across = load(values, centre + 1) - load(values, centre - 1)
    down = load(values, below) - load(values, above)
    along_x = multiply_add(across, 2.0, falling + rising) * 0.125
    along_y = multiply_add(down, 2.0, falling - rising) * 0.125
    return along_x, along_y


@inline
def _components(filtered: Filtered, rows: Rows, channel: int) -> tuple[Lanes, Lanes]:
    values, panel = filtered.ring.values, filtered.panel
    shift = channel * filtered.per_channel * panel
    above, centre, below = rows[0] + shift, rows[1] + shift, rows[2] + shift
    if filtered.per_channel == 1:
        return _sobel(values, above, centre, below)
    return load(values, centre + panel), load(values, centre + 2 * panel)


@inline
def _zeros(filtered: Filtered, rows: Rows) -> Lanes:
    return typed_like(load(filtered.ring.values, rows[1]), 0)


@inline
def _tensor(filtered: Filtered, rows: Rows, first: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return three channels' greatest rate of change, then what gives its axis (Di Zenzo, 1986)."""
    xx = yy = xy = _zeros(filtered, rows)
    for channel in range(first, first + RGB):
        x, y = _components(filtered, rows, channel)
        xx, yy, xy = multiply_add(x, x, xx), multiply_add(y, y, yy), multiply_add(x, y, xy)
    excess = (xx - yy) * 0.5
    root = square_root(multiply_add(excess, excess, xy * xy))
    return square_root(multiply_add(xx + yy, 0.5, root)), root, excess, xy


@inline
def _steepest_in_lab(filtered: Filtered, rows: Rows) -> tuple[Lanes, Lanes, Lanes]:
    """Return the greatest rate of change of colour, and its axis as (x, y)."""
    size, root, excess, xy = _tensor(filtered, rows, int64(RGB))
    lifted = maximum(root, 1e-15)
    x, y = where(excess >= 0, lifted + excess, xy), where(excess >= 0, xy, lifted - excess)
    length = square_root(multiply_add(x, x, y * y))
    return size, x / length, y / length


@inline
def _colour_gradient(filtered: Filtered, colour: Colour, rows: Rows) -> tuple[Lanes, Lanes, Lanes]:
    """Return the Lab gradient as (x, y), and the rate of change of red, green and blue along it.

    A change of hue has no brighter side, so the gradient points away from the typical colour.
    """
    size, axis_x, axis_y = _steepest_in_lab(filtered, rows)
    squares = away = _zeros(filtered, rows)
    for channel in range(RGB):
        x, y = _components(filtered, rows, channel)
        rate = multiply_add(x, axis_x, y * axis_y) * (255 * colour.unit)
        value = load(
            filtered.ring.values, rows[1] + channel * filtered.per_channel * filtered.panel
        )
        squares = multiply_add(rate, rate, squares)
        away = multiply_add(rate, value - colour.typical[channel], away)
    size = where(away < 0, 0.0 - size, size)
    return size * axis_x, size * axis_y, square_root(squares)


@inline
def _replicate_sides(grid: Grid, y: int, magnitude: np.ndarray) -> None:
    """Give each pixel a neighbour on either side."""
    first, last = pixel_at(grid, y, 0), pixel_at(grid, y, grid.width - 1)
    magnitude[np.uint64(first - 1)] = magnitude[np.uint64(first)]
    magnitude[np.uint64(last + 1)] = magnitude[np.uint64(last)]


@inline
def fill_gradient(
    filtered: Filtered, colour: Colour, rows: Rows, known: Lanes, planes: Planes, pixel: int
) -> tuple[Lanes, Lanes]:
    """Write the gradient from a pixel on. Return its magnitude, and a finer slope."""
    if colour.channels == 1:
        along_x, along_y = _components(filtered, rows, int64(0))
    elif colour.channels == RGB:
        size = where(known, _tensor(filtered, rows, int64(0))[0] * (255 * colour.unit), 0.0)
        store(planes.linear, pixel, size)
        return size, size
    else:
        along_x, along_y, linear = _colour_gradient(filtered, colour, rows)
        store(planes.linear, pixel, where(known, linear, 0.0))
    size = where(known, square_root(multiply_add(along_x, along_x, along_y * along_y)), 0.0)
    slope = exact_slope(along_x, along_y)
    store(planes.magnitude, pixel, size)
    store(planes.direction, pixel, encode_direction(along_x, along_y, slope))
    return size, slope


@inline
def _fill_row(
    grid: Grid,
    filtered: Filtered,
    colour: Colour,
    coverage: Coverage,
    y: int,
    planes: Planes,
    slopes: Ring,
) -> None:
    ring, blocks = filtered.ring, coverage.gradient_blocks
    above, centre = row_start(ring, max(y - 1, 0)), row_start(ring, y)
    below = row_start(ring, min(y + 1, grid.height - 1))
    for block in blocks_of(blocks, y):
        x = int64(blocks.columns[block])
        rows, pixel = (above + x, centre + x, below + x), pixel_at(grid, y, x)
        prefetch(planes.magnitude, pixel + 4 * grid.stride, LANES)
        prefetch(planes.direction, pixel + 4 * grid.stride, LANES)
        known = unpack(load_bits(coverage.computed, pixel))
        slope = fill_gradient(filtered, colour, rows, known, planes, pixel)[1]
        if len(slopes.values) > 1:
            store(slopes.values, row_start(slopes, y) + x, slope)


@kernel
def gradient_rows(
    grid: Grid,
    filtered: Filtered,
    colour: Colour,
    coverage: Coverage,
    top: int,
    bottom: int,
    planes: Planes,
    slopes: Ring,
) -> None:
    """`slopes` is finer than the plane of directions. It has a single row if it is not wanted."""
    rows = range(max(top, 0), min(bottom, grid.height))
    if colour.channels == filtered.per_channel == len(slopes.values) == 1:
        # The usual case gets a loop of its own, which the compiler frees of the others.
        for y in rows:
            _fill_row(grid, filtered, colour, coverage, y, planes, slopes)
    else:
        for y in rows:
            _fill_row(grid, filtered, colour, coverage, y, planes, slopes)
    for y in rows:
        _replicate_sides(grid, y, planes.magnitude)
        if colour.channels > 1:
            _replicate_sides(grid, y, planes.linear)
