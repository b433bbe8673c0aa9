"""The layout that all whole-image planes share, of bits, bytes or floats alike."""

import math
from typing import Any, NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, int64
from ucanny_hpc.compiled.lanes import LANES, Lanes, to_doubles, to_integers
from ucanny_hpc.compiled.memory import aligned_zeros
from ucanny_hpc.errors import InputError


class Grid(NamedTuple):
    """Pixel (y, x) is entry (y + margin) * stride + x of a flat plane.

    Unused rows above and below, and unused columns between one row and the next, let kernels
    look a few pixels past the frame without a test.
    """

    height: int
    width: int
    stride: int  # a whole number of 64-bit words
    margin: int


def make_grid(height: int, width: int, closing: int) -> Grid:
    gap = max(2 * closing + 2, 6)
    grid = Grid(height, width, -(-(width + gap) // 64) * 64, closing + 5)
    if plane_size(grid) + grid.stride >= 2**31:  # a pixel's number is an int32
        raise InputError(
            f"An image of {height:,} x {width:,} pixels is too long for its width. Crop it."
        )
    return grid


@inline
def pixel_at(grid: Grid, y: int, x: int) -> int:
    return (y + grid.margin) * grid.stride + x


@inline
def position(grid: Grid, pixel: int) -> tuple[int, int]:
    """The row of the plane, margin included, and the column."""
    row = int(int64(np.uint32(pixel) // np.uint32(grid.stride)))
    return row, pixel - row * grid.stride


@inline
def positions(grid: Grid, pixels: Lanes) -> tuple[Lanes, Lanes]:
    rows = to_integers((to_doubles(pixels) + 0.5) * (1 / grid.stride))
    return rows, pixels - rows * grid.stride


@inline
def along_line(grid: Grid, start: int, y: float, x: float, step: int) -> int:
    """The pixel so many steps along the 8-connected line from `start` to the offset (y, x)."""
    steps = max(abs(y), abs(x))
    rows, columns = math.floor(y * step / steps + 0.5), math.floor(x * step / steps + 0.5)
    return start + int(rows) * grid.stride + int(columns)


def plane_size(grid: Grid) -> int:
    """Pixels, rounded up to whole vectors of words."""
    return -(-(grid.height + 2 * grid.margin) * grid.stride // (64 * LANES)) * 64 * LANES


def make_plane(grid: Grid, dtype: Any) -> np.ndarray:
    return aligned_zeros((plane_size(grid),), dtype)


def make_bit_plane(grid: Grid) -> np.ndarray:
    """Return a plane that can be read a row and a word past either end, where it is empty."""
    slack = (grid.stride // 64 // LANES + 1) * LANES
    return aligned_zeros((plane_size(grid) // 64 + 2 * slack,), np.int64)[slack:-slack]


def _rows(grid: Grid, plane: np.ndarray, pitch: int) -> np.ndarray:
    return plane[grid.margin * pitch : (grid.margin + grid.height) * pitch].reshape(-1, pitch)


def as_image(grid: Grid, plane: np.ndarray) -> np.ndarray:
    """Return a (y, x) view of a plane of bytes or floats."""
    return _rows(grid, plane, grid.stride)[:, : grid.width]


def pack_bits(grid: Grid, image: np.ndarray) -> np.ndarray:
    plane = make_bit_plane(grid)
    rows = _rows(grid, plane.view(np.uint8), grid.stride // 8)
    rows[:, : -(-grid.width // 8)] = np.packbits(image, axis=1, bitorder="little")
    return plane


def unpack_bits(grid: Grid, plane: np.ndarray) -> np.ndarray:
    return as_image(grid, np.unpackbits(plane.view(np.uint8), bitorder="little").view(bool))
