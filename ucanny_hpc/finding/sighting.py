"""Finds objects with the network that ships in the package, in an image of any size.

A large image is searched in overlapping windows, so that memory does not grow with it. An object
that a seam cuts gets a window about it, and one too large for that is found in a shrunken copy.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import ndimage

from ucanny_hpc.finding.confidence import rate
from ucanny_hpc.finding.guides import check_count
from ucanny_hpc.finding.levels import Levels, level_range
from ucanny_hpc.finding.maps import free_network
from ucanny_hpc.finding.network import LEAST_CONFIDENCE, Canvas, Found, choose, grey
from ucanny_hpc.finding.overlaps import relabelled, run_labels
from ucanny_hpc.finding.pyramid import propose
from ucanny_hpc.finding.two_levels import pierced
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.settings.limits import MAX_LAYERS

WINDOW, MARGIN = 2048, 96
_SHRINK = 4  # leaves an object as long as the margin at the size that the network likes best
_MOST_THREADS = 4  # each takes up to 0.6 GB

Window = tuple[slice, ...]


def sight(
    pixels: Pixels, least: Sequence[float] = (LEAST_CONFIDENCE,), threads: int = 1
) -> list[Found]:
    """Return the objects that have at least each confidence."""
    sightings = _find(grey(pixels), least, min(threads, _MOST_THREADS))
    if math.prod(pixels.shape) > WINDOW**2:
        free_network()
    if pixels.mask is not None:
        for found in sightings:
            found.labels[~pixels.mask] = 0
    return [_in_reading_order(found) for found in sightings]


def _in_reading_order(found: Found) -> Found:
    starts = run_labels(found.labels)
    present, first = np.unique(starts[starts > 0], return_index=True)
    order = present[np.argsort(first)]
    numbers = np.zeros(len(found.confidence) + 1, np.int32)
    numbers[order] = np.arange(1, len(order) + 1)
    # The last digits depend on the processor.
    return Found(relabelled(found.labels, numbers), found.confidence[order - 1].round(3))


def _find_at_once(
    image: np.ndarray, least: Sequence[float], levels: Levels | None = None
) -> list[Found]:
    proposals = propose(image, levels)
    ratings = rate(proposals)
    chosen = (choose(proposals, *ratings, confidence) for confidence in least)
    return [Found(pierced(one.labels, proposals.silhouettes), one.confidence) for one in chosen]


def _find(image: np.ndarray, least: Sequence[float], threads: int) -> list[Found]:
    if image.size <= WINDOW**2:
        return _find_at_once(image, least)
    levels, mosaics = level_range(image), [_Mosaic(image.shape) for _ in least]
    with ThreadPoolExecutor(threads) as pool:

        def search(windows: list[Window]) -> None:
            # A few at a time, so that results do not pile up, and an interrupt is soon heard.
            for at in range(0, len(windows), 2 * threads):
                some = windows[at : at + 2 * threads]
                parts = pool.map(lambda window: _find_at_once(image[window], least, levels), some)
                for window, sightings in zip(some, parts, strict=True):
                    for mosaic, found in zip(mosaics, sightings, strict=True):
                        mosaic.add(found, window)

        search(list(itertools.product(*map(_spans, image.shape))))
        search(_windows_about(mosaics[0].unclaimed_pieces(), image.shape))
    if min(image.shape) > MARGIN:
        small = _shrunken(image)
        whole = np.s_[0 : _SHRINK * small.shape[0], 0 : _SHRINK * small.shape[1]]
        for mosaic, found in zip(mosaics, _find(small, least, threads), strict=True):
            mosaic.add(found, whole, shortest=MARGIN / _SHRINK)
    return [Found(mosaic.canvas.labels, np.array(mosaic.confidence)) for mosaic in mosaics]


def _spans(length: int) -> Iterator[slice]:
    count = max(math.ceil((length - 2 * MARGIN) / (WINDOW - 2 * MARGIN)), 1)
    for start, stop in itertools.pairwise(np.linspace(0, length - 2 * MARGIN, count + 1)):
        yield slice(round(start), round(stop) + 2 * MARGIN)


def _windows_about(places: list[np.ndarray], shape: tuple[int, ...]) -> list[Window]:
    """Return few windows that have each place within their middle half."""
    corners: list[np.ndarray] = []
    for place in places:
        corner = np.clip(place - WINDOW // 2, 0, np.maximum(np.subtract(shape, WINDOW), 0))
        if all(np.abs(corner - other).max() > WINDOW // 4 for other in corners):
            corners.append(corner)
    return [tuple(map(slice, c, np.minimum(c + WINDOW, shape))) for c in corners]


def _shrunken(image: np.ndarray) -> np.ndarray:
    height, width = (side // _SHRINK for side in image.shape)
    blocks = image[: height * _SHRINK, : width * _SHRINK].reshape(height, _SHRINK, width, _SHRINK)
    return blocks.sum(axis=1, dtype=np.float64).sum(axis=2)


class _Mosaic:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.canvas = Canvas(shape, 2 * MAX_LAYERS + 1)  # windows overlap, so some come twice
        self.confidence: list[float] = []
        self._pieces: list[np.ndarray] = []  # a pixel of each object that no margin could hold

    def unclaimed_pieces(self) -> list[np.ndarray]:
        return [place for place in self._pieces if not self.canvas.labels[tuple(place)]]

    def add(self, found: Found, window: Window, shortest: float = 0) -> None:
        """Let a window's objects claim their pixels, but not those near a side that it shares."""
        (rows, columns), shape = window, np.array(found.labels.shape)
        start, stop = np.array([rows.start, columns.start]), np.array([rows.stop, columns.stop])
        keep_off = MARGIN // 6
        first = keep_off * (start > 0)
        last = shape - keep_off * (stop + _SHRINK <= self.canvas.labels.shape)
        inside, extent = np.uint8(255) * (found.labels > 0), np.r_[start, stop - start]
        for label, box in enumerate(ndimage.find_objects(found.labels), 1):
            low, high = np.array([(span.start, span.stop) for span in box or np.s_[0:0, 0:0]]).T
            is_clear, length = ((low >= first) & (high <= last)).all(), (high - low).max()
            if not is_clear and length > 1.5 * MARGIN:
                own = np.argwhere(found.labels[box] == label)
                self._pieces.append(start + low + own[len(own) // 2])
            elif is_clear and length > shortest:
                self.confidence.append(found.confidence[label - 1])
                check_count(len(self.confidence) // 2)
                claim = np.array([len(self.confidence), label, *low, *high])
                self.canvas.claim(claim, found.labels, inside, extent)
