"""The parts of an image that has two grey levels: a second opinion beside the network's.

They keep long, branched and tiny shapes whole, but know nothing of lettering or of contacts.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ucanny_hpc.compiled.separable import correlate
from ucanny_hpc.finding.levels import histogram

_SMOOTHING = np.array([0.21, 0.58, 0.21])  # a Gaussian with an SD of 0.7
_BINS = 128
_LEAST_SEPARATION = 0.75  # Gaussian noise has 0.64
_LEAST_PIXELS = 4
_LIKE_GROUND = 0.15  # a hole is within this share of the contrast from the ground's level


class Silhouettes(NamedTuple):
    labels: np.ndarray  # with their holes filled
    holes: np.ndarray  # bool: where the ground shows through them
    separation: float  # Otsu's: the share of the variance that the two levels explain
    roughness: float  # the ground's SD over the contrast


def find_silhouettes(image: np.ndarray) -> Silhouettes:
    """Take levels from 0 to 1. The ground is the side of the threshold that holds the frame."""
    smooth = correlate(np.clip(image, 0, 1)[np.newaxis], _SMOOTHING, _SMOOTHING)[0]
    threshold, separation = _otsu(smooth)
    if separation < _LEAST_SEPARATION:
        return Silhouettes(np.zeros(image.shape, np.int32), smooth < 0, _LEAST_SEPARATION, 1)
    body = smooth > threshold
    if _frame(body).mean() > 0.5:
        body = ~body
    ground = smooth[~body][:: (body.size - np.count_nonzero(body)) // 4096 | 1].copy()
    level = np.median(ground)
    contrast = abs(smooth.mean(where=body) - level)
    roughness = np.quantile(abs(ground - level), 0.68) / contrast

    gaps, count = ndimage.label(~body)
    enclosed = np.ones(count + 1, bool)
    enclosed[_frame(gaps)] = enclosed[0] = False
    within = enclosed[gaps]
    like_ground = abs(smooth[within] - level) < _LIKE_GROUND * contrast
    holes = (np.bincount(gaps[within], like_ground - 1 / 3, count + 1) > 0)[gaps]
    del smooth, gaps
    parts, _ = ndimage.label(body | within)
    large = histogram(parts) >= _LEAST_PIXELS
    large[0] = False
    labels = (np.cumsum(large) * large).astype(np.int32)[parts]
    return Silhouettes(labels, holes, separation, float(roughness))


def _frame(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _otsu(image: np.ndarray) -> tuple[float, float]:
    shares = histogram((image * (_BINS - 1) + 0.5).astype(np.uint8)) / image.size
    levels = np.arange(len(shares)) - shares @ np.arange(len(shares))
    below, moment = np.cumsum(shares), np.cumsum(shares * levels)
    between = moment**2 / np.maximum(below * (1 - below), 1e-12)
    best = np.flatnonzero(between >= 0.9999 * between.max()).mean()  # the middle of an empty gap
    return (best + 0.5) / (_BINS - 1), float(between.max() / (shares @ levels**2 + 1e-6))
