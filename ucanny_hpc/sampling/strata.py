"""The strata of an image's pixels, drawn for several samples at a time.

A pixel's words, and the rounds of its permutation, hold for a whole batch. Computing them once
for a run of samples, and permuting in 16 bits, takes a fifth of the work.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    WIDE,
    halves,
    join,
    lane_numbers,
    typed_like,
)
from ucanny_hpc.compiled.memory import aligned_zeros, load_wide, prefetch, store
from ucanny_hpc.compiled.rows import Blocks, position
from ucanny_hpc.sampling.hypercube import Design, add_modulo, batch_words, permute, round_words

_MOST_SAMPLES, _MOST_BYTES = 34, 2**26
MOST_NARROW = 2**15  # the largest hypercube that 16 bits can permute


class Strata(NamedTuple):
    """One thread's strata and keys, block after block: of the whole image, or of a few blocks."""

    values: np.ndarray  # a row for each sample
    keys: np.ndarray
    samples: np.ndarray  # the first that `values` holds, and the first after them
    rounds: np.ndarray  # scratch space: the shift, then each round's factor and offset
    whole: bool


def make_strata(design: Design, blocks: int, at_once: int) -> tuple[Strata, Strata]:
    """Return strata of 16 bits and of 32, of which the design needs one.

    Both are always there, since another type would compile every kernel above them again.
    """
    narrow = design.size <= MOST_NARROW
    return (
        _make(design, blocks if narrow else 0, at_once, np.dtype(np.uint16)),
        _make(design, 0 if narrow else blocks, at_once, np.dtype(np.uint32)),
    )


def _make(design: Design, blocks: int, at_once: int, dtype: np.dtype) -> Strata:
    samples = min(design.size, _MOST_SAMPLES, _MOST_BYTES // (dtype.itemsize * LANES * blocks + 1))
    # An odd number of cache lines keeps the rows in different cache sets.
    pixels = (((blocks if samples > 1 else at_once) + 4) | 1) * LANES
    return Strata(
        aligned_zeros((max(samples + samples % 2, 2), pixels), dtype),
        aligned_zeros((pixels,), np.uint32),
        np.full(2, -1),
        aligned_zeros((1 + 2 * design.rounds, WIDE), dtype),
        samples > 1,
    )


@kernel
def _draw(
    design: Design, blocks: Blocks, width: int, span: tuple[int, int], strata: Strata
) -> None:
    (first, stop), values, rounds = span, strata.values, strata.rounds
    batch, earliest = divmod(strata.samples[0], design.size)
    count, pitch = strata.samples[1] - strata.samples[0], values.shape[1]
    for start in range(0, (stop - first) * LANES, WIDE):
        for at in range(start, start + WIDE, LANES):
            y, x = position(blocks, min(first + at // LANES, stop - 1))
            store(strata.keys, at, lane_numbers() + (y * width + x))
        shift, key = batch_words(design, load_wide(strata.keys, start), batch)
        store(strata.keys, start, key)
        store(rounds, 0, shift)
        for at in range(WIDE, rounds.size, 2 * WIDE):
            factor, offset, key = round_words(key)
            store(rounds, at, factor)
            store(rounds, at + WIDE, offset)
        # Two samples at a time, since each step must wait for the one before.
        for row in range(0, count, 2):
            shifts = load_wide(rounds, 0)
            both = join(typed_like(shifts, earliest + row), typed_like(shifts, earliest + row + 1))
            for at in range(WIDE, rounds.size, 2 * WIDE):
                factors, offsets = load_wide(rounds, at), load_wide(rounds, at + WIDE)
                both = permute(design, both, join(factors, factors), join(offsets, offsets))
            one, other = halves(add_modulo(both, join(shifts, shifts), design.size))
            store(values, start + row * pitch, one)
            store(values, start + (row + 1) * pitch, other)
            prefetch(values, start + row * pitch + WIDE, WIDE)
            prefetch(values, start + (row + 1) * pitch + WIDE, WIDE)


@inline
def find_strata(
    design: Design, blocks: Blocks, width: int, sample: int, span: tuple[int, int], strata: Strata
) -> tuple[int, int]:
    """Return where a span of blocks begins in the flat values, and in the keys."""
    most, held = len(strata.values) if strata.whole else 1, strata.samples
    if not strata.whole or not held[0] <= sample < held[1]:
        # Only samples that come in order are worth drawing ahead.
        count = min(most, design.size - sample % design.size) if sample == held[1] else 1
        held[0], held[1] = sample, sample + count
        _draw(design, blocks, width, (0, len(blocks.rows)) if strata.whole else span, strata)
    start = span[0] * LANES if strata.whole else 0
    return (sample - held[0]) * strata.values.shape[1] + start, start
