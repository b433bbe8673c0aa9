"""Follows the reference's layers into a sample, by overlap.

A layer is *matched* if a kept region has IoU > 0.5 with it, holes filled on both sides, fits no
other layer better, and holds no neighbouring layer too. Otherwise it is *open* if most of it
lies in the background, *merged* if most lies in one larger region, and else *split*.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.regions.regions import Regions, Segments, segment_at
from ucanny_hpc.regions.status import MATCHED, MERGED, OPEN, SPLIT


class Footprints(NamedTuple):
    """The reference's layers as runs. Each run is listed once, however deeply it is nested.

    Layer k has runs first[k] to last[k], holes filled: its own, then from nested[k] those of the
    layers within it. Entry 0 of the layers' arrays is unused, and a cut layer has no runs.
    """

    first: np.ndarray
    nested: np.ndarray
    last: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    parent: np.ndarray
    filled: np.ndarray


class Matches(NamedTuple):
    """Results for each layer, then results and scratch space for each region."""

    status: np.ndarray
    region: np.ndarray  # the match, else the region that holds most of the layer; 0 if open
    best: np.ndarray  # the region of highest IoU, if that is over 0.5
    mostly: np.ndarray  # `region` holds more than half of the layer
    layer: np.ndarray  # the layer that the region matches, 0 for none
    fit: np.ndarray
    overlap: np.ndarray
    direct_overlap: np.ndarray  # not counting the regions within it
    own_overlap: np.ndarray
    touched: np.ndarray


def make_footprints(
    grid: Grid, labels: np.ndarray, parent_layer: np.ndarray, cut: np.ndarray
) -> Footprints:
    """Return the runs of an image that holds the innermost layer at each pixel."""
    parent = np.concatenate([[0], parent_layer]).astype(np.int64)
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    begin = np.flatnonzero(begins)
    y, x = np.divmod(begin, grid.width)
    start, length = (y + grid.margin) * grid.stride + x, np.diff(begin, append=labels.size)

    owner = labels[y, x].astype(np.int64)
    own = np.bincount(owner, minlength=len(parent))
    own[0] = 0
    total = _with_nested(own, parent)
    # Within its parent's runs, a layer's follow the parent's own and those of earlier siblings.
    siblings = np.argsort(parent, kind="stable")
    before = np.cumsum(total[siblings]) - total[siblings]
    eldest = np.searchsorted(parent[siblings], parent[siblings])
    offset = own[parent]
    offset[siblings] += before - before[eldest]
    first = offset.copy()
    for inner, outer in _enclosures(parent):
        first[inner] += offset[outer]

    run = np.flatnonzero(owner)
    run = run[np.argsort(first[owner[run]], kind="stable")]
    whole = np.concatenate([[False], ~cut])
    pixels = np.bincount(owner, length, len(parent)).astype(np.int64)
    return Footprints(
        first,
        first + own * whole,
        first + total * whole,
        start[run].astype(np.int32),
        (start + length)[run].astype(np.int32),
        parent,
        _with_nested(pixels, parent) * whole,
    )


def _enclosures(parent: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield layers with their parents, then with their grandparents, and so on."""
    inner = outer = np.arange(len(parent))
    while (nested := parent[outer] > 0).any():
        inner, outer = inner[nested], parent[outer[nested]]
        yield inner, outer


def _with_nested(counts: np.ndarray, parent: np.ndarray) -> np.ndarray:
    total = counts.copy()
    for inner, outer in _enclosures(parent):
        np.add.at(total, outer, counts[inner])
    return total


def make_matches(layer_count: int, capacity: int) -> Matches:
    per_layer = (np.uint8, np.int32, np.int32, np.bool_)
    per_region = (np.int32, np.float64, np.int64, np.int64, np.int64, np.int32)
    return Matches(
        *(np.zeros(layer_count + 1, dtype) for dtype in per_layer),
        *(np.zeros(capacity, dtype) for dtype in per_region),
    )


@inline
def _touch(regions: Regions, matches: Matches, region: int, count: int) -> int:
    """List a region and those around it, unless they are listed. An overlap of 1 marks them."""
    while region and not matches.overlap[np.uint64(region)]:
        matches.touched[np.uint64(count)], matches.overlap[np.uint64(region)] = region, 1
        region, count = regions.parent[np.uint64(region)], count + 1
    return count


@inline
def _overlap_layer(
    footprints: Footprints, layer: int, segments: Segments, regions: Regions, matches: Matches
) -> tuple[int, int]:
    """Sum the layer's overlaps. Return the number of regions touched, and of its own pixels."""
    touched = own_pixels = 0
    nested = np.uint64(footprints.nested[layer])
    for run in range(np.uint64(footprints.first[layer]), np.uint64(footprints.last[layer])):
        start, stop, own = footprints.start[run], footprints.stop[run], run < nested
        own_pixels += own * (stop - start)
        segment = segment_at(segments, start)
        while start < stop:
            end = min(segments.bounds[np.uint64(segment + 1)], stop)
            owner = segments.owner[np.uint64(segment)]
            matches.own_overlap[np.uint64(owner)] += own * (end - start)
            matches.direct_overlap[np.uint64(owner)] += end - start
            touched = _touch(regions, matches, owner, touched)
            start, segment = end, segment + 1
    for inner in matches.touched[:touched]:
        matches.overlap[inner] -= 1
        region = inner
        while region:
            matches.overlap[region] += matches.direct_overlap[inner]
            region = regions.parent[region]
        matches.direct_overlap[inner] = 0
    return touched, own_pixels


@inline
def _assess_layer(
    footprints: Footprints, layer: int, segments: Segments, regions: Regions, matches: Matches
) -> None:
    """Find the layer's best region, and the status that it has if that is no match."""
    matches.own_overlap[0] = matches.direct_overlap[0] = 0
    touched, own_pixels = _overlap_layer(footprints, layer, segments, regions, matches)
    best, best_fit, holder, held = 0, 0.5, 0, 0
    for region in matches.touched[:touched]:
        shared = matches.overlap[region]
        fit = shared / (footprints.filled[layer] + regions.filled[region] - shared)
        if fit > best_fit:
            best, best_fit = region, fit
        if matches.own_overlap[region] > held:
            holder, held = region, matches.own_overlap[region]
        matches.overlap[region] = matches.own_overlap[region] = 0
    if best and best_fit > matches.fit[best]:
        matches.layer[best], matches.fit[best] = layer, best_fit

    mostly, status = 2 * held > own_pixels, SPLIT
    if holder == 0 or 2 * matches.own_overlap[0] > own_pixels:
        holder, status = 0, OPEN
    elif mostly and regions.filled[holder] > footprints.filled[layer]:
        status = MERGED
    matches.status[layer], matches.region[layer] = status, holder
    matches.best[layer], matches.mostly[layer] = best, mostly


@inline
def _is_within(parent: np.ndarray, inner: int, outer: int) -> bool:
    while inner and inner != outer:
        inner = parent[inner]
    return inner == outer


@kernel
def match_layers(
    footprints: Footprints, segments: Segments, regions: Regions, matches: Matches
) -> None:
    """Set each layer's status and region, and each region's layer."""
    layers = range(1, len(footprints.parent))
    for region in range(regions.total[0] + 1):
        matches.layer[region], matches.fit[region] = 0, 0.0
    for layer in layers:
        _assess_layer(footprints, layer, segments, regions, matches)
    for layer in layers:
        region = matches.region[layer] if matches.mostly[layer] else 0
        while region:
            claimant = matches.layer[region]
            if claimant and not _is_within(footprints.parent, layer, claimant):
                matches.layer[region], matches.status[claimant] = 0, MERGED
                matches.best[claimant] = -region
            region = regions.parent[region]
    for layer in layers:
        best = matches.best[layer]
        if best < 0:
            matches.region[layer] = -best
        elif best and matches.layer[best] == layer:
            matches.status[layer], matches.region[layer] = MATCHED, best
