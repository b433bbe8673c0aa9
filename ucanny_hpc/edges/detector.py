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
from ucanny_hpc.compiled.jit import entry, kernel
from ucanny_hpc.compiled.rows import Blocks, Ring, make_ring, replicate_sides
from ucanny_hpc.edges.gradient import replicate_magnitude, sobel_rows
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
    image: NoisyImage
    measured: np.ndarray  # bit plane: inside the frame and the mask
    wanted: np.ndarray  # bit plane: the measured pixels that can be edges
    computed: np.ndarray  # bit plane: where the gradient is known; it reads as 0 elsewhere
    down_blocks: Blocks
    along_blocks: Blocks
    gradient_blocks: Blocks
    relative: bool  # thresholds are fractions of the largest gradient
    connected: bool  # hysteresis follows chains of weak pixels


class EdgeDraw(NamedTuple):
    """What differs between samples."""

    sample: int  # whose pixel noise to add, or UNPERTURBED
    mask: np.ndarray
    low: float
    high: float


class Rings(NamedTuple):
    strip: int  # rows that pass through the stages together
    noise: NoiseScratch
    noisy: Ring
    half_blurred: Ring
    blurred: Ring
    column: Column


class Planes(NamedTuple):
    """One thread's results and scratch space. All but the first two planes hold bits."""

    magnitude: np.ndarray
    direction: np.ndarray
    ridge: np.ndarray  # maxima across the edge; those under the low threshold may be left out
    weak: np.ndarray
    edges: np.ndarray
    closed: np.ndarray
    spare: np.ndarray
    stack: np.ndarray


def make_rings(detector: Detector, taps: int, *, whole: bool = False) -> Rings:
    """Return rings for masks of `taps`. `whole` keeps every row of the image, to be looked at."""
    height, width = detector.grid.height, detector.grid.width
    strip = whole_bands(height if whole else min(height, max(1, _STRIP_PIXELS // width)))
    return Rings(
        strip,
        make_noise_scratch(detector.image, strip),
        make_ring(strip + whole_bands(taps // 2) + taps // 2, width),
        make_ring(strip, width, taps // 2),
        make_ring(strip + 2, width),
        make_column(taps),
    )


def make_planes(grid: Grid, capacity: int) -> Planes:
    ridge, weak, edges, closed, spare = (make_bit_plane(grid) for _ in range(5))
    magnitude, direction = make_plane(grid, np.float32), make_plane(grid, np.uint8)
    return Planes(
        magnitude, direction, ridge, weak, edges, closed, spare, np.zeros(capacity, np.int32)
    )


@kernel
def _find_ridge(detector: Detector, draw: EdgeDraw, rings: Rings, planes: Planes) -> float:
    """Pass strips through the dense stages, each as far behind as its mask reaches.

    Return the unit of the thresholds: the largest gradient if they are relative, else 1.
    """
    grid, mask, strip, blocks = detector.grid, draw.mask, rings.strip, detector.gradient_blocks
    magnitude, direction, half = planes.magnitude, planes.direction, rings.half_blurred
    reach = len(mask) // 2
    lag = -(-reach // BAND) * BAND
    unit = 0.0 if detector.relative else 1.0
    for lead in range(-noise_lead(detector.image), grid.height + lag + 2, strip):
        perturb_rows(detector.image, draw.sample, rings.noise, lead, lead + strip, rings.noisy)

        top, bottom = lead - lag, lead - lag + strip
        filter_down(rings.noisy, mask, detector.down_blocks, top, bottom, rings.column, half)
        replicate_sides(half, max(top, 0), min(bottom, grid.height), grid.width, reach)
        filter_along(half, mask, detector.along_blocks, top, bottom, rings.blurred)
        replicate_sides(rings.blurred, max(top, 0), min(bottom, grid.height), grid.width, 1)

        top, bottom = top - 1, bottom - 1
        sobel_rows(
            grid, rings.blurred, detector.computed, blocks, top, bottom, magnitude, direction
        )
        replicate_magnitude(grid, top, bottom, magnitude)

        top, bottom = top - 1, bottom - 1
        floor = min(draw.low, 1.0) * unit if detector.relative else draw.low
        peak = suppress_rows(
            grid, magnitude, direction, detector.wanted, blocks, top, bottom, floor, planes.ridge
        )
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
