"""Canny's stages in order, from a noisy image to the edges after hysteresis."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.filtering import (
    BAND,
    Column,
    filter_along,
    filter_down,
    make_column,
    whole_bands,
)
from ucanny_hpc.compiled.jit import entry, inline, kernel
from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.compiled.rows import Blocks, Ring, make_ring, replicate_sides
from ucanny_hpc.edges.colour import Colour, convert_rows
from ucanny_hpc.edges.gradient import Filtered, Polar, gradient_rows
from ucanny_hpc.edges.grid import Grid, make_bit_plane, make_plane
from ucanny_hpc.edges.hysteresis import promote_weak
from ucanny_hpc.edges.suppression import apply_thresholds, suppress_rows
from ucanny_hpc.sampling.pixel_noise import (
    NoiseScratch,
    NoisyImage,
    make_noise_scratch,
    noise_lead,
    perturb_rows,
)

_STRIP_PIXELS = 2048


class Detector(NamedTuple):
    """What all samples of a study share."""

    grid: Grid
    image: NoisyImage  # in colour, red, green and blue side by side
    colour: Colour
    measured: np.ndarray  # bit plane: inside the frame and the mask
    wanted: np.ndarray  # bit plane: the measured pixels that can be edges
    computed: np.ndarray  # bit plane: where the gradient is known; it reads as 0 elsewhere
    down_blocks: Blocks
    along_blocks: Blocks
    gradient_blocks: Blocks
    paired: bool  # the filter has a derivative mask of its own, in the place of Sobel's
    interpolated: bool  # suppression looks between neighbours, not at the nearest
    relative: bool  # thresholds are fractions of the largest gradient
    connected: bool  # hysteresis follows chains of weak pixels


class EdgeDraw(NamedTuple):
    """What differs between samples."""

    sample: int  # whose pixel noise to add, or UNPERTURBED
    masks: np.ndarray
    profile: np.ndarray  # what the area must know of these masks
    low: float
    high: float


class Rings(NamedTuple):
    strip: int  # rows that pass through the stages together
    noise: NoiseScratch
    noisy: Ring
    half_blurred: Ring
    filtered: Filtered
    slopes: Ring
    column: Column


class Planes(NamedTuple):
    """One thread's results and scratch space. All but the first three planes hold bits."""

    magnitude: np.ndarray
    direction: np.ndarray
    linear: np.ndarray  # a magnitude that is linear in the image; unless in colour, the same plane
    ridge: np.ndarray  # maxima across the edge; those under the low threshold may be left out
    weak: np.ndarray
    edges: np.ndarray
    closed: np.ndarray
    spare: np.ndarray
    stack: np.ndarray


def make_rings(detector: Detector, taps: int, *, whole: bool = False) -> Rings:
    """Return rings for masks of `taps`. `whole` keeps every row of the image, to be looked at."""
    height, width, colour = detector.grid.height, detector.grid.width, detector.colour
    strip = whole_bands(height if whole else min(height, max(1, _STRIP_PIXELS // width)))
    per_channel, panel = 3 if detector.paired else 1, (-(-width // LANES) + 2) * LANES
    panels = colour.channels * per_channel
    return Rings(
        strip,
        make_noise_scratch(detector.image, strip),
        make_ring(strip + whole_bands(taps // 2) + taps // 2, colour.channels * colour.panel),
        make_ring(strip, width, taps // 2),
        Filtered(make_ring(strip + 2, (panels - 1) * panel + width), panel, per_channel),
        make_ring(strip + 2 if detector.interpolated else 1, width),
        make_column(taps),
    )


def make_planes(detector: Detector, capacity: int) -> Planes:
    grid = detector.grid
    ridge, weak, edges, closed, spare = (make_bit_plane(grid) for _ in range(5))
    magnitude, direction = make_plane(grid, np.float32), make_plane(grid, np.uint8)
    linear = make_plane(grid, np.float32) if detector.colour.channels > 1 else magnitude
    stack = np.zeros(capacity, np.int32)
    return Planes(magnitude, direction, linear, ridge, weak, edges, closed, spare, stack)


@inline
def _filter_rows(
    detector: Detector, masks: np.ndarray, rings: Rings, top: int, bottom: int
) -> None:
    """Fill the panels: each is one mask down the columns, then one along the rows."""
    grid, colour, half = detector.grid, detector.colour, rings.half_blurred
    ring, panel, per_channel = rings.filtered
    first, stop = max(top, 0), min(bottom, grid.height)
    # With a derivative mask, the smoothed image serves only colour and those who look at it.
    smooth = not detector.paired or colour.channels > 1 or rings.strip >= grid.height
    for channel in range(colour.channels):
        source = Ring(rings.noisy.values, rings.noisy.margin + channel * colour.panel)
        for down in range(len(masks)):
            filter_down(source, masks[down], detector.down_blocks, top, bottom, rings.column, half)
            replicate_sides(half, first, stop, grid.width, masks.shape[1] // 2)
            for along in range(0 if smooth or down else 1, len(masks) - down):
                place = channel * per_channel + 2 * down + along
                target = Ring(ring.values, ring.margin + place * panel)
                filter_along(half, masks[along], detector.along_blocks, top, bottom, target)
                if not detector.paired:
                    replicate_sides(target, first, stop, grid.width, 1)


@kernel
def _find_ridge(detector: Detector, draw: EdgeDraw, rings: Rings, planes: Planes) -> float:
    """Pass strips through the dense stages, each as far behind as its mask reaches.

    Return the unit of the thresholds: the largest gradient if they are relative, else 1.
    """
    grid, colour, blocks = detector.grid, detector.colour, detector.gradient_blocks
    polar = Polar(planes.magnitude, planes.direction, planes.linear, rings.slopes)
    strip, lag = rings.strip, -(-(draw.masks.shape[1] // 2) // BAND) * BAND
    unit = 0.0 if detector.relative else 1.0
    for lead in range(-noise_lead(detector.image), grid.height + lag + 2, strip):
        perturb_rows(detector.image, draw.sample, rings.noise, lead, lead + strip, rings.noisy)
        if colour.channels > 1:
            convert_rows(colour, rings.noisy, max(lead, 0), min(lead + strip, grid.height))

        top, bottom = lead - lag, lead - lag + strip
        _filter_rows(detector, draw.masks, rings, top, bottom)

        top, bottom = top - 1, bottom - 1
        gradient_rows(grid, rings.filtered, colour, detector.computed, blocks, top, bottom, polar)

        top, bottom = top - 1, bottom - 1
        floor = min(draw.low, 1.0) * unit if detector.relative else draw.low
        peak = suppress_rows(grid, polar, detector.wanted, blocks, top, bottom, floor, planes.ridge)
        if detector.relative:
            unit = max(unit, peak)
    return unit


@entry
def detect_edges(detector: Detector, draw: EdgeDraw, rings: Rings, planes: Planes) -> float:
    """Fill the planes up to `edges`, and return the unit of the thresholds."""
    unit = _find_ridge(detector, draw, rings, planes)
    weak, edges = planes.weak, planes.edges
    apply_thresholds(planes.magnitude, planes.ridge, draw.low * unit, draw.high * unit, weak, edges)
    promote_weak(
        detector.grid, detector.connected, weak, edges, planes.spare, planes.closed, planes.stack
    )
    return unit
