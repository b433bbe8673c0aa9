"""Joins regions that only texture or noise divides, by erasing the border between them.

Borders are taken weakest first. One goes if it is faint, if it encloses a sliver, or if it is
weaker than the rest of both regions' outlines while the two together are about as round as the
rounder alone. That last condition keeps an object apart from another that it overlaps.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import clear_bit, load_bits, lowest_bit
from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    lane_numbers,
    minimum,
    pack,
)
from ucanny_hpc.compiled.memory import gather, load
from ucanny_hpc.compiled.sorting import sort_by_upper_half
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.edges.neighbours import ARCS, pattern_at
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.regions.borders import Graph, append_sides, find_borders, start_groups
from ucanny_hpc.regions.regions import Segments
from ucanny_hpc.regions.shapes import Moments, add_moments, roundness_of

# A union may lose this much roundness, but only so many times what the rounder part lacks.
_ROUNDNESS_LOSS, _LOSS_OVER_DEFECT = 0.06, 2.0


class Limits(NamedTuple):
    low: float  # gradients up to this count as 0
    faint: float  # a mean gradient
    sliver: float  # an area
    texture: float  # a ratio of mean gradients


@inline
def _moments(group: np.void) -> Moments:
    sums = group["moments"]
    return sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]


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
            append_sides(graph, large, int64(part["first_side"]), int64(part["last_side"]))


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
    start_groups(grid, segments, region_count, graph)
    count, pixels = find_borders(grid, planes, measured, segments, limits.low, graph)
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
