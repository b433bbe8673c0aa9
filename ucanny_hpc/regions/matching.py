"""Follows the reference's layers into a sample, by overlap.

A layer is *matched* if a kept region has IoU > 0.5 with it, holes filled on both sides, fits no
other layer better, and holds no neighbouring layer too. Otherwise it is *open* if most of it
lies in the background, *merged* if most lies in one larger region, and else *split*.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.regions.regions import Regions, Segments, segment_at

MATCHED, OPEN, MERGED, SPLIT = 1, 2, 3, 4


class Footprints(NamedTuple):
    """The reference's layers as runs, holes filled. Layer k has runs first[k] to first[k + 1].

    Entry 0 of the layers' arrays is unused, and a cut layer has no runs.
    """

    first: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    own: np.ndarray  # the run is not part of a nested layer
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

    owners, runs = [labels[y, x].astype(np.int64)], [np.arange(len(begin))]
    while (nested := parent[owners[-1]] > 0).any():
        runs.append(runs[-1][nested])
        owners.append(parent[owners[-1][nested]])
    owner, run = np.concatenate(owners), np.concatenate(runs)
    order = np.argsort(owner, kind="stable")
    order = order[np.concatenate([[False], ~cut])[owner[order]]]
    owner, run = owner[order], run[order]
    return Footprints(
        np.searchsorted(owner, np.arange(len(parent) + 1)),
        start[run].astype(np.int32),
        (start + length)[run].astype(np.int32),
        order < len(begin),
        parent,
        np.bincount(owner, length[run], len(parent)).astype(np.int64),
    )


def make_matches(layer_count: int, capacity: int) -> Matches:
    per_layer = (np.uint8, np.int32, np.int32, np.bool_)
    per_region = (np.int32, np.float64, np.int64, np.int64, np.int32)
    return Matches(
        *(np.zeros(layer_count + 1, dtype) for dtype in per_layer),
        *(np.zeros(capacity, dtype) for dtype in per_region),
    )


@inline
def _add_overlap(regions: Regions, matches: Matches, region: int, pixels: int, count: int) -> int:
    while region:
        index = np.uint64(region)
        matches.touched[np.uint64(count)] = region
        count += matches.overlap[index] == 0
        matches.overlap[index] += pixels
        region = regions.parent[index]
    return count


@inline
def _overlap_layer(
    footprints: Footprints, layer: int, segments: Segments, regions: Regions, matches: Matches
) -> tuple[int, int]:
    """Sum the layer's overlaps. Return the number of regions touched, and of its own pixels."""
    touched = own_pixels = 0
    for run in range(np.uint64(footprints.first[layer]), np.uint64(footprints.first[layer + 1])):
        start, stop, own = footprints.start[run], footprints.stop[run], footprints.own[run]
        own_pixels += own * (stop - start)
        segment = segment_at(segments, start)
        while start < stop:
            end = min(segments.bounds[np.uint64(segment + 1)], stop)
            owner = segments.owner[np.uint64(segment)]
            matches.own_overlap[np.uint64(owner)] += own * (end - start)
            touched = _add_overlap(regions, matches, owner, end - start, touched)
            start, segment = end, segment + 1
    return touched, own_pixels


@inline
def _assess_layer(
    footprints: Footprints, layer: int, segments: Segments, regions: Regions, matches: Matches
) -> None:
    """Find the layer's best region, and the status that it has if that is no match."""
    matches.own_overlap[0] = 0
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
