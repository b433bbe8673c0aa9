"""Canny's stages in order, from a noisy image to the edges after hysteresis."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import entry, inline, kernel
from ucanny_hpc.compiled.rows import Blocks, Ring, filter_rows, make_ring, replicate_sides
from ucanny_hpc.edges.gradient import gradient_rows
from ucanny_hpc.edges.grid import Grid, make_bit_plane, make_plane
from ucanny_hpc.edges.hysteresis import promote_weak
from ucanny_hpc.edges.suppression import apply_thresholds, suppress_rows
from ucanny_hpc.sampling.pixel_noise import NoiseRings, NoisyImage, perturb_rows

_STRIP_PIXELS = 2048


class Detector(NamedTuple):
    """What all samples of a study share."""

    grid: Grid
    image: NoisyImage
    measured: np.ndarray  # bit plane: inside the frame and the mask
    wanted: np.ndarray  # bit plane: the measured pixels that can be edges
    along_blocks: Blocks
    across_blocks: Blocks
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
    noise: NoiseRings
    noisy: Ring
    half_blurred: Ring
    blurred: Ring
    starts: np.ndarray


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
    noise_taps = len(detector.image.correlation)
    strip = height if whole else max(2, _STRIP_PIXELS // width)
    field_width = width + noise_taps
    correlated = noise_taps > 1
    noise = NoiseRings(
        make_ring(strip if correlated else 1, field_width, noise_taps // 2),
        make_ring(strip + noise_taps if correlated else 1, field_width, 0),
        make_ring(strip, field_width, 0),
        np.zeros(noise_taps, np.int64),
    )
    return Rings(
        strip,
        noise,
        make_ring(strip, width, taps // 2),
        make_ring(strip + taps - 1, width, 0),
        make_ring(strip + 2, width, 0),
        np.zeros(taps, np.int64),
    )


def make_planes(grid: Grid, capacity: int) -> Planes:
    ridge, weak, edges, closed, spare = (make_bit_plane(grid) for _ in range(5))
    magnitude, direction = make_plane(grid, np.float32), make_plane(grid, np.uint8)
    return Planes(
        magnitude, direction, ridge, weak, edges, closed, spare, np.zeros(capacity, np.int32)
    )


@inline
def _rows(grid: Grid, top: int, strip: int) -> tuple[int, int]:
    return max(top, 0), min(top + strip, grid.height)


@kernel
def _find_ridge(detector: Detector, draw: EdgeDraw, rings: Rings, planes: Planes) -> float:
    """Pass strips through the dense stages, each as far behind as its mask reaches.

    Return the unit of the thresholds: the largest gradient if they are relative, else 1.
    """
    grid, mask, strip, starts = detector.grid, draw.mask, rings.strip, rings.starts
    magnitude, direction, half = planes.magnitude, planes.direction, rings.half_blurred
    height, reach = grid.height, len(mask) // 2
    along, across = np.bool_(False), np.bool_(True)
    unit = 0.0 if detector.relative else 1.0
    for lead in range(1 - len(detector.image.correlation), height + reach + 2, strip):
        perturb_rows(detector.image, draw.sample, rings.noise, rings.noisy, lead, lead + strip)
        top, bottom = _rows(grid, lead, strip)
        blocks = detector.along_blocks
        filter_rows(rings.noisy, half, mask, along, height, blocks, top, bottom, starts)

        top, bottom = _rows(grid, lead - reach, strip)
        blocks = detector.across_blocks
        filter_rows(half, rings.blurred, mask, across, height, blocks, top, bottom, starts)
        for y in range(top, bottom):
            replicate_sides(rings.blurred, y, grid.width)

        top, bottom = _rows(grid, lead - reach - 1, strip)
        blocks = detector.gradient_blocks
        gradient_rows(grid, rings.blurred, blocks, top, bottom, magnitude, direction)

        top, bottom = _rows(grid, lead - reach - 2, strip)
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
