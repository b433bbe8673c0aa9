"""Leaves out the blocks in which noise cannot make an edge.

The gradient is linear in the pixels, so a sample's gradient is the unperturbed one plus Gaussian
noise of known SD s, whose size exceeds k s with probability at most exp(-k^2 / 2). Where even
that leaves it under the threshold there is nothing to find. Pixel noise comes from a counter, so
the other pixels get the same draws, and the sample is the same to the last bit.
"""

import math

import numpy as np
from scipy import ndimage

from ucanny_hpc.compiled.filtering import BAND
from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.compiled.rows import Blocks
from ucanny_hpc.edges.colour import RGB
from ucanny_hpc.edges.detector import Detector, EdgeDraw, detect_edges, make_rings
from ucanny_hpc.edges.filters import Chain, chains, combined
from ucanny_hpc.edges.grid import Grid, as_image, pack_bits, unpack_bits
from ucanny_hpc.edges.planes import Coverage, make_planes
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED

# The chance that skipping changes a given sample.
RISK = 1e-13
_MARGIN = 2  # the area reads so far past a gradient that is above the threshold
_CELL = 2  # columns that are planned as one
_STEP = LANES // 2  # blocks start on a cache line


def skip_quiet_blocks(detector: Detector, masks: np.ndarray, threshold: float) -> Detector:
    """Return a detector that computes gradients only near where they can count.

    `masks` spans the blurs that can be drawn. Their number is odd: each odd one shows how far the
    blurs between its neighbours stray from them. `threshold` is the lowest that can be drawn.
    """
    grid, image = detector.grid, detector.image
    if image.quantiser.on or detector.colour.channels > 1:
        return detector  # neither clipping nor Lab is linear
    filters = [chains(pair) for pair in masks]
    sds = math.sqrt(2 * math.log(2 * grid.height * grid.width / RISK))
    gain = np.max([_noise_gain(*pair, image.correlation, grid) for pair in filters], axis=0)
    # Entry (i, j) holds i rows and j columns from the frame, and the last in the interior.
    reach = 1.01 * sds * float(image.deviation.max()) * gain
    if not detector.relative and reach.min() >= threshold:
        return detector
    reach += float(np.ptp(image.values[:, : grid.width])) * _interpolation_error(filters)

    least, most = _unperturbed_range(detector, masks[::2])
    rows, columns = (
        _depths(size, count) for size, count in zip(most.shape, reach.shape, strict=True)
    )
    interior = np.s_[len(reach) - 1 : 1 - len(reach), reach.shape[1] - 1 : 1 - reach.shape[1]]
    measured = unpack_bits(grid, detector.measured)
    peak = float(least[interior].max(where=measured[interior], initial=0))
    if detector.relative:
        threshold *= 0.98 * peak - reach[-1, -1]
    # Single precision errs by far less than the last term.
    limit = (threshold - reach - 1e-4 * peak)[:, columns].astype(np.float32)
    wanted = most > limit[-1]
    near_frame = rows < len(limit) - 1
    wanted[near_frame] = most[near_frame] > limit[rows[near_frame]]
    if np.count_nonzero(wanted) > 0.8 * wanted.size:
        return detector
    return restrict(detector, wanted, masks.shape[-1], _MARGIN)


def _responses(chain: Chain, correlation: np.ndarray, size: int) -> np.ndarray:
    """Row d holds the weight of each white noise value in the result d pixels from the start."""
    reach = sum(len(mask) // 2 for mask in chain)
    length = min(size, 2 * reach + 1)
    weights = np.eye(length, length + len(correlation) - 1, len(correlation) // 2)
    weights = ndimage.correlate1d(weights, correlation, 1, mode="constant")
    for mask in chain:
        weights = ndimage.correlate1d(weights, mask, 0, mode="nearest")
    return weights


def _noise_gain(along: Chain, across: Chain, correlation: np.ndarray, grid: Grid) -> np.ndarray:
    """Bound the gradient's SD in any direction, for unit noise, by distance from the frame."""
    moments = []
    for size in (grid.height, grid.width):
        a, b = _responses(along, correlation, size), _responses(across, correlation, size)
        sums = np.abs([(a * a).sum(axis=1), (b * b).sum(axis=1), (a * b).sum(axis=1)])
        # A mask need not be symmetric, so take the worse of the two sides.
        moments.append(np.maximum(sums, sums[:, ::-1])[:, : (len(a) + 1) // 2])
    (along_y, across_y, shared_y), (along_x, across_x, shared_x) = moments
    variance = np.maximum(np.outer(along_y, across_x), np.outer(across_y, along_x))
    return np.sqrt(variance + np.outer(shared_y, shared_x))


def _depths(size: int, count: int) -> np.ndarray:
    return np.minimum(np.minimum(np.arange(size), np.arange(size)[::-1]), count - 1)


def _interpolation_error(filters: list[tuple[Chain, Chain]]) -> float:
    """How far a gradient between two tried blurs can exceed both, per grey level of range."""
    strays = [0.0]
    for k in range(1, len(filters), 2):
        before, middle, after = (
            np.outer(combined(along), combined(across)) for along, across in filters[k - 1 : k + 2]
        )
        strays.append(np.abs(middle - (before + after) / 2).sum())
    return max(strays)


def _unperturbed_range(detector: Detector, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's least and greatest gradient under any of the masks."""
    rings, planes = make_rings(detector, masks.shape[-1]), make_planes(detector.grid, 1, 0)
    least = most = magnitude = as_image(detector.grid, planes.magnitude)
    for index, pair in enumerate(masks):
        if index == 1:
            least, most = magnitude.copy(), magnitude.copy()
        draw = EdgeDraw(UNPERTURBED, pair, math.inf, math.inf)
        detect_edges(detector, draw, rings, planes)
        if index:
            np.minimum(least, magnitude, out=least)
            np.maximum(most, magnitude, out=most)
    return least, most


def without_suppression(detector: Detector) -> Detector:
    """Return a detector that stops at the gradient."""
    blocks = detector.coverage.ridge_blocks
    none = Blocks(np.zeros_like(blocks.first), blocks.rows[:0], blocks.columns[:0])
    return detector._replace(coverage=detector.coverage._replace(ridge_blocks=none), relative=False)


def restrict(detector: Detector, wanted: np.ndarray, taps: int, margin: int) -> Detector:
    """Work back from the wanted pixels and a margin, through each stage, to the blocks it needs."""
    grid, image = detector.grid, detector.image
    reach, noise_reach = taps // 2, len(image.correlation) // 2
    cells = _any_of(wanted, _CELL, axis=1)
    gradient = _grow(cells, margin, margin)
    noisy = _grow(cells, margin + 1 + reach, margin + 1 + reach)
    if (colour := detector.colour).channels > 1:
        noisy = np.tile(np.pad(noisy, ((0, 0), (0, colour.panel // _CELL - noisy.shape[1]))), RGB)
    field = noisy
    if noise_reach:
        # The field's pixel (y + reach, x + reach) lies under the image's (y, x).
        shift = -(-2 * noise_reach // _CELL)
        field = np.pad(noisy, ((noise_reach, noise_reach), (0, shift)))
        field = _in_bands(_grow(field, noise_reach, 2 * noise_reach))
    computed = np.repeat(gradient, _CELL, axis=1)[:, : grid.width]
    return detector._replace(
        image=image._replace(
            blocks=_cover(noisy, image.width),
            field_blocks=_cover(field, image.width + 2 * noise_reach),
        ),
        coverage=Coverage(
            wanted=detector.measured & pack_bits(grid, wanted),
            computed=pack_bits(grid, computed),
            down_blocks=_cover(_in_bands(_grow(cells, margin + 1, margin + 1 + reach)), grid.width),
            along_blocks=_cover(_grow(cells, margin + 1, margin + 1), grid.width),
            gradient_blocks=_cover(gradient, grid.width),
            ridge_blocks=_cover(cells, grid.width),
        ),
    )


def _any_of(flags: np.ndarray, count: int, axis: int) -> np.ndarray:
    """Merge groups of `count` rows or columns."""
    groups = flags.swapaxes(0, axis)
    merged = groups[::count].copy(order="K")
    for offset in range(1, count):
        part = groups[offset::count]
        merged[: len(part)] |= part
    return merged.swapaxes(0, axis)


def _grow(cells: np.ndarray, rows: int, columns: int) -> np.ndarray:
    for reach in (rows, -(-columns // _CELL)):
        cells, grown = cells.copy(order="K"), 0
        while step := min(grown + 1, reach - grown):
            cells[step:] |= cells[:-step]
            cells[:-step] |= cells[step:]
            grown += step
        cells = cells.T
    return cells


def _in_bands(cells: np.ndarray) -> np.ndarray:
    return np.repeat(_any_of(cells, BAND, axis=0), BAND, axis=0)[: len(cells)]


def _cover(cells: np.ndarray, width: int) -> Blocks:
    """Return few blocks that cover the cells. They must not overlap: noise is added in place."""
    count = 2 * -(-width // LANES)
    steps = _any_of(np.pad(cells, ((0, 0), (0, LANES // _CELL))), _STEP // _CELL, axis=1)[:, :count]
    index = np.arange(count, dtype=np.int32)
    last_gap = np.maximum.accumulate(np.where(steps, -1, index), axis=1)
    starts = steps & ((index - last_gap) % 2 == 1)
    overrun = starts[:, -1].copy()
    starts[overrun] = False
    starts[overrun, ::2] = _any_of(steps[overrun], 2, axis=1)
    rows, columns = np.nonzero(starts)
    first = np.searchsorted(rows, np.arange(len(cells) + 1))
    return Blocks(first, rows.astype(np.int32), (columns * _STEP).astype(np.int32))
