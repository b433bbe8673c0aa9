"""Canny's stages in order, from a noisy image to the edges after hysteresis."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.filtering import (
    BAND,
    Halfway,
    filter_along,
    filter_down,
    make_halfway,
    replicate_halfway,
    whole_bands,
)
from ucanny_hpc.compiled.jit import entry, inline, kernel
from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.compiled.rows import Ring, make_ring, replicate_sides
from ucanny_hpc.edges.colour import RGB, Colour, convert_rows
from ucanny_hpc.edges.gradient import Filtered, gradient_rows
from ucanny_hpc.edges.grid import Grid, pixel_at
from ucanny_hpc.edges.hysteresis import promote_weak
from ucanny_hpc.edges.planes import Coverage, Planes
from ucanny_hpc.edges.suppression import Limits, apply_thresholds, suppress_rows
from ucanny_hpc.sampling.pixel_noise import (
    NoiseScratch,
    NoisyImage,
    make_noise_scratch,
    noise_lead,
    perturb_rows,
)

_STRIP_PIXELS = 8192
# While the largest gradient is unknown, a pixel this far above the high threshold counts as strong.
# If the threshold overtakes that, the rows so far are judged again at the end.
_HEADROOM = 1.3


class Detector(NamedTuple):
    """What all samples of a study share."""

    grid: Grid
    image: NoisyImage  # in colour, red, green and blue side by side
    colour: Colour
    measured: np.ndarray  # bit plane: inside the frame and the mask
    masked: bool
    coverage: Coverage
    paired: bool  # the filter has a derivative mask of its own, in the place of Sobel's
    interpolated: bool  # suppression looks between neighbours, not at the nearest
    relative: bool  # thresholds are fractions of the largest gradient
    connected: bool  # hysteresis follows chains of weak pixels


class EdgeDraw(NamedTuple):
    """What differs between samples."""

    sample: int  # whose pixel noise to add, or UNPERTURBED
    masks: np.ndarray
    low: float
    high: float


class Draws(NamedTuple):
    """One row for each sample, in the kernels' units."""

    noise: np.ndarray  # the number of the sample whose pixel noise is added
    masks: np.ndarray  # or one row for all
    low: np.ndarray
    high: np.ndarray
    blur: np.ndarray  # what the correction for blur needs; like the masks, there may be one for all
    growth: np.ndarray  # (sample, layer): a factor on each area


@inline
def blur_at(draws: Draws, row: int) -> float:
    return draws.blur[min(row, len(draws.blur) - 1)]


@inline
def draw_at(draws: Draws, row: int) -> EdgeDraw:
    masks = draws.masks[min(row, len(draws.masks) - 1)]
    return EdgeDraw(draws.noise[row], masks, draws.low[row], draws.high[row])


class Rings(NamedTuple):
    strip: int  # rows that pass through the stages together
    noise: NoiseScratch
    noisy: Ring
    half_blurred: Halfway
    filtered: Filtered
    slopes: Ring


def panel_layout(detector: Detector) -> tuple[int, int]:
    """Return the columns from one filtered panel to the next, and the panels of a channel."""
    return (-(-detector.grid.width // LANES) + 2) * LANES, 3 if detector.paired else 1


def make_rings(detector: Detector, taps: int, *, whole: bool = False) -> Rings:
    """Return rings for masks of `taps`. `whole` keeps every row of the image, to be looked at."""
    height, width, colour = detector.grid.height, detector.grid.width, detector.colour
    strip = whole_bands(height if whole else min(height, max(1, _STRIP_PIXELS // width)))
    panel, per_channel = panel_layout(detector)
    panels = colour.channels * per_channel
    return Rings(
        strip,
        make_noise_scratch(detector.image, strip),
        make_ring(strip + whole_bands(taps // 2) + taps // 2, colour.channels * colour.panel),
        make_halfway(strip, width, taps),
        Filtered(make_ring(strip + 2, (panels - 1) * panel + width), panel, per_channel),
        make_ring(strip + 2 if detector.interpolated else 1, width),
    )


@inline
def _lag(masks: np.ndarray) -> int:
    """How many rows, in whole bands, the filter works behind the noise."""
    return -(-(masks.shape[1] // 2) // BAND) * BAND


@inline
def _filter_rows(
    detector: Detector, masks: np.ndarray, rings: Rings, top: int, bottom: int
) -> None:
    """Fill the panels: each is one mask down the columns, then one along the rows."""
    grid, colour, half = detector.grid, detector.colour, rings.half_blurred
    (ring, panel, per_channel), coverage = rings.filtered, detector.coverage
    first, stop = max(top, 0), min(bottom, grid.height)
    # With a derivative mask, the smoothed image serves only colour and those who look at it.
    smooth = not detector.paired or colour.channels > 1 or rings.strip >= grid.height
    ahead = _lag(masks) + rings.strip
    for channel in range(colour.channels):
        source = Ring(rings.noisy.values, rings.noisy.margin + channel * colour.panel)
        for down in range(len(masks)):
            filter_down(
                source,
                masks[down],
                coverage.down_blocks,
                top,
                bottom,
                half,
                detector.image.values,
                ahead,
            )
            replicate_halfway(half, first, stop, grid.width, masks.shape[1] // 2)
            for along in range(0 if smooth or down else 1, len(masks) - down):
                place = channel * per_channel + 2 * down + along
                target = Ring(ring.values, ring.margin + place * panel)
                filter_along(half, masks[along], coverage.along_blocks, top, bottom, target)
                if not detector.paired:
                    replicate_sides(target, first, stop, grid.width)


@kernel
def _find_ridge(detector: Detector, draw: EdgeDraw, rings: Rings, planes: Planes) -> float:
    """Pass strips through the dense stages, each as far behind as its mask reaches.

    Return the unit of the thresholds: the largest gradient if they are relative, else 1.
    """
    grid, colour, coverage = detector.grid, detector.colour, detector.coverage
    strip, lag = rings.strip, _lag(draw.masks)
    unit, floor, ceiling = (0.0, 0.0, 0.0) if detector.relative else (1.0, draw.low, draw.high)
    slopes, doubtful = rings.slopes, 0
    for word in range(len(planes.edges)):
        planes.edges[word] = 0
    for lead in range(-noise_lead(detector.image), grid.height + lag + 2, strip):
        perturb_rows(detector.image, draw.sample, rings.noise, lead, lead + strip, rings.noisy)
        if colour.channels > RGB:
            convert_rows(colour, rings.noisy, max(lead, 0), min(lead + strip, grid.height))

        top, bottom = lead - lag, lead - lag + strip
        _filter_rows(detector, draw.masks, rings, top, bottom)

        top, bottom = top - 1, bottom - 1
        gradient_rows(grid, rings.filtered, colour, coverage, top, bottom, planes, slopes)

        top, bottom = top - 1, bottom - 1
        peak = suppress_rows(grid, coverage, top, bottom, slopes, Limits(floor, ceiling), planes)
        if detector.relative and peak > unit:
            unit, floor = peak, min(draw.low, 1.0) * peak
            if draw.high * peak > ceiling:
                ceiling, doubtful = _HEADROOM * draw.high * peak, pixel_at(grid, bottom, 0) // 64
    for word in range(min(doubtful, len(planes.edges))):
        planes.edges[word] = 0
    return unit


@entry
def detect_edges(detector: Detector, draw: EdgeDraw, rings: Rings, planes: Planes) -> float:
    """Fill the planes up to `edges`, and return the unit of the thresholds."""
    unit = _find_ridge(detector, draw, rings, planes)
    apply_thresholds(planes, draw.low * unit, draw.high * unit, not detector.relative)
    promote_weak(detector.grid, detector.connected, planes)
    return unit
