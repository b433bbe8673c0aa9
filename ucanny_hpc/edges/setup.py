"""Lays an image and its noise out for the kernels."""

import math
from dataclasses import dataclass, field

import numpy as np

from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.compiled.memory import aligned_zeros
from ucanny_hpc.compiled.rows import all_blocks
from ucanny_hpc.edges.colour import CHANNELS, RGB, Colour, white_level
from ucanny_hpc.edges.detector import Detector
from ucanny_hpc.edges.grid import make_grid, pack_bits
from ucanny_hpc.edges.planes import Coverage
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
    return image[..., *nearest]


def _typical(plane: np.ndarray) -> float:
    step = max(1, math.isqrt(plane.size) // 64)
    return float(np.median(plane[::step, ::step]))


def _grey_scale(image: np.ndarray, whole_numbers: bool) -> GreyScale:
    typical = _typical(image)
    if whole_numbers:
        return GreyScale(round(typical), 1.0)
    span = float(image.max()) - float(image.min())
    return GreyScale(typical, 2.0 ** min(-math.frexp(span)[1], 1000))


def _in_blocks(values: np.ndarray, panel: int, scale: GreyScale) -> np.ndarray:
    """Lay (channel, y, x) values side by side."""
    channels, height, width = values.shape
    padded = aligned_zeros((height, channels, -(-panel // LANES) * LANES), np.float32)
    for top in range(0, height, _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        part = values[:, rows].swapaxes(0, 1).astype(np.float64)
        padded[rows, :, :width] = (part - scale.offset) * scale.gain
    return padded.reshape(height, -1)


def channels_of(detector: Detector, rows: np.ndarray, spacing: int) -> np.ndarray:
    """Return a (channel, y, x) view of grey, or of red, green and blue, `spacing` columns apart."""
    grid, count = detector.grid, min(detector.colour.channels, RGB)
    windows = np.lib.stride_tricks.sliding_window_view(rows[: grid.height], grid.width, axis=1)
    return windows[:, : count * spacing : spacing].swapaxes(0, 1)


def make_detector(
    image: np.ndarray,
    mask: np.ndarray | None,
    noise: Noise,
    *,
    relative: bool,
    connected: bool,
    closing: int,
    paired: bool = False,
    interpolated: bool = False,
    dtype: str = "",
) -> tuple[Detector, GreyScale]:
    """Return a detector that leaves room for `closing`, and the scale of its grey levels.

    The image is (y, x), or sRGB as (channel, y, x) whose file held pixels of type `dtype`.
    """
    height, width = image.shape[-2:]
    grid = make_grid(height, width, closing)
    if mask is not None:
        image = fill_masked(image, mask)
    extra = len(noise.correlation) - 1
    if image.ndim == 2:
        scale = _grey_scale(image, noise.integer_range is not None)
        colour, count, total = Colour(1, width, 1.0, np.zeros(RGB, np.float32)), 1, width
    else:
        scale = GreyScale(0, 1)
        # The gap keeps one channel's correlated noise from reaching the next.
        panel = -(-(width + extra) // LANES) * LANES
        typical = np.array([_typical(plane) for plane in image], np.float32)
        colour, count, total = (
            Colour(CHANNELS, panel, 1 / white_level(image, dtype), typical),
            RGB,
            RGB * panel,
        )
    rows = height if np.ndim(noise.deviation) else 1
    deviation = np.broadcast_to(noise.deviation, (count, rows, width))
    lowest, highest = (limit - float(scale.offset) for limit in noise.integer_range or (0, 0))
    blocks = all_blocks(height, width)
    noisy = NoisyImage(
        noise.design,
        _in_blocks(image.reshape(count, height, width), colour.panel, scale),
        total,
        _in_blocks(deviation, colour.panel, GreyScale(0, scale.gain)),
        noise.correlation.astype(np.float32),
        Quantiser(noise.integer_range is not None, lowest, highest),
        blocks if count == 1 else all_blocks(height, total),
        all_blocks(height + extra, total + extra),
    )
    frame = pack_bits(grid, np.ones((height, width), bool))
    measured = frame if mask is None else pack_bits(grid, mask)
    places = measured, mask is not None, Coverage(measured, frame, *4 * [blocks])
    return Detector(grid, noisy, colour, *places, paired, interpolated, relative, connected), scale
