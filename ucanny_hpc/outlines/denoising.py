"""Keeps only the detail of an outline that stands out of the noise.

Any roughness lengthens a perimeter and a greatest Feret diameter. So each ring is split into
harmonics, of which those that noise could have made are dropped. Its area stays as it is.
"""

import numpy as np

from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.unblurring import Unblurred, noise_gain

_SIGNIFICANT = 5.0  # times the power that noise gives a harmonic
_FINEST = 3.0  # radians in one SD of the blur, which passes a hundredth of such a wave
_FEWEST_ORDERS = 2


def _harmonics(points: np.ndarray) -> np.ndarray:
    """Entry 0 is a circle, and m waves on it are the entries m and -m."""
    return np.roll(np.fft.fft(points, norm="forward"), -1, axis=1)


def _points(harmonics: np.ndarray) -> np.ndarray:
    return np.fft.ifft(np.roll(harmonics, 1, axis=1), norm="forward")


def denoise(
    unblurred: Unblurred, scatter: np.ndarray, noise_width: float, width: np.ndarray
) -> tuple[Polygons, np.ndarray, np.ndarray]:
    """Return the rings, how many waves round each are kept, and how far they were still moving.

    `scatter` is the SD of the ridge's position, `noise_width` that of the kernel which correlates
    it along the ring, and `width` that of the edge's blur.
    """
    polygons = unblurred.polygons
    points, lately = polygons.points.copy(), polygons.points - unblurred.halfway.points
    orders, unsettled = np.zeros((2, len(scatter)))
    for rings, vertices in polygons.stacks():
        count, length = vertices.shape[1], polygons.lengths[rings, np.newaxis]
        harmonics, order = _harmonics(points[vertices]), np.abs(np.fft.fftfreq(count, 1 / count))
        power = np.abs(harmonics) ** 2
        power += np.roll(power[:, ::-1], 1, axis=1)
        frequency = 2 * np.pi * order / np.maximum(length, 1)
        share = 2 * np.sqrt(np.pi) * noise_width / np.maximum(length, 1)
        share = share * np.exp(-((noise_width * frequency) ** 2))
        fineness = width[rings, np.newaxis] * frequency
        noise = (
            2 * scatter[rings, np.newaxis] ** 2 * (share * noise_gain(fineness) ** 2 + 0.1 / count)
        )
        kept = (power > _SIGNIFICANT * noise) & (fineness < _FINEST) | (order <= 1)
        points[vertices] = _points(harmonics * kept)
        orders[rings] = np.maximum((order * kept).max(axis=1), _FEWEST_ORDERS)
        unsettled[rings] = np.abs(_points(_harmonics(lately[vertices]) * kept * (order > 1))).max(1)
    return polygons.moved_to(points).resized(polygons.areas), orders, unsettled
