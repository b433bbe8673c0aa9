"""The second paper's filters and suppression, and the colour gradient, from their definitions."""

import math

import numpy as np
from scipy import ndimage
from slow_reference import blur, sobel


def _evolved(i, sigma):
    ratio = 1 if i == 0 else i / math.tanh(i)
    return math.exp(-(i**2) / (sigma * ratio + sigma**2 - sigma))


def _masks(name, sigma):
    n = (8 if name == "gaussian-derivative" else 10) * math.ceil(sigma)
    if name == "adate-centred":
        positions = range(-n // 2, n // 2 + 1)
        g = np.array([_evolved(i, sigma) for i in positions])
        d = np.array([_evolved(i + 0.5, sigma) - _evolved(i - 0.5, sigma) for i in positions])
    elif name == "adate":
        g = np.array([_evolved(k - (n - 1) / 2, sigma) for k in range(n)])
        g /= g.sum()
        inner = [(g[k + 1] - math.tanh(g[k])) / 2 for k in range(1, n - 1)]
        d = np.array([math.tanh(-g[0]), *inner, math.tanh(-g[n - 2])])
    else:
        g = np.exp(-((np.arange(n) - (n - 1) / 2) ** 2) / (2 * sigma**2))
        d = np.gradient(g)
    d = np.where(d > 0, d / d[d > 0].sum(), d / -d[d < 0].sum())
    return g / g.sum(), d / ndimage.convolve1d(np.arange(3.0 * n), d)[n]


def gradient(image, name, sigma):
    """Return the y and x components."""
    if name == "gaussian-sobel":
        return sobel(blur(image, sigma, 2 * math.ceil(4 * sigma) + 1))
    g, d = _masks(name, sigma)
    along = [ndimage.convolve1d(image, d, axis, mode="nearest") for axis in (0, 1)]
    return [ndimage.convolve1d(along[axis], g, 1 - axis, mode="nearest") for axis in (0, 1)]


def lead_over_neighbours(along_y, along_x):
    """How far each magnitude is above both that are interpolated along the gradient."""
    magnitude = np.hypot(along_y, along_x)
    step = np.array([along_y, along_x]) / np.maximum(np.abs([along_y, along_x]).max(axis=0), 1e-30)
    places = (np.indices(magnitude.shape) + way * step for way in (-1, 1))
    rivals = [ndimage.map_coordinates(magnitude, at, order=1, mode="nearest") for at in places]
    return magnitude - np.maximum(*rivals)


def steepest(channels, name, sigma):
    """Return the y and x components, up to their sign, of the Jacobian's first singular vector."""
    jacobian = np.array([gradient(channel, name, sigma) for channel in channels])
    _, sizes, axes = np.linalg.svd(jacobian.transpose(2, 3, 0, 1))
    return sizes[..., 0] * axes[..., 0, 0], sizes[..., 0] * axes[..., 0, 1]
