"""Regions: the 4-connected pixels between edges (sections 2.2.2 and 2.2.3 of the report).

The flat plane is cut into *segments* wherever a wall (an edge, the mask or the frame) starts or
stops. Even segments are walls and odd ones are runs of a region, so all work from here on costs
by the length of the edges and not by the number of pixels.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.bits import count_bits, list_bits, shift_down
from ucanny_hpc.compiled.jit import ScratchFull, entry, inline, kernel
from ucanny_hpc.edges.grid import Grid, make_bit_plane, pixel_at, plane_size


class Segments(NamedTuple):
    """Segment k covers pixels bounds[k] to bounds[k + 1]."""

    total: np.ndarray  # one entry: how many there are
    walls: np.ndarray  # bit plane
    changes: np.ndarray  # bit plane: the first pixel of each segment after the first
    rank: np.ndarray  # for each word of `changes`, how many bits come before it
    bounds: np.ndarray
    region: np.ndarray  # 0 for a wall
    owner: np.ndarray  # the innermost kept region around it, holes filled; 0 for none
    next_run: np.ndarray  # the region's next segment, 0 after its last


class Regions(NamedTuple):
    """One entry for each region, numbered from 1 in raster order. Entry 0 is the background."""

    total: np.ndarray  # one entry: how many there are
    first_run: np.ndarray
    cut: np.ndarray  # the frame or the mask is part of its outer boundary
    kept: np.ndarray  # closed, and passed by every filter
    parent: np.ndarray  # the innermost kept region around it
    filled: np.ndarray  # pixels, holes included; only if not cut
    area: np.ndarray  # inside the sub-pixel outline; only if kept
    edge_variance: np.ndarray  # the square of the edge's width; only if kept
    corners: np.ndarray  # how much more sharply than a circle it bends, on that scale; only if kept


def make_segments(grid: Grid, capacity: int) -> Segments:
    return Segments(
        np.zeros(1, np.int64),
        make_bit_plane(grid),
        make_bit_plane(grid),
        np.zeros(plane_size(grid) // 64, np.int32),
        *(np.zeros(capacity, np.int32) for _ in range(4)),
    )


def make_regions(capacity: int) -> Regions:
    types = (np.int32, np.bool_, np.bool_, np.int32, np.int64, *3 * [np.float64])
    return Regions(np.zeros(1, np.int64), *(np.zeros(capacity, dtype) for dtype in types))


@inline
def segment_at(segments: Segments, pixel: int) -> int:
    word = np.uint64(pixel >> 6)
    return segments.rank[word] + count_bits(segments.changes[word] << (63 - (pixel & 63)))


@inline
def region_at(segments: Segments, pixel: int) -> int:
    return segments.region[segment_at(segments, pixel)]


@kernel
def _cut_into_segments(closed: np.ndarray, measured: np.ndarray, segments: Segments) -> None:
    count, carry = 0, 1
    for word in range(len(closed)):
        walls = closed[word] | ~measured[word]
        changes = walls ^ ((walls << 1) | carry)
        carry = shift_down(walls, 63)
        segments.walls[word], segments.changes[word], segments.rank[word] = walls, changes, count
        if count + 82 > len(segments.bounds):
            raise ScratchFull
        count = list_bits(changes, 64 * word, segments.bounds, count + 1) - 1
    segments.bounds[count + 1] = 64 * len(closed)
    segments.total[0] = count + 1


@inline
def root_of(link: np.ndarray, run: int) -> int:
    while link[np.uint64(run)] != run:
        link[np.uint64(run)] = link[np.uint64(link[np.uint64(run)])]
        run = link[np.uint64(run)]
    return run


@kernel
def _link_runs(grid: Grid, segments: Segments) -> None:
    """Union-find, in `segments.region`. Each run points to an earlier one of its region."""
    link = segments.region
    for run in range(1, segments.total[0], 2):
        first = segment_at(segments, segments.bounds[run] - grid.stride) | 1
        last = segment_at(segments, segments.bounds[run + 1] - 1 - grid.stride)
        root = root_of(link, first) if first <= last else run
        for above in range(first + 2, last + 1, 2):
            other = root_of(link, above)
            link[max(root, other)] = min(root, other)
            root = min(root, other)
        link[run] = root


@kernel
def _number_regions(segments: Segments, regions: Regions) -> None:
    label, count = segments.region, 0
    for run in range(1, segments.total[0], 2):
        if label[run] == run:
            count += 1
            if count == len(regions.first_run):
                raise ScratchFull
            label[run], regions.first_run[count], regions.cut[count] = count, 0, False
        else:
            label[run] = label[np.uint64(label[run])]
    for run in range(segments.total[0] - 2, 0, -2):
        region = np.uint64(label[run])
        segments.next_run[run], regions.first_run[region] = regions.first_run[region], run
    regions.total[0] = count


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
    _cut_into_segments(closed, measured, segments)
    _link_runs(grid, segments)
    _number_regions(segments, regions)
    _mark_frame(grid, segments, regions)


@entry
def _paint(grid: Grid, bounds: np.ndarray, values: np.ndarray, image: np.ndarray) -> None:
    segment = 0
    for y, row in enumerate(image):
        start, x = pixel_at(grid, y, 0), 0
        while x < grid.width:
            while bounds[segment + 1] <= start + x:
                segment += 1
            part, value = row[x : bounds[segment + 1] - start], values[segment]
            for k in range(len(part)):
                part[k] = value
            x += len(part)


def paint(grid: Grid, segments: Segments, values: np.ndarray, dtype: type) -> np.ndarray:
    """Return a (y, x) image that holds values[k] throughout segment k."""
    image: np.ndarray = np.empty((grid.height, grid.width), dtype)
    _paint(grid, segments.bounds, values.astype(np.int32, copy=False), image)
    return image
