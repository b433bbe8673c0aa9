"""The strata of an image's pixels, drawn for several samples at a time.

A pixel's words, and the rounds of its permutation, hold for a whole batch. Computing them once
for a run of samples, and permuting in 16 bits, takes a fifth of the work.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import LANES, WIDE, Lanes, join, lane_numbers, to_words, typed_like
from ucanny_hpc.compiled.memory import aligned_zeros, load_wide, prefetch, store
from ucanny_hpc.compiled.rows import Blocks, four_from, position
from ucanny_hpc.sampling.hypercube import Design, add_modulo, batch_words, permute, round_words

_MOST_SAMPLES, _MOST_BYTES = 20, 2**26


class Strata(NamedTuple):
    """One thread's strata and keys, block after block: of the whole image, or of one strip."""

    values: np.ndarray  # a row for each sample; a single one if they are of a strip
    keys: np.ndarray
    samples: np.ndarray  # the first that `values` holds, and the first after them


def make_strata(design: Design, blocks: int, strip_blocks: int) -> Strata:
    dtype = np.dtype(np.uint16 if design.size <= 2**15 else np.uint32)
    samples = min(design.size, _MOST_SAMPLES, _MOST_BYTES // (dtype.itemsize * LANES * blocks + 1))
    # An odd number of cache lines keeps the rows in different cache sets.
    pixels = (((blocks if samples > 1 else strip_blocks) + 4) | 1) * LANES
    return Strata(
        aligned_zeros((max(samples, 1), pixels), dtype),
        aligned_zeros((pixels,), np.uint32),
        np.full(2, -1),
    )


@inline
def _pixel_numbers(blocks: Blocks, block: int, width: int) -> Lanes:
    y, x = position(blocks, block)
    return to_words(lane_numbers()) + (y * width + x)


@kernel
def _draw(
    design: Design, blocks: Blocks, width: int, span: tuple[int, int], strata: Strata
) -> None:
    (first, stop), values, pitch = span, strata.values, strata.values.shape[1]
    batch, earliest = divmod(strata.samples[0], design.size)
    count = strata.samples[1] - strata.samples[0]
    for block in range(first, stop, 4):
        a, b, c, d = four_from(block, stop)
        pixels = join(
            join(_pixel_numbers(blocks, a, width), _pixel_numbers(blocks, b, width)),
            join(_pixel_numbers(blocks, c, width), _pixel_numbers(blocks, d, width)),
        )
        shift, key = batch_words(design, pixels, batch)
        start = (block - first) * LANES
        places, like = range(start, start + count * pitch, pitch), load_wide(values, start)
        store(strata.keys, start, key)
        for row in range(count):
            store(values, start + row * pitch, typed_like(like, earliest + row))
            prefetch(values, start + row * pitch + 2 * WIDE, WIDE)
        for _ in range(design.rounds):
            factor, offset, key = round_words(key)
            factors, offsets = typed_like(like, factor), typed_like(like, offset)
            for at in places:
                store(values, at, permute(design, load_wide(values, at), factors, offsets))
        shifts = typed_like(like, shift)
        for at in places:
            store(values, at, add_modulo(load_wide(values, at), shifts, design.size))


@inline
def find_strata(
    design: Design, blocks: Blocks, width: int, sample: int, span: tuple[int, int], strata: Strata
) -> tuple[int, int]:
    """Return where a span of blocks begins in the flat values, and in the keys."""
    most, held = len(strata.values), strata.samples
    if most == 1 or not held[0] <= sample < held[1]:
        # Only samples that come in order are worth drawing ahead.
        count = min(most, design.size - sample % design.size) if sample == held[1] else 1
        held[0], held[1] = sample, sample + count
        _draw(design, blocks, width, span if most == 1 else (0, len(blocks.rows)), strata)
    start = 0 if most == 1 else span[0] * LANES
    return (sample - held[0]) * strata.values.shape[1] + start, start
