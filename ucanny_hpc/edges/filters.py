"""The masks that turn an image into its gradient.

A filter is a smoothing mask and a derivative mask, of the same odd length, applied by correlation.
Each component of the gradient is the derivative along its axis and the smoothing across it. The
report's filter has only the first mask: it smooths both ways, and Sobel's operator follows.
"""

import math
from collections.abc import Callable

import numpy as np

REPORT = "gaussian-sobel"
EVOLVED = ("adate", "adate-centred")
_SOBEL = np.array([-0.5, 0, 0.5]), np.array([0.25, 0.5, 0.25])

# One axis of a gradient filter: masks applied in turn, each with the sides replicated.
Chain = tuple[np.ndarray, ...]
Pair = tuple[np.ndarray, np.ndarray]


def default_kernel_size(sigma: float, name: str = REPORT) -> int:
    """The report's blur reaches four SD: a shorter mask ripples the edge's profile.

    The others have their authors' lengths, with one more tap to make them odd.
    """
    if name == REPORT:
        return 2 * math.ceil(4 * sigma) + 1
    return (10 if name in EVOLVED else 8) * math.ceil(sigma) + 1


def make_masks(name: str, sigmas: np.ndarray, size: int) -> np.ndarray:
    """Return float32 masks by sigma, then smoothing or derivative, then tap.

    The derivative gives 1 on a unit ramp, so that every filter's gradient is in the same units.
    """
    sigma = np.maximum(sigmas, 1e-3)[:, np.newaxis]
    offsets = np.arange(size) - size // 2
    if name == REPORT:
        masks = _gaussian(offsets, sigma)[:, np.newaxis]
    else:
        smoothing, derivative = _PAIRS[name](offsets, sigma)
        rising, falling = np.maximum(derivative, 0), np.maximum(-derivative, 0)
        # The paper convolves, and pads an even mask at the end.
        masks = np.zeros((len(sigma), 2, size))
        masks[:, 0, : smoothing.shape[1]] = smoothing
        masks[:, 1, : smoothing.shape[1]] = _normalised(rising) - _normalised(falling)
        masks = masks[..., ::-1]
        masks[:, 1] /= (masks[:, 1] * offsets).sum(axis=1, keepdims=True)
    # Products with smaller weights could be subnormal, which processors handle slowly.
    return np.where(np.abs(masks) < 1e-9, 0, masks).astype(np.float32, order="C")


def chains(masks: np.ndarray) -> tuple[Chain, Chain]:
    """Return one filter as it acts along a component's own axis, and across it."""
    if len(masks) == 1:
        return (masks[0], _SOBEL[0]), (masks[0], _SOBEL[1])
    return (masks[1],), (masks[0],)


def combined(chain: Chain) -> np.ndarray:
    """The one mask that does a chain's work away from the sides."""
    return np.convolve(*chain) if len(chain) == 2 else chain[0]


def peak_variances(masks: np.ndarray) -> np.ndarray:
    """For each pair of masks, the variance of the Gaussian whose peak is like that of its edges."""
    smoothing = np.pad(masks[:, 0].astype(np.float64), ((0, 0), (2, 2)))
    if masks.shape[1] == 1:  # Sobel's variance is 1/2 along an edge, and 1/3 across it
        smoothing = (smoothing + np.roll(smoothing, 1, 1) + np.roll(smoothing, -1, 1)) / 3
        extra = 0.5 - 2 / 3
    else:
        extra = 0.0
    top = smoothing.argmax(axis=1)[:, np.newaxis] + np.array([-1, 0, 1])
    logarithms = np.log(np.maximum(np.take_along_axis(smoothing, top, 1), 1e-3 * smoothing.max()))
    widest = (smoothing * (np.arange(smoothing.shape[1]) - top[:, 1:2]) ** 2).sum(axis=1)
    bend = np.maximum(logarithms @ np.array([-1, 2, -1]), 1 / (2 * widest + 1))
    # The last digits depend on the maths library, and must not reach the samples.
    return np.round(np.maximum(1 / bend + extra, 0.3), 4)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


def _bell(exponent: np.ndarray) -> np.ndarray:
    return _normalised(np.exp(exponent.min(axis=1, keepdims=True) - exponent))


def _gaussian(positions: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Equation 1 of both papers."""
    return _bell(0.5 * (positions / sigma) ** 2)


def _evolved(positions: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Magnusson and Olsson's equation 2: a rounded peak with exponential tails."""
    ratio = np.divide(
        positions, np.tanh(positions), out=np.ones(len(positions)), where=positions != 0
    )
    return _bell(positions**2 / (sigma * (ratio + sigma - 1)))


def _gaussian_derivative(offsets: np.ndarray, sigma: np.ndarray) -> Pair:
    smoothing = _gaussian(offsets[1:] - 0.5, sigma)
    return smoothing, np.gradient(smoothing, axis=1)


def _adate(offsets: np.ndarray, sigma: np.ndarray) -> Pair:
    smoothing = _evolved(offsets[1:] - 0.5, sigma)
    inner = (smoothing[:, 2:] - np.tanh(smoothing[:, 1:-1])) / 2
    return smoothing, np.hstack([np.tanh(-smoothing[:, :1]), inner, np.tanh(-smoothing[:, -2:-1])])


def _adate_centred(offsets: np.ndarray, sigma: np.ndarray) -> Pair:
    between = _evolved(np.append(offsets, offsets[-1] + 1) - 0.5, sigma)
    return _evolved(offsets, sigma), np.diff(between, axis=1)


_PAIRS: dict[str, Callable[[np.ndarray, np.ndarray], Pair]] = {
    "gaussian-derivative": _gaussian_derivative,
    "adate": _adate,
    "adate-centred": _adate_centred,
}
