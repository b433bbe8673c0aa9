"""Latin hypercubes that are computed, never stored.

Each input of each batch has its own Threefry words. They key a permutation, which gives the
stratum of each sample in the batch, and the jitter within it. Random sampling is the hypercube
of one sample.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import polynomial
from ucanny_hpc.compiled.jit import entry, inline
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    lane_numbers,
    minimum,
    multiply_add,
    multiply_high,
    rotate_left,
    to_floats,
    typed_like,
    view_as_words,
    where,
)
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.sampling.generator import Key, threefry

_GOLDEN, _SCRAMBLER = 0x9E3779B9, 0x85EBCA6B
# Their ratio at 4p(1 - p) is z / (2p - 1). workflows/fit_normal_quantile.py fits them.
_NUMERATOR = (
    0.61688384, 2.3145755, 0.62553908, 0.023341919,
    0.00013605197, 1.2288765e-07, 1.5281317e-11, 1.6562225e-16,
)  # fmt: skip
_DENOMINATOR = (
    1.0, 1.5613864, 0.286341, 0.0083866465,
    4.1075763e-05, 3.2333061e-08, 3.558623e-12, 3.3595644e-17,
)  # fmt: skip


class Design(NamedTuple):
    """A key, a hypercube's size and the constants of its permutations."""

    key: Key
    size: int
    window: int  # 2^k - 1, for the largest 2^k that is at most size
    fold: int
    step: int
    rounds: int


def make_design(key: Key, size: int) -> Design:
    bits = size.bit_length() - 1
    # The less of the range that the window covers, or the fewer its bits, the less a round mixes.
    rounds = 0 if size == 1 else 4 + 2 * (size > 1.6 * 2**bits) + 4 * (bits < 5)
    return Design(key, size, 2**bits - 1, max(1, bits // 2), round(0.382 * size), rounds)


@inline
def add_modulo(a: Lanes, b: Lanes, size: int) -> Lanes:
    total = a + b
    return minimum(total, total - size)  # unsigned, so a negative difference is huge


@inline
def round_words(key: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return one round's factor and offset, and the next round's key."""
    return rotate_left(key, 13) | 1, key, key + rotate_left(key, 25)


@inline
def permute(design: Design, position: Lanes, factor: Lanes, offset: Lanes) -> Lanes:
    """One round: scramble the positions inside a power-of-two window, and move others into it.

    Any unsigned type that holds twice the size gives the same result.
    """
    mixed = (position * factor + offset) & design.window
    mixed ^= mixed >> design.fold
    return add_modulo(where(position <= design.window, mixed, position), design.step, design.size)


@inline
def batch_words(design: Design, inputs: Lanes, batch: Lanes) -> tuple[Lanes, Lanes]:
    """Return a shift and a key for each input. They hold for the whole batch."""
    offset, key = threefry(design.key, inputs, typed_like(inputs, 0) + batch)
    return multiply_high(offset, design.size), key


@inline
def jitter_of(key: Lanes, position: Lanes) -> Lanes:
    """A word that places a draw within its stratum."""
    jitter = key + position * _GOLDEN
    return (jitter ^ (jitter >> 15)) * _SCRAMBLER


@inline
def stratum_of(design: Design, shift: Lanes, key: Lanes, position: Lanes) -> Lanes:
    """The stratum of each input at this position in its batch.

    The shift enters last, and the jitter is one-to-one in the key, so both are uniform and
    independent, however well the permutation mixes.
    """
    position = typed_like(key, 0) + position
    for _ in range(design.rounds):
        factor, offset, key = round_words(key)
        position = permute(design, position, factor, offset)
    return add_modulo(position, shift, design.size)


@inline
def normal_deviate(design: Design, stratum: Lanes, jitter: Lanes) -> Lanes:
    """The draw p as a normal deviate z: within 1e-4 up to 4 SD, and cut off at 4.9 SD."""
    # Measuring from both ends keeps both tails fine.
    within, strata_below = to_floats(jitter >> 1), to_floats(stratum)
    below = multiply_add(within, 2.0**-31, strata_below)
    above = multiply_add(within, -(2.0**-31), design.size - strata_below)
    product = below * above * (4 / (design.size * design.size))
    ratio = polynomial(product, _NUMERATOR) / polynomial(product, _DENOMINATOR)
    return (below - above) * (1 / design.size) * ratio


@entry
def _draw(design: Design, counters: np.ndarray, words: np.ndarray) -> None:
    for start in range(0, counters.shape[1], LANES):
        shift, key = batch_words(design, load(counters[0], start), load(counters[1], start))
        position = load(counters[2], start)
        store(words[0], start, stratum_of(design, shift, key, position))
        store(words[1], start, jitter_of(key, position))


@entry
def _draw_normals(design: Design, samples: np.ndarray, inputs: int, deviates: np.ndarray) -> None:
    for row in range(len(samples)):
        batch, position = divmod(samples[row], design.size)
        for start in range(0, inputs, LANES):
            shift, key = batch_words(design, view_as_words(lane_numbers() + start), batch)
            stratum = stratum_of(design, shift, key, position)
            deviate = normal_deviate(design, stratum, jitter_of(key, position))
            store(deviates, row * inputs + start, deviate)


def normal_deviates(design: Design, inputs: int, samples: np.ndarray) -> np.ndarray:
    """Return (sample, input) draws from the standard normal distribution."""
    deviates = np.empty(len(samples) * inputs + LANES)
    _draw_normals(design, samples.astype(np.int64), inputs, deviates)
    return deviates[:-LANES].reshape(len(samples), inputs)


def uniforms(design: Design, inputs: np.ndarray | int, samples: np.ndarray) -> np.ndarray:
    """Return the draws in (0, 1) of numbered inputs in numbered samples, which broadcast."""
    inputs, samples = np.broadcast_arrays(inputs, samples)
    counters = np.zeros((3, samples.size + -samples.size % LANES), np.uint32)
    counters[:, : samples.size] = inputs.ravel(), *np.divmod(samples.ravel(), design.size)
    words = np.empty_like(counters[:2])
    _draw(design, counters, words)
    stratum, jitter = words[:, : samples.size].reshape(2, *samples.shape)
    # 28 bits of jitter, so that the sum is exact in the largest hypercube too.
    return (stratum + ((jitter >> 4) + 0.5) / 2**28) / design.size
