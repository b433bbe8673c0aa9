"""The steps of `peers.opencv_sampler` for CuPy, on many samples at once.

NumPy and SciPy can stand in for CuPy, which is how this is tested. Like the other peers it does
less than ucanny_hpc: random sampling only, with no matching, sub-pixel area or store.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

Array = Any

SECTOR = float(np.tan(np.pi / 8) ** 2)  # a sector's boundary, for squared gradients
CROSS_IN_PLANE = np.pad([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], ((1, 1), (0, 0), (0, 0)))
SQUARE_IN_PLANE = (1, 3, 3)


def _add_noise(image: Array, normal: Array, noise: Array) -> Array:
    return image + noise * normal


def _sobel(
    nw: Array, n: Array, ne: Array, w: Array, e: Array, sw: Array, s: Array, se: Array
) -> tuple[Array, Array, Array, Array]:
    """Return the squared gradient, and whether it points along a row, a column or down-right."""
    gx = (ne + e + e + se) - (nw + w + w + sw)
    gy = (sw + s + s + se) - (nw + n + n + ne)
    xx, yy = gx * gx, gy * gy
    return xx + yy, yy <= xx * SECTOR, xx < yy * SECTOR, gx * gy > 0


def _suppress(
    own: Array,
    along_row: Array,
    along_column: Array,
    down_right: Array,
    peak: Array,
    low: Array,
    high: Array,
    nw: Array,
    n: Array,
    ne: Array,
    w: Array,
    e: Array,
    sw: Array,
    s: Array,
    se: Array,
) -> tuple[Array, Array]:
    """Return the ridge's pixels over each threshold. All gradients and thresholds are squared."""
    diagonal = ~(along_row | along_column)
    ridge = (
        (along_row & (own > w) & (own >= e))
        | (along_column & (own > n) & (own >= s))
        | (diagonal & down_right & (own > nw) & (own > se))
        | (diagonal & ~down_right & (own > ne) & (own > sw))
    )
    return ridge & (own > low * peak), ridge & (own > high * peak)


def _with_neighbours(xp: ModuleType, shape: tuple[int, int, int]) -> tuple[Array, list[Array]]:
    """Return a stack of images, and views of each pixel's eight neighbours in raster order.

    The views are shifts of one flat buffer, so they are contiguous, and wrong on the frame.
    """
    size, width = int(np.prod(shape)), shape[2]
    flat = xp.zeros(size + 2 * (width + 1), np.float32)
    starts = [row * width + column for row in range(3) for column in range(3)]
    views = [flat[start : start + size].reshape(shape) for start in starts]
    return views.pop(4), views


def batch_sampler(
    xp: ModuleType,
    ndimage: ModuleType,
    image: np.ndarray,
    batch: int,
    *,
    sigma: float,
    kernel_size: int,
    noise: float,
    low: float,
    high: float,
    fuse: Callable[[Callable[..., Any]], Callable[..., Any]] = lambda function: function,
) -> Callable[[], Array]:
    """Return a function that draws `batch` samples and gives their regions' pixel counts.

    The counts follow each other sample by sample, each sample's background first. `fuse` makes
    one kernel of an elementwise function, as `cupy.fuse` does.
    """
    shape = (batch, image.shape[0], image.shape[1])
    add_noise, sobel, suppress = fuse(_add_noise), fuse(_sobel), fuse(_suppress)
    generator = xp.random.default_rng(0)
    weights = np.exp(-0.5 * ((np.arange(kernel_size) - kernel_size // 2) / sigma) ** 2)
    inside = np.pad(np.ones((shape[1] - 2, shape[2] - 2)), 1)
    pixels, weights, inside, spread, lower, upper = (
        xp.asarray(values, dtype=np.float32)
        for values in (image, weights / weights.sum(), inside, noise, low**2, high**2)
    )
    blurred, around_blurred = _with_neighbours(xp, shape)
    gradient, around_gradient = _with_neighbours(xp, shape)

    def find_edges() -> Array:
        noisy = add_noise(pixels, generator.standard_normal(shape, dtype=np.float32), spread)
        rows = ndimage.correlate1d(noisy, weights, axis=2, mode="nearest")
        ndimage.correlate1d(rows, weights, axis=1, output=blurred, mode="nearest")
        squared, *direction = sobel(*around_blurred)
        xp.multiply(squared, inside, out=gradient)
        peak = gradient.reshape(batch, -1).max(axis=1).reshape(batch, 1, 1)
        weak, strong = suppress(gradient, *direction, peak, lower, upper, *around_gradient)
        # No frame has an edge, so the samples can be labelled as one tall image.
        chains, count = ndimage.label(weak.reshape(-1, shape[2]), np.ones((3, 3)))
        chains = chains.reshape(shape)
        kept = xp.zeros(count + 1, np.uint8)
        kept[chains[strong]] = 1
        return kept.take(chains)

    def sample() -> Array:
        thick = ndimage.maximum_filter(find_edges(), size=SQUARE_IN_PLANE)
        closed = ndimage.minimum_filter(thick, size=SQUARE_IN_PLANE)
        labels, _ = ndimage.label(closed == 0, CROSS_IN_PLANE)
        return xp.bincount(ndimage.maximum_filter(labels, size=SQUARE_IN_PLANE).ravel())[1:]

    return sample
