"""What the dense stages share. A thread works on pixels of the blocks that the CPU would compute.

The formulas are the CPU's own, on vectors of one lane. Each stage fills a whole image before the
next begins, and sums are taken in the CPU's order.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    multiply_add,
    one_lane,
)
from ucanny_hpc.compiled.memory import aligned_zeros, load
from ucanny_hpc.compiled.rows import Blocks, position
from ucanny_hpc.edges.detector import Detector, Draws, panel_layout
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.trials.gpu.launch import Share


class Images(NamedTuple):
    """One sample's scratch space. Channels and panels lie side by side, as in the CPU's rings."""

    white: np.ndarray  # the field of correlated noise
    half: np.ndarray  # that, or a channel, filtered down the columns
    noisy: np.ndarray
    filtered: np.ndarray  # with a margin of LANES columns
    slopes: np.ndarray
    peak: np.ndarray  # one entry: the largest wanted gradient
    panel: int
    per_channel: int


class Stage(NamedTuple):
    detector: Detector
    draws: Draws
    images: Images
    planes: Planes
    channel: int = 0  # what the filters work on
    down: int = 0
    along: int = 0


def make_images(detector: Detector) -> Images:
    grid, image, colour = detector.grid, detector.image, detector.colour
    extra = len(image.correlation) - 1
    panel, per_channel = panel_layout(detector)

    def zeros(rows: int, columns: int) -> np.ndarray:
        return aligned_zeros((rows, -(-columns // LANES) * LANES), np.float32)

    return Images(
        zeros(grid.height + extra if extra else 1, image.width + extra),
        zeros(grid.height, image.width + extra),
        zeros(grid.height, colour.channels * colour.panel),
        zeros(grid.height, colour.channels * per_channel * panel),
        zeros(grid.height if detector.interpolated else 1, grid.width),
        np.zeros(1, np.float32),
        panel,
        per_channel,
    )


@inline
def threshold_unit(stage: Stage) -> float:
    return np.float64(stage.images.peak[0]) if stage.detector.relative else 1.0


@inline
def own_items(blocks: Blocks, share: Share) -> range:
    return range(share.first, len(blocks.rows) * LANES, share.step)


@inline
def pixel_of(blocks: Blocks, item: int) -> tuple[int, int]:
    y, x = position(blocks, item >> 5)
    return y, x + (item & (LANES - 1))


@inline
def index_of(image: np.ndarray, y: int, x: int) -> Lanes:
    return one_lane(y * image.shape[1] + x)


@inline
def correlate(
    mask: np.ndarray, values: np.ndarray, line: tuple[int, int, int], first: int
) -> Lanes:
    """Sum along a line (start, step, length) from its entry `first`, with the ends replicated."""
    (start, step, length), total, tap = line, one_lane(np.float32(0)), 0
    at, inside = start + first * step, 0 <= first <= length - len(mask)
    # Two loops, since finding the ends costs several times the sum itself.
    while inside and tap < len(mask):
        total = multiply_add(load(values, one_lane(at)), mask[np.uint64(tap)], total)
        at, tap = at + step, tap + 1
    while tap < len(mask):
        at = start + min(max(first + tap, 0), length - 1) * step
        total, tap = multiply_add(load(values, one_lane(at)), mask[np.uint64(tap)], total), tap + 1
    return total
