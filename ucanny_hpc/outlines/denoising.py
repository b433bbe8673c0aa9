"""Keeps only the detail of an outline that stands out of the noise.

Any roughness lengthens a perimeter and a greatest Feret diameter. So each ring is split into
harmonics, of which those that noise could have made are dropped. Its area stays as it is.
"""

import numpy as np

from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.unblurring import noise_gain

# Times the power that noise gives a harmonic. One that goes on a series is likelier to be real.
_SIGNIFICANT, _IN_SERIES = 7.0, 3.0
_FINEST = 3.0  # radians in one SD of the blur, which passes a hundredth of such a wave
_FEWEST_ORDERS = 2


def _harmonics(points: np.ndarray) -> np.ndarray:
    """Entry 0 is a circle, and m waves on it are the entries m and -m."""
    return np.roll(np.fft.fft(points, norm="forward"), -1, axis=1)


def _points(harmonics: np.ndarray) -> np.ndarray:
    return np.fft.ifft(np.roll(harmonics, 1, axis=1), norm="forward")


def _stand_out(ratio: np.ndarray, power: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A shape of m waves, such as an ellipse's two, has overtones of 2m, 3m and so on."""
    significant = (ratio > _SIGNIFICANT) & (order > 1)
    base = np.maximum(order[(power * significant).argmax(axis=1)], 1)[:, np.newaxis]
    overtone = order % base == 0
    last = (order * (significant & overtone)).max(axis=1, keepdims=True)
    in_series = overtone & (last > 0) & (order <= last + 2 * base)
    return significant | in_series & (ratio > _IN_SERIES) | (order <= 1)


def denoise(
    polygons: Polygons, scatter: np.ndarray, noise_width: float, width: np.ndarray
) -> tuple[Polygons, np.ndarray]:
    """Return the rings, and how many waves round each are kept.

    `scatter` is the SD of the ridge's position, `noise_width` that of the kernel which correlates
    it along the ring, and `width` that of the edge's blur.
    """
    points, orders = polygons.points.copy(), np.zeros(len(scatter))
    for rings, vertices in polygons.stacks():
        count, length = vertices.shape[1], polygons.lengths[rings, np.newaxis]
        harmonics, order = (
            _harmonics(points[vertices]),
            np.minimum(np.arange(count), np.arange(count, 0, -1)),
        )
        power = np.abs(harmonics) ** 2
        power += np.roll(power[:, ::-1], 1, axis=1)
        frequency = 2 * np.pi * order / np.maximum(length, 1)
        share = 2 * np.sqrt(np.pi) * noise_width / np.maximum(length, 1)
        share = share * np.exp(-((noise_width * frequency) ** 2))
        fineness = width[rings, np.newaxis] * frequency
        noise = (
            2 * scatter[rings, np.newaxis] ** 2 * (share * noise_gain(fineness) ** 2 + 0.1 / count)
        )
        kept = _stand_out(power / noise * (fineness < _FINEST), power, order)
        points[vertices] = _points(harmonics * kept)
        orders[rings] = np.maximum((order * kept).max(axis=1), _FEWEST_ORDERS)
    return polygons.moved_to(points).resized(polygons.areas), orders
