"""Adds one sample's noise to the rows of an image."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.filtering import BAND, Column, filter_along, filter_down, make_column
from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    join,
    lane_numbers,
    maximum,
    minimum,
    multiply_add,
    nearest_integer,
)
from ucanny_hpc.compiled.memory import aligned_zeros, load, prefetch, store
from ucanny_hpc.compiled.rows import (
    Blocks,
    Four,
    Ring,
    blocks_in,
    blocks_of,
    four_from,
    four_places,
    load_four,
    make_ring,
    position,
    row_start,
    store_four,
)
from ucanny_hpc.sampling.hypercube import Design, batch_words, standard_normal, stratum_and_jitter

UNPERTURBED = -1
# Up to this many pixels keep their words through a batch. More are quicker to draw than to fetch.
_MOST_REMEMBERED = 2**20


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


class NoiseScratch(NamedTuple):
    shifts: np.ndarray  # the batch's words of every block, or of one strip's blocks
    keys: np.ndarray
    batch: np.ndarray  # one entry: whose words these are, or -1
    white: Ring
    half_correlated: Ring
    deviates: Ring
    column: Column


def make_noise_scratch(image: NoisyImage, strip: int) -> NoiseScratch:
    taps = len(image.correlation)
    width, pixels = image.width + taps, len(image.field_blocks.rows) * LANES
    if pixels > _MOST_REMEMBERED or image.design.size == 1:
        pixels = min(pixels, strip * (width + 2 * LANES))
    shifts, keys = aligned_zeros((2, pixels), np.uint32)
    return NoiseScratch(
        shifts,
        keys,
        np.full(1, -1),
        make_ring(strip + taps + 2 * BAND if taps > 1 else 1, width),
        make_ring(strip if taps > 1 else 1, width, taps // 2),
        make_ring(strip + BAND if taps > 1 else 1, width),
        make_column(taps),
    )


@inline
def noise_lead(image: NoisyImage) -> int:
    """How many rows, in whole bands, the white field is drawn ahead of the image."""
    return 2 * (-(-(len(image.correlation) // 2) // BAND) * BAND)


@inline
def _pitches(image: NoisyImage) -> tuple[int, int]:
    """From one row of the values to the next, and of the deviations."""
    pitch = image.values.shape[1]
    return pitch, pitch if len(image.deviation) > 1 else 0


@inline
def _pixel_numbers(blocks: Blocks, block: int, width: int) -> Lanes:
    y, x = position(blocks, block)
    return lane_numbers() + (y * width + x)


@inline
def _word_places(four: Four, base: int) -> Four:
    a, b, c, d = four
    return (a - base) * LANES, (b - base) * LANES, (c - base) * LANES, (d - base) * LANES


@kernel
def _draw_rows(
    image: NoisyImage, sample: int, scratch: NoiseScratch, top: int, bottom: int, target: Ring
) -> None:
    design, blocks = image.design, image.field_blocks
    width = image.width + len(image.correlation) - 1
    batch, within = divmod(sample, design.size)
    first, stop = blocks_in(blocks, top, bottom)
    remembered = len(scratch.keys) == len(blocks.rows) * LANES
    base = 0 if remembered else first
    pitch, deviation_pitch = _pitches(image)
    if batch != scratch.batch[0]:
        for block in range(first, stop, 4):
            a, b, c, d = four = four_from(block, stop)
            pixels = join(
                join(_pixel_numbers(blocks, a, width), _pixel_numbers(blocks, b, width)),
                join(_pixel_numbers(blocks, c, width), _pixel_numbers(blocks, d, width)),
            )
            shift, key = batch_words(design, pixels, batch)
            store_four(scratch.shifts, _word_places(four, base), shift)
            store_four(scratch.keys, _word_places(four, base), key)
        scratch.batch[0] = batch if remembered and stop == len(blocks.rows) else -1
    for block in range(first, stop, 4):
        four = four_from(block, stop)
        # Memory is idle during this arithmetic, so fetch what is needed next.
        for ahead in four:
            y, x = position(blocks, ahead)
            prefetch(image.values, y * pitch + x)
            prefetch(image.deviation, y * deviation_pitch + x)
            prefetch(scratch.shifts, (ahead - base + 16) * LANES)
            prefetch(scratch.keys, (ahead - base + 16) * LANES)
        shift = load_four(scratch.shifts, _word_places(four, base), 0)
        key = load_four(scratch.keys, _word_places(four, base), 0)
        stratum, jitter = stratum_and_jitter(design, shift, key, within)
        deviates = standard_normal(design, stratum, jitter)
        store_four(target.values, four_places(target, blocks, four), deviates)


@inline
def _draw_deviates(
    image: NoisyImage, sample: int, scratch: NoiseScratch, top: int, bottom: int, target: Ring
) -> None:
    """Make the deviates of rows top to bottom of the image."""
    mask, blocks, lead = image.correlation, image.field_blocks, noise_lead(image)
    white, half = scratch.white if lead else target, scratch.half_correlated
    _draw_rows(image, sample, scratch, top + lead, bottom + lead, white)
    if lead:
        filter_down(white, mask, blocks, top + lead // 2, bottom + lead // 2, scratch.column, half)
        filter_along(half, mask, blocks, top + lead // 2, bottom + lead // 2, target)


@inline
def _quantise(value: Lanes, quantiser: Quantiser) -> Lanes:
    return minimum(maximum(nearest_integer(value), quantiser.lowest), quantiser.highest)


@kernel
def perturb_rows(
    image: NoisyImage, sample: int, scratch: NoiseScratch, top: int, bottom: int, target: Ring
) -> None:
    """Write rows top to bottom of the noisy image.

    Strips are whole bands and come in order, from row -noise_lead(image).
    """
    (pitch, deviation_pitch), reach = _pitches(image), len(image.correlation) // 2
    deviates = scratch.deviates if reach else target
    if sample != UNPERTURBED:
        _draw_deviates(image, sample, scratch, top, bottom, deviates)
    for y in range(max(top, 0), min(bottom, len(image.values))):
        start, drawn = row_start(target, y), row_start(deviates, y + reach) + reach
        for block in blocks_of(image.blocks, y):
            x = image.blocks.columns[block]
            value = load(image.values, y * pitch + x)
            if sample != UNPERTURBED:
                deviation = load(image.deviation, y * deviation_pitch + x)
                value = multiply_add(load(deviates.values, drawn + x), deviation, value)
                if image.quantiser.on:
                    value = _quantise(value, image.quantiser)
            store(target.values, start + x, value)
