"""Finds the object at each place that the user points to."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ucanny_hpc.finding.confidence import rate
from ucanny_hpc.finding.network import Found, choose, grey, renumbered
from ucanny_hpc.finding.pyramid import propose
from ucanny_hpc.images.pixels import Pixels

_NEAREST_REACH = 16
_CONVINCING = 0.85
_LEAST_CONFIDENCE = 0.02  # the user says that an object is there, so a faint hint will do
Window = tuple[slice, slice]


def find_at(pixels: Pixels, places: Sequence[tuple[int, int]]) -> tuple[Found, np.ndarray]:
    """Return the objects, and for each the number, from 1, of the first place that is in it.

    Ever wider windows are searched. Each has its own range of grey levels and its own company of
    objects, so one that is faint or unusual in the whole image stands out in some window.
    """
    image = grey(pixels)
    labels, confidence = np.zeros(pixels.shape, np.int32), np.zeros(len(places))
    for index, place in enumerate(places):
        if labels[place]:
            continue
        views = []
        for window in _windows(place, pixels.shape):
            views.append((*_object_in(image, window, place), window))
            if len(views) > 1 and min(views[-1][0], views[-2][0]) > _CONVINCING:
                break
        confidence[index], inside, window = max(views, key=lambda view: view[0])
        labels[window][inside & (labels[window] == 0)] = index + 1
    labels = labels if pixels.mask is None else labels * pixels.mask
    return renumbered(labels, confidence.round(3)), np.unique(labels[labels > 0])


def _windows(place: tuple[int, int], shape: tuple[int, int]) -> Iterator[Window]:
    farthest = max(*place, shape[0] - place[0], shape[1] - place[1], _NEAREST_REACH)
    for doublings in range(math.ceil(math.log2(farthest / _NEAREST_REACH)) + 1):
        reach = _NEAREST_REACH << doublings
        rows, columns = (slice(max(at - reach, 0), at + reach) for at in place)
        yield rows, columns


def _object_in(
    image: np.ndarray, window: Window, place: tuple[int, int]
) -> tuple[float, np.ndarray]:
    """Return the confidence and the pixels of the best proposal that holds the place."""
    part = image[window]
    y, x = (at - span.start for at, span in zip(place, window, strict=True))
    proposals = propose(part)
    confidence, overlap = rate(proposals)
    holds = []
    for scale in proposals.scales:
        height, width = scale.labels.shape
        row, column = (y + 0.5) * height / part.shape[0], (x + 0.5) * width / part.shape[1]
        top, left, bottom, right = scale.boxes.T
        cut_by_window = (
            ((top == 0) & (window[0].start > 0))
            | ((left == 0) & (window[1].start > 0))
            | ((bottom == height) & (window[0].stop < image.shape[0]))
            | ((right == width) & (window[1].stop < image.shape[1]))
        )
        there = np.arange(1, len(top) + 1) == scale.labels[int(row), int(column)]
        holds.append(there & ~cut_by_window)
    best = np.where(np.concatenate(holds), overlap, -1)
    only_best = confidence * (best >= best.max(initial=0))
    found = choose(proposals, only_best, overlap, _LEAST_CONFIDENCE)
    return float(found.confidence.max(initial=0)), found.labels > 0
