"""Latin hypercubes that are computed, never stored.

Each input of each batch has its own Threefry words. They key a permutation, which gives the
stratum of each sample in the batch, and the jitter within it. Random sampling is the hypercube
of one sample.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import log2, polynomial
from ucanny_hpc.compiled.jit import entry, inline
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    minimum,
    multiply_add,
    multiply_high,
    rotate_left,
    square_root,
    to_floats,
    where,
)
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.sampling.generator import Key, threefry

_GOLDEN, _SCRAMBLER = 0x9E3779B9, 0x85EBCA6B
# A minimax fit of z / (2p - 1) in sqrt(w + 5.25) - 4, where w = -log2(4p(1 - p)) is at most 32.
_NORMAL_QUANTILE = (
    -5.182428287e-4,
    1.404166701e-3,
    2.787345015e-3,
    -1.287636202e-2,
    1.328562568e-2,
    5.746325691e-3,
    -6.026383353e-2,
    1.427911789,
    3.624815111,
)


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
def _add_modulo(a: Lanes, b: Lanes, size: int) -> Lanes:
    total = a + b
    return minimum(total, total - size)  # unsigned, so a negative difference is huge


@inline
def _permute(design: Design, position: Lanes, key: Lanes) -> Lanes:
    """Scramble the positions inside a power-of-two window, and move others into it, in turn."""
    for _ in range(design.rounds):
        turned = rotate_left(key, 13)
        mixed = (position * (turned | 1) + key) & design.window
        mixed ^= mixed >> design.fold
        position = where(position <= design.window, mixed, position)
        position = _add_modulo(position, design.step, design.size)
        key += rotate_left(turned, 12)
    return position


@inline
def batch_words(design: Design, inputs: Lanes, batch: Lanes) -> tuple[Lanes, Lanes]:
    """Return a shift and a key for each input. They hold for the whole batch."""
    offset, key = threefry(design.key, inputs, (inputs ^ inputs) + batch)
    return multiply_high(offset, design.size), key


@inline
def stratum_and_jitter(
    design: Design, shift: Lanes, key: Lanes, position: Lanes
) -> tuple[Lanes, Lanes]:
    """Return the stratum of each input at this position in its batch, and a word of jitter.

    The shift enters last, and the jitter is one-to-one in the key, so both are uniform and
    independent, however well the permutation mixes.
    """
    position = (key ^ key) + position
    stratum = _add_modulo(_permute(design, position, key), shift, design.size)
    jitter = key + position * _GOLDEN
    return stratum, (jitter ^ (jitter >> 15)) * _SCRAMBLER


@inline
def standard_normal(design: Design, stratum: Lanes, jitter: Lanes) -> Lanes:
    """Return the draws as normal deviates: within 3e-5 up to 3 SD, and cut off at 6.4 SD."""
    # Measuring from both ends keeps both tails as fine as float32 is near zero.
    odd = (jitter >> 1) | 1
    below = multiply_add(to_floats(odd), 2.0**-31, to_floats(stratum))
    above = multiply_add(to_floats(2**31 - odd), 2.0**-31, to_floats(design.size - 1 - stratum))
    depth = minimum(5.25 - log2(below * above * (4 / design.size**2)), 37.25)
    ratio = polynomial(square_root(depth) - 4.0, _NORMAL_QUANTILE)
    return (below - above) * (1 / design.size) * ratio


@entry
def _draw(design: Design, counters: np.ndarray, words: np.ndarray) -> None:
    for start in range(0, counters.shape[1], LANES):
        shift, key = batch_words(design, load(counters[0], start), load(counters[1], start))
        stratum, jitter = stratum_and_jitter(design, shift, key, load(counters[2], start))
        store(words[0], start, stratum)
        store(words[1], start, jitter)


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
