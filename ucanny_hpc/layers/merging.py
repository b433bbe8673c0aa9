"""Joins regions that only texture or noise divides, by erasing the border between them.

Borders are taken weakest first. One goes if it is faint, if it encloses a sliver, or if it is
weaker than the rest of both regions' outlines while the two together are about as round as the
rounder alone. That last condition keeps an object apart from another that it overlaps.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import clear_bit, list_bits, load_bits, lowest_bit, store_bits
from ucanny_hpc.compiled.jit import ScratchFull, inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    SLACK,
    Lanes,
    lane_numbers,
    maximum,
    minimum,
    pack,
    to_doubles,
    to_floats,
    where,
)
from ucanny_hpc.compiled.memory import gather, gather_four_bytes, load, store
from ucanny_hpc.compiled.sorting import sort_by_upper_half
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.grid import Grid, position, positions
from ucanny_hpc.edges.neighbours import ACROSS, ARCS, PATTERNS, SIDES, STEPS, blocks_at, pattern_at
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.layers.regions import Segments, segments_at
from ucanny_hpc.layers.shapes import Moments, add_moments, roundness_of

# A union may lose this much roundness, but only so many times what the rounder part lacks.
_ROUNDNESS_LOSS, _LOSS_OVER_DEFECT = 0.06, 2.0

_GROUP = np.dtype(
    [
        ("moments", np.float64, 6),
        ("length", np.float64),  # of all its borders
        ("gradient", np.float64),  # summed along them
        ("flux", np.float64),  # the same, but negative where the other side is brighter
        ("first_side", np.int32),
        ("last_side", np.int32),
    ],
    align=True,
)
# Side 2b + k is that of border b which faces regions[k]. Each region's sides are chained.
_BORDER = np.dtype(
    [
        ("moments", np.float64, 6),  # of its own pixels
        ("regions", np.int32, 2),
        ("next_side", np.int32, 2),
        ("gradient", np.float64),
        ("flux", np.float64),  # as regions[0] sees it
    ],
    align=True,
)
_RECENT, _AT_ONCE = 2048, 256

# By the 3 x 3 block of walls about a pixel, a byte each: (y, x) + 1 to its two sides; then ACROSS.
_SIDES = STEPS[SIDES] * (ARCS == 2)[:, np.newaxis, np.newaxis] + 1
_SURROUNDINGS = np.column_stack([_SIDES @ (4, 1), ACROSS.astype(int) + 128])[PATTERNS]
_SURROUNDINGS = _SURROUNDINGS.astype(np.uint8, order="C").view("<i4").ravel()


class Divides(NamedTuple):
    """What lies either side of some edge pixels."""

    earlier: np.ndarray  # the regions; 0 unless it divides exactly two
    later: np.ndarray
    y: np.ndarray
    x: np.ndarray
    flux: np.ndarray  # as the earlier sees it


class Graph(NamedTuple):
    """Regions and the borders between them, numbered from 1. Border 0 divides nothing."""

    groups: np.ndarray  # at first one for each region; the larger takes in the smaller
    borders: np.ndarray
    order: np.ndarray
    spare_order: np.ndarray
    pixels: np.ndarray  # of all edges
    border_of: np.ndarray  # each of those
    two_sided: np.ndarray  # a bit for each
    divides: Divides
    recent: np.ndarray  # borders by a hash of their regions, which spares most searches


class Limits(NamedTuple):
    low: float  # gradients up to this count as 0
    faint: float  # a mean gradient
    sliver: float  # an area
    texture: float  # a ratio of mean gradients


def make_graph(capacity: int) -> Graph:
    return Graph(
        np.zeros(capacity // 8, _GROUP),
        np.zeros(capacity // 4, _BORDER),
        np.zeros(capacity // 4, np.int64),
        np.zeros(capacity // 4 + 256, np.int64),
        np.zeros(capacity, np.int32),
        np.zeros(capacity, np.int32),
        np.zeros(capacity // 64 + 2, np.int64),
        Divides(*np.zeros((2, _AT_ONCE), np.int32), *np.zeros((3, _AT_ONCE))),
        np.zeros(_RECENT, np.int32),
    )


@inline
def _moments(group: np.void) -> Moments:
    sums = group["moments"]
    return sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]


@inline
def _clear(record: np.void) -> None:
    record["gradient"] = record["flux"] = 0
    for k in range(6):
        record["moments"][k] = 0


@inline
def _add_pixels(record: np.void, y: float, x: float, weight: float, x_variance: float) -> None:
    sums = record["moments"]
    sums[0] += weight
    sums[1] += weight * y
    sums[2] += weight * x
    sums[3] += weight * y * y
    sums[4] += weight * (x * x + x_variance)
    sums[5] += weight * x * y


@kernel
def _start_groups(grid: Grid, segments: Segments, count: int, graph: Graph) -> None:
    if count >= len(graph.groups):
        raise ScratchFull
    for region in range(count + 1):
        group = graph.groups[region]
        group["length"] = group["first_side"] = group["last_side"] = 0
        _clear(group)
    for run in range(1, segments.total[0], 2):
        y, x = position(grid, segments.bounds[run])
        length = float(segments.bounds[run + 1] - segments.bounds[run])
        group = graph.groups[segments.region[run]]
        _add_pixels(group, y, x + (length - 1) / 2, length, (length * length - 1) * (1 / 12))


@inline
def _append_sides(graph: Graph, region: int, first: int, last: int) -> None:
    group = graph.groups[region]
    if group["last_side"]:
        graph.borders[group["last_side"] >> 1]["next_side"][group["last_side"] & 1] = first
    else:
        group["first_side"] = first
    group["last_side"] = last


@inline
def _border_between(graph: Graph, earlier: int, later: int, count: int) -> int:
    """Find it, or make it border count + 1. The later region is seldom the background."""
    side = graph.groups[later]["first_side"]
    while side:
        border = graph.borders[side >> 1]
        if border["regions"][0] == earlier:
            return side >> 1
        side = border["next_side"][side & 1]
    count += 1
    if count == len(graph.borders):
        raise ScratchFull
    border = graph.borders[count]
    _clear(border)
    for k, region in enumerate((earlier, later)):
        border["regions"][k], border["next_side"][k] = region, 0
        _append_sides(graph, region, 2 * count + k, 2 * count + k)
    return count


@inline
def _region_beside(grid: Grid, segments: Segments, pixels: Lanes, side: Lanes) -> Lanes:
    beside = pixels + ((side >> 2 & 3) - 1) * grid.stride + (side & 3) - 1
    return gather(segments.region, segments_at(segments, beside))


@inline
def _describe_divides(
    grid: Grid,
    planes: Planes,
    segments: Segments,
    pixels: Lanes,
    low: float,
    divides: Divides,
    at: int,
) -> Lanes:
    """Fill in the divides from entry `at` on. Return which pixels have exactly two sides."""
    around = gather(_SURROUNDINGS, blocks_at(grid, segments.walls, pixels))
    one = _region_beside(grid, segments, pixels, around)
    other = _region_beside(grid, segments, pixels, around >> 8)
    code = 2 * (gather_four_bytes(planes.direction, pixels) & 255)
    down = to_doubles(to_floats((around >> 16 & 255) - 128) * gather(UNIT_VECTORS, code))
    left = to_doubles(128 - (around >> 24)) * to_doubles(gather(UNIT_VECTORS, code + 1))
    gradient = to_doubles(gather(planes.magnitude, pixels))
    flux = where((down > left) ^ (one < other), 0.0 - gradient, gradient)
    y, x = positions(grid, pixels)
    store(divides.earlier, at, where(one == other, 0, minimum(one, other)))
    store(divides.later, at, where(one == other, 0, maximum(one, other)))
    store(divides.y, at, y)
    store(divides.x, at, x)
    store(divides.flux, at, where(gradient > low, flux, 0.0))
    return one != 0


@inline
def _list_edges(segments: Segments, measured: np.ndarray, pixels: np.ndarray) -> int:
    count = 0
    for word in range(len(measured)):
        if count + SLACK > len(pixels):
            raise ScratchFull
        count = list_bits(segments.walls[word] & measured[word], 64 * word, pixels, count)
    store(pixels, count, 0 * lane_numbers() + pixels[0])
    return count


@kernel
def _find_borders(
    grid: Grid, planes: Planes, measured: np.ndarray, segments: Segments, low: float, graph: Graph
) -> tuple[int, int]:
    """Return the numbers of borders and of edge pixels. Junctions belong to no border."""
    count, edges, divides = 0, _list_edges(segments, measured, graph.pixels), graph.divides
    for entry in range(_RECENT):
        graph.recent[entry] = 0
    for start in range(0, edges, _AT_ONCE):
        size = min(_AT_ONCE, edges - start)
        for at in range(0, size, LANES):
            pixels = load(graph.pixels, start + at)
            two_sided = _describe_divides(grid, planes, segments, pixels, low, divides, at)
            store_bits(graph.two_sided, start + at, pack(two_sided))
        border_of = graph.border_of[start : start + size]
        for at in range(size):
            earlier, later = int64(divides.earlier[at]), int64(divides.later[at])
            slot = np.uint64((61 * later + earlier) & (_RECENT - 1))
            known = graph.borders[np.uint64(graph.recent[slot])]["regions"]
            if (known[0] != earlier) | (known[1] != later):
                graph.recent[slot] = _border_between(graph, earlier, later, count) if later else 0
                count = max(count, graph.recent[slot])
            border_of[at] = graph.recent[slot]
        for at, number in enumerate(border_of):
            border = graph.borders[np.uint64(number)]
            _add_pixels(border, divides.y[at], divides.x[at], 1.0, -0.0)  # adding -0 is free
            border["gradient"] += abs(divides.flux[at])
            border["flux"] += divides.flux[at]
    return count, edges


@inline
def _shared(graph: Graph, small: int, large: int) -> tuple[float, float, float]:
    """The length, gradient and flux of all borders between two groups, as the first sees them."""
    length = gradient = flux = 0.0
    side = graph.groups[small]["first_side"]
    while side:
        border = graph.borders[np.uint64(side >> 1)]
        shared = int64(border["regions"][np.uint64(1 - (side & 1))] == large)
        length += shared * border["moments"][0]
        gradient += shared * border["gradient"]
        flux += shared * (1 - 2 * (side & 1)) * border["flux"]
        side = border["next_side"][side & 1]
    return length, gradient, flux


@inline
def _belong_together(
    small: np.void, large: np.void, length: float, gradient: float, flux: float, limits: Limits
) -> bool:
    if small["length"] == length and small["first_side"] == small["last_side"]:
        return False  # an island, which the filters judge and count
    if gradient < limits.faint * length or small["moments"][0] < limits.sliver:
        return True
    if small["length"] < 1.25 * length or large["length"] == length:
        return False
    rest_small, rest_large = small["gradient"] - gradient, large["gradient"] - gradient
    opposite = (small["flux"] - flux) * (large["flux"] + flux) < 0
    if opposite and small["moments"][0] > 3 * limits.sliver:
        return False  # one is bright and the other dark, like an object and a gap beside it
    outer = min(rest_small / (small["length"] - length), rest_large / (large["length"] - length))
    if gradient >= limits.texture * outer * length:
        return False
    apart = max(roundness_of(_moments(small)), roundness_of(_moments(large)))
    together = roundness_of(add_moments(_moments(small), _moments(large)))
    return apart - together < min(_ROUNDNESS_LOSS, _LOSS_OVER_DEFECT * (1.001 - apart))


@kernel
def _join_groups(graph: Graph, count: int, limits: Limits) -> None:
    groups, order = graph.groups, graph.order[:count]
    for index in range(count):
        border = graph.borders[index + 1]
        for side, region in enumerate(border["regions"]):
            for k in range(6):
                groups[region]["moments"][k] += border["moments"][k] / 2
            groups[region]["length"] += border["moments"][0]
            groups[region]["gradient"] += border["gradient"]
            groups[region]["flux"] += border["flux"] * (1 - 2 * side)
        strength = border["gradient"] / border["moments"][0]
        order[index] = int(2**30 * strength / (strength + limits.faint + 1e-30)) << 32 | index + 1
    sort_by_upper_half(order, graph.spare_order)
    for key in order:
        regions = graph.borders[key & 0xFFFFFFFF]["regions"]
        small, large = int64(regions[0]), int64(regions[1])
        if small == large:
            continue
        if groups[small]["moments"][0] > groups[large]["moments"][0]:
            small, large = large, small
        length, gradient, flux = _shared(graph, small, large)
        part, whole = groups[small], groups[large]
        if _belong_together(part, whole, length, gradient, flux, limits):
            side = part["first_side"]
            while side:
                border = graph.borders[np.uint64(side >> 1)]
                border["regions"][side & 1], side = large, border["next_side"][side & 1]
            for k in range(6):
                whole["moments"][k] += part["moments"][k]
            whole["length"] += part["length"] - 2 * length
            whole["gradient"] += part["gradient"] - 2 * gradient
            whole["flux"] += part["flux"]
            _append_sides(graph, large, int64(part["first_side"]), int64(part["last_side"]))


@kernel
def merge_regions(
    grid: Grid,
    planes: Planes,
    measured: np.ndarray,
    segments: Segments,
    region_count: int,
    limits: Limits,
    graph: Graph,
    walls: np.ndarray,
) -> None:
    """Erase borders from `walls`, whose regions are in `segments`. Stubs may be left."""
    _start_groups(grid, segments, region_count, graph)
    count, pixels = _find_borders(grid, planes, measured, segments, limits.low, graph)
    _join_groups(graph, count, limits)
    joined = graph.spare_order
    for border in range(count + 1):
        one, other = graph.borders[border]["regions"]
        joined[border] = one == other
    for start in range(0, pixels, LANES):
        erased = gather(joined, minimum(load(graph.border_of, start), count)) != 0
        lanes = int64(
            pack(erased & (lane_numbers() < pixels - start)) & load_bits(graph.two_sided, start)
        )
        while lanes:
            pixel, lanes = graph.pixels[np.uint64(start + lowest_bit(lanes))], lanes & (lanes - 1)
            # A third arc means that a crossing border has gone, and the two gaps must not meet.
            if ARCS[pattern_at(grid, walls, pixel)] <= 2:
                clear_bit(walls, pixel)
