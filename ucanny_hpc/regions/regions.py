"""Regions: the 4-connected pixels between edges (sections 2.2.2 and 2.2.3 of the report).

The flat plane is cut into *segments* wherever a wall (an edge, the mask or the frame) starts or
stops. Even segments are walls and odd ones are runs of a region, so all work from here on costs
by the length of the edges and not by the number of pixels.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import count_bits, list_bits, list_lanes
from ucanny_hpc.compiled.jit import ScratchFull, inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    SLACK,
    Lanes,
    bits_set,
    even_and_odd,
    interleave,
    join,
    lane_numbers,
    maximum,
    minimum,
    to_integers,
    where,
)
from ucanny_hpc.compiled.memory import gather, load, store
from ucanny_hpc.edges.grid import Grid, make_bit_plane, pixel_at, plane_size


class Segments(NamedTuple):
    """Segment k covers pixels bounds[k] to bounds[k + 1]."""

    total: np.ndarray  # one entry: how many there are
    walls: np.ndarray  # bit plane
    # For each 32 pixels: in the low half, which of them begin a segment; in the high, how many
    # earlier pixels do.
    directory: np.ndarray
    bounds: np.ndarray
    region: np.ndarray  # 0 for a wall
    owner: np.ndarray  # the innermost kept region around it, holes filled; 0 for none
    next_run: np.ndarray  # the region's next segment, 0 after its last
    forks: np.ndarray  # scratch space: the runs that touch several in the row above


class Regions(NamedTuple):
    """One entry for each region, numbered from 1 in raster order. Entry 0 is the background."""

    total: np.ndarray  # one entry: how many there are
    first_run: np.ndarray
    cut: np.ndarray  # the frame or the mask is part of its outer boundary
    kept: np.ndarray  # closed, and passed by every filter
    parent: np.ndarray  # the innermost kept region around it
    filled: np.ndarray  # pixels, holes included; only if not cut
    area: np.ndarray  # only if kept


def make_segments(grid: Grid, capacity: int) -> Segments:
    return Segments(
        np.zeros(1, np.int64),
        make_bit_plane(grid),
        np.zeros(plane_size(grid) // 32, np.int64),
        *(np.zeros(capacity, np.int32) for _ in range(5)),
    )


def make_regions(capacity: int) -> Regions:
    types = (np.int32, np.bool_, np.bool_, np.int32, np.int64, np.float64)
    return Regions(np.zeros(1, np.int64), *(np.zeros(capacity, dtype) for dtype in types))


@inline
def segment_at(segments: Segments, pixel: int) -> int:
    entry = segments.directory[np.uint64(pixel >> 5)]
    return (entry >> 32) + count_bits(entry << (63 - (pixel & 31)))


@inline
def region_at(segments: Segments, pixel: int) -> int:
    return segments.region[segment_at(segments, pixel)]


@inline
def segments_at(segments: Segments, pixels: Lanes) -> Lanes:
    """Pixels outside the plane give some segment."""
    pixels = minimum(maximum(pixels, 0), 32 * len(segments.directory) - 1)
    entry = gather(segments.directory, pixels >> 5)
    return to_integers(entry >> 32) + bits_set(to_integers(entry) << ((pixels & 31) ^ 31))


@inline
def load_runs(array: np.ndarray, run: int) -> tuple[Lanes, Lanes]:
    """The entries of LANES runs from this one on, and those of the walls after them."""
    return even_and_odd(join(load(array, run), load(array, run + LANES)))


@kernel
def _cut_into_segments(closed: np.ndarray, measured: np.ndarray, segments: Segments) -> None:
    count, bounds, directory = 0, segments.bounds[1:], segments.directory
    # Until its entries are made, each stretch of the directory holds its words' counts and changes.
    for start in range(0, len(closed), LANES):
        walls = load(closed, start) | load(measured, start) ^ -1
        before = load(closed, start - 1) | load(measured, start - 1) ^ -1
        store(segments.walls, start, walls)
        store(directory, 2 * start + LANES, walls ^ (walls << 1 | before >> 63))
    for start in range(0, len(closed), LANES):
        if count + 64 * LANES + SLACK > len(bounds):
            raise ScratchFull
        for word in range(start, start + LANES):
            directory[np.uint64(start + word)] = count
            count = list_bits(directory[np.uint64(start + word + LANES)], 64 * word, bounds, count)
    for start in range(0, len(directory), 2 * LANES):
        earlier, changes = load(directory, start), load(directory, start + LANES)
        front = changes & 0xFFFFFFFF
        back = (earlier + bits_set(front)) << 32 | changes >> 32
        store(directory, start, interleave(earlier << 32 | front, back))
    bounds[count], segments.total[0] = 64 * len(closed), count + 1


@inline
def _root_of(link: np.ndarray, member: int) -> int:
    while link[np.uint64(member)] != member:
        link[np.uint64(member)] = link[np.uint64(link[np.uint64(member)])]
        member = link[np.uint64(member)]
    return member


@kernel
def _label_downward(grid: Grid, segments: Segments) -> tuple[int, int]:
    """Give each run the label of the first that it touches above, or a new one.

    Return the numbers of labels and of forks. `next_run` holds the range that each run touches.
    """
    label, total, forks, labels = segments.region, segments.total[0], 0, 0
    for start in range(1, total, 2 * LANES):
        (left, right), run = load_runs(segments.bounds, start), 2 * lane_numbers() + start
        first = segments_at(segments, left - grid.stride) | 1
        last = segments_at(segments, right - (grid.stride + 1))
        store(label, start, interleave(where(first <= last, first, run), 0 * run))
        store(segments.next_run, start, interleave(first, last))
        forks = list_lanes((first + 2 <= last) & (run < total), start // 2, segments.forks, forks)
    for run in range(1, total, 2):
        # Two stores in place of a branch: a run that points to itself reads back its new label.
        above = label[np.uint64(run)]
        label[np.uint64(run)] = labels + 1
        label[np.uint64(run)] = label[np.uint64(above)]
        labels += above == run
    return labels, forks


@kernel
def number_regions(
    grid: Grid, closed: np.ndarray, measured: np.ndarray, segments: Segments, regions: Regions
) -> None:
    """Cut the plane into segments, and give each its region."""
    _cut_into_segments(closed, measured, segments)
    labels, forks = _label_downward(grid, segments)
    label, link, count = segments.region, segments.owner, 0
    for own in range(labels + 1):
        link[own] = own
    for fork in segments.forks[:forks]:
        first, last = segments.next_run[2 * fork + 1], segments.next_run[2 * fork + 2]
        root = _root_of(link, int64(label[np.uint64(first)]))
        for above in range(first + 2, last + 1, 2):
            other = _root_of(link, int64(label[np.uint64(above)]))
            link[np.uint64(max(root, other))] = min(root, other)
            root = min(root, other)
    for own in range(1, labels + 1):
        earlier = link[own]
        link[own] = count + 1
        link[own] = link[np.uint64(earlier)]
        count += earlier == own
    for start in range(1, segments.total[0], LANES):
        store(label, start, gather(link, load(label, start)))
    regions.total[0] = count


@kernel
def _chain_runs(segments: Segments, regions: Regions) -> None:
    for region in range(regions.total[0] + 1):
        regions.first_run[region], regions.cut[region] = 0, False
    for run in range(segments.total[0] - 2, 0, -2):
        own = np.uint64(segments.region[np.uint64(run)])
        segments.next_run[np.uint64(run)], regions.first_run[own] = regions.first_run[own], run


@kernel
def _mark_frame(grid: Grid, segments: Segments, regions: Regions) -> None:
    for y in range(grid.height):
        first = segment_at(segments, pixel_at(grid, y, 0))
        last = segment_at(segments, pixel_at(grid, y, grid.width - 1))
        regions.cut[segments.region[first]] = regions.cut[segments.region[last]] = True
        if y == 0 or y == grid.height - 1:
            for segment in range(first, last):
                regions.cut[segments.region[segment]] = True


@kernel
def find_regions(
    grid: Grid, closed: np.ndarray, measured: np.ndarray, segments: Segments, regions: Regions
) -> None:
    """Number the regions, chain their runs, and mark as cut those that touch the frame."""
    number_regions(grid, closed, measured, segments, regions)
    _chain_runs(segments, regions)
    _mark_frame(grid, segments, regions)
