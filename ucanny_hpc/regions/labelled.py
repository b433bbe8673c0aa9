"""Segments and regions from a label image, so that objects found by other means are matched too."""

from typing import Any

import numpy as np

from ucanny_hpc.edges.grid import Grid, as_image, make_plane
from ucanny_hpc.regions.regions import Regions, Segments, make_regions, make_segments


def find_rim(shape: tuple[int, ...], mask: np.ndarray | None) -> np.ndarray:
    """Return which measured pixels have a side on the frame or on a masked pixel."""
    measured = np.pad(np.ones(shape, bool) if mask is None else mask, 1)
    inner = measured[:-2, 1:-1] & measured[2:, 1:-1] & measured[1:-1, :-2] & measured[1:-1, 2:]
    return measured[1:-1, 1:-1] & ~inner


class NoLabels(Exception):
    """What was given in place of labels."""


def as_labels(returned: Any, shape: tuple[int, ...], mask: np.ndarray | None) -> np.ndarray:
    """Return labels that are 0 where masked. Those of a mask are its 4-connected parts."""
    if returned is None or isinstance(returned, tuple | dict):
        raise NoLabels("None" if returned is None else f"a {type(returned).__name__}")
    labels = np.asarray(np.ma.filled(returned, 0))
    if labels.shape != shape:
        raise NoLabels(f"shape {labels.shape} for an image of shape {shape}")
    if labels.dtype.kind not in "biuf":
        raise NoLabels(f"values of type {labels.dtype}")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == np.rint(labels))).all():
        raise NoLabels("values that are not whole numbers")
    inside = labels > 0
    # Counted before masking, which could leave a single label of several.
    is_mask = np.count_nonzero(inside) == np.count_nonzero(labels == labels.max())
    if mask is not None:
        inside &= mask
    if is_mask:
        from scipy import ndimage

        return ndimage.label(inside)[0]
    return labels * inside


def read_labels(
    grid: Grid, labels: np.ndarray, rim: np.ndarray, min_area: float
) -> tuple[Segments, Regions]:
    """Make a region of each positive label, and a segment wherever the label changes.

    A region's area is its pixel count. None lies in another, and one with a pixel in `rim` is cut.
    """
    plane = make_plane(grid, labels.dtype)
    as_image(grid, plane)[:] = labels
    changes = np.zeros(plane.size, bool)
    np.not_equal(plane[1:], plane[:-1], out=changes[1:])
    bounds = np.concatenate([[0], np.flatnonzero(changes), [plane.size]])

    # The plane begins with a margin of zeros, so the background comes first and is number 0.
    values, first, inverse = np.unique(
        plane[bounds[:-1]].clip(min=0), return_index=True, return_inverse=True
    )
    number = np.argsort(np.argsort(first))
    region = number[inverse]

    regions = make_regions(len(values))
    regions.total[0] = len(values) - 1
    regions.area[:] = regions.filled[:] = np.bincount(region, np.diff(bounds))
    regions.cut[number[np.searchsorted(values, labels[rim])]] = True
    regions.cut[0] = False
    regions.kept[1:] = (~regions.cut & (regions.area >= min_area))[1:]

    segments = make_segments(grid, len(bounds))
    segments.total[0] = len(region)
    words = np.packbits(changes, bitorder="little").view("<u4")
    segments.directory[:] = words
    segments.directory[1:] |= np.cumsum(np.bitwise_count(words[:-1]), dtype=np.int64) << 32
    segments.bounds[:] = bounds
    segments.region[:-1] = region
    segments.owner[:-1] = region * regions.kept[region]
    return segments, regions
