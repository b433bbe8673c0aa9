"""Lays an image and its noise out for the kernels."""

import math
from dataclasses import dataclass, field

import numpy as np

from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.compiled.memory import aligned_zeros
from ucanny_hpc.compiled.rows import all_blocks
from ucanny_hpc.edges.detector import Detector
from ucanny_hpc.edges.grid import make_grid, pack_bits
from ucanny_hpc.sampling.hypercube import Design, make_design
from ucanny_hpc.sampling.pixel_noise import NoisyImage, Quantiser

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Noise:
    """The noise of the measured pixels. By default there is none."""

    design: Design = field(default_factory=lambda: make_design((0, 0), 1))
    deviation: float | np.ndarray = 0.0
    correlation: np.ndarray = field(default_factory=lambda: np.ones(1))
    integer_range: tuple[int, int] | None = None  # what to round and clip to


@dataclass(frozen=True)
class GreyScale:
    """Kernels see (grey - offset) * gain, which float32 holds well whatever the image's range."""

    offset: float
    gain: float


def fill_masked(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Give each masked pixel its nearest measured value, as the frame does, so no edge appears."""
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return image[tuple(nearest)]


def _grey_scale(image: np.ndarray, whole_numbers: bool) -> GreyScale:
    step = max(1, math.isqrt(image.size) // 64)
    typical = float(np.median(image[::step, ::step]))
    if whole_numbers:
        return GreyScale(round(typical), 1.0)
    span = float(image.max()) - float(image.min())
    return GreyScale(typical, 2.0 ** min(-math.frexp(span)[1], 1000))


def _in_blocks(values: np.ndarray, scale: GreyScale) -> np.ndarray:
    height, width = values.shape
    padded = aligned_zeros((height, -(-width // LANES) * LANES), np.float32)
    for top in range(0, height, _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        padded[rows, :width] = (values[rows].astype(np.float64) - scale.offset) * scale.gain
    return padded


def make_detector(
    image: np.ndarray,
    mask: np.ndarray | None,
    noise: Noise,
    *,
    relative: bool,
    connected: bool,
    closing: int,
) -> tuple[Detector, GreyScale]:
    """Return a detector that leaves room for `closing`, and the scale of its grey levels."""
    height, width = image.shape
    deviation = np.broadcast_to(noise.deviation, (height if np.ndim(noise.deviation) else 1, width))
    if mask is not None:
        image = fill_masked(image, mask)
    scale = _grey_scale(image, noise.integer_range is not None)
    lowest, highest = (limit - float(scale.offset) for limit in noise.integer_range or (0, 0))
    blocks, extra = all_blocks(height, width), len(noise.correlation) - 1
    noisy = NoisyImage(
        noise.design,
        _in_blocks(image, scale),
        width,
        _in_blocks(deviation, GreyScale(0, scale.gain)),
        noise.correlation.astype(np.float32),
        Quantiser(noise.integer_range is not None, lowest, highest),
        blocks,
        all_blocks(height + extra, width + extra),
    )
    grid = make_grid(height, width, closing)
    frame = pack_bits(grid, np.ones(image.shape, bool))
    measured = frame if mask is None else pack_bits(grid, mask)
    detector = Detector(
        grid, noisy, measured, measured, frame, blocks, blocks, blocks, relative, connected
    )
    return detector, scale
