"""From sRGB to CIELAB, in which equal distances look about equally different."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.elementary import power
from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import LANES, Lanes, maximum, minimum, multiply_add, where
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.compiled.rows import Ring, row_start

CHROMA_WEIGHT = 1.5
# Lab units for a step from black to white, at the rate of the most sensitive mixture of channels.
NOISE_GAIN = 350
# A ring of a colour image holds red, green, blue, L, a and b side by side.
RGB, CHANNELS = 3, 6
# IEC 61966-2-1, with each row divided by the white point's value.
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
_KNEE, _SLOPE = (6 / 29) ** 3, (29 / 6) ** 2 / 3  # the cube root is a straight line up to here


class Colour(NamedTuple):
    channels: int  # 1 for grey, to which the rest does not apply; RGB for the plane `linear` alone
    panel: int  # columns from one channel to the next in the noisy image
    unit: float  # a value's share of white
    typical: np.ndarray  # the median red, green and blue


def white_level(image: np.ndarray, dtype: str) -> float:
    """Return the value of white: the type's largest, or the usual one that suits the values."""
    if dtype in ("uint8", "uint16"):
        return float(np.iinfo(dtype).max)
    largest = float(image.max())
    usual = (white for white in (1.0, 255.0, 65535.0) if white / 256 < largest <= 2 * white)
    return next(usual, abs(largest) or 1.0)


@inline
def _linear_light(encoded: Lanes) -> Lanes:
    curve = power(minimum(maximum(multiply_add(encoded, 1 / 1.055, 0.055 / 1.055), 0.01), 9.0), 2.4)
    return where(encoded > 0.04045, curve, maximum(encoded, -9.0) * (1 / 12.92))


@inline
def _compressed(red: Lanes, green: Lanes, blue: Lanes, weights: np.ndarray) -> Lanes:
    light = multiply_add(red, weights[0], multiply_add(green, weights[1], blue * weights[2]))
    line = multiply_add(light, _SLOPE, 4 / 29)
    return where(light > _KNEE, power(maximum(light, 1e-3), 1 / 3), line)


@inline
def linearise(colour: Colour, values: np.ndarray, at: int) -> None:
    """Write a value's linear light to the place of L, a or b."""
    store(values, at + RGB * colour.panel, _linear_light(load(values, at) * colour.unit))


@inline
def mix_lab(values: np.ndarray, at: int, panel: int) -> None:
    """Replace linear red, green and blue by L, and the weighted a and b."""
    red, green, blue = load(values, at), load(values, at + panel), load(values, at + 2 * panel)
    for axis in range(3):
        store(values, at + axis * panel, _compressed(red, green, blue, _TO_XYZ[axis]))
    x, y, z = load(values, at), load(values, at + panel), load(values, at + 2 * panel)
    store(values, at, multiply_add(y, 116.0, -16.0))
    store(values, at + panel, (x - y) * (500 * CHROMA_WEIGHT))
    store(values, at + 2 * panel, (y - z) * (200 * CHROMA_WEIGHT))


@kernel
def convert_rows(colour: Colour, ring: Ring, top: int, bottom: int) -> None:
    for row in range(top, bottom):
        start = row_start(ring, row)
        lab = start + RGB * colour.panel
        for at in range(start, lab, LANES):
            linearise(colour, ring.values, at)
        for at in range(lab, lab + colour.panel, LANES):
            mix_lab(ring.values, at, colour.panel)
