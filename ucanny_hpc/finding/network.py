"""Chooses among the network's proposals."""

from dataclasses import dataclass

import numpy as np

from ucanny_hpc.compiled.jit import entry, inline, int64, unsigned
from ucanny_hpc.finding.overlaps import relabelled, run_labels
from ucanny_hpc.finding.pyramid import Proposals
from ucanny_hpc.images.pixels import Pixels

LEAST_CONFIDENCE = 0.4  # F1 gains from an object whose chance is over about half of F1
_MOST_TAKEN = 0.3  # a proposal with more of its pixels in better ones is their rival
FEWEST_CONTENTS = 4  # with as many objects inside it, a proposal is their dish


@dataclass(frozen=True)
class Found:
    labels: np.ndarray  # (y, x) int32, numbered from 1 without gaps
    confidence: np.ndarray  # entry k is the chance that object k + 1 is real


class Canvas:
    """A label image that proposals claim, in the order given, under the numbers 1 to `count`."""

    def __init__(self, shape: tuple[int, ...], count: int) -> None:
        self.labels = np.zeros(shape, np.int32)
        self._areas, self._met = np.zeros((2, count + 1), np.int64)

    def claim(
        self, claim: np.ndarray, labels: np.ndarray, inside: np.ndarray, extent: np.ndarray
    ) -> None:
        """`claim` is a number, then a label and its box in an image of proposals.

        That image covers the `extent` of this one: top, left, height and width.
        """
        _claim(self.labels, claim, labels, inside, extent, self._areas, self._met)


def grey(pixels: Pixels) -> np.ndarray:
    """Return the image in one channel, blank where it is masked."""
    image = pixels.image
    if image.ndim == 3:
        # The first principal component, so that objects which differ only in hue are seen.
        colours = image.reshape(len(image), -1) if pixels.mask is None else image[:, pixels.mask]
        axis = np.linalg.eigh(np.cov(colours[:, :: colours.size // 2**18 | 1])).eigenvectors[:, -1]
        image = np.tensordot(axis if axis.sum() > 0 else -axis, image, 1)
    if pixels.mask is None:
        return image
    return np.where(pixels.mask, image, np.median(image[pixels.mask]))


def choose(
    proposals: Proposals,
    confidence: np.ndarray,
    overlap: np.ndarray,
    least: float = LEAST_CONFIDENCE,
) -> Found:
    """Let the proposals that promise the best fit take their pixels first."""
    scales, shape = proposals.scales, proposals.silhouettes.labels.shape
    scale_of = np.repeat(np.arange(len(scales)), [len(scale.boxes) for scale in scales])
    labels = np.concatenate([np.arange(1, len(scale.boxes) + 1) for scale in scales])
    claims = np.c_[np.arange(1, len(labels) + 1), labels, np.vstack([s.boxes for s in scales])]
    canvas, extent = Canvas(shape, len(labels)), np.array([0, 0, *shape])
    likely = np.flatnonzero(confidence >= least)
    for index in likely[np.argsort(-overlap[likely], kind="stable")]:
        scale = scales[scale_of[index]]
        canvas.claim(claims[index], scale.labels, scale.inside, extent)
    return renumbered(canvas.labels, confidence)


def renumbered(labels: np.ndarray, confidence: np.ndarray) -> Found:
    present = np.zeros(len(confidence) + 1, bool)
    present[run_labels(labels)] = True
    numbers = np.r_[0, np.cumsum(present[1:])].astype(np.int32)
    return Found(relabelled(labels, numbers), confidence[present[1:]])


@inline
def _covers(proposals: np.ndarray, inside: np.ndarray, label: int, y: float, x: float) -> bool:
    """Whether a proposal holds a point. Interpolation keeps a coarse scale's outline smooth."""
    height, width = proposals.shape
    y, x = min(max(y - 0.5, 0.0), height - 1.001), min(max(x - 0.5, 0.0), width - 1.001)
    top, left = unsigned(int64(y)), unsigned(int64(x))
    bottom, right = top + unsigned(1), left + unsigned(1)
    corner = proposals[top, left]
    if corner == proposals[top, right] == proposals[bottom, left] == proposals[bottom, right]:
        return corner == label
    chance = own = others = 0.0
    for row in range(int(y), int(y) + 2):
        for column in range(int(x), int(x) + 2):
            weight, there = (1 - abs(y - row)) * (1 - abs(x - column)), proposals[row, column]
            chance += weight * inside[row, column]
            own += weight * (there == label)
            others += weight * (there != label and there > 0)
    return chance > 127.5 and own > others


@entry
def _claim(
    labels: np.ndarray,
    claim: np.ndarray,
    proposals: np.ndarray,
    inside: np.ndarray,
    extent: np.ndarray,
    areas: np.ndarray,
    met: np.ndarray,
) -> None:
    """Paint a proposal, unless it is a rival or a dish of those already painted.

    It swallows the few that lie within it. `met` counts its pixels in each, and is left at 0.
    """
    (number, label, top, left, bottom, right), (y0, x0, height, width) = claim, extent
    zoom_y, zoom_x = proposals.shape[0] / height, proposals.shape[1] / width
    top, bottom = max(int((top - 1) / zoom_y), 0), min(int((bottom + 1) / zoom_y), height)
    left, right = max(int((left - 1) / zoom_x), 0), min(int((right + 1) / zoom_x), width)
    # Most proposals are rivals, which a glance at some of their pixels shows.
    glance, area, taken = 1 + min(bottom - top, right - left) // 8, 0, 0
    for y in range(top, bottom, glance):
        for x in range(left, right, glance):
            if proposals[int((y + 0.5) * zoom_y), int((x + 0.5) * zoom_x)] == label:
                area, taken = area + 1, taken + (labels[y0 + y, x0 + x] > 0)
    if taken > 2 * _MOST_TAKEN * area + 2:
        return
    area = taken = contents = 0
    for y in range(top, bottom):
        for x in range(left, right):
            if _covers(proposals, inside, label, (y + 0.5) * zoom_y, (x + 0.5) * zoom_x):
                other = labels[y0 + y, x0 + x]
                area += 1
                if other:
                    taken += 1
                    met[other] += 1
                    contents += met[other] == areas[other]
                else:
                    labels[y0 + y, x0 + x] = number
    wins = taken < _MOST_TAKEN * area and contents < FEWEST_CONTENTS
    for row in labels[y0 + top : y0 + bottom]:
        for x in range(x0 + left, x0 + right):
            if row[x] == number or (wins and row[x] and met[row[x]] == areas[row[x]]):
                row[x], areas[number] = number * wins, areas[number] + wins
    for row in labels[y0 + top : y0 + bottom]:
        for x in range(x0 + left, x0 + right):
            met[row[x]] = 0
