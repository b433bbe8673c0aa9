"""Finds objects with the network that ships in the package."""

from dataclasses import dataclass

import numpy as np

from ucanny_hpc.compiled.jit import entry, inline
from ucanny_hpc.finding.confidence import rate
from ucanny_hpc.finding.pyramid import Proposals, propose
from ucanny_hpc.finding.two_levels import pierced
from ucanny_hpc.images.pixels import Pixels

LEAST_CONFIDENCE = 0.4  # F1 gains from an object whose chance is over about half of F1
_MOST_TAKEN = 0.3  # a proposal with more of its pixels in better ones is their rival
FEWEST_CONTENTS = 4  # with as many objects inside it, a proposal is their dish


@dataclass(frozen=True)
class Found:
    labels: np.ndarray  # (y, x) int32, numbered from 1 without gaps
    confidence: np.ndarray  # entry k is the chance that object k + 1 is real


class Sighting:
    """All that the network proposes in an image, rated."""

    def __init__(self, pixels: Pixels) -> None:
        self._mask, self._proposals = pixels.mask, propose(grey(pixels))
        self._ratings = rate(self._proposals)

    def objects(self, least: float = LEAST_CONFIDENCE) -> Found:
        found = choose(self._proposals, *self._ratings, least)
        labels = pierced(found.labels, self._proposals.silhouettes)
        labels = labels if self._mask is None else labels * self._mask
        return _in_reading_order(labels, found.confidence)


def _in_reading_order(labels: np.ndarray, confidence: np.ndarray) -> Found:
    flat = labels.ravel()
    starts = np.append(flat[0], flat[1:][flat[1:] != flat[:-1]])
    present, first = np.unique(starts[starts > 0], return_index=True)
    order = present[np.argsort(first)]
    numbers = np.zeros(len(confidence) + 1, np.int32)
    numbers[order] = np.arange(1, len(order) + 1)
    # The last digits depend on the processor.
    return Found(numbers[labels], confidence[order - 1].round(3))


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
    owners = [(scale, k + 1) for scale in proposals.scales for k in range(len(scale.boxes))]
    labels = np.zeros_like(proposals.silhouettes.labels)
    areas, met = np.zeros((2, len(owners) + 1), np.int64)
    likely = np.flatnonzero(confidence >= least)
    for index in likely[np.argsort(-overlap[likely], kind="stable")]:
        scale, label = owners[index]
        box = scale.boxes[label - 1]
        _claim(labels, index + 1, scale.labels, scale.inside, label, box, areas, met)
    return renumbered(labels, confidence)


def renumbered(labels: np.ndarray, confidence: np.ndarray) -> Found:
    present = np.zeros(len(confidence) + 1, bool)
    present[labels] = True
    numbers = np.r_[0, np.cumsum(present[1:])].astype(np.int32)
    return Found(numbers[labels], confidence[present[1:]])


@inline
def _covers(proposals: np.ndarray, inside: np.ndarray, label: int, y: float, x: float) -> bool:
    """Whether a proposal holds a point. Interpolation keeps a coarse scale's outline smooth."""
    height, width = proposals.shape
    y, x = min(max(y - 0.5, 0.0), height - 1.001), min(max(x - 0.5, 0.0), width - 1.001)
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
    number: int,
    proposals: np.ndarray,
    inside: np.ndarray,
    label: int,
    box: np.ndarray,
    areas: np.ndarray,
    met: np.ndarray,
) -> None:
    """Paint a proposal as `number`, unless it is a rival or a dish of those already painted.

    It swallows the few that lie within it. `met` counts its pixels in each, and is left at 0.
    """
    height, width = labels.shape
    zoom_y, zoom_x = proposals.shape[0] / height, proposals.shape[1] / width
    rows = range(max(int((box[0] - 1) / zoom_y), 0), min(int((box[2] + 1) / zoom_y), height))
    columns = range(max(int((box[1] - 1) / zoom_x), 0), min(int((box[3] + 1) / zoom_x), width))
    area = taken = contents = 0
    for y in rows:
        for x in columns:
            if _covers(proposals, inside, label, (y + 0.5) * zoom_y, (x + 0.5) * zoom_x):
                other = labels[y, x]
                area += 1
                if other:
                    taken += 1
                    met[other] += 1
                    contents += met[other] == areas[other]
    if taken < _MOST_TAKEN * area and contents < FEWEST_CONTENTS:
        for y in rows:
            for x in columns:
                other = labels[y, x]
                if (not other or met[other] == areas[other]) and _covers(
                    proposals, inside, label, (y + 0.5) * zoom_y, (x + 0.5) * zoom_x
                ):
                    labels[y, x] = number
                    areas[number] += 1
    for y in rows:
        for x in columns:
            met[labels[y, x]] = 0
