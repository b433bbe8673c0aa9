"""The graph of regions and the borders between them, with the sums that merging judges by."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import list_bits, store_bits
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
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.grid import Grid, position, positions
from ucanny_hpc.edges.neighbours import ACROSS, ARCS, PATTERNS, SIDES, STEPS, blocks_at
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.regions.regions import Segments, segments_at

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
def start_groups(grid: Grid, segments: Segments, count: int, graph: Graph) -> None:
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
def append_sides(graph: Graph, region: int, first: int, last: int) -> None:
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
        append_sides(graph, region, 2 * count + k, 2 * count + k)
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
def find_borders(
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
