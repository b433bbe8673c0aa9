"""Adds one sample's noise to the rows of an image."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import (
    Lanes,
    halves,
    join,
    lane_numbers,
    maximum,
    minimum,
    multiply_add,
    nearest_integer,
)
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.compiled.rows import (
    Blocks,
    Ring,
    blocks_of,
    filter_rows,
    replicate_sides,
    row_start,
)
from ucanny_hpc.sampling.hypercube import Design, standard_normal

UNPERTURBED = -1


class Quantiser(NamedTuple):
    """Rounds to whole numbers and clips, if it is on."""

    on: bool
    lowest: float
    highest: float


class NoisyImage(NamedTuple):
    """An image and the distribution of its noise.

    Correlated noise is a white field, larger than the image by the mask's reach on every side,
    filtered with `correlation`. The hypercube's inputs are then the pixels of that field.
    """

    design: Design
    values: np.ndarray  # (height, width rounded up to whole blocks) float32
    width: int
    deviation: np.ndarray  # like values, or one row that serves for all
    correlation: np.ndarray  # a mask whose squares sum to 1; one tap for white noise
    quantiser: Quantiser
    blocks: Blocks
    field_blocks: Blocks


class NoiseRings(NamedTuple):
    white: Ring
    half_correlated: Ring
    deviates: Ring
    starts: np.ndarray


@inline
def _locate(blocks: Blocks, block: int, width: int, ring: Ring) -> tuple[Lanes, int]:
    """Return the numbers of a block's pixels, and its place in the ring."""
    y, x = blocks.rows[np.uint64(block)], blocks.columns[np.uint64(block)]
    return lane_numbers() + (y * width + x), row_start(ring, y) + x


@kernel
def _draw_rows(image: NoisyImage, sample: int, ring: Ring, top: int, bottom: int) -> None:
    design, blocks = image.design, image.field_blocks
    width = image.width + len(image.correlation) - 1
    batch, position = divmod(sample, design.size)
    last = blocks.first[bottom] - 1
    # Four blocks at once, since one draw is a long chain of steps that wait for each other.
    for block in range(blocks.first[top], last + 1, 4):
        a, place_a = _locate(blocks, block, width, ring)
        b, place_b = _locate(blocks, min(block + 1, last), width, ring)
        c, place_c = _locate(blocks, min(block + 2, last), width, ring)
        d, place_d = _locate(blocks, min(block + 3, last), width, ring)
        front, back = halves(standard_normal(design, join(join(a, b), join(c, d)), batch, position))
        store(ring.values, place_a, halves(front)[0])
        store(ring.values, place_b, halves(front)[1])
        store(ring.values, place_c, halves(back)[0])
        store(ring.values, place_d, halves(back)[1])


@kernel
def _draw_deviates(
    image: NoisyImage, sample: int, rings: NoiseRings, top: int, bottom: int
) -> None:
    """Draw rows top to bottom of the field, and finish the rows that they complete."""
    mask, blocks, reach = image.correlation, image.field_blocks, len(image.correlation) // 2
    height = len(image.values) + 2 * reach
    top, bottom = min(top, height), min(bottom, height)
    _draw_rows(image, sample, rings.white if reach else rings.deviates, top, bottom)
    if reach:
        half, starts = rings.half_correlated, rings.starts
        filter_rows(rings.white, half, mask, np.bool_(False), height, blocks, top, bottom, starts)
        top, bottom = max(top - reach, reach), bottom - reach
        filter_rows(half, rings.deviates, mask, np.bool_(True), height, blocks, top, bottom, starts)


@inline
def _quantise(value: Lanes, quantiser: Quantiser) -> Lanes:
    return minimum(maximum(nearest_integer(value), quantiser.lowest), quantiser.highest)


@kernel
def perturb_rows(
    image: NoisyImage, sample: int, rings: NoiseRings, target: Ring, top: int, bottom: int
) -> None:
    """Write rows top to bottom of the noisy image, with replicated sides.

    Strips come in order, the first at or above row 1 - len(image.correlation). Rows outside the
    image are not written.
    """
    height, pitch = image.values.shape
    reach = len(image.correlation) // 2
    if sample != UNPERTURBED:
        _draw_deviates(image, sample, rings, top + 2 * reach, bottom + 2 * reach)
    for y in range(max(top, 0), min(bottom, height)):
        start, deviates = row_start(target, y), row_start(rings.deviates, y + reach) + reach
        deviations = min(y, len(image.deviation) - 1) * pitch
        for block in blocks_of(image.blocks, y):
            x = image.blocks.columns[block]
            value = load(image.values, y * pitch + x)
            if sample != UNPERTURBED:
                deviate = load(rings.deviates.values, deviates + x)
                value = multiply_add(deviate, load(image.deviation, deviations + x), value)
                if image.quantiser.on:
                    value = _quantise(value, image.quantiser)
            store(target.values, start + x, value)
        replicate_sides(target, y, image.width)
