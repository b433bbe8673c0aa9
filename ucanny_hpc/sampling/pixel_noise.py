"""Adds one sample's noise to the rows of an image."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.filtering import BAND, Halfway, filter_along, filter_down, make_halfway
from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    maximum,
    minimum,
    multiply_add,
    nearest_integer,
)
from ucanny_hpc.compiled.memory import load, prefetch, store
from ucanny_hpc.compiled.rows import Blocks, Ring, blocks_in, make_ring, position, row_start
from ucanny_hpc.sampling.hypercube import Design, jitter_of, normal_deviate
from ucanny_hpc.sampling.strata import MOST_NARROW, Strata, find_strata, make_strata

UNPERTURBED = -1
_MOST_CACHED = 2**21  # pixels; a larger image comes from main memory in every sample
_AT_ONCE = 48  # blocks, whose scratch space stays in the nearest cache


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
    field_blocks: Blocks  # the same for white noise


class NoiseScratch(NamedTuple):
    narrow_strata: Strata
    wide_strata: Strata
    white: Ring
    half_correlated: Halfway
    deviates: Ring


def make_noise_scratch(image: NoisyImage, strip: int) -> NoiseScratch:
    taps, blocks = len(image.correlation), len(image.field_blocks.rows)
    width = image.width + taps
    return NoiseScratch(
        *make_strata(image.design, blocks, _AT_ONCE),
        make_ring(strip + taps + 2 * BAND if taps > 1 else 1, width),
        make_halfway(strip if taps > 1 else 1, width, taps),
        make_ring(strip + BAND if taps > 1 else 1, width),
    )


@inline
def noise_lead(image: NoisyImage) -> int:
    """How many rows, in whole bands, the white field is drawn ahead of the image."""
    return 2 * (-(-(len(image.correlation) // 2) // BAND) * BAND)


@inline
def _deviation_at(image: NoisyImage, y: int, x: int) -> int:
    return y * (image.values.shape[1] if len(image.deviation) > 1 else 0) + x


@inline
def perturb(image: NoisyImage, y: int, x: int, deviate: Lanes) -> Lanes:
    """The noisy pixels from (y, x) on."""
    deviation, quantiser = load(image.deviation, _deviation_at(image, y, x)), image.quantiser
    value = multiply_add(deviate, deviation, load(image.values, y * image.values.shape[1] + x))
    if quantiser.on:
        return minimum(maximum(nearest_integer(value), quantiser.lowest), quantiser.highest)
    return value


@inline
def _draw_blocks(
    image: NoisyImage, sample: int, strata: Strata, first: int, stop: int, target: Ring
) -> None:
    design, blocks, white = image.design, image.field_blocks, len(image.correlation) == 1
    width, within = image.width + len(image.correlation) - 1, sample % design.size
    values, keys = find_strata(design, blocks, width, sample, (first, stop), strata)
    for block in range(first, stop):
        (y, x), at = position(blocks, block), (block - first) * LANES
        jitter = jitter_of(load(strata.keys, keys + at), within)
        value = normal_deviate(design, load(strata.values, values + at), jitter)
        # Memory is idle during this arithmetic, so fetch what is needed next.
        prefetch(strata.values, values + at + _AT_ONCE * LANES, LANES)
        prefetch(strata.keys, keys + at + _AT_ONCE * LANES, LANES)
        if image.values.size > _MOST_CACHED:
            prefetch(image.values, (y + 2) * image.values.shape[1] + x, LANES)
        if white:
            value = perturb(image, y, x, value)
        store(target.values, row_start(target, y) + x, value)


@kernel
def _draw_rows(
    image: NoisyImage, sample: int, scratch: NoiseScratch, top: int, bottom: int, target: Ring
) -> None:
    """Write the white field's deviates or, if the noise is white, the noisy image."""
    begin, end = blocks_in(image.field_blocks, top, bottom)
    for first in range(begin, end, _AT_ONCE):
        stop = min(first + _AT_ONCE, end)
        if image.design.size <= MOST_NARROW:
            _draw_blocks(image, sample, scratch.narrow_strata, first, stop, target)
        else:
            _draw_blocks(image, sample, scratch.wide_strata, first, stop, target)


@kernel
def perturb_rows(
    image: NoisyImage, sample: int, scratch: NoiseScratch, top: int, bottom: int, target: Ring
) -> None:
    """Write rows top to bottom of the noisy image.

    Strips are whole bands and come in order, from row -noise_lead(image).
    """
    mask, field, lead = image.correlation, image.field_blocks, noise_lead(image)
    reach, half, deviates = len(mask) // 2, scratch.half_correlated, scratch.deviates
    if sample != UNPERTURBED:
        white = scratch.white if lead else target
        _draw_rows(image, sample, scratch, top + lead, bottom + lead, white)
        if not lead:
            return
        rows = top + lead // 2, bottom + lead // 2
        filter_down(white, mask, field, *rows, half, image.deviation, -lead // 2)
        filter_along(half, mask, field, *rows, deviates)
    for block in range(*blocks_in(image.blocks, top, bottom)):
        y, x = position(image.blocks, block)
        if sample == UNPERTURBED:
            value = load(image.values, y * image.values.shape[1] + x)
        else:
            deviate = load(deviates.values, row_start(deviates, y + reach) + reach + x)
            value = perturb(image, y, x, deviate)
        store(target.values, row_start(target, y) + x, value)
